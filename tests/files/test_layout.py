"""Rows that could be taken for something that they are not."""

import pytest

from tests.files.samples import ask, codes_of, read, rows_of, signature_of
from vicinal.errors import Invalid

WORDS = "red,round,apple\ngreen,long,pear\nred,long,apple\ngreen,round,pear\n"
NUMBERS = "".join(f"{n % 7},{n % 5},{'ab'[n % 2]}\n" for n in range(20))


@pytest.mark.parametrize("header", ["", "colour,shape,label\n"])
@pytest.mark.parametrize("rows", ["red,flat,plum\n", "blue,flat,apple\ngreen,long,pear\n"])
def test_appended_words_without_a_header_keep_their_first_row(header, rows):
    imported = read(rows, signature=signature_of(read(header + WORDS)))
    assert len(imported.table) == rows.count("\n")
    assert "header_guessed" not in codes_of(imported.warnings)


def test_names_above_known_words_are_no_row():
    signature = signature_of(read(WORDS))
    assert len(read("colour,shape,kind\n" + WORDS, signature=signature).table) == 4
    assert len(ask("colour,shape\nred,long\n", signature)[0].values) == 1
    named = signature_of(read("colour,shape,label\n" + WORDS))
    with pytest.raises(Invalid, match=r"Line 1.*header=true"):
        read("Farbe,Form,Art\n" + WORDS, signature=named)


def test_new_words_above_new_words_need_a_decision():
    rows, signature = "blue,flat,plum\npink,oval,fig\n", signature_of(read(WORDS))
    with pytest.raises(Invalid, match="header=false"):
        read(rows, signature=signature)
    assert len(read(rows, signature=signature, header=False).table) == 2


def test_numbers_that_name_columns_are_told_from_a_row_of_a_rare_class():
    assert len(read("2019,2020,kind\n" + NUMBERS).table) == 20
    assert len(read("3,2,rare\n" + NUMBERS).table) == 21
    with pytest.raises(Invalid, match="header=true"):
        read("900,500,odd\n" + NUMBERS)


def test_a_class_called_target_is_not_taken_for_a_name():
    text = "1.5,2.5,target\n" + NUMBERS
    with pytest.raises(Invalid, match="header=false"):
        read(text)
    assert len(read(text, signature=signature_of(read(text, header=False))).table) == 21
    assert len(read("400.5,401.5,target\n" + NUMBERS).table) == 20


def test_the_numbers_with_which_pandas_heads_integers_are_no_row():
    assert len(read("0,1,2,3,4,5\n9,0,0,7,3,1\n8,0,2,7,3,0\n").table) == 2


def test_a_first_query_with_only_a_category_is_no_title():
    signature = signature_of(read("red,1.5,a\ngreen,2.5,b\nred,3.5,a\n"))
    assert len(ask("red,\ngreen,2.5\ngreen,1\n", signature)[0].values) == 3


def test_a_first_row_of_missing_cells_is_not_units():
    text = "u,v,w\n-,-,\n1,2,3\n4,5,6\n"
    signature = signature_of(read("u,v,w,label\n1,2,3,a\n"))
    with pytest.raises(Invalid, match=r"Line 2.*every value is missing"):
        ask(text, signature, missing=["-"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("v,label\n1,a\n2,b\n3,Total\n", "Line 4.*skip_footer=1"),
        ("label,v\na,1\nb,3\nMean,2\n", "Line 4.*skip_footer=1"),
        ("label,v\na,1\na,2\na Total,3\nb,4\n", "Line 4.*subtotals"),
        ("label,v\na,1\nSubtotal,1\nb,4\nSubtotal,4\n", "Line 3.*subtotals"),
        (
            "colour,shape,label\n" + WORDS + "colour,shape,label\n" + WORDS,
            "Line 6.*repeats the header",
        ),
        ('v,label\n1,a\n2,"b\n3,a\n4,b"\n5,a\n', "Line 3.*stray"),
    ],
)
def test_a_row_that_is_no_data_is_refused(text, message):
    with pytest.raises(Invalid, match=message):
        read(text)


def test_rows_that_only_resemble_those_are_read():
    text = 'v,label\n1,loss total\n2,"Dear Sir,\nwell, no"\n3,"Hi\nwell, no"\n4,average\n'
    assert rows_of(read(text).table) == [[1], [2], [3], [4]]
