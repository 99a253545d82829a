"""The parts of an inverted file, beside plain arithmetic."""

import numpy as np
import pytest

from vicinal.knn.approximate.clustering import Choices
from vicinal.knn.approximate.levels import NO_CELL
from vicinal.knn.approximate.offsets import MAX_LENGTH, in_blocks
from vicinal.knn.approximate.routing import flat, route_flat


def points(n_points, width, kind, seed):
    rng = np.random.default_rng(seed)
    values = {
        "normal": rng.normal(size=(n_points, width)),
        "signs": rng.choice([-1.0, 1.0], (n_points, width)),
        "spikes": np.eye(width)[rng.integers(width, size=n_points)]
        + rng.random((n_points, 1)) / 5000,
    }[kind]
    found = np.zeros((n_points, in_blocks(width)), np.int16)
    found[:, :width] = values * MAX_LENGTH / np.linalg.norm(values, axis=1, keepdims=True)
    return found


@pytest.mark.parametrize("kind", ["normal", "signs", "spikes"])
@pytest.mark.parametrize("width", [3, 33, 384, 7000])
def test_no_product_wraps_around_even_between_a_point_and_itself(kind, width):
    centroids = points(70, width, kind, width)
    probes = route_flat(flat(centroids, width), centroids, 1.0).probes
    offsets = centroids[probes.cells].astype(float) - centroids
    assert np.square(offsets).sum(axis=1).max() <= 0.05 * MAX_LENGTH**2


@pytest.mark.parametrize("effort", [1.0, 2.0, 30.0, 1000.0])
def test_a_query_probes_the_lists_whose_price_is_within_its_effort(effort):
    centroids, queries = points(500, 12, "normal", 0), points(40, 12, "normal", 1)
    probes = route_flat(flat(centroids, 12), queries, effort).probes
    for query, chosen in zip(queries, np.split(probes.cells, probes.starts[1:-1]), strict=True):
        distances = np.square(centroids.astype(float) - query).sum(axis=1)
        order = distances.argsort()
        prices = np.arange(1, 501) * (distances[order] / distances[order[1]]) ** 5
        assert len(set(chosen)) == len(chosen)
        assert set(order[1:][prices[1:] <= effort / 3]) <= set(chosen)
        assert set(chosen) <= {*order[prices <= 3 * effort], *order[:3]}


def test_spare_choices_fill_whole_panels_and_the_best_come_first():
    rng = np.random.default_rng(0)
    cells = np.array([rng.permutation(40)[:5] for _ in range(900)], np.int32)
    cells[::7, 3:], losses = NO_CELL, rng.random(cells.shape, np.float32)
    granted = Choices(cells, losses).granted()
    assert np.array_equal(granted[:, :2], cells[:, :2])
    for cell in range(40):
        room, bids = -np.sum(cells[:, :2] == cell) % 32, losses[:, 2:][cells[:, 2:] == cell]
        assert sorted(losses[:, 2:][granted[:, 2:] == cell]) == sorted(bids)[:room]
