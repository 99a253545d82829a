"""What every benchmark uses: a server, data, a stopwatch and a table."""

import gc
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import polars as pl

from tests.api.caller import Api, expect, npz
from tests.processes import VICINAL, Server

# Long enough for a peer's threads to stop spinning.
_REST_SECONDS = 0.15


@dataclass
class Bench:
    data: Path
    scratch: Path
    server: Server
    api: Api

    def table(self, name):
        return read_table(self.data, name)

    def arrays(self, name):
        return read_arrays(self.data, name)

    def store(self, rows, labels=None, **options):
        """Make these rows the dataset `bench`."""
        labels = np.arange(len(rows)) % 10 if labels is None else labels
        self.api.delete("/v1/datasets/bench")
        self.api.upload("bench", npz(X=rows, y=labels), **options)

    def post(self, route, dataset="bench", **request):
        """The whole call: sending, the server's work, and reading every byte of the answer."""
        response = self.api.post(f"/v1/datasets/{dataset}/{route}", **request)
        assert response.is_success, response.text
        return response

    def job(self, kind, **request):
        job = expect(self.api.start("bench", kind, wait=60, **request), 202)
        while job["state"] in ("queued", "running"):
            job = expect(self.api.get(f"/v1/jobs/{job['id']}?wait=60"), 200)
        assert job["state"] == "succeeded", job
        return job


class _Pieces(httpx.SyncByteStream):
    def __init__(self, body):
        self._body = memoryview(body)

    def __iter__(self):
        return (self._body[at : at + 2**18] for at in range(0, len(self._body), 2**18))


def _in_pieces(request):
    """Or httpx would copy the rest of a large body after each partial send."""
    request.stream = _Pieces(request.content)


@contextmanager
def running_bench(data, database_url=None, **settings):
    with TemporaryDirectory(prefix="vicinal-benchmark-") as scratch:
        url = database_url or f"sqlite:///{scratch}/vicinal.db"
        with Server(url, program=[VICINAL], **settings) as server, Api(server, admin=True) as api:
            api.event_hooks = {"request": [_in_pieces]}
            yield Bench(data, Path(scratch), server, api)


def read_table(folder, name):
    path = next(folder.rglob(f"{name}.csv.gz"), None)
    if path is None:
        raise SystemExit(f"{folder} has no {name}.csv.gz.")
    return pl.read_csv(path, infer_schema_length=None)


def read_arrays(folder, name):
    """A numeric table's rows, and its labels as codes."""
    table = read_table(folder, name)
    labels = np.unique(table["label"].to_numpy(), return_inverse=True)[1]
    return table.drop("label").to_numpy(order="c").astype(float), labels


def once(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best(work, repeats=3):
    """The shortest of a few runs, in seconds. One run is enough for work that takes long."""
    gc.collect()
    time.sleep(_REST_SECONDS)
    first = once(work)
    return first if first > 5 else min([first, *(once(work) for _ in range(repeats - 1))])


def median(work, repeats):
    time.sleep(_REST_SECONDS)
    return float(np.median([once(work) for _ in range(repeats)]))


def in_turn(*works, repeats):
    """Each one's median. Taking turns spreads the machine's moods evenly over them."""
    return np.median([[once(work) for work in works] for _ in range(repeats)], axis=0)


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def heading(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def line(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def compare(case, ours, against, theirs):
    line(case, duration(ours), against, duration(theirs), f"{theirs / ours:.3g}x")


def comparisons(title):
    heading(title, "case", "Vicinal", "against", "its time", "ratio")
