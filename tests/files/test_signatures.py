"""Queries and appended rows, which must fit a dataset that exists."""

import numpy as np
import pytest

from tests.files.samples import ask, codes_of, npy, npz, read, rows_of, signature_of
from vicinal.errors import Invalid, TooLarge
from vicinal.settings import Limits

NAMED = signature_of(read("sku,width,colour,kind\nA,1,red,1\nB,2,7,x\nC,3,blue,x\n", id="sku"))
UNNAMED = signature_of(read("1,2,3,a\n4,5,6,b\n"))


def test_query_columns_match_by_name_in_any_order_and_case():
    queries, notices = ask("KIND,Colour,extra,Width,sku\nx,7,0,1.5,12\n,pink,0,,13\n", NAMED)
    assert rows_of(queries) == [[1.5, "7"], [None, "pink"]]
    assert queries.columns[1].categories == ("red", "7", "blue", "pink")
    assert queries.ids.tolist() == ["12", "13"]
    assert codes_of(notices) == ["ignored_columns", "ignored_columns", "unseen_category"]


@pytest.mark.parametrize(
    "data",
    [
        "7,8,9\n",
        "a,b,c\n7,8,9\n",
        "x2,x0,x1\n9,7,8\n",
        "id,a,b,c,label\n1,7,8,9,0\n",
        "7,8,9,a\n",
        "7,8,9,\n",
        "1:7 2:8 3:9\n",
        "[7, 8, 9]\n",
        npy(np.array([7, 8, 9])),
        npy(np.array([[7, 8, 9]], np.float32)),
        npz(X=[[7, 8, 9]]),
    ],
    ids=range(11),
)
def test_queries_for_unnamed_columns(data):
    assert rows_of(ask(data, UNNAMED)[0]) == [[7, 8, 9]]


def test_a_query_file_without_a_header_matches_by_position():
    assert rows_of(ask("2,blue\n", NAMED)[0]) == [[2, "blue"]]
    assert rows_of(ask("1,,3\n", UNNAMED)[0]) == [[1, None, 3]]


def test_a_float64_matrix_is_not_copied():
    data = npy(np.arange(6.0).reshape(2, 3))
    values = ask(data, UNNAMED)[0].values
    assert values.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert np.shares_memory(values, np.frombuffer(data, np.uint8))


@pytest.mark.parametrize(
    ("data", "signature", "message"),
    [
        (npy(np.ones((2, 4))), UNNAMED, "3 feature columns, but the file has 4"),
        (npy(np.array([[1, 2, np.inf]])), UNNAMED, "too large"),
        (npy(np.array([[1, 2, 3], [np.nan] * 3])), UNNAMED, "Line 2: every value is missing"),
        (npy(np.array([[1, 2, 2**53 + 1]])), UNNAMED, "cannot hold"),
        (npy(np.ones((0, 3))), UNNAMED, "no rows"),
        ("1,2,3,4\n", UNNAMED, "ignore="),
        ("1,2,3\nNA,NA,NA\n", UNNAMED, "every value is missing"),
        ("width,shade\n1,red\n", NAMED, "lacks the dataset's columns 'colour'"),
        ("width,colour\nwide,red\n", NAMED, "'wide' is not a number"),
    ],
    ids=range(9),
)
def test_queries_that_do_not_fit_are_refused(data, signature, message):
    with pytest.raises(Invalid, match=message):
        ask(data, signature)


def test_a_blank_line_between_queries_is_reported():
    assert codes_of(ask("1,2,3\n,,\n4,5,6\n", UNNAMED)[1]) == ["skipped_lines"]
    assert ask("1,2,3\n4,5,6\n\n", UNNAMED)[1] == []


@pytest.mark.parametrize("data", [npy(np.ones((3, 3))), "1,2,3\n" * 3], ids=["npy", "csv"])
def test_the_number_of_queries_is_limited(data):
    with pytest.raises(TooLarge, match="2 queries"):
        ask(data, UNNAMED, Limits(max_queries=2))


def test_appended_rows_keep_the_datasets_codes_and_key_types():
    table = read("kind,colour,width,sku\n1,pink,5,9\n1,blue,6,10\n", signature=NAMED).table
    assert table.values.tolist() == [[5, 3], [6, 2]]
    assert (table.labels.tolist(), table.ids.tolist()) == (["1", "1"], ["9", "10"])


def test_appended_labels_must_be_integers_if_the_datasets_are():
    signature = signature_of(read("v,label\n1,0\n2,1\n"))
    with pytest.raises(Invalid, match=r"Line 3.*'b' is not an integer"):
        read("v,label\n1,0\n2,b\n", signature=signature)
