"""Vector columns in every format that has them."""

import json

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest

from tests.files.samples import ask, npy, npz, read, rows_of, signature_of, written
from vicinal.dataset.model import Learned, Model
from vicinal.dataset.provenance import Provenance
from vicinal.errors import Invalid, TooLarge
from vicinal.files import export
from vicinal.knn.learn import Transform
from vicinal.settings import Limits

X = np.arange(24, dtype=np.float32).reshape(6, 4) / 8 - 1
LABELS = list("ababab")


def arrow(vectors, write=pq.write_table, **others):
    table = pa.table({"label": LABELS[: len(vectors)], **others, "e": vectors})
    return written(lambda file: write(table, file))


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def csv(cells):
    return "e,label\n" + "".join(f'"{cell}",a\n' for cell in cells)


@pytest.mark.parametrize("write", [pq.write_table, feather.write_feather])
@pytest.mark.parametrize("kind", [pa.list_, pa.large_list, lambda item: pa.list_(item, 4)])
@pytest.mark.parametrize(
    ("dtype", "stored"), [("f2", "f4"), ("f4", "f4"), ("f8", "f8"), ("i1", "f4"), ("i8", "f8")]
)
def test_arrow_lists(write, kind, dtype, stored):
    matrix = (X * 8).astype(dtype)
    vectors = pa.array(list(matrix), kind(pa.from_numpy_dtype(matrix.dtype)))
    table = read(arrow(vectors, write, size=range(6))).table
    assert rows_of(table) == [[row] for row in matrix.tolist()]
    assert table.values.dtype == stored
    assert table.values.flags.c_contiguous
    assert table.metadata.to_dict(as_series=False) == {"size": list(range(6))}


STRUCTURED = np.array(list(zip(X, LABELS, strict=True)), [("e", "f4", (4,)), ("label", "U1")])
FILES = {
    "objects": lines({"e": e, "label": label} for e, label in zip(X.tolist(), LABELS, strict=True)),
    "lists": lines(zip(X.tolist(), LABELS, strict=True)),
    "document": json.dumps(list(zip(X.tolist(), LABELS, strict=True)), indent=1),
    "tabs": "e\tlabel\n" + "".join(f"{e}\t{y}\n" for e, y in zip(X.tolist(), LABELS, strict=True)),
    "no header": "".join(f'"{e}",{y}\n' for e, y in zip(X.tolist(), LABELS, strict=True)),
    "unquoted": "e,kind\n" + "".join(f"{e},{y}\n" for e, y in zip(X, LABELS, strict=True)),
    "structured": npy(STRUCTURED),
    "named arrays": npz(e=X, intent=np.array(LABELS)),
}


@pytest.mark.parametrize("name", FILES)
def test_other_formats(name):
    table = read(FILES[name]).table
    assert (rows_of(table), table.labels.tolist()) == ([[row] for row in X.tolist()], LABELS)


def test_numpy_prints_a_wide_vector_on_many_lines():
    matrix = np.random.default_rng(0).integers(-99, 99, (30, 384)) / 64
    imported = read(csv(matrix), label="label")
    assert np.array_equal(imported.table.values, matrix)
    assert imported.warnings == []


@pytest.mark.parametrize(
    "cell",
    [
        "[[{}, 2, 3]]",
        "({}, 2, 3)",
        "{{{},2,3}}",
        "tensor([{}, 2., 3.], device='cuda:0')",
        "array([{}, 2, 3], dtype=float32)",
        "[np.float32({}), np.float32(2.0), np.float32(3.0)]",
        "{} 2.0 3.0",
        "[{}; 2; 3]",
    ],
)
def test_printed_lists(cell):
    text = csv(cell.format(n + 0.5) for n in range(2))
    assert rows_of(read(text).table) == [[[0.5, 2, 3]], [[1.5, 2, 3]]]
    assert read(text, type=["e:categorical"]).table.columns[0].type == "categorical"


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ([1.0], "has 1 numbers, not 2"),
        ([], "missing or empty"),
        (None, "missing or empty"),
        ([1.0, None], "number"),
        ([1.0, float("nan")], "number"),
        ([1.0, 1e200], "too large"),
    ],
)
def test_a_faulty_vector_is_refused_at_its_line(last, words):
    vectors = [[0.5, 1.0], [1.5, 2.0], last]
    jsonl = lines({"e": e, "label": "a"} for e in vectors)
    for data, line in ((arrow(vectors), 3), (jsonl, 3), (csv(str(e or "") for e in vectors), 4)):
        with pytest.raises(Invalid, match=f"Line {line}, column 'e'.*{words}"):
            read(data)


def test_what_would_change_the_numbers_is_refused():
    with pytest.raises(Invalid, match=r"Line 2.*cut short"):
        read(csv([np.arange(2000) / 2]))
    with pytest.raises(Invalid, match=r"Line 2.*is not a number"):
        read(csv(["[0,1; 0,2]"]))
    with pytest.raises(Invalid, match="cannot hold the integer"):
        read(arrow([[1, 2**53 + 1]]))


@pytest.mark.parametrize("data", [arrow(list(X)), FILES["objects"], FILES["named arrays"]])
def test_the_width_counts_toward_the_limits(data):
    with pytest.raises(TooLarge, match="MAX_COLUMNS"):
        read(data, Limits(max_columns=3))
    with pytest.raises(TooLarge, match="MAX_CELLS"):
        read(data, Limits(max_cells=23))


def test_a_type_keeps_a_feature_beside_a_vector():
    data = arrow(list(X), size=range(6), text=list("uvwxyz"))
    imported = read(data, type=["size:numeric"])
    assert rows_of(imported.table)[1] == [1, X[1].tolist()]
    assert [(it.name, it.reason) for it in imported.reading.metadata_columns] == [
        ("text", "beside_vector")
    ]
    with pytest.raises(Invalid, match="holds vectors"):
        read(data, id="e")


def test_float32_matrices_stay_float32():
    frame = pl.DataFrame(X).with_columns(label=pl.Series(LABELS))
    labelled = np.column_stack([X, np.float32([0, 1] * 3)])
    for data in (npz(X=X, y=np.array(LABELS)), npy(labelled), written(frame.write_parquet)):
        values = read(data).table.values
        assert (values.dtype, values.flags.c_contiguous) == (np.float32, True)
        assert np.array_equal(values, X)


def test_a_bare_matrix_fits_a_dataset_that_is_one_vector():
    signature = signature_of(read(arrow(list(X))))
    text = "".join(",".join(map(str, row)) + "\n" for row in X)
    for data in (npy(X), npz(X=X), text, lines(X.tolist()), lines({"e": e} for e in X.tolist())):
        queries, notices = ask(data, signature)
        assert (queries.columns, queries.values.dtype, notices) == (signature.columns, "f8", [])
        assert np.array_equal(queries.values, X)
    appended = read(npz(X=X, y=np.array(LABELS)), signature=signature).table
    assert (appended.columns, appended.values.dtype) == (signature.columns, "f4")
    for data in (npy(X[:, :3]), npz(X=X[:, :3]), arrow(list(X[:, :3]))):
        with pytest.raises(Invalid, match="4 numbers"):
            ask(data, signature)
    for data in (npy(np.where(X == 0, np.nan, X)), text.replace(",0.125", ",")):
        with pytest.raises(Invalid, match=r"Line 3.*missing"):
            ask(data, signature)


@pytest.mark.parametrize("format", ["parquet", "npz"])
def test_an_export_keeps_a_distance_that_was_learned_on_a_vector(format):
    table, each = read(arrow(list(X), size=range(6))).table, np.arange(5, dtype=np.int32)
    transform = Transform(
        categorical=np.zeros(4, bool),
        offsets=2 * each,
        starts=each[:4],
        widths=np.ones(4, np.int32),
        knots=np.tile([0.0, 1.0], 4),
        lines=np.arange(8.0)[:, None],
        missing=np.zeros((4, 1)),
        unseen=np.zeros((4, 1)),
        unit=np.array(False),
    )
    zeros, learned = (0.0,) * 4, Learned("weights", transform)
    model = Model("sqeuclidean", "none", zeros, zeros, (1.0,) * 4, learned=learned)
    data = b"".join(export(table, format, Provenance(model.document(), None, 6), None, None))
    again = read(data)
    assert again.provenance.model.document() == model.document()
    assert (again.table.columns, again.table.metadata.rows()) == (
        table.columns,
        table.metadata.rows(),
    )
