"""Files that say what their columns are: Weka's, KEEL's and Orange's."""

import pytest

from tests.files.samples import ask, codes_of, names_of, read, rows_of, signature_of
from vicinal.errors import Invalid


def arff(attributes, *rows, lists=""):
    declared = "".join(f"@attribute {each}\n" for each in attributes)
    return f"@relation r\n{declared}{lists}@data\n" + "\n".join(rows)


PLAIN = ["a numeric", "b numeric % in cm", "class {p q} % two"]


@pytest.mark.parametrize(
    "rows",
    [
        ["1 2 p", "3 0 q"],
        ["1\t2,  'p'", '3 , 0 "q",'],
        ["1,2,p % first, it's 100%", "3,0,q%second"],
        ["{0 1 1 2}", "{0 3, 2 q} % sparse"],
    ],
)
def test_rows_are_split_as_weka_splits_them(rows):
    imported = read(arff(PLAIN, *rows))
    assert (rows_of(imported.table), imported.table.labels.tolist()) == (
        [[1, 2], [3, 0]],
        ["p", "q"],
    )
    assert not imported.warnings


@pytest.mark.parametrize("first", ["1,2,p,{3}", "1 2 p { 0.5 } % heavy", "{0 1, 1 2}, {1e-3}"])
def test_weights_are_said_to_be_unused(first):
    imported = read(arff(PLAIN, first, "3,4,q"))
    assert (rows_of(imported.table), imported.table.labels.tolist()) == (
        [[1, 2], [3, 4]],
        ["p", "q"],
    )
    assert codes_of(imported.warnings) == ["unused_weights"]


def test_an_empty_cell_does_not_shift_the_others():
    assert rows_of(read(arff(PLAIN, "1,,p", "3,4,q")).table) == [[1, None], [3, 4]]
    with pytest.raises(Invalid, match="Line 6"):
        read(arff([*PLAIN[:2], "class {1,2}"], ",2 1 1", "3,4,2"))


@pytest.mark.parametrize(
    ("values", "cells", "expected"),
    [
        ("EU, NA", ["NA", "?", "EU", "null"], ["NA", None, "EU", None]),
        ("'?', x", ["'?'", "?", "x", "NA"], ["?", None, "x", None]),
        ("x, y", ["'?'", "NA", "x", "<null>"], [None, None, "x", None]),
        ("'5% {1}', 'a\\'b\\tc'", ["'5% {1}'", "'a\\'b\\tc'"], ["5% {1}", "a'b\tc"]),
        ("5%, dark blue, O'Hara", ["5%", "dark blue", "O'Hara"], ["5%", "dark blue", "O'Hara"]),
    ],
)
def test_a_declared_value_is_a_value(values, cells, expected):
    text = arff([f"v {{{values}}}", "class {p}"], *(f"{cell},p % it's one" for cell in cells))
    assert rows_of(read(text).table) == [[cell] for cell in expected]


def test_a_declared_na_is_a_class_unless_an_option_makes_it_missing():
    text = arff(["v real", "class {NA, EU}"], "1,NA", "2,EU")
    assert read(text).table.labels.tolist() == ["NA", "EU"]
    assert read(text, missing=["NA"], skip_unlabeled=True).table.labels.tolist() == ["EU"]


def test_a_string_attribute_is_no_feature_but_may_be_the_label_or_the_id():
    text = arff(["id string", "note string", "v real", "kind string"], "x,ok,1,p", "y,ok,2,q")
    table = read(text).table
    assert (names_of(table), table.ids.tolist(), table.labels.tolist()) == (["v"], [*"xy"], [*"pq"])
    assert names_of(read(text, type=["note:categorical"]).table) == ["note", "v"]
    assert names_of(read(text, label="note").table) == ["v"]
    text = arff(["v real", "kind {p,q}", "comment string"], "1,p,ok", "2,q,fine")
    assert read(text).table.labels.tolist() == ["p", "q"]


@pytest.mark.parametrize(
    ("pattern", "cell", "expected"),
    [
        ("dd/MM/yyyy", "01/02/2021", "2021-02-01"),
        ("MM/dd/yyyy", "01/02/2021", "2021-01-02"),
        ("yy/MM/dd", "24/02/01", "2024-02-01"),
        ("d.M.yy", "1.2.1950", "1950-02-01"),
        ("yyyy-dd-MM", "2021-01-02", "2021-02-01"),
        ("yyyyMMdd", "20210201", "2021-02-01"),
        ("yyyy % the year", "2021", "2021-01-01"),
        ('"HH:mm"', "10:30", "1970-01-01T10:30:00Z"),
        (
            "\"EEE, MMM d, ''yy 'at' h:mm a\"",
            '"Mon, Feb 1, \'21 at 1:05 PM"',
            "2021-02-01T13:05:00Z",
        ),
        (
            "\"yyyy-MM-dd'T'HH:mm:ss.SSSZ\"",
            "2021-02-01T10:00:00.250+0530",
            "2021-02-01T04:30:00.250000Z",
        ),
        ('"dd/MM/yyyy HH:mm z"', "'01/02/2021 10:00 GMT+01:00'", "2021-02-01T09:00:00Z"),
        ("yyyy-mm-dd", "2021-02-03", "2021-02-03"),
        ("", "2021-02-01T10:00:00", "2021-02-01T10:00:00Z"),
    ],
)
def test_the_declared_pattern_decides_a_date(pattern, cell, expected):
    text = arff([f"on date {pattern}", "class {p}"], f"{cell},p", "?,p")
    assert rows_of(read(text, date_order="mdy").table) == [[expected], [None]]


def test_a_date_that_does_not_fit_its_pattern_is_refused():
    text = arff(["on date dd/MM/yyyy", "v real", "class {p}"], "01/02/2021,1,p", "02/13/2021,2,p")
    with pytest.raises(Invalid, match=r"Line 7.*'02/13/2021'.*'dd/MM/yyyy'"):
        read(text)
    assert rows_of(read(text, ignore=["on"]).table) == [[1], [2]]


def keel(lists):
    attributes = ["verdict {ok, bad}", "w real[0.0, 9.0]", "class{x, y}", "age integer [1, 9]"]
    return arff(attributes, "ok, <null>, x, 1", "bad, 1.5, ?, 1", lists=lists)


@pytest.mark.parametrize(
    ("lists", "features"),
    [
        ("@inputs w, class, age\n@outputs verdict\n", ["w", "class", "age"]),
        ("@inputs w, class, age\n", ["w", "class", "age"]),
        ("@output Verdict\n", ["w", "class", "age"]),
        ("@input w, class\n@output verdict\n", ["w", "class"]),
    ],
)
def test_keel_declares_its_inputs_and_its_output(lists, features):
    imported = read(keel(lists))
    assert (imported.reading.label_column, imported.reading.label_reason) == ("verdict", "format")
    assert names_of(imported.table) == features
    assert [row[:2] for row in rows_of(imported.table)] == [[None, "x"], [1.5, None]]


def test_several_outputs_need_a_choice_which_holds_for_later_files():
    text = keel("@outputs verdict, age\n")
    with pytest.raises(Invalid, match=r"'verdict', 'age'.*label="):
        read(text)
    imported = read(text, label="age")
    assert names_of(imported.table) == ["w", "class"]
    assert read(text, signature=signature_of(imported)).table.labels.tolist() == [1, 1]
    with pytest.raises(Invalid, match=r"Line 6.*'verdikt' is not an attribute"):
        read(keel("@outputs verdikt\n"))


ORANGE_ROWS = "yes\t1\t2.5\tAl\t1\tu\nno\t2\t~\tAl\t2\tu\nyes\t1\t?\tBo\t1\tv\n"


@pytest.mark.parametrize(
    "header",
    [
        "play\tzone\tv\twho\tw\tx\ndiscrete\tdiscrete\tcontinuous\tstring\tc\td\n"
        "class\t\t\tmeta\tweight\tignore\n",
        "play\tzone\tv\twho\tw\tx\nno yes\t1 2\tc\ts\tc\td\nc\t\tunit=cm\t\tw\ti\n",
        "cD#play\tD#zone\tC#v\tmS#who\tw#w\ti#x\n",
    ],
)
@pytest.mark.parametrize("separator", ["\t", ","])
def test_orange_declares_types_and_roles(header, separator):
    text = (header + ORANGE_ROWS).replace("\t", separator)
    imported = read(text)
    table = imported.table
    assert [(c.name, c.type) for c in table.columns] == [("zone", "categorical"), ("v", "numeric")]
    assert rows_of(table) == [[1, 2.5], [2, None], [1, None]]
    assert (imported.reading.label_column, table.labels.tolist()) == ("play", ["yes", "no", "yes"])
    assert ask(text, signature_of(imported))[0].values.shape == (3, 2)


@pytest.mark.parametrize("flags", ["\t\tclass", "\t\t", ""])
def test_orange_over_words(flags):
    rows = "sun\tlow\tyes\nrain\thigh\tno\nsun\thigh\tyes\nrain\tlow\tno\n"
    imported = read(f"sky\twind\tplay\ndiscrete\tdiscrete\tdiscrete\n{flags}\n{rows}")
    assert imported.table.labels.tolist() == ["yes", "no", "yes", "no"]
    assert "header_guessed" not in codes_of(imported.warnings)


@pytest.mark.parametrize(
    "rows", ["d,n\nw,c\nd,n\nw,c\n", "New York,big one\n\nRome,big one\nRome,a\nRome,a\n"]
)
def test_rows_that_resemble_declarations_are_data(rows):
    assert len(read(f"u,label\n{rows}").table) == 4


@pytest.mark.parametrize("title", ["Fruit\n\n", "Fruit\nof the year\n"])
def test_names_that_are_also_flags_are_a_header(title):
    assert names_of(read(f"{title}weight,class\n1,a\n2,b\n3,a\n").table) == ["weight"]


def test_a_title_as_wide_as_such_names_does_not_make_them_flags():
    with pytest.raises(Invalid, match=r"Line 3.*'weight' is not a number"):
        read("Exported,today\n\nweight,class\n1,a\n2,b\n3,a\n")


def test_a_name_with_a_hash_is_kept():
    assert names_of(read("C# skill,D#4,item#,y\n1,2,3,a\n").table) == ["C# skill", "D#4", "item#"]
