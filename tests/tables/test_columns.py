import pytest

from tests.tables.samples import codes_of, read, rows_of
from vicinal.errors import Invalid


def one_column(cells, **options):
    return read("v;label\n" + "".join(f"{cell};a\n" for cell in cells), **options)


def values_of(imported):
    return [row[0] for row in rows_of(imported.table)]


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "id", "Loan_ID", "userId", "Sample ID"])
def test_an_index_or_an_id_is_never_a_feature(name):
    table = read(f"{name},v,label\n7,1,a\n9,2,b\n").table
    assert (table.ids.tolist(), rows_of(table)) == ([7, 9], [[1], [2]])


def test_r_row_names_become_ids():
    table = read('"v" "kind"\n"one" 1.5 "a"\n"two" 2 "b"\n').table
    assert (table.ids.tolist(), rows_of(table)) == (["one", "two"], [[1.5], [2]])


def test_words_that_end_in_id_are_features():
    assert len(read("acid,GRID,label\n1,2,a\n3,4,b\n").table.columns) == 2


def test_ids_that_repeat_are_reported_or_refused():
    text = "id,v,label\n7,1,a\n7,2,b\n"
    imported = read(text)
    assert imported.table.ids is None
    assert [(c.name, c.reason) for c in imported.reading.ignored_columns] == [("id", "id")]
    assert rows_of(read(text, type=["id:numeric"]).table) == [[7, 1], [7, 2]]
    with pytest.raises(Invalid, match=r"Line 3.*earlier row"):
        read(text, id="id")


def test_ignore_takes_names_positions_and_columns_that_would_go_anyway():
    table = read("id,1,W,label,\n7,1,2,a\n8,3,4,b\n", ignore=["0", "1", "4"]).table
    assert (table.ids, rows_of(table)) == (None, [[2], [4]])
    with pytest.raises(Invalid, match="'W'") as caught:
        read("W,label\n1,a\n", ignore=["nope"])
    assert caught.value.faults[0].parameter == "ignore"


def test_notes_beside_the_table_are_left_out():
    imported = read("v;kind;;Notes\n1;a;;see below\n2;b;;\n3;a;;\n")
    assert imported.table.labels.tolist() == ["a", "b", "a"]
    assert [column.reason for column in imported.reading.ignored_columns] == ["empty", "notes"]


@pytest.mark.parametrize(
    ("header", "label", "reason"),
    [("Class,u,v", "Class", "name"), ("u,v,w", "w", "last_column"), ("x,y,w", "w", "last_column")],
)
def test_the_label_is_guessed_and_the_guess_is_named(header, label, reason):
    reading = read(f"{header}\n0,1,0\n1,0,1\n").reading
    assert (reading.label_column, reading.label_reason) == (label, reason)


def test_without_a_likely_label_the_candidates_are_listed():
    with pytest.raises(Invalid, match="look like classes: 'kind'"):
        read("kind,v\na,1.5\nb,2.5\n")


@pytest.mark.parametrize(
    ("cells", "classes"),
    [(["1", "-2"], (-2, 1)), (["01", "1"], ("01", "1")), (["+1", "-1"], ("+1", "-1"))],
)
def test_labels_are_integers_only_if_plainly_written(cells, classes):
    text = "v,kind\n" + "".join(f"1,{cell}\n" for cell in cells)
    assert read(text).table.labels.classes == classes


def test_rows_without_a_label_can_be_skipped():
    imported = read("id,v,label\n1,1,a\n2,typo,NA\n3,3,b\n", skip_unlabeled=True)
    assert imported.table.ids.tolist() == [1, 3]
    assert [(s.line, s.reason) for s in imported.reading.skipped_lines] == [(3, "missing_label")]


def test_letter_case_is_neither_merged_nor_split_silently():
    text = "v,label\nRed,Yes\nred,yes\n"
    kept, merged = read(text), read(text, letter_case="merge")
    assert codes_of(kept.warnings) == ["letter_case"] * 2
    assert kept.table.labels.classes == ("Yes", "yes")
    assert (merged.table.labels.classes, values_of(merged)) == (("Yes",), ["Red", "Red"])
    assert read(text, letter_case="keep").warnings == []


def test_a_few_strays_are_refused_and_many_make_categories():
    with pytest.raises(Invalid, match="type=v:categorical") as caught:
        one_column(["1"] * 96 + ["3+"] * 4)
    assert [(fault.line, fault.column) for fault in caught.value.faults][:1] == [(98, "v")]
    assert codes_of(one_column(["1"] * 95 + ["3+"] * 5).warnings) == ["mixed_column"]
    assert values_of(one_column(["1", "2", "3+"], type=["v:categorical"])) == ["1", "2", "3+"]


def test_types_can_be_overridden():
    assert one_column([5, 3], type=["v:categorical"]).table.columns[0].categories == (5, 3)
    assert values_of(one_column(["Yes", "n"], type=["v:boolean"])) == [True, False]
    assert codes_of(one_column(["2 kg", "3.5 kg"]).warnings) == ["numbers_as_text"]
    assert values_of(one_column(["2 kg", "3.5 kg"], type=["v:numeric"])) == [2, 3.5]


def test_the_words_for_a_missing_cell_can_be_replaced():
    assert values_of(one_column(["NA", "None", "DE"])) == [None, "None", "DE"]
    assert values_of(one_column(["NA", "-", "DE"], missing=["-"])) == ["NA", None, "DE"]
    assert values_of(one_column(["1", "-999"], missing=["-999"])) == [1, None]


def test_an_ambiguous_number_needs_the_option():
    with pytest.raises(Invalid, match=r"'1,234'.*decimal"):
        one_column(["5", "1,234"])
    assert values_of(one_column(["5", "1,234"], decimal=",")) == [5, 1.234]
    assert values_of(one_column(["5", "1,234"], decimal=".")) == [5, 1234]


@pytest.mark.parametrize("late", ["1.6", "1,6"])
def test_a_late_fraction_is_kept(late):
    assert values_of(one_column(["1"] * 300 + [late]))[-1] == 1.6


def test_an_ambiguous_date_needs_the_option():
    with pytest.raises(Invalid, match="date_order=dmy"):
        one_column(["01/02/2024"])
    assert values_of(one_column(["01/02/2024"], date_order="mdy")) == ["2024-01-02"]


def test_times_are_held_in_utc():
    cells = ["2024-01-15T10:30:00+02:00", "1/31/2024 1:05 PM"]
    assert values_of(one_column(cells)) == ["2024-01-15T08:30:00Z", "2024-01-31T13:05:00Z"]


def test_columns_need_different_names():
    with pytest.raises(Invalid, match="2 are named 'v'"):
        read("v,v,label\n1,2,a\n")


def test_a_point_that_may_group_thousands_warns():
    assert codes_of(one_column(["800", "1.200"]).warnings) == ["decimal_guessed"]
    assert one_column(["0.5", "1.200"]).warnings == []


def test_a_guessed_label_with_one_class_warns():
    assert codes_of(read("v,kind,remark\n1,a,ok\n2,b,ok\n").warnings) == ["label_guessed"]


def test_an_index_without_a_header_warns():
    text = "".join(f"{row},1.5,{row % 2}\n" for row in range(10))
    assert codes_of(read(text).warnings) == ["row_counter"]
    assert read(text, id="0").warnings == []


def test_unquoted_decimal_commas_are_not_taken_for_row_names():
    with pytest.raises(Invalid, match="3 cells, not 2"):
        read("v,label\n1,5,a\n3,5,b\n")
