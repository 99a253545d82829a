import pytest

from tests.files import samples
from tests.files.samples import Merged, codes_of, names_of, read, rows_of
from vicinal.errors import Invalid, TooLarge

pytestmark = pytest.mark.parametrize("book", [samples.xlsx, samples.xls, samples.ods])

TABLE = [["v", "label"], [1, "a"], [2, "b"]]


def test_merged_cells_all_have_the_value(book):
    rows = [
        [],
        [None, "u", "v", "label"],
        [None, Merged(7, across=2), None, Merged("a", down=3)],
        [None, 1, 2],
        [None, Merged(5, down=2), 3],
        [None, None, 4, "b"],
    ]
    table = read(book(data=rows)).table
    assert rows_of(table) == [[7, 7], [1, 2], [5, 3], [5, 4]]
    assert table.labels.tolist() == ["a", "a", "a", "b"]


def test_a_merged_title_is_no_header(book):
    imported = read(book(data=[[Merged("Fruit", down=2, across=2)], [], *TABLE]))
    assert (names_of(imported.table), rows_of(imported.table)) == (["v"], [[1], [2]])


def test_a_row_that_is_merged_with_the_next_is_one_row(book):
    rows = [line for row in TABLE for line in ([Merged(cell, down=2) for cell in row], [])]
    assert rows_of(read(book(data=rows)).table) == [[1], [2]]


def test_headings_over_several_columns_tell_their_names_apart(book):
    rows = [
        [Merged("sepal", across=2), None, Merged("petal", across=2), None, Merged("kind", down=2)],
        ["length", "width", "length", "width"],
        *[[1, 2, 3, 4, "a"], [5, 6, 7, 8, "b"]] * 2,
    ]
    imported = read(book(data=rows))
    assert names_of(imported.table) == [
        "sepal length",
        "sepal width",
        "petal length",
        "petal width",
    ]
    assert (imported.reading.label_column, len(imported.table)) == ("kind", 4)


def test_units_beside_a_merged_name_are_skipped(book):
    rows = [["u", "v", Merged("label", down=2)], ["cm", "g"], [1, 2, "a"], [3, 4, "b"]]
    assert rows_of(read(book(data=rows)).table) == [[1, 2], [3, 4]]


def test_an_error_is_a_missing_cell(book):
    data = book(data=[*TABLE, ["#DIV/0!", "a"], [4, "#REF!"]])
    with pytest.raises(Invalid, match=r"Line 5.*the label is missing"):
        read(data)
    imported = read(data, skip_unlabeled=True)
    assert (rows_of(imported.table), imported.table.labels.classes) == (
        [[1], [2], [None]],
        ("a", "b"),
    )
    (notice,) = (each for each in imported.warnings if each.code == "error_cells")
    assert "'#DIV/0!', '#REF!'" in notice.message and "lines 4, 5" in notice.message


def test_a_hidden_sheet_is_read_only_when_named(book):
    old = [["w", "label"], [9, "z"]]
    data = book(hidden=["old"], old=old, new=TABLE)
    assert (read(data).reading.sheet, codes_of(read(data).warnings)) == ("new", ["other_sheets"])
    assert rows_of(read(data, sheet="Old").table) == rows_of(read(data, sheet="0").table) == [[9]]
    with pytest.raises(Invalid, match="sheet= to read 'old'"):
        read(book(hidden=["old"], old=old, empty=[]))


def test_a_sheet_of_notes_is_not_taken_for_the_table(book):
    notes = [["column", "kind"], ["u", "measured"], ["v", "measured"]]
    data = book(notes=notes, data=[["u", "v", "label"], *[[1, 2, "a"], [3, 4, "b"]] * 5])
    with pytest.raises(Invalid, match=r"'notes'.*'data'.*sheet="):
        read(data)
    assert len(read(data, sheet="data").table) == 10
    assert read(book(first=TABLE, second=TABLE + TABLE[1:] * 9)).reading.sheet == "first"


def test_a_stray_cell_far_from_the_table_is_named(book):
    with pytest.raises(TooLarge, match="row 6,004 and column 200"):
        read(book(data=[*TABLE, *[[]] * 6000, [*[None] * 199, 1]]))
