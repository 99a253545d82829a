import numpy as np
import pytest

from tests import reference
from tests.knn.test_search import STRATEGIES, assert_same, in_parts
from vicinal.errors import Invalid
from vicinal.knn.search import Index, Space

METRICS = ["sqeuclidean", "manhattan", "cosine"]
CATEGORICAL = (1, 3, 4)
WEIGHTS = [
    [2, 0.3, 0.7, 5, 1, 9],
    [0, 0, 3, 7, 0.1, 1],
    [1e-12, 1e-12, 1e-12, 3e-12, 0, 1e-11],
    [1e12, 1e12, 1e-12, 3e11, 1e-12, 1],
    [1e-3, 1e12, 0, 40, 2, 0],
]


def space_of(metric, weights, fill=0.0, shift=0.0, scale=1.0):
    zeros, categorical = np.zeros(6), np.isin(range(6), CATEGORICAL)
    return Space.of(metric, categorical, zeros + fill, zeros + shift, zeros + scale, weights)


def mixed_values(n_rows, n_categories):
    rng = np.random.default_rng(9)
    values = 1 + rng.integers(30, size=(n_rows, 6)) / 7
    values[:, CATEGORICAL] = rng.integers(-1, n_categories, size=(n_rows, 3))
    return values


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("n_categories", [2, 60])
def test_weighted_neighbors_equal_the_reference(metric, weights, n_categories):
    rows, queries = np.split(mixed_values(2030, n_categories), [2000])
    queries[:5, 3] = 99
    space = space_of(metric, weights)
    expected = reference.nearest(rows, queries, 8, metric, CATEGORICAL, weights)
    for strategy in STRATEGIES:
        index = in_parts(rows, [1900], space, strategy)
        assert_same(index.nearest(space.prepare(queries), 8), expected)
        of_points = Index.build(index.points(), space.of_points(), strategy)
        assert_same(of_points.nearest(space.prepare(queries), 8), expected)


@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan"])
@pytest.mark.parametrize("weights", WEIGHTS)
def test_a_weight_multiplies_the_part_of_its_column(metric, weights):
    values = mixed_values(50, 3)
    plain, weighted = (
        space.terms(space.prepare(values)[0], space.prepare(values))
        for space in (space_of(metric, w, shift=2, scale=3) for w in (None, weights))
    )
    np.testing.assert_allclose(weighted, plain * weights, rtol=1e-12)
    np.testing.assert_array_equal(weighted[:, CATEGORICAL], (plain * weights)[:, CATEGORICAL])


@pytest.mark.parametrize("metric", METRICS)
def test_weights_of_one_change_nothing(metric):
    values = mixed_values(50, 3)
    plain, weighted = (space_of(metric, w, shift=2, scale=3) for w in (None, [1] * 6))
    assert plain.prepare(values).tobytes() == weighted.prepare(values).tobytes()
    assert not space_of("manhattan", [1] * 6).scaled


@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan"])
def test_restoring_undoes_the_preparation_or_gives_the_fill(metric):
    values, space = mixed_values(50, 3), space_of(metric, WEIGHTS[1], fill=4, shift=2, scale=3)
    points = space.prepare(values)
    values[:, :2] = 4, -1
    np.testing.assert_allclose(space.restore(points), values)
    np.testing.assert_allclose(space.restore(points[:, [5, 0]], (5, 0)), values[:, [5, 0]])


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_with_every_column_left_out_ties_go_by_index(strategy):
    values, space = mixed_values(300, 3), space_of("sqeuclidean", [0] * 6)
    found = Index.build(values, space, strategy).nearest(space.prepare(values[-1:]), 3)
    assert_same(found, ([[0, 1, 2]], [[0, 0, 0]]))


@pytest.mark.parametrize("weight", [-1, 1e-13, 1e13, np.nan, np.inf])
def test_a_weight_out_of_range_is_refused(weight):
    with pytest.raises(Invalid, match="weight of column 5"):
        space_of("manhattan", [1] * 5 + [weight])
