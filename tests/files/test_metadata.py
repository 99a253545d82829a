"""The types and names of a file's metadata."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from tests.files.samples import npz, read, signature_of, written
from vicinal.errors import Invalid, TooLarge
from vicinal.settings import Limits


def table_of(cells, name="m"):
    rows = (f'{n}.5,"{cell}",{"ab"[n % 2]}\n' for n, cell in enumerate(cells))
    return f"size,{name},label\n" + "".join(rows)


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["9223372036854775807", "-1", ""], "integer", [2**63 - 1, -1, None]),
        (["9223372036854775808", "1"], "text", None),
        (["007", "12"], "text", None),
        (["+4912345", "+4954321"], "text", None),
        (["1.5", "NA", "2"], "number", [1.5, None, 2]),
        (["1.5", "2.5", "unknown"], "text", None),
        (["TRUE", "false", ""], "boolean", [True, False, None]),
        (["31.01.2024", ""], "date", [datetime(2024, 1, 31, tzinfo=UTC), None]),
        (["01/02/2024", "03/04/2024"], "text", None),
        (["Red", "red", "a\nb"], "text", None),
        (["[0.1, 0.2]", "[0.3]"], "text", None),
    ],
)
def test_types(cells, kind, values):
    imported = read(table_of(cells), metadata=["m"])
    assert imported.reading.metadata_columns[0].type == kind
    assert imported.table.metadata["m"].to_list() == (values or cells)


def test_a_serial_number_keeps_its_zeros():
    serials = [f"{n:03}" for n in [1, *range(1, 30)]]
    text = "Serial No.,size,label\n" + "".join(f"{n},0.5,a\n" for n in serials)
    assert read(text).table.metadata["Serial No."].to_list() == serials


def test_a_typed_format_keeps_its_types_and_its_text():
    about = pl.DataFrame({"t": [" NA ", "", "1"], "n": [1.0, None, 3.0], "i": [2**62 + 1, 0, None]})
    frame = about.with_columns(size=0.5, label=pl.lit("a"))
    found = read(written(frame.write_parquet), metadata=about.columns).table.metadata
    assert (found.schema, found.rows()) == (about.schema, about.rows())


def test_an_array_beside_x_and_y():
    data = npz(X=np.eye(2), y=np.array([0, 1]), text=np.array(["u", "v"]))
    imported = read(data, metadata=["text"])
    assert (imported.table.metadata["text"].to_list(), imported.is_table) == (["u", "v"], False)


def test_names_that_mean_something_else_are_changed():
    text = "id,label,size,size,,kind\n1,u,0.5,big,p,a\n1,v,1.5,small,q,b\n"
    imported = read(text, label="kind", metadata=["label", "3", "4"])
    assert imported.table.metadata.columns == ["id_2", "label_2", "size_2", "column_4"]


def test_long_text_and_the_limits():
    long = "word " * 40_000 + "end"
    assert read(table_of([long, "short"])).table.metadata["m"][0] == long
    with pytest.raises(Invalid, match=r"Line 3, column 'm'.*MAX_METADATA_LENGTH"):
        read(table_of(["a", "long"]), Limits(max_metadata_length=3), metadata=["m"])
    with pytest.raises(TooLarge, match="MAX_METADATA_COLUMNS"):
        read("a,b,c,label\n1,2,3,x\n", Limits(max_metadata_columns=1), metadata=["a", "b"])


@pytest.mark.parametrize(
    ("first", "later", "outcome"),
    [("007", "12", "12"), ("1", "2.0", 2), ("1", "2.5", 2.5), ("true", "no", False)],
)
def test_an_append_is_read_in_the_types_of_the_dataset(first, later, outcome):
    signature = signature_of(read(table_of([first]), metadata=["m"]))
    (value,) = read(table_of([later], "M"), signature=signature).table.metadata["m"]
    assert (value, type(value)) == (outcome, type(outcome))


@pytest.mark.parametrize(("first", "later"), [("1", "007"), ("1", "x"), ("2024-01-31", "soon")])
def test_an_append_that_does_not_fit_is_refused(first, later):
    signature = signature_of(read(table_of([first]), metadata=["m"]))
    with pytest.raises(Invalid, match="Line 3, column 'm'"):
        read(table_of([first, later]), signature=signature)
