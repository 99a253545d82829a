"""One label, id or category that is written in several ways."""

from dataclasses import replace

import polars as pl
import pytest

from tests.files.samples import LIMITS, ask, codes_of, read, rows_of, signature_of, written
from vicinal.dataset.table import Column
from vicinal.errors import Invalid
from vicinal.files import Signature, table_from_json


def labelled(*cells, **options):
    return read("v;label\n" + "".join(f"1;{cell}\n" for cell in cells), **options)


def dataset(*classes):
    return Signature((Column("v"),), "label", None, isinstance(classes[0], str), False, classes)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1.0", "2.0", "1"], [1, 2, 1]),
        (["1,0", "-2,00"], [1, -2]),
        (["1.000000000000000000e+00", "1.200000000000000000e+01"], [1, 12]),
        (["1", "1.0", "other"], ["1", "1", "other"]),
        (["+1", "-1", "1"], ["+1", "-1", "+1"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["1E5", "2E5"], ["1E5", "2E5"]),
    ],
)
def test_a_whole_number_is_one_class_however_it_is_written(cells, labels):
    assert labelled(*cells).table.labels.tolist() == labels


def test_ids_and_categories_with_a_point_are_integers_too():
    table = read("id,v,label\n7.0,1.0,a\n8.0,1,b\n", type=["v:categorical"]).table
    assert repr((table.ids.tolist(), table.columns[0].categories)) == "([7, 8], (1,))"
    signature = signature_of(read("id,v,label\n7,1,a\n"))
    assert read("id,v,label\n9.0,1,a\n", signature=signature).table.ids.tolist() == [9]


@pytest.mark.parametrize("classes", [(1, 2), ("1", "2"), ("1.0", "2.0")])
@pytest.mark.parametrize("given", [[2, 1], [2.0, 1.0], ["2", "1"], ["2.0", "1.0"]])
def test_appended_labels_take_the_datasets_spelling(classes, given):
    frame, signature = pl.DataFrame({"v": [5, 6], "label": given}), dataset(*classes)
    files = [frame.write_csv(), frame.write_ndjson(), written(frame.write_parquet)]
    tables = [read(data, signature=signature).table for data in files]
    tables.append(table_from_json([[5], [6]], given, None, None, LIMITS, signature)[0])
    assert {repr(table.labels.tolist()) for table in tables} == {repr([classes[1], classes[0]])}


def test_a_new_class_among_text_is_text():
    assert labelled("3", "3.0", signature=dataset("1.0")).table.labels.tolist() == ["3", "3"]


def test_spellings_that_a_dataset_holds_apart_stay_apart():
    cells = ["1.0", "1", "cat", "Cat", "CAT"]
    imported = labelled(*cells, signature=dataset("1", "1.0", "Cat", "cat"))
    assert imported.table.labels.tolist() == cells


@pytest.mark.parametrize(
    "odd", ["APPLE", "Apple", "apple.", "\N{FULLWIDTH LATIN SMALL LETTER A}pple"]
)
def test_a_word_takes_its_commonest_spelling(odd):
    imported = read(f"v,label\n{odd},{odd}\napple,apple\napple,apple\n")
    assert (imported.table.labels.classes, rows_of(imported.table)) == (("apple",), [["apple"]] * 3)
    assert codes_of(imported.warnings) == ["letter_case"] * 2


@pytest.mark.parametrize("cells", [("a", "A"), ("AaBb", "AABb")])
def test_codes_that_differ_in_case_need_the_option(cells):
    with pytest.raises(Invalid, match=r"Line 3.*letter_case=merge"):
        labelled(*cells)
    kept, merged = labelled(*cells, letter_case="keep"), labelled(*cells, letter_case="merge")
    assert (kept.table.labels.tolist(), kept.warnings) == (list(cells), [])
    assert merged.table.labels.classes == cells[:1]


def test_a_query_finds_its_category_in_another_spelling():
    column = Column("v", "categorical", ("M", "2.0", True, 1.5))
    signature = replace(dataset("a"), columns=(column,))
    assert ask("v\nm\n2\nTRUE\n1.50\n", signature)[0].values[:, 0].tolist() == [0, 1, 2, 3]
    assert rows_of(ask("v\nm\n", signature, letter_case="keep")[0]) == [["m"]]
