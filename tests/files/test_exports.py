import csv
import io
import json
import zipfile

import numpy as np
import polars as pl
import pytest

from tests.files import samples
from tests.files.samples import provenance, read, rows_of, signature_of
from vicinal.dataset.table import Column, Labels, Table
from vicinal.errors import Invalid
from vicinal.files import export, exports, frame_to_csv, table_from_json
from vicinal.schemas.reading import ColumnSpec

AWKWARD = ("=1+1", "'=a", "-x", "@b", "\tc", " pad ", "NA", "", 'a,"b"\nc', "'7", "it's", "u\u0308")


def awkward_table(ids=None, labels=AWKWARD):
    n_rows, rng = len(AWKWARD), np.random.default_rng(0)
    columns = {
        Column("=size"): [-0.0, 5e-324, 1e150, 2.0**60, np.nan, *rng.normal(size=n_rows - 5)],
        Column("text", "categorical", ("unused", *AWKWARD)): np.arange(n_rows, 0, -1),
        Column("zip", "categorical", ("01", "2")): [0, 1, np.nan] * 4,
        Column("ripe", "boolean"): [0, 1, np.nan] * 4,
        Column("label", "date"): [0, 1.7e9 + 0.25, np.nan] * 4,
    }
    values = np.array(list(columns.values()), np.float64).T.copy()
    return Table(tuple(columns), values, Labels.of(labels), ids)


def exported(table, format):
    return b"".join(export(table, format, provenance(len(table.columns)), None, None))


def assert_identical(table, data):
    imported = read(data)
    assert repr(imported.table.columns) == repr(table.columns)
    assert imported.table.values.tobytes() == table.values.tobytes()
    assert imported.table.labels.tolist() == table.labels.tolist()
    assert repr(imported.table.ids) == repr(table.ids)
    assert imported.provenance == provenance(len(table.columns))


@pytest.mark.parametrize("format", ["parquet", "npz"])
@pytest.mark.parametrize("ids", [None, np.arange(12) - 2**62, np.array(AWKWARD, object)])
@pytest.mark.parametrize("labels", [AWKWARD, [1, -2] * 6, ["1", "2"] * 6])
def test_an_export_reads_back_identical(format, ids, labels):
    table = awkward_table(ids, labels)
    assert_identical(table, exported(table, format))


@pytest.mark.parametrize("format", ["parquet", "npz"])
def test_columns_that_parquet_has_no_type_for_read_back_identical(format):
    columns = (
        Column("", "categorical", (True, 1, "1", 1.5)),
        Column("^.*$", "categorical", (5, 3)),
        Column("none", "categorical"),
        Column("mean", "date"),
        Column("id", "boolean"),
    )
    values = np.array([[0, 1, np.nan, 1 / 3, 0.5], [3, 0, np.nan, 2, 1]])
    table = Table(columns, values, Labels.of([0, 1]))
    assert_identical(table, exported(table, format))


@pytest.mark.parametrize("labels", [AWKWARD, [1, -2] * 6, ["1", "2"] * 6])
def test_csv_reads_back_to_the_same_values(labels):
    table = awkward_table(np.array(AWKWARD, object), labels)
    back = read(exported(table, "csv"), label="label_2").table
    assert [column.name for column in back.columns] == [column.name for column in table.columns]
    assert rows_of(back) == rows_of(table)
    assert (back.labels.tolist(), back.ids.tolist()) == (list(labels), list(AWKWARD))


def test_csv_of_an_ordinary_table_is_plain():
    assert exported(read(samples.CSV).table, "csv").decode() == samples.CSV


def test_no_text_is_a_formula_to_a_spreadsheet():
    frame = pl.DataFrame({"=h": ["=a", "+b", "-c", "@d", "\te", "f", None], "n": [-1] * 7})
    rows = list(csv.reader(io.StringIO(b"".join(frame_to_csv(frame)).decode())))
    assert [row[0] for row in rows] == ["'=h", "'=a", "'+b", "'-c", "'@d", "'\te", "f", ""]
    assert rows[1][1] == "-1"
    assert b"".join(frame_to_csv(frame.clear())) == b"'=h,n\n"


def test_other_programs_can_read_the_exports():
    table = read(samples.CSV).table
    assert pl.read_parquet(exported(table, "parquet"))["colour"].to_list()[:2] == ["red", "green"]
    arrays = np.load(io.BytesIO(exported(table, "npz")))
    assert (arrays["X"].shape, arrays["y"].tolist()) == ((4, 5), samples.LABELS)


@pytest.mark.parametrize("format", ["csv", "parquet", "npz"])
def test_an_export_comes_in_pieces(format, monkeypatch):
    monkeypatch.setattr(exports, "_CELLS_PER_PIECE", 5)
    monkeypatch.setattr(exports, "_CELLS_PER_ROW_GROUP", 5)
    table = read(samples.CSV).table
    pieces = list(export(table, format, provenance(5), "kind", None))
    assert len(pieces) > len(table)
    assert rows_of(read(b"".join(pieces)).table) == samples.ROWS


@pytest.mark.parametrize("format", ["parquet", "npz"])
def test_an_export_is_recoded_for_another_dataset(format):
    signature = signature_of(read("v,label\nblue,a\nred,b\n"))
    table = read("v,label\nred,a\npink,b\n").table
    assert read(exported(table, format), signature=signature).table.values.tolist() == [[1], [2]]


@pytest.mark.parametrize(
    "tamper",
    [
        lambda manifest: manifest["columns"][4].update(categories=["red"]),
        lambda manifest: manifest["columns"][4].update(categories=["a", "a", "b"]),
        lambda manifest: manifest["columns"][1].update(type="boolean"),
        lambda manifest: manifest["columns"].pop(),
        lambda manifest: manifest["provenance"]["preparation"].update(scale=[0] * 5),
        lambda manifest: manifest["provenance"]["preparation"].update(fill=[float("nan")] * 5),
        lambda manifest: manifest["provenance"].update(next_id=-1),
        lambda manifest: manifest.update(version=2),
    ],
)
def test_metadata_is_not_trusted(tamper):
    original = zipfile.ZipFile(io.BytesIO(exported(read(samples.CSV).table, "npz")))
    manifest = json.loads(original.read("vicinal.json"))
    tamper(manifest)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("vicinal.json", json.dumps(manifest))
        for name in ("X.npy", "y.npy"):
            archive.writestr(name, original.read(name))
    with pytest.raises(Invalid, match="metadata"):
        read(buffer.getvalue())


def table_of(labels, **columns):
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    specs = [
        ColumnSpec(name=name, type="categorical" if isinstance(cells[-1], str) else None)
        for name, cells in columns.items()
    ]
    return table_from_json(rows, labels, list(range(len(rows))), specs, samples.LIMITS)[0]


N = range(40)
SIZES = [n * 7 % 11 + 0.5 for n in N]


@pytest.mark.parametrize(
    "table",
    [
        table_of(["a", "b"] * 20, v=SIZES, serial=list(N), user_id=list(N), comments=["ok"] * 40),
        table_of(["a", "b"] * 20, firm=[f"f{n}" for n in N], e=[f"[{n}, 0.5]" for n in N]),
        table_of(["a", "b"] * 20, date=[45000 + n for n in N], seen=[45000 + 3 * n for n in N]),
        table_of(
            ["Yes", "yes"] * 20, v=["Red", "red", "a", "A"] * 10, w=["1", "1.0", "x", "y"] * 10
        ),
        table_of(
            ["a", "b"] * 20, v=[*map(str, SIZES[:30]), *["n.d."] * 10], w=[f"{n} kg" for n in N]
        ),
        table_of(["1.0", "2.0"] * 20, **{"'tis": SIZES, "=sum": SIZES}),
        table_of(["1", "1.0", "x", "y"] * 10, v=SIZES),
        table_of([f"{n}.5" for n in N], v=SIZES),
        table_of([n * n for n in N], v=SIZES),
        table_of([0, 1, 2, 3] * 10, shape=["A", "B"] * 20, v=SIZES),
        table_of(["a", "b"] * 20, **{"class": ["first", "second"] * 20}),
    ],
    ids=range(11),
)
@pytest.mark.parametrize("label_name", ["label", "edges"])
def test_csv_defends_columns_that_an_import_would_take_for_something_else(table, label_name):
    data = b"".join(export(table, "csv", provenance(len(table.columns)), label_name, None))
    back = read(data)
    assert (back.table.columns, back.reading.label_column) == (table.columns, label_name)
    assert (rows_of(back.table), back.table.labels.tolist()) == (
        rows_of(table),
        table.labels.tolist(),
    )
