"""What Parquet and Feather share."""

from datetime import datetime
from uuid import UUID

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.files.samples import ask, names_of, read, rows_of, signature_of, written


def ipc(new, compression):
    def save(table, buffer):
        options = pa.ipc.IpcWriteOptions(compression=compression)
        with new(buffer, table.schema, options=options) as writer:
            writer.write_table(table, max_chunksize=2)

    return save


WRITERS = {
    "parquet": pq.write_table,
    "file": ipc(pa.ipc.new_file, "lz4"),
    "stream": ipc(pa.ipc.new_stream, None),
}


@pytest.fixture(params=WRITERS)
def file_of(request):
    return lambda data: written(lambda buffer: WRITERS[request.param](pa.table(data), buffer))


def frame(index, **others):
    columns = {"v": [0.5, 1.5, 0.5], **others, "kind": pd.Categorical(["a", "b", "a"])}
    return pd.DataFrame(columns, index=index)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([7, 3, 9], name="patient"),
        pd.Index([7, 3, 9]),
        pd.Index(["x", "y", "z"], name="patient"),
        pd.RangeIndex(10, 16, 2, name="patient"),
    ],
)
def test_a_pandas_index_is_the_id(file_of, index):
    imported = read(file_of(frame(index)))
    assert (names_of(imported.table), imported.table.ids.tolist()) == (["v"], index.tolist())
    assert imported.reading.label_column == "kind"
    queries, _ = ask(file_of(frame(index)), signature_of(imported))
    assert queries.ids.tolist() == index.tolist()


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(3),
        pd.Index([7, 7, 9], name="patient"),
        pd.Index([0.5, 0.25, 0.75]),
        pd.Index(["x", None, "z"], name="patient"),
        pd.MultiIndex.from_arrays([[1, 1, 2], [1, 2, 1]], names=["patient", None]),
    ],
)
def test_an_index_that_gives_no_ids_is_still_no_feature(file_of, index):
    imported = read(file_of(frame(index)))
    assert (names_of(imported.table), imported.table.ids) == (["v"], None)
    assert imported.reading.label_column == "kind"


def test_a_column_of_ids_wins_over_the_index(file_of):
    table = read(file_of(frame(pd.Index([7, 3, 9], name="visit"), id=[4, 5, 6]))).table
    assert (names_of(table), table.ids.tolist()) == (["v"], [4, 5, 6])


def test_an_index_stays_a_feature_of_a_dataset_that_has_it(file_of):
    signature = signature_of(read("v,age,kind\n0.5,30,a\n1.5,30,b\n"))
    table = read(file_of(frame(pd.Index([7, 3, 9], name="age"))), signature=signature).table
    assert (rows_of(table), table.ids) == ([[0.5, 7], [1.5, 3], [0.5, 9]], None)


@pytest.mark.parametrize(
    ("zone", "unit"), [("+05:30", "us"), ("-03:30", "ns"), ("Asia/Kathmandu", "ms"), (None, "s")]
)
def test_times_in_any_zone_are_read_in_utc(file_of, zone, unit):
    at = pa.array([datetime(2024, 1, 15, 4, 30), None], pa.timestamp(unit, zone))
    table = read(file_of({"at": at, "label": ["a", "b"]})).table
    assert rows_of(table) == [["2024-01-15T04:30:00Z"], [None]]


@pytest.mark.parametrize("name", ["id", "patient"])
def test_uuids_are_ids(file_of, name):
    keys = [UUID(int=n) for n in (0, 2**127 + 255)]
    column = pa.array([key.bytes for key in keys], pa.uuid())
    table = read(file_of({name: column, "v": [1, 2], "label": ["a", "b"]})).table
    assert (names_of(table), table.ids.tolist()) == (["v"], list(map(str, keys)))


@pytest.mark.parametrize("save", [pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream])
def test_feather_from_polars(save):
    data = pl.DataFrame({"v": [1, None], "label": pl.Series(["a", "b"], dtype=pl.Categorical)})
    table = read(save(data, None, compression="zstd").getvalue()).table
    assert (rows_of(table), table.labels.tolist()) == ([[1], [None]], ["a", "b"])
