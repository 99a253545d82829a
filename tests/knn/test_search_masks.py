"""Deletes and filters."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests import reference
from tests.knn.test_search import STRATEGIES, assert_same, in_parts, rows_and_queries
from vicinal.knn.geometry.plane import Plane
from vicinal.knn.search import NOBODY, Index, LabelledIndex, Space, subset

WAYS = {
    "as estimated": {},
    "masked": {"_has_choice": False},
    "direct": {"_suits_mask": lambda *_: False, "_credit": np.inf},
    "built": {"_suits_mask": lambda *_: False, "_credit": 0},
    "given up for direct": {"_suits_mask": lambda *_: True, "_direct_ns": 1000, "_credit": np.inf},
    "given up for a part": {"_suits_mask": lambda *_: True, "_credit": 1000},
}


@pytest.fixture(params=WAYS)
def way(request, monkeypatch):
    """Forces each way of searching a subset in turn, whatever it costs."""
    for name, value in WAYS[request.param].items():
        fixed = value if callable(value) else property(lambda _, v=value: v, lambda *_: None)
        monkeypatch.setattr(subset.Subset, name, fixed, raising=name.startswith(("_has", "_suits")))


def nearest_among(table, mask, k):
    """From the reference's distances, (n_queries, n_rows), and one mask or one for each query."""
    table = np.where(mask, table, np.inf)
    order = np.argsort(table, axis=1, kind="stable")[:, :k]
    distances = np.take_along_axis(table, order, axis=1)
    return np.where(distances < np.inf, order, NOBODY), distances


def masks_of(rows, rng):
    draws, places = rng.random(len(rows)), np.arange(len(rows))
    yield from (draws < share for share in (0, 0.004, 0.1, 0.6, 0.99, 1))
    yield rows[:, 0] > np.quantile(rows[:, 0], 0.7)
    yield places >= len(rows) - 70  # None of the first part, and only late duplicates.


@pytest.mark.parametrize(
    ("strategy", "metric", "shape", "n_columns", "categorical"),
    [
        ("tree", "sqeuclidean", "normal", 3, ()),
        ("tree", "manhattan", "grid", 5, (1,)),
        ("tree", "cosine", "duplicates", 2, ()),
        ("scan", "manhattan", "outliers", 9, ()),
        ("scan", "cosine", "grid", 6, (1, 4)),
        ("scan", "sqeuclidean", "normal", 130, ()),
    ],
)
def test_filtered_neighbors_equal_the_reference(
    way, metric, strategy, shape, n_columns, categorical
):
    rng = np.random.default_rng(6)
    rows, queries = rows_and_queries(shape, 600 if n_columns > 100 else 1100, n_columns)
    queries[:, categorical] = rng.integers(5, size=(len(queries), len(categorical)))
    zeros = np.zeros(n_columns)
    space = Space.of(metric, np.isin(range(n_columns), categorical), zeros, zeros, zeros + 1)
    index = in_parts(rows, [len(rows) // 2, len(rows) - 1], space, strategy)
    dead = np.flatnonzero(rng.random(len(rows)) < 0.1)
    index, rows = index.without(dead), np.delete(rows, dead, axis=0)
    labels = rng.integers(2, size=len(rows), dtype=np.int32)
    avoided = rng.integers(2, size=len(queries), dtype=np.int32)
    table = np.array([reference.distances(rows, query, metric, categorical) for query in queries])
    points = space.prepare(queries)

    assert_same(index.nearest(points, 9), nearest_among(table, True, 9))
    for mask in masks_of(rows, rng):
        assert_same(index.where(mask).nearest(points[:1], 3), nearest_among(table[:1], mask, 3))
        found = LabelledIndex.build(index.where(mask), labels).nearest_outside(points, avoided, 4)
        assert_same(found, nearest_among(table, mask & (labels != avoided[:, None]), 4))
        restricted = index.where(mask)
        for k, n in ((1, 31), (10, 31), (515, 3)):
            assert_same(restricted.nearest(points[:n], k), nearest_among(table[:n], mask, k))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_threads_share_a_restricted_index_while_it_changes_its_way(way, strategy):
    rng = np.random.default_rng(7)
    rows, queries = (rng.normal(size=(n, 4)).round(1) for n in (2000, 1500))
    mask = rows[:, 0] > 0
    restricted = in_parts(rows, [300], Space.plain(4), strategy).where(mask)
    with ThreadPoolExecutor(3) as pool:
        pieces = list(pool.map(restricted.nearest, np.split(queries, [1, 2, 9, 400]), [5] * 5))
    alone = Index.build(rows[mask], Space.plain(4)).nearest(queries, 5)
    indices, distances = (np.vstack(arrays) for arrays in zip(*pieces, strict=True))
    assert_same(alone._replace(indices=np.flatnonzero(mask)[alone.indices]), (indices, distances))


@pytest.mark.parametrize("cuts", [[], [256, 300]])
@pytest.mark.parametrize(
    "dead", [[0], [599], [0, 1, 255, 256, 257, 512], range(300), range(5, 600)]
)
def test_an_index_without_some_rows_is_one_of_the_rest(cuts, dead):
    rows, _ = rows_and_queries("grid", 600, 3)
    whole, rest = in_parts(rows, cuts, Space.plain(3)), np.delete(rows, dead, axis=0)
    index, picks = whole.without(np.array(dead)), np.array([len(rest) - 1, 0, 3], np.int32)
    assert (len(index), index.parts) == (len(rest), whole.parts)
    np.testing.assert_array_equal(index.values(), rest)
    np.testing.assert_array_equal(index.points(picks), rest[picks])
    np.testing.assert_array_equal(Plane(index, (2, 0), np.zeros(3)).positions, rest[:, [2, 0]])
    assert_same(index.nearest_others(4), reference.nearest_others(rest, 4))


def test_a_query_that_is_given_up_among_ties_counts_no_row_twice(way):
    """Some ties have been admitted by the time that the hidden rows around them prove too many."""
    rng = np.random.default_rng(11)
    rows = np.vstack([np.full((4, 3), 9.0), rng.integers(12, size=(1700, 3))])
    space = Space.of("manhattan", np.ones(3, bool), np.zeros(3), np.zeros(3), np.ones(3))
    mask, queries = np.arange(len(rows)) % 3 != 1, np.full((1, 3), 50.0)
    mask[:4] = False
    found = in_parts(rows, [4], space, "tree").where(mask).nearest(queries, 5)
    assert found.indices.tolist() == [np.flatnonzero(mask)[:5].tolist()]


def test_restrictions_add_up():
    rows = np.arange(8.0)[:, None]
    index = Index.build(rows, Space.plain(1)).without(np.array([1])).where(np.arange(7) != 2)
    index = index.without(np.array([1, 4])).where(np.arange(6) != 0)
    assert index.nearest(rows[:1], 5).indices.tolist() == [[1, 3, 4, 5, NOBODY]]
    assert index.nearest_others(1).indices[:, 0].tolist() == [1, 3, 1, 4, 3, 4]


@pytest.mark.parametrize("dead", [[-1], [3], [1, 0], [1, 1]])
def test_positions_and_masks_that_do_not_fit_are_refused(dead):
    index = Index.build(np.eye(3), Space.plain(3))
    with pytest.raises(ValueError, match="must rise"):
        index.without(np.array(dead))
    with pytest.raises(ValueError, match="3 rows"):
        index.where(np.ones(len(dead), bool))


@pytest.mark.parametrize("n_columns", [3, 24])
def test_only_a_filter_that_costs_time_gets_a_part_and_room_was_kept_for_it(n_columns):
    rows, queries = rows_and_queries("normal", 20_000, n_columns)
    whole = Index.build(rows, Space.plain(n_columns))
    selective, mild = whole.where(rows[:, 0] > 1.3), whole.without(np.arange(0, 20_000, 50))
    selective.nearest(queries[:1], 5)
    assert selective._subsets[0]._own is None
    for index in [selective, mild] * 25:
        index.nearest(queries, 5)
    assert mild._subsets[0]._own is None
    assert selective._subsets[0]._own.nbytes <= selective.nbytes < whole.parts[0].nbytes / 3
