"""Datasets that are larger than memory, on a server to which 100 KB is large."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from io import BytesIO
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from tests.api.caller import Api, expect, npy, npz, refused
from tests.faults.support import MIB, sql
from tests.knn.approximate.samples import surface
from tests.processes import Server, wait_for
from vicinal import Client
from vicinal.disk import DiskCache
from vicinal.errors import Invalid
from vicinal.store.database import Database

ROWS = surface(12_000)
LABELS = np.arange(len(ROWS)) % 3


def saved(write, table, **options):
    write(table, file := BytesIO(), **options)
    return file.getvalue()


def compressed(**arrays):
    np.savez_compressed(file := BytesIO(), **arrays)
    return file.getvalue()


def with_gaps():
    rows = ROWS.astype(">f8")
    rows[::97, 5] = -np.nan
    return rows


VECTORS = pa.table({"v": pa.FixedSizeListArray.from_arrays(ROWS.ravel(), 96), "label": LABELS})
COLUMNS = pa.table(
    {f"c{at}": pa.array(cells, mask=cells > 9) for at, cells in enumerate(ROWS.T)} | {"y": LABELS}
)
FILES = {
    "npy": lambda: npy(np.column_stack([ROWS, LABELS])),
    "npz": lambda: npz(X=ROWS, y=LABELS),
    "npz with y first": lambda: npz(y=LABELS, ids=LABELS + 3 * np.arange(len(ROWS)), X=ROWS),
    "compressed npz with gaps": lambda: compressed(X=np.asfortranarray(with_gaps()), y=LABELS),
    "parquet vectors": lambda: saved(pa.parquet.write_table, VECTORS, row_group_size=5000),
    "parquet columns": lambda: saved(pa.parquet.write_table, COLUMNS),
    "arrow vectors": lambda: saved(pa.feather.write_feather, VECTORS, compression="uncompressed"),
    "arrow columns": lambda: saved(pa.feather.write_feather, COLUMNS, chunksize=5000),
}


@pytest.fixture(scope="module")
def server(new_database, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with Server(new_database(), mapped_bytes=100_000, cache_folder=folder) as running:
        running.files = lambda pattern="*": sorted(folder.glob(f"*/{pattern}"))
        yield running


@pytest.fixture
def plain(lone_server):
    with Api(lone_server) as api:
        yield api


def neighbors(api, **options):
    return api.classify("rows", ROWS[:40] + 0.1, k=3, include=["neighbors"], **options)


@pytest.mark.parametrize("kind", FILES)
def test_a_streamed_file_is_read_as_one_in_memory_is(api, plain, kind):
    content = FILES[kind]()
    assert api.upload("rows", content) | {"owner": ""} == plain.upload("rows", content) | {
        "owner": ""
    }
    assert neighbors(api) == neighbors(plain)


def test_changes_large_and_small_give_what_they_give_in_memory(server, api, plain):
    for each in (api, plain):
        each.upload("rows", npz(X=ROWS[:6000], y=LABELS[:6000]))
        for start in range(6000, 6600, 100):
            each.upload("rows", npz(X=ROWS[start : start + 100], y=LABELS[:100]), mode="append")
        each.change("rows", delete=list(range(0, 6300, 2)))
        each.upload("rows", npz(X=ROWS[7000:], y=LABELS[7000:]), mode="append")
        each.run("rows", "tune", learn="nothing")
        each.change("rows", relabel=[{"id": 1, "label": 2}], delete=[7001])
    expected = neighbors(plain)
    assert neighbors(api) == expected
    server.restart()
    assert neighbors(api) == expected
    last = [each.change("rows", delete=[3])["fingerprint"] for each in (api, plain)]
    assert last[0] == last[1]


def test_the_cache_folder_is_shared_rebuilt_and_emptied(server, api):
    before = set(server.files())
    api.upload("rows", npz(X=ROWS, y=LABELS), metric="cosine")
    api.run("rows", "index")
    expected, own = neighbors(api, recall=0.7), set(server.files()) - before
    assert not expected["exact"]
    kept = {path: path.stat().st_ino for path in own if path.stat().st_size}
    assert {it.path for it in psutil.Process(server.process.pid).memory_maps()} >= set(
        map(str, kept)
    )
    assert {path.stat().st_mode & 0o077 for path in {it.parent for it in own}} == {0}

    server.restart()
    assert neighbors(api, recall=0.7) == expected
    assert kept == {path: path.stat().st_ino for path in kept}
    for damage in (Path.unlink, lambda path: os.truncate(path, path.stat().st_size // 2)):
        server.kill()
        for path in kept:
            damage(path)
        server.restart()
        assert neighbors(api, recall=0.7) == expected
        wait_for(lambda: not server.files("*.partial"))

    expect(api.delete("/v1/datasets/rows/index"), 204)
    api.run("rows", "erase", ids=[0])
    assert not own & set(server.files())


def test_a_large_import_is_written_in_pieces_and_one_that_is_cut_off_leaves_nothing(server, api):
    rows, used = np.zeros((60_000, 400), np.float32), "SELECT id FROM blobs WHERE held_until > 0"
    database = Database(server.database_url)
    # Only a read is sure to get in between the pieces.
    with (
        Api(server) as other,
        ThreadPoolExecutor() as pool,
        closing(database),
        database.read() as reader,
    ):
        other.create("small", [0], [0])
        cut = pool.submit(api.upload, "rows", npz(X=rows, y=np.zeros(len(rows), int)))
        [(blob_id,)] = wait_for(lambda: reader.exec_driver_sql(used).all(), pause=0.005)
        server.kill()
        assert cut.exception()
    assert sql(server.database_url, "UPDATE blobs SET held_until = 1 WHERE held_until > 0") == 1
    server.restart()
    refused(api.get("/v1/datasets/rows"), 404)
    api.create("other", [0], [0])
    expect(api.delete("/v1/datasets/other"), 204)
    assert not sql(server.database_url, f"SELECT start FROM segments WHERE blob_id = '{blob_id}'")
    assert expect(api.get("/v1/usage"), 200)["storage_bytes"]["used"] < MIB / 10


def test_the_client_streams_a_path_and_notices_a_change(lone_server, plain, tmp_path):
    (path := tmp_path / "rows.npz").write_bytes(FILES["npz"]())
    with Client(lone_server.url, plain.key) as client:
        assert client.upload("rows", path).n_rows == len(ROWS)
        with pytest.raises(Invalid, match="changed while"):
            client.upload("other", path, progress=lambda done: os.truncate(path, 10**6))
        assert [each.name for each in client.datasets()] == ["rows"]


def test_the_least_recently_opened_files_go_first_but_none_in_use(tmp_path):
    cache = DiskCache(tmp_path, 3500)

    def get(name):
        found = cache.get(f"{name}.part", lambda: [name.encode() * 1000])
        cache.flush()
        return found

    held = get("a")
    for age, name in enumerate("abc"):
        get(name)
        os.utime(tmp_path / f"{name}.part", (age, age))
    get("d")
    assert sorted(path.stem for path in tmp_path.glob("*.part")) == ["a", "c", "d"]
    assert (bytes(held), bytes(get("b"))) == (b"a" * 1000, b"b" * 1000)
