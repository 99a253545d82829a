"""Approximate search: beside its peers, and whether it keeps its promise."""

import re
import subprocess
import time
from bisect import bisect_left
from functools import partial

import numpy as np
import psycopg

from tests.api.caller import npy, npz
from tests.benchmarks.bench import compare, comparisons, duration, heading, in_turn, line, once
from tests.benchmarks.calls import wrk
from tests.benchmarks.filters import vector_bytes
from tests.processes import VICINAL, Server, postgres_programs, running_postgres

_K = 10


def embeddings(bench, name):
    with np.load(next(bench.data.rglob(f"{name}.npz"))) as arrays:
        return dict(arrays)


def _wordnet(bench, n_queries):
    """Shuffled rows, their labels, and queries that are not among them."""
    arrays = embeddings(bench, "wordnet")
    order = np.random.default_rng(0).permutation(len(arrays["X"]))
    rows, labels = arrays["X"][order], arrays["y"][order]
    return rows[n_queries:], labels[n_queries:], rows[:n_queries]


def _asked(bench, body, k=_K, **options):
    options = {"k": k, "tie_break": "nearest", "include": "neighbors", **options}
    return bench.post("classify-file", params=options, content=body)


def _ids(response):
    return np.array(response.json()["neighbors"]["id"])


def _recall(found, truth):
    return (found[:, :, None] == truth[:, None]).any(axis=1).mean()


def _least_breadth(search, truth, recall):
    def reaches(breadth):
        return _recall(search(breadth), truth) >= recall

    most = next(breadth for breadth in 16 * 2 ** np.arange(10) if reaches(int(breadth)))
    breadths = np.unique(np.geomspace(most / 2, most, 17).astype(int)).tolist()
    return breadths[bisect_left(breadths[:-1], True, key=reaches)]


def approximate(bench):
    from tests.benchmarks.approximate_peers import builders

    arrays = embeddings(bench, "dictionary")
    rows, queries, body = arrays["X"], arrays["Q"], npy(arrays["Q"])
    bench.store(rows)
    built, truth = once(lambda: bench.job("index")), _ids(_asked(bench, body))
    recalls = {it: _recall(_ids(_asked(bench, body, recall=it)), truth) for it in (0.95, 0.98)}
    comparisons("{:,} × {}, {:,} queries, k = 10".format(*rows.shape, len(queries)))
    with builders(next(bench.data.rglob("dictionary.npz"))) as peers:
        for name, build in peers.items():
            searches = []
            compare("building", built, name, once(lambda: searches.append(build(rows))))  # noqa: B023
            search = partial(searches.pop(), queries, _K)
            for asked, recall in recalls.items():
                breadth = _least_breadth(search, truth, recall)
                ours, theirs = in_turn(
                    partial(_asked, bench, body, recall=asked),
                    partial(search, breadth),
                    repeats=7 if name == "SymphonyQG" else 3,
                )
                against = f"{name} at {breadth} ({_recall(search(breadth), truth):.3f})"
                compare(f"recall={asked} ({recall:.3f})", ours, against, theirs)


def approximate_single(bench):
    """Needs a PostgreSQL that has pgvector, with its programs first on the PATH."""
    rows, labels, queries = _wordnet(bench, 1000)
    bench.store(rows, labels)
    bench.job("index")
    truth, recall = _ids(_asked(bench, npy(queries))), 0.95
    found = _recall(_ids(_asked(bench, npy(queries), recall=recall)), truth)
    heading("One query a request on WordNet", "server", "recall", "requests/s", "ratio")
    their_recall, theirs = _pgvector(bench, rows, queries, truth, found)
    line("pgvector HNSW", f"{their_recall:.3f}", f"{theirs:,.0f}", "")
    options = {"k": _K, "tie_break": "nearest", "recall": recall}
    # Nine digits are all that float32 has.
    bodies = [{"queries": [[float(f"{it:.9g}") for it in query]], **options} for query in queries]
    for n_processes in (1, 2):
        url, arguments = bench.server.database_url, ("--no-jobs", "--workers", n_processes)
        with Server(url, *arguments, program=[VICINAL]) as server:
            time.sleep(10 * (n_processes - 1))  # Until the last of them is ready.
            path = f"{server.url}/v1/datasets/bench/classify"
            ours = wrk(bench.scratch, path, bodies, bench.api.key)[0]
        line(
            f"Vicinal with `--workers {n_processes}`",
            f"{found:.3f}",
            f"{ours:,.0f}",
            f"{ours / theirs:.1f}x",
        )


def _pgvector(bench, rows, queries, truth, recall):
    """Its queries wait in a table, so it parses no vector."""
    nearest = "SELECT id FROM rows ORDER BY v <-> (SELECT v FROM queries WHERE id = {}) LIMIT 10"
    settings = "shared_buffers=4GB", "maintenance_work_mem=2GB", "jit=off"
    with running_postgres(*settings) as cluster:
        url = cluster.new_database().replace("+psycopg", "")
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("CREATE EXTENSION vector")
            for name, vectors in (("rows", rows), ("queries", queries)):
                columns = f"id int PRIMARY KEY, v vector({rows.shape[1]}) STORAGE PLAIN"
                connection.execute(f"CREATE UNLOGGED TABLE {name} ({columns})")
                with connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT BINARY)") as copy:
                    copy.set_types(["int4", "bytea"])
                    for row in enumerate(map(vector_bytes, vectors)):
                        copy.write_row(row)
            connection.execute("CREATE INDEX ON rows USING hnsw (v vector_l2_ops); ANALYZE")

            def search(breadth):
                connection.execute(f"SET hnsw.ef_search = {max(breadth, _K)}")
                found = (connection.execute(nearest.format(at)) for at in range(len(queries)))
                return np.array([[row[0] for row in each] for each in found])

            breadth = _least_breadth(search, truth, recall)
            found = _recall(search(breadth), truth)
        script = bench.scratch / "query.sql"
        script.write_text(f"\\set at random(0, {len(queries) - 1})\n{nearest.format(':at')};\n")
        command = [postgres_programs() / "pgbench", "-n", "-c16", "-T8", "-Mprepared", "-f", script]
        own = {"PGOPTIONS": f"-c hnsw.ef_search={breadth}"}
        report = subprocess.run(
            [*command, url], env=own, check=True, capture_output=True, text=True
        )
    return found, float(re.search(r"tps = ([\d.]+)", report.stdout)[1])


def _clusters(rng, n_rows):
    centers = rng.normal(size=(300, 128))
    return centers[rng.integers(300, size=n_rows)] + rng.normal(size=(n_rows, 128)) / 2


def recalls(bench):
    """A star marks a search that was exact."""
    rng, mnist = np.random.default_rng(0), [bench.arrays(it)[0] for it in ("mnist10k", "mnist5k")]
    words, _, word_queries = _wordnet(bench, 2000)
    clusters, others = _clusters(rng, 202_000), _clusters(rng, 42_000)
    noise, phrases = rng.random((102_000, 64)), embeddings(bench, "dictionary")["X"][:25_000]
    # Rows, queries, and rows from elsewhere, of which the first 1,000 serve as queries too.
    sets = {
        "WordNet": (words, word_queries, np.roll(phrases, 1, axis=1)),
        "MNIST": (np.vstack([mnist[0], mnist[1][1::2]]), mnist[1][::2], 255 - mnist[0][:3500]),
        "clusters": (clusters[2000:], clusters[:2000], others),
        "uniform noise": (noise[2000:], noise[:2000], 1 + noise[:21_000] / 2),
    }
    cases = {f"k = {k}": {"k": k} for k in (1, 10, 100)}
    cases |= {"10% pass": {"where": "label<10"}, "1% pass": {"where": "label<1"}}
    later = ["a fifth appended", "its queries", "indexed again", "its queries"]
    heading("The recall that `recall=0.95` gave, and its speed", "rows", *cases, *later)
    for name, (rows, queries, elsewhere) in sets.items():
        bench.store(rows.astype(np.float32), np.arange(len(rows)) % 100)
        bench.job("index")
        figures = [_kept(bench, queries, **options) for options in cases.values()]
        added = elsewhere[1000:][: len(rows) // 5].astype(np.float32)
        bench.api.upload("bench", npz(X=added, y=np.arange(len(added)) % 100), mode="append")
        bench.api.post(f"/v1/jobs/{bench.api.items('/v1/jobs')[0]['id']}/cancel")
        figures += [_kept(bench, it) for it in (queries, elsewhere[:1000])]
        bench.job("index")
        figures += [_kept(bench, it) for it in (queries, elsewhere[:1000])]
        line("{}, {:,} × {}".format(name, *rows.shape), *figures)


def _kept(bench, queries, **options):
    exact, near = (
        partial(_asked, bench, npy(queries), recall=recall, **options) for recall in (1, 0.95)
    )
    truth, answer = _ids(exact()), near()
    seconds = in_turn(exact, near, repeats=3)
    mark = "*" * answer.json()["exact"]
    return f"{_recall(_ids(answer), truth):.3f}{mark}, {seconds[0] / seconds[1]:.1f}x"


def approximate_audit(bench):
    heading("Auditing at `recall=0.95`", "rows", "time", "exactly", "ratio", "same flags")
    rows, labels, _ = _wordnet(bench, 0)
    rng = np.random.default_rng(0)
    bench.store(rows, np.where(rng.random(len(rows)) < 0.05, rng.permutation(labels), labels))
    bench.job("index")
    jobs = []
    seconds = [once(lambda: jobs.append(bench.job("audit", recall=it))) for it in (0.95, 1)]  # noqa: B023
    flagged = [bench.api.job_rows(job, where="flagged=true", limit=10_000) for job in jobs]
    near, exact = ({row["id"] for row in each} for each in flagged)
    same = f"{1 - len(near ^ exact) / len(rows):.2%} ({len(near & exact):,} of {len(exact):,})"
    line("WordNet", *map(duration, seconds), f"{seconds[1] / seconds[0]:.1f}x", same)

    # An exact audit takes many minutes, so its search is timed on a fiftieth of the rows.
    rows = embeddings(bench, "dictionary")["X"]
    bench.store(rows, (rows[:, :45]).argmax(axis=1))
    bench.job("index")
    near = once(lambda: bench.job("audit", recall=0.95))
    exact = 50 * once(partial(_asked, bench, npy(rows[::50]), 33, include=[]))
    line("the dictionary", duration(near), f"{duration(exact)}, scaled", f"{exact / near:.0f}x", "")
