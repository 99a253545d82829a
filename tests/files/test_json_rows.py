import pytest

from tests.files.samples import LABELS, LIMITS, NAMES, ROWS, codes_of, rows_of
from vicinal.dataset.table import Column
from vicinal.errors import Invalid, TooLarge
from vicinal.files import Signature, queries_from_json, table_from_json
from vicinal.files.categories import vocabulary_of
from vicinal.files.json_cells import plain_matrix
from vicinal.schemas.reading import ColumnSpec
from vicinal.settings import Limits

MIXED = Signature((Column("v"), Column("a/b", "categorical", ("red", 1))), None, None, True, False)
NUMERIC = Signature((Column("x0"), Column("x1")), None, None, True, False)


def create(rows, labels=None, ids=None, columns=None, limits=LIMITS):
    return table_from_json(rows, labels or ["a"] * len(rows), ids, columns, limits)


def test_lists_and_objects_read_back_as_sent():
    listed, _ = create(ROWS, LABELS)
    keyed, _ = create([dict(zip(NAMES, row, strict=True)) for row in ROWS], LABELS)
    assert repr(rows_of(listed)) == repr(rows_of(keyed)) == repr(ROWS)
    types = ["numeric", "numeric", "date", "boolean", "categorical"]
    assert [column.type for column in listed.columns] == types
    assert [column.name for column in keyed.columns] == NAMES


@pytest.mark.parametrize("cell", [True, False, None, "1", [1], 10**400, 2**53 + 1])
def test_one_cell_that_is_no_plain_number_keeps_rows_from_the_quick_way(cell):
    assert plain_matrix([[0.5, 2], [1, 0.0]], 2).tolist() == [[0.5, 2], [1, 0]]
    assert plain_matrix([[0.5, 2], [7, cell]], 2) is None


def test_numbers_are_not_rounded():
    rows = [[16777217, 0.1], [2**53, 1e150]]
    assert repr(rows_of(create(rows)[0])) == repr(rows)


def test_categories_are_taken_as_typed():
    rows = [["1"], [1], [True], [" 1"], ["NA"], [""], [1.5]]
    table, _ = create(rows, columns=[ColumnSpec(name="v", type="categorical")])
    assert repr(rows_of(table)) == repr(rows)


@pytest.mark.parametrize(
    ("arguments", "pointer"),
    [
        ({"rows": []}, "/rows"),
        ({"rows": [[]]}, "/rows/0"),
        ({"rows": [[1, 2], [3]]}, "/rows/1"),
        ({"rows": [[1], [2], ["3"]]}, "/rows/2/0"),
        ({"rows": [[1], [float("inf")]]}, "/rows/1/0"),
        ({"rows": [[1e151]]}, "/rows/0/0"),
        ({"rows": [[10**400]]}, "/rows/0/0"),
        ({"rows": [{"v": 2**53 + 1}]}, "/rows/0/v"),
        ({"rows": [["a\0"]]}, "/rows/0/0"),
        ({"rows": [["a" * 10_001]]}, "/rows/0/0"),
        ({"rows": [[1]], "labels": ["a", "b"]}, "/labels"),
        ({"rows": [[1]], "labels": ["\ud800"]}, "/labels/0"),
        ({"rows": [[1], [2]], "labels": [1, "1"]}, "/labels/1"),
        ({"rows": [[1], [2]], "ids": [1, 1]}, "/ids/1"),
        ({"rows": [[1], [2]], "ids": ["a", 1]}, "/ids/1"),
        ({"rows": [[1]], "ids": [2**63]}, "/ids/0"),
    ],
)
def test_a_fault_is_pointed_at(arguments, pointer):
    with pytest.raises(Invalid) as caught:
        create(**arguments)
    assert caught.value.faults[0].pointer == pointer
    assert caught.value.detail.encode().startswith(pointer.encode())


def test_sparse_objects_are_measured_before_they_are_made_dense():
    with pytest.raises(TooLarge, match="cells"):
        create([{f"k{at}": 1} for at in range(100)], limits=Limits(max_cells=9999))


def test_queries_gain_unseen_categories_and_keep_the_old_codes():
    queries, notices = queries_from_json(
        [{"a/b": 1}, [2, "pink"], [3, "Red"], [4, "1.0"]], LIMITS, MIXED
    )
    assert rows_of(queries) == [[None, 1], [2, "pink"], [3, "red"], [4, 1]]
    assert queries.values[:, 1].tolist() == [1, 2, 0, 1]
    assert codes_of(notices) == ["letter_case", "unseen_category"]


@pytest.mark.parametrize(
    ("rows", "signature", "pointer"),
    [
        ([], NUMERIC, "/queries"),
        ([[1, 2, 3]], NUMERIC, "/queries/0"),
        ([[1, 2], [None, None]], NUMERIC, "/queries/1"),
        ([[1, "2"]], NUMERIC, "/queries/0/1"),
        ([[True, 2]], NUMERIC, "/queries/0/0"),
        ([{"w": 1}], MIXED, "/queries/0/w"),
        ([{"a/b": "\0"}], MIXED, "/queries/0/a~1b"),
    ],
)
def test_a_bad_query_is_pointed_at(rows, signature, pointer):
    with pytest.raises(Invalid) as caught:
        queries_from_json(rows, LIMITS, signature)
    assert caught.value.faults[0].pointer == pointer


def test_appended_labels_have_the_datasets_type():
    with pytest.raises(Invalid, match="/append/labels/0: 1 is not text"):
        table_from_json([[1, 2]], [1], None, None, LIMITS, NUMERIC, "/append")


def test_a_large_vocabulary_is_built_once():
    column = Column("v", "categorical", tuple(map(str, range(1000))))
    assert vocabulary_of(column).codes is vocabulary_of(column).codes


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["[0.1, 0.2]", "[0.3 0.4]"], "list of numbers"),
        ([1.5, 2.5, 3.5, 4.5, "unknown", "unknown"], "'unknown' is not a number"),
        (["1.5", "2.25", "3"], "'1.5' is not a number"),
        (["2024-01-01", "2024-01-02", "soon"], "'soon' is not an ISO 8601 date"),
    ],
)
def test_measurements_do_not_become_categories_unasked(cells, message):
    rows = [[cell] for cell in cells]
    with pytest.raises(Invalid, match=message):
        create(rows)
    assert rows_of(create(rows, columns=[ColumnSpec(name="v", type="categorical")])[0]) == rows
