"""Importing, loading, appending and starting."""

import json
import re
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial import cKDTree

from tests.api.caller import npy, npz
from tests.benchmarks.bench import (
    best,
    compare,
    comparisons,
    duration,
    heading,
    in_turn,
    line,
    median,
    once,
)
from vicinal.store.blobs import SEGMENT_BYTES
from vicinal.store.sqlite import FILE_PRAGMAS


def storage(bench):
    comparisons("Storage")
    figures = [_import_csv(bench), *_load_and_append(bench)]
    heading("Memory and starting", "what", "figure")
    for figure in figures:
        line(*figure)


def _restart(bench):
    bench.server.stop()
    bench.server.start()
    return once(bench.server.ready)


def _resident(bench, field):
    status = Path(f"/proc/{bench.server.process.pid}/status").read_text()
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", status)[1])


def _import_csv(bench):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((650_000, 16)).round(6)
    text = (
        pl.DataFrame(rows).with_columns(label=rng.integers(10, size=len(rows))).write_csv().encode()
    )
    _restart(bench)
    bench.api.upload("warm", b"a,label\n1,2\n")
    before, names = _resident(bench, "VmRSS"), iter("abc")
    first = once(lambda: bench.api.upload(next(names), text))
    peak = _resident(bench, "VmHWM") - before
    ours = min(first, best(lambda: bench.api.upload(next(names), text), 2))
    theirs = best(lambda: pl.read_csv(text)) + best(
        lambda: bare_write(bench.scratch / "vicinal.db", rows)
    )
    compare(f"import a {len(text) / 1e6:.0f} MB CSV", ours, "polars and a bare write", theirs)
    return "peak memory of that import", f"{peak / rows.nbytes:.1f}x the array"


def bare_write(file, array):
    """The array's bytes, durably, into a SQLite file with the server's settings."""
    data = array.ravel().view(np.uint8).data
    with closing(sqlite3.connect(file)) as connection, connection:
        for pragma in (*FILE_PRAGMAS, "journal_mode=WAL", "synchronous=FULL"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute("CREATE TABLE IF NOT EXISTS bare (data BLOB)")
        pieces = ([data[at : at + SEGMENT_BYTES]] for at in range(0, len(data), SEGMENT_BYTES))
        connection.executemany("INSERT INTO bare VALUES (?)", pieces)


def _load_and_append(bench):
    rng = np.random.default_rng(0)
    rows, extra = rng.standard_normal((1_000_000, 16)), rng.standard_normal((1000, 16))
    bench.store(rows)
    one, batch = json.dumps({"queries": extra[:1].tolist()}), npy(rng.standard_normal((2000, 16)))
    starts, loads = [], []
    for _ in range(3):
        starts.append(_restart(bench))
        loads.append(once(lambda: bench.post("classify", content=one)))
    cached = float(re.search(r"\nvicinal_cache_bytes (\S+)", bench.api.get("/metrics").text)[1])
    compare("cold load of 1M × 16", min(loads), "building `cKDTree`", best(lambda: cKDTree(rows)))

    def append():
        bench.post("changes", json={"append": {"rows": [next(appended)], "labels": [0]}})
        bench.post("classify", content=one)

    def stored():
        return bench.api.get("/v1/usage").json()["storage_bytes"]["used"]

    appended, before = iter(extra.tolist()), stored()
    compare("append a row, then classify", median(append, 1000), "that cold load", min(loads))
    written = (stored() - before) / 1000
    bench.api.upload("fresh", npz(X=np.vstack([rows, extra]), y=np.arange(1_001_000) % 10))
    for case, route, body in [
        ("one query", "classify", one),
        ("2,000", "classify-file?k=5", batch),
    ]:
        calls = [partial(bench.post, route, name, content=body) for name in ("bench", "fresh")]
        grown, fresh = in_turn(*calls, repeats=21)
        compare(f"{case} after 1,000 appends", grown, "a fresh copy", fresh)
    return [
        ("1M × 16 in the cache", f"{cached / rows.nbytes:.2f}x the array"),
        ("the stored change of a one-row append", f"{written:.0f} bytes"),
        ("a second start, until ready", duration(min(starts))),
    ]
