"""Files that follow an import: what it left out stays out, and its columns stay what they were."""

from dataclasses import replace

import polars as pl
import pytest

from tests.files.samples import LIMITS, as_bytes, codes_of, read, rows_of, signature_of, written
from vicinal.dataset.description import Origin
from vicinal.dataset.fitting import fit_model
from vicinal.errors import Invalid
from vicinal.files import read_queries, read_table
from vicinal.schemas.reading import FileDefaults, FileOptions, ReadOptions
from vicinal.versions.plan import plan_whole

NAMED_ROWS = "".join(f"row_{n % 28},{n % 7}.5,{n % 4},{'ab'[n % 2]}\n" for n in range(30))
NUMBERED_ROWS = "".join(f"{1_000_003 + n % 28 * 37},{n % 7},{n % 4},{n % 2}\n" for n in range(30))


def signature(first):
    return replace(signature_of(first), classes=first.table.labels.classes)


def query(first, data):
    options = first.file_defaults.fill(FileOptions())
    return read_queries(as_bytes(data), options, LIMITS, signature(first))[0]


def append(first, data):
    options = first.file_defaults.fill(ReadOptions())
    return read_table(as_bytes(data), options, LIMITS, signature(first)).table


def replacement(first, data, **options):
    table, reading = first.table, first.reading
    origin = Origin(label_column=reading.label_column, id_column=reading.id_column)
    model = fit_model(table.columns, table.values, "sqeuclidean", "none")
    version = plan_whole(table, model, origin, "create").record.description
    told = first.file_defaults.fill(ReadOptions(**options))
    return read_table(as_bytes(data), told, LIMITS, like=version)


def names(imported):
    return [column.name for column in imported.table.columns]


@pytest.mark.parametrize(
    ("rows", "key", "label"), [(NAMED_ROWS, "new", "a"), (NUMBERED_ROWS, "1234567", "1")]
)
def test_files_without_a_header_may_hold_the_column_that_was_left_out(rows, key, label):
    first = read(rows)
    for text in (f"{key},3,1\n", f"{key},3,1,{label}\n", "3,1\n"):
        assert rows_of(query(first, text)) == [[3, 1]]
    for text in (f"{key},3,1,{label}\n", f"3,1,{label}\n"):
        assert rows_of(append(first, text)) == [[3, 1]]
    assert rows_of(replacement(first, f"{key},3,1,{label}\n").table) == [[3, 1]]


def test_features_and_labels_are_not_taken_for_a_serial_number_and_features():
    assert rows_of(query(read(NAMED_ROWS), "3,1,a\n")) == [[3, 1]]
    with pytest.raises(Invalid, match="2 feature columns, but the file has 3"):
        query(read(NUMBERED_ROWS), "3,2,1\n")


def test_names_that_became_ids_come_back_with_queries_unless_they_repeat():
    first = read("".join(NAMED_ROWS.splitlines(keepends=True)[:28]))
    assert query(first, "p,3,1\nq,4,1\n").ids.tolist() == ["p", "q"]
    assert query(first, "p,3,1\np,4,1\n").ids is None
    assert append(first, "p,3,1,a\n").ids.tolist() == ["p"]


def test_a_dataset_that_has_names_as_a_feature_keeps_them():
    text = f"firm,u,v,label\n{NAMED_ROWS}"
    first = read(text, type=["firm:categorical"])
    assert rows_of(append(first, text)) == rows_of(query(first, text)) == rows_of(first.table)
    assert replacement(first, text).table.columns == first.table.columns


def test_a_replacement_keeps_types_names_order_and_what_was_left_out():
    first = read("zip,cost,v,label\n01,9,1.5,a\n02,8,2,b\n", ignore=["1"], type=["zip:categorical"])
    for _ in range(2):
        first = replacement(first, "Label,V,COST,ZIP\na,3,7,03\nb,4,6,04\n")
        assert (names(first), rows_of(first.table)) == (["zip", "v"], [["03", 3], ["04", 4]])
        assert first.warnings == []


def test_options_and_new_columns_change_a_replacement_with_a_warning():
    first = read("v,cost,label\n1,9,a\n2,8,b\n", ignore=["cost"])
    text = "new,cost,v,label\n5,9,1,a\n6,8,2,b\n"
    assert names(replacement(first, text)) == ["v", "new"]
    assert names(replacement(first, text, type=["cost:numeric"], ignore=["v"])) == ["new", "cost"]
    retyped = replacement(first, text, type=["v:categorical"], ignore=["new"])
    assert codes_of(retyped.warnings) == ["columns_changed"]
    with pytest.raises(Invalid, match="type=v:categorical"):
        replacement(first, "v,label\nred,a\nblue,b\n")


def test_a_version_that_recorded_nothing_gains_no_column_unasked():
    first = read("v,cost,label\n1,9,a\n2,8,b\n", ignore=["cost"])
    first, text = replace(first, file_defaults=FileDefaults()), "v,cost,label\n1,9,a\n"
    assert names(replacement(first, text)) == ["v"]
    assert names(replacement(first, text, type=["cost:numeric"])) == ["v", "cost"]


def test_a_replacement_without_a_header_keeps_roles_that_still_fit():
    first = read("0,01,5.5\n1,02,6.5\n", label="0", type=["1:categorical"])
    same = replacement(first, "1,03,7.5\n0,04,8.5\n").table
    assert (rows_of(same), same.labels.tolist()) == ([["03", 7.5], ["04", 8.5]], [1, 0])
    assert replacement(first, "1.5,2,a\n2.5,3,b\n").table.labels.tolist() == ["a", "b"]


def test_a_replacement_spells_the_same_labels_as_before():
    first = read("v,label\n1,'1.0\n2,'2.0\n")
    assert replacement(first, "v,label\n1,1.0\n2,2\n").table.labels.classes == ("1.0", "2.0")


def test_an_ignored_list_stays_ignored_in_later_files():
    frame = pl.DataFrame({"v": [1, 2], "e": [[0.5, 1.5], [2.5, 3.5]], "label": ["a", "b"]})
    for data in (written(frame.write_parquet), frame.write_ndjson()):
        first = read(data, ignore=["e"])
        later = [query(first, data), append(first, data), replacement(first, data).table]
        assert list(map(rows_of, later)) == [[[1], [2]]] * 3


def test_the_decimal_mark_settles_later_files_that_give_no_hint():
    comma, point = read("u;v;label\n0,5;1;a\n"), read("u;v;label\n0.5;1;a\n")
    assert rows_of(query(comma, "u;v\n1,234;1\n")) == [[1.234, 1]]
    assert rows_of(query(comma, "u;v\n1.234;1\n")) == [[1234, 1]]
    assert rows_of(query(point, "u;v\n1.234;1\n")) == [[1.234, 1]]
    assert rows_of(query(comma, "u;v\n1.5;1\n")) == [[1.5, 1]]
    assert rows_of(query(comma, "u,v\n1.234,1\n")) == [[1.234, 1]]


def test_options_that_repeat_part_of_the_layout_leave_the_rest_in_force():
    first = read(NAMED_ROWS, label="3")
    options = first.file_defaults.fill(ReadOptions(label="3"))
    assert rows_of(read_table(b"p,3,1,a\n", options, LIMITS, signature(first)).table) == [[3, 1]]
