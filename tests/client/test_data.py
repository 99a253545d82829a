"""The forms that rows and queries may take."""

from datetime import date, timedelta
from decimal import Decimal
from io import BytesIO

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

import vicinal
from vicinal.client.bodies import npy_body
from vicinal.client.frames import from_frame, from_rows

TWO = np.array([[1, 1], [3, 2]])


@pytest.mark.parametrize(
    "queries",
    [
        TWO,
        TWO.astype("float32"),
        TWO.astype(">f8"),
        TWO.astype(object),
        np.asfortranarray(TWO),
        np.repeat(TWO, 2, axis=1)[:, ::2],
        sparse.csr_array(TWO),
        list(TWO),
        [(1, 1), {"y": 2, "x": np.float32(3)}],
        pd.DataFrame({"y": [1, 2], "x": [1, 3]}),
        pl.DataFrame({"y": [1, 2], "x": [1, 3]}),
        b"y,x\n1,1\n2,3\n",
    ],
)
def test_queries_in_any_form(client, six, queries):
    answer = client.classify(six, queries, include=["neighbors"])
    assert (answer.labels, answer.neighbors.distance) == (["A", "B"], [[2], [1]])


@pytest.mark.parametrize("row", [[3, 2], TWO[1], {"x": 3, "y": 2}, pd.Series({"y": 2, "x": 3})])
def test_one_query_needs_no_list_around_it(client, six, row):
    assert client.classify(six, row).labels == ["B"]


@pytest.mark.parametrize(
    "row", [[None, 1], [np.nan, 1], [pd.NA, 1], np.ma.array([[9, 1]], mask=[[True, False]])]
)
def test_every_spelling_of_missing(client, six, row):
    assert client.trace(six, row).missing == ["x"]


@pytest.mark.parametrize("queries", [[], np.empty((0, 2)), pd.DataFrame({"x": [], "y": []})])
def test_no_queries_is_invalid(client, six, queries):
    with pytest.raises(vicinal.Invalid):
        client.classify(six, queries)


def test_a_long_list_of_numbers_goes_as_an_array(client, six):
    assert client.classify(six, TWO.tolist() * 3000).labels == ["A", "B"] * 3000


def test_an_array_is_sent_from_its_own_memory():
    matrix = np.zeros((4, 3))
    assert np.shares_memory(np.asarray(npy_body(matrix).parts[1]), matrix)


def test_a_pandas_frame_keeps_what_it_knows(client):
    frame = pd.DataFrame(
        {
            "size": pd.array([1, None, 3], "Int64"),
            "region": ["NA", "EU", None],
            "zip": pd.Categorical([10115, 20095, 10115]),
            "ripe": [True, False, True],
            "picked": pd.to_datetime(["2024-01-31", None, "2024-03-01"]),
            "kind": ["1", "NA", "1"],
        },
        index=pd.Index(["a", "b", "c"], name="crate"),
    )
    stored = client.upload("crates", frame, label="kind")
    assert {column.name: column.type for column in stored.columns} == {
        "size": "numeric",
        "region": "categorical",
        "zip": "categorical",
        "ripe": "boolean",
        "picked": "date",
    }
    rows = list(client.rows("crates"))
    assert [(row.id, row.label) for row in rows] == [("a", "1"), ("b", "NA"), ("c", "1")]
    assert [row.values[:4] for row in rows] == [
        [1, "NA", 10115, True],
        [None, "EU", 20095, False],
        [3, None, 10115, True],
    ]
    answer = client.classify("crates", frame.iloc[::-1, ::-1], include=["neighbors"])
    assert (answer.ids, answer.neighbors.distance) == (["c", "b", "a"], [[0], [0], [0]])
    assert client.classify("crates", frame.drop(columns="kind").loc["b"]).labels == ["NA"]


def test_an_unnamed_index_gives_way_to_an_id_column(client):
    frame = pd.DataFrame({"x": [1.5, 2.5]}, index=[7, 3])
    client.upload("index", frame, ["A", "B"])
    client.upload("column", frame.assign(id=["p", "q"]), ["A", "B"])
    assert [row.id for row in client.rows("index")] == [7, 3]
    assert [(row.id, row.values) for row in client.rows("column")] == [("p", [1.5]), ("q", [2.5])]


def test_a_polars_frame_keeps_what_it_knows(client):
    frame = pl.DataFrame(
        {"id": [5, 9], "x": [None, 2.5], "color": pl.Series(["red", "null"], dtype=pl.Categorical)}
    )
    stored = client.upload("frame", frame, pl.Series("kind", [2, 1]))
    assert stored.label_column == "kind"
    assert [(row.id, row.values, row.label) for row in client.rows("frame")] == [
        (5, [None, "red"], 2),
        (9, [2.5, "null"], 1),
    ]


TYPED = pa.table(
    {
        "color": pa.array(["red", None, "NA"]).dictionary_encode(),
        "ripe": [True, None, False],
        "day": [date(2024, 1, 31), None, date(2024, 3, 1)],
        "seen": pa.array([0, None, 5], pa.timestamp("ms", "Asia/Tokyo")),
        "wait": [timedelta(seconds=1.5), None, timedelta(seconds=2)],
        "price": [Decimal("1.25"), None, Decimal("2.50")],
        "code": [2**60 + 1, None, 2**60 + 2],
        "half": np.array([0.5, 1, 2], np.float32),
        "extra": [{"a": 1}, None, {"a": 2}],
        "kind": ["A", "B", "A"],
    }
)


@pytest.mark.parametrize(
    "convert", [pa.table, pl.from_arrow, lambda table: table.to_pandas(types_mapper=pd.ArrowDtype)]
)
def test_a_frame_is_read_as_its_parquet_file_is(client, convert):
    options = {"label": "kind", "ignore": "extra", "type": "code:categorical", "missing": ""}
    pq.write_table(TYPED, file := BytesIO())
    expected = client.upload("file", file.getvalue(), **options)
    assert client.upload("frame", convert(TYPED), **options).columns == expected.columns
    assert list(client.rows("frame")) == list(client.rows("file"))


VECTORS = [[0.5, 1.0], None, [2.0, 3.0]]


@pytest.mark.parametrize(
    "frame",
    [
        from_frame(pd.DataFrame({"v": VECTORS})),
        from_frame(pd.DataFrame({"v": [each and np.float32(each) for each in VECTORS]})),
        from_frame(pl.DataFrame({"v": VECTORS})),
        from_frame(pl.DataFrame({"v": VECTORS}, {"v": pl.Array(pl.Float32, 2)})),
        from_frame(pa.table({"v": VECTORS})),
        from_frame(pa.table({"v": pa.array(VECTORS, pa.list_(pa.float32(), 2))})),
        from_rows([{"v": each} for each in VECTORS], None),
    ],
)
def test_vectors_travel_as_a_column_of_lists(frame):
    (stream,) = frame.piece(1, 3)[0].parts
    assert pa.ipc.open_stream(stream).read_all().to_pydict() == {"v": VECTORS[1:]}


def test_a_path_is_read_as_a_file(client, tmp_path):
    (path := tmp_path / "table.csv").write_text("x;kind\n1,5;A\n2,5;B\n")
    shares = []
    assert client.upload("table", path, progress=shares.append).reading.separator == ";"
    assert client.classify("table", str(path)).labels == ["A", "B"]
    assert shares == [1]


@pytest.mark.parametrize(
    ("data", "labels", "words"),
    [
        (TWO, ["A"], "2 rows have 1"),
        (TWO, ["A", 1], "all text"),
        (TWO, ["A", None], "label is missing"),
        (TWO, "kind", "label='kind'"),
        ([[1, 2], [3]], [0, 1], "row 1 has 1"),
        ([[1], ["a"]], [0, 1], "one type"),
        (b"x,y\n1,A", ["A"], "its own labels"),
    ],
)
def test_rows_and_labels_that_do_not_fit(client, data, labels, words):
    with pytest.raises(vicinal.Invalid, match=words):
        client.upload("bad", data, labels)
