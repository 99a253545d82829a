"""The promise: the recall that is asked is met, on queries that the index has never seen."""

import numpy as np
import pytest

from tests import reference
from tests.knn.approximate.samples import (
    N_ROWS,
    WIDTH,
    Case,
    case,
    clusters,
    noise,
    recall_of,
    surface,
)
from vicinal.knn.approximate.building import NONE_LOST
from vicinal.knn.progress import unwatched
from vicinal.knn.search import NOBODY, Index, Space, build_part


def assert_same(found, expected):
    assert np.array_equal(found.indices, expected.indices)
    assert np.array_equal(found.distances, expected.distances)


@pytest.mark.parametrize("recall", [0.8, 0.95])
@pytest.mark.parametrize("k", [1, 10, 100])
@pytest.mark.parametrize(
    ("kind", "metric"), [(surface, "sqeuclidean"), (surface, "cosine"), (clusters, "sqeuclidean")]
)
def test_the_recall_is_met(kind, metric, k, recall):
    own = case(kind, metric)
    search, queries = own.at(recall), own.queries[: 1500 if k < 100 else 300]
    assert recall_of(search.nearest(queries, k), own.exact.nearest(queries, k)) >= recall
    assert k == 100 or not search.is_exact(k)


def test_a_lower_recall_takes_less_work_and_is_not_far_exceeded():
    own = case(surface)
    assert own.at(0.6).n_scanned(10) < own.at(0.95).n_scanned(10) < N_ROWS / 8
    assert (
        recall_of(own.at(0.8).nearest(own.queries, 10), own.exact.nearest(own.queries, 10)) < 0.93
    )


def test_few_components_serve_a_surface_and_none_are_dropped_from_noise():
    assert case(surface).file.frame.width <= 32
    assert case(noise).file.frame.width == WIDTH


@pytest.mark.parametrize(
    ("kind", "recall", "k"), [(noise, 0.9, 10), (surface, 0.99999, 1), (surface, 0.9, 129)]
)
def test_where_the_cells_cannot_help_the_search_is_exact(kind, recall, k):
    own = case(kind)
    assert own.at(recall).is_exact(k)
    assert_same(own.at(recall).nearest(own.queries[:50], k), own.exact.nearest(own.queries[:50], k))


@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine"])
def test_distances_are_the_exact_formulas_and_in_order(metric):
    own, queries = case(surface, metric), surface(N_ROWS + 1500)[N_ROWS:][:20]
    found = own.at(0.7).nearest(own.space.prepare(queries), 10)
    for query, indices, distances in zip(queries, *found, strict=True):
        assert np.array_equal(distances, reference.distances(own.rows[indices], query, metric))
        pairs = list(zip(distances, indices, strict=True))
        assert pairs == sorted(set(pairs))


def test_an_answer_does_not_depend_on_its_batch():
    own = case(surface)
    search, order = own.at(0.7), np.random.default_rng(0).permutation(len(own.queries))
    whole = search.nearest(own.queries, 10)
    assert recall_of(whole, own.exact.nearest(own.queries, 10)) < 1
    assert_same(search.nearest(own.queries[order], 10), whole.of(order))
    for start, size in ((0, 1), (1, 2), (3, 3), (6, 9), (15, 70)):
        run = slice(start, start + size)
        assert_same(search.nearest(own.queries[run], 10), whole.of(run))


@pytest.mark.parametrize("share", [0.9, 0.5, 0.1, 0.01])
@pytest.mark.parametrize("is_regional", [False, True])
def test_the_recall_is_met_under_a_filter(share, is_regional):
    own = case(surface)
    keys = own.rows[:, 0] if is_regional else np.random.default_rng(1).random(N_ROWS)
    exact = own.exact.where(allowed := keys < np.quantile(keys, share))
    search = own.at(0.9, exact)
    for k in (1, 10):
        found = search.nearest(own.queries, k)
        assert allowed[found.indices].all()
        assert recall_of(found, exact.nearest(own.queries, k)) >= 0.9
    assert share < 0.5 or is_regional or not search.is_exact(10)


@pytest.mark.parametrize("is_merged", [False, True])
def test_deleted_rows_are_gone_and_appended_ones_are_found(is_merged):
    own, rng = case(surface), np.random.default_rng(2)
    added = surface(N_ROWS // 5 + 500, seed=7)
    added, strangers = added[500:], added[:500].astype(float)
    lost = np.sort(rng.choice(N_ROWS, N_ROWS // 10, replace=False))
    left = np.vstack([np.delete(own.rows, lost, axis=0), added[3:]])
    exact = Index(own.space, (*own.exact.parts, build_part(added, own.space)))
    exact = exact.without(np.append(lost, N_ROWS + np.arange(3)))
    exact = Index.build(left, own.space) if is_merged else exact
    for index in (exact, exact.where(rng.random(len(left)) < 0.7)):
        search = own.at(0.9, index, lost)
        assert not search.is_exact(10)
        for queries in (own.queries, strangers):
            found = search.nearest(queries, 10)
            assert recall_of(found, index.nearest(queries, 10)) >= 0.9
            assert np.array_equal(
                found.distances[0], reference.distances(left[found.indices[0]], queries[0])
            )


def test_later_rows_that_are_harder_than_the_rest_get_the_recall_too():
    hard = np.random.default_rng(3).normal(size=(3500, 24)) @ np.random.default_rng(4).normal(
        size=(24, WIDTH)
    )
    own = Case(np.vstack([clusters(15_000) - 1e6, hard[:3000]]), hard[3000:], Space.plain(WIDTH))
    assert (
        recall_of(own.at(0.9).nearest(own.queries, 10), own.exact.nearest(own.queries, 10)) >= 0.9
    )


def test_categories_and_gaps_are_measured_as_they_are_exactly():
    rng = np.random.default_rng(5)
    rows = np.column_stack([surface(20_500, width=60), rng.integers(40, size=(20_500, 4))])
    rows[rng.random(rows.shape) < 0.001] = np.nan
    zeros, categorical = np.zeros(64), np.arange(64) >= 60
    space = Space.of("sqeuclidean", categorical, zeros, zeros, zeros + 8)
    own = Case(rows[:20_000], rows[20_000:], space)
    assert recall_of(own.at(0.9).nearest(own.queries, 5), own.exact.nearest(own.queries, 5)) >= 0.9


def test_queries_that_the_cells_cannot_serve_are_searched_exactly():
    rows = surface(12_000)
    rows[:9000:2] = rows[1]  # More duplicates than any pool holds.
    own = Case(
        rows, np.vstack([rows[1], 1e3 * rows[3], 1e100 * rows[5].astype(float)]), Space.plain(WIDTH)
    )
    found = own.at(0.5).probe(own.queries, 3, 2.0, unwatched)
    assert_same(found, own.exact.nearest(own.queries, 3))

    few = own.exact.where(np.arange(12_000) >= 11_998)
    found = own.at(0.5, few).probe(rows[3:4].astype(float), 3, 2.0, unwatched)
    assert sorted(found.indices[0]) == [11_998, 11_999, NOBODY]


@pytest.mark.parametrize("n_rows", [2, 3, 7, 40, 700])
@pytest.mark.parametrize("value", [0.0, 1e-200, 1e100, None])
def test_any_rows_can_be_indexed(n_rows, value):
    rows = np.random.default_rng(n_rows).normal(size=(n_rows, 50)) * (1 if value is None else value)
    own = Case(rows, rows[:2], Space.plain(50))
    assert_same(own.at(0.9).nearest(own.queries, 1), own.exact.nearest(own.queries, 1))


def test_appended_rows_are_searched_under_the_bound_that_the_cells_give(monkeypatch):
    own, bounds, join = case(surface), [], Index.join
    added = build_part(surface(2000, seed=7), own.space)
    search = own.at(0.9, Index(own.space, (*own.exact.parts, added)), NONE_LOST)

    def watched(index, found, *arguments, **options):
        bounds.append(found.distances[:, -1].copy())
        join(index, found, *arguments, **options)

    search.is_exact(10)
    monkeypatch.setattr(Index, "join", watched)
    search.nearest(own.queries, 10)
    assert np.isfinite(bounds[0]).mean() > 0.99
