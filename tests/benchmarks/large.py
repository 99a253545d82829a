"""Datasets that are larger than memory, and jobs that several workers share."""

import os
import zipfile
from contextlib import ExitStack

import numpy as np

import vicinal
from tests.benchmarks.approximate import embeddings
from tests.benchmarks.bench import duration, heading, line, once, running_bench
from tests.benchmarks.storage import bare_write
from tests.faults.support import Peak
from tests.processes import VICINAL, Worker

_N_ROWS = 5_000_000


def _blended(rows, n_rows, seed):
    """Each is a real embedding, moved a third of the way toward another."""
    own, others = rows[np.random.default_rng(seed).integers(len(rows), size=(2, n_rows))]
    return own + (others - own) / 3


def _write_rows(path, rows, n_rows):
    rng, header = np.random.default_rng(0), {"descr": "<f4", "fortran_order": False}
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open("X.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array_header_1_0(
                member, header | {"shape": (n_rows, rows.shape[1])}
            )
            for _ in range(n_rows // 2000):
                member.write(_blended(rows, 2000, rng).data)
        with archive.open("y.npy", "w") as member:
            np.save(member, rng.integers(10, size=n_rows))


def large(bench):
    arrays, path = embeddings(bench, "dictionary"), bench.scratch / "rows.npz"
    queries, n_rows = arrays["Q"][:200], int(os.environ.get("LARGE_ROWS", _N_ROWS))
    _write_rows(path, rows := arrays["X"], n_rows)
    os.sync()
    heading(f"{n_rows:,} × 384 float32", "what", "time", "private memory", "")
    bare = once(lambda: bare_write(bench.scratch / "bare.db", np.memmap(path, mode="r")))
    (bench.scratch / "bare.db").unlink()

    def measured(work):
        with Peak(bench.server) as peak:
            seconds = once(work)
        return seconds, duration(seconds), f"{peak.most / 1e9:.2f} GB"

    with vicinal.Client(bench.server.url, bench.api.key) as client:
        imported, *figures = measured(lambda: client.upload("bench", path))
        path.unlink()
        line("importing", *figures, f"{imported / bare:.1f}x a bare write")
        line("indexing", *measured(lambda: bench.job("index"))[1:], "")

        def ask(some, recall):
            return client.classify("bench", some, 9, include=["neighbors"], recall=recall)

        for kind, some in (("blended", _blended(rows, 200, 1)), ("plain", queries)):
            found = []
            for recall in (1, 0.95):
                figures = measured(lambda: found.append(ask(some, recall).neighbors.index))[1:]  # noqa: B023
                same = np.mean([np.isin(*pair) for pair in zip(found[0], found[-1], strict=True)])
                line(f"200 {kind} queries, recall={recall}", *figures, f"found {same:.3f}")
        for recall in (0.95, 1):
            bench.server.stop()
            bench.server.restart()
            first = once(lambda: ask(queries[:1], recall))  # noqa: B023
            line(f"the first answer after a restart, recall={recall}", duration(first), "", "")


def shared_job(bench):
    heading(
        "An exact audit of WordNet's first 80,000 rows", "workers of one thread", "time", "ratio"
    )
    arrays, seconds, found = embeddings(bench, "wordnet"), [], set()
    with running_bench(bench.data, run_jobs=False) as own, ExitStack() as stack:
        own.store(arrays["X"][:80_000], arrays["y"][:80_000])
        for core in sorted(os.sched_getaffinity(0))[:2]:
            pinned = ["taskset", "-c", str(core), VICINAL]
            stack.enter_context(Worker(own.server.database_url, program=pinned)).ready()
            jobs = []
            seconds.append(once(lambda: jobs.append(own.job("audit"))))  # noqa: B023
            found.add(own.api.get(f"/v1/jobs/{jobs[0]['id']}/rows.csv").content)
            line(len(seconds), duration(seconds[-1]), f"{seconds[0] / seconds[-1]:.2f}x")
    assert len(found) == 1
