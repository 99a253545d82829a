from itertools import combinations, product

import numpy as np
import pytest
from scipy.spatial import Delaunay

from vicinal.knn.progress import unwatched
from vicinal.knn.reduce.boundary import MAX_COLUMNS, boundary
from vicinal.knn.search import Index, Space
from vicinal.knn.training import TrainingSet


def training_of(rows, labels, space=None):
    rows, labels = np.array(rows, float), np.array(labels, np.int32)
    index = Index.build(rows, space or Space.plain(rows.shape[1]))
    return TrainingSet(index, labels, int(labels.max()) + 1)


def condense(rows, labels):
    return boundary(training_of(rows, labels), unwatched)


def assert_same_answers(rows, labels, kept, queries):
    def answers(rows, labels):
        nearest = training_of(rows, labels).index.nearest(np.array(queries, float), 1)
        return labels[nearest.indices[:, 0]]

    assert np.array_equal(answers(rows[kept], labels[kept]), answers(rows, labels))


def queries_around(rows, rng, n=20_000):
    """Near the rows, halfway between them, and in boxes of growing size."""
    a, b = rows[rng.integers(len(rows), size=(2, n))]
    boxes = [rng.normal(size=a.shape) * np.ptp(rows, axis=0) * zoom for zoom in (0.01, 0.3, 30)]
    return np.vstack([rows, (a + b) / 2, *(a + box for box in boxes)])


def grid(side, n_columns):
    return np.array(list(product(range(side), repeat=n_columns)), float)


@pytest.mark.parametrize("n_columns", range(2, MAX_COLUMNS + 1))
def test_it_keeps_just_the_rows_with_a_delaunay_neighbor_of_another_class(n_columns):
    rng = np.random.default_rng(n_columns)
    rows = rng.normal(size=(600, n_columns))
    labels = (rows[:, 0] > 0.8).astype(int) + (rows[:, 1] > 1.5)
    simplices = Delaunay(rows).simplices
    mixed = simplices[np.ptp(labels[simplices], axis=1) > 0]
    kept = condense(rows, labels)
    assert np.array_equal(np.flatnonzero(kept), np.unique(mixed))
    assert_same_answers(rows, labels, kept, queries_around(rows, rng, 5000))


@pytest.mark.parametrize(("side", "n_columns"), [(30, 1), (14, 2), (8, 3), (5, 4)])
@pytest.mark.parametrize(("step", "offset"), [(1, 0), (0.1, 0), (1, 1.8e9), (2.0**-300, 0)])
def test_on_a_shuffled_grid_a_shared_vertex_counts(side, n_columns, step, offset):
    nodes = np.random.default_rng(0).permutation(grid(side, n_columns))
    labels = (nodes.sum(axis=1) > 0.7 * side * n_columns).astype(int) + (nodes.max(axis=1) < 1)
    adjacent = abs(nodes[:, None] - nodes).max(axis=2) <= 1
    rows = nodes * step + offset
    kept = condense(rows, labels)
    assert np.array_equal(kept, (adjacent & (labels[:, None] != labels)).any(axis=1))
    halves = (grid(2 * side + 3, n_columns) / 2 - 1) * step + offset
    assert_same_answers(rows, labels, kept, halves)


@pytest.mark.parametrize("direction", [[1], [1, 0], [1, 1], [0.1, 0.3], [3, -1, 2], [1, 2, 3, 4]])
def test_collinear_rows_keep_the_ends_of_each_run(direction):
    steps = np.random.default_rng(1).permutation(300)
    kept = condense(np.outer(steps, direction), steps // 100)
    assert sorted(steps[kept]) == [99, 100, 199, 200]


def test_coplanar_rows_keep_what_they_would_in_their_plane():
    rng = np.random.default_rng(2)
    flat = rng.integers(1000, size=(400, 2))
    labels = flat[:, 0] > flat[:, 1]
    tilted = flat @ np.array([[1, 2, 2], [2, 1, -2]])
    assert np.array_equal(condense(tilted, labels), condense(flat, labels))


def test_rows_on_one_sphere_all_meet_at_its_centre():
    rows = grid(19, 3) - 9
    rows = rows[(rows**2).sum(axis=1) == 81]
    assert condense(rows, np.arange(len(rows)) == 7).all()


def awkward_sets():
    rng = np.random.default_rng(3)
    cloud = rng.random((500, 3))
    labels = (cloud[:, 0] + cloud[:, 1] > 1).astype(int)
    turn = np.linalg.qr(rng.normal(size=(3, 3))).Q
    yield "column scales", cloud * [1e9, 1, 1e-6], labels
    yield "a coarse huge column", np.c_[(cloud[:, 2] * 3).round() * 1e9, cloud[:, :2]], labels
    yield "an outlier", np.vstack([cloud[:-1], [1e9, 0, 0]]), labels
    yield "a speck", np.vstack([cloud[:400] * 1e-20, cloud[400:]]), labels
    yield "huge values", cloud * 1e140, labels
    yield "tiny values", cloud * 1e-165, labels
    yield "a huge constant", np.c_[cloud[:, :2] * 1e-130, np.full(500, 1e150)], labels
    yield "duplicates", (cloud * 6).round(), labels
    yield "near duplicates", (cloud * 6).round() + rng.normal(size=(500, 3)) * 1e-15, labels
    yield "a turned grid", (cloud * 6).round() @ turn, labels
    yield "nearly flat", cloud * [1, 1, 1e-13] @ turn, labels


@pytest.mark.parametrize(
    ("rows", "labels"), [pytest.param(*case, id=name) for name, *case in awkward_sets()]
)
def test_no_query_changes_its_answer(rows, labels):
    queries = queries_around(rows, np.random.default_rng(4), 5000)
    assert_same_answers(rows, labels, condense(rows, labels), queries)


def test_a_far_outlier_leaves_the_other_rows_in_no_doubt():
    rows = np.random.default_rng(6).random((500, 3))
    labels = rows[:, 0] > 0.5
    kept = condense(np.vstack([rows, [1e9, 0, 0]]), np.append(labels, True))
    assert kept[:-1].sum() <= condense(rows, labels).sum() + 5


def test_every_tiny_set_keeps_its_answers():
    nodes, halves = grid(3, 2), grid(9, 2) / 2 - 1
    for size in (2, 3, 4):
        for rows in map(np.array, combinations(nodes, size)):
            labels = (np.arange(size) == size - 1).astype(int)
            assert_same_answers(rows, labels, condense(rows, labels), halves)


def test_a_later_duplicate_has_no_cell_whatever_its_label():
    assert condense([[2], [2], [9], [0], [9]], [0, 1, 1, 0, 1]).tolist() == [1, 0, 1, 0, 0]


@pytest.mark.parametrize(
    ("rows", "labels"), [([[5]], [0]), ([[1], [2], [3]], [0, 0, 0]), ([[1], [1]], [1, 0])]
)
def test_one_class_of_cells_keeps_the_first_row(rows, labels):
    assert np.flatnonzero(condense(rows, labels)).tolist() == [0]


def test_cells_are_those_of_the_prepared_rows():
    rows = np.random.default_rng(5).random((300, 2)) * [1000, 1]
    labels = rows[:, 1] > 0.5
    rows[::7, 0] = np.nan
    space = Space.of("sqeuclidean", np.zeros(2, bool), [400, 0], [0, 0], [1000, 1])
    kept = boundary(training_of(rows, labels, space), unwatched)
    assert np.array_equal(kept, condense(space.prepare(rows), labels))
    assert kept.sum() < 100
