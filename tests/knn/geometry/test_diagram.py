from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from tests import reference
from vicinal.errors import Invalid
from vicinal.knn.geometry.diagram import cells, contenders, decision_boundary
from vicinal.knn.geometry.plane import Plane, decision_map
from vicinal.knn.geometry.polygons import Box
from vicinal.knn.search import Index, Space
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule


def plane_of(rows, space=None, axes=(0, 1), through=None):
    rows = np.array(rows, float)
    index = Index.build(rows, space or Space.plain(rows.shape[1]))
    return Plane(index, axes, np.array(through or [np.nan] * rows.shape[1], float))


def areas_of(rows, box):
    return cells(contenders(plane_of(rows), Box(*box))).areas(len(rows)).tolist()


def exact_area(rows, row, box):
    """Cut the box by every other row's bisector, in fractions. Other columns are sliced at 0."""
    rows = [[Fraction(value) for value in values] for values in rows]
    xmin, ymin, xmax, ymax = map(Fraction, box)
    polygon = [(xmin, ymin), (xmax, ymin), (xmax, ymax), (xmin, ymax)]

    def distance(point, values):
        return (
            (point[0] - values[0]) ** 2
            + (point[1] - values[1]) ** 2
            + sum(value**2 for value in values[2:])
        )

    for other, values in enumerate(rows):
        excess = [distance(point, rows[row]) - distance(point, values) for point in polygon]
        if other < row and not any(excess):
            return 0
        corners, polygon = list(zip(polygon, excess, strict=True)), []
        for (p, s), (q, t) in zip(corners, corners[1:] + corners[:1], strict=True):
            polygon += [p] if s <= 0 else []
            if s * t < 0:
                polygon.append(tuple(a + (b - a) * s / (s - t) for a, b in zip(p, q, strict=True)))
    sides = zip(polygon, polygon[1:] + polygon[:1], strict=True)
    return float(sum(p[0] * q[1] - p[1] * q[0] for p, q in sides) / 2)


def assert_tiles_the_box(plane, box):
    """Areas sum to the box, and random points lie in the polygon of their nearest row."""
    polygons = cells(contenders(plane, box))
    low, high = box.corners
    assert polygons.areas(len(plane.index)).sum() == pytest.approx(np.prod(high - low), rel=1e-9)
    assert box.holds(polygons.points).all()
    positions = np.random.default_rng(0).uniform(low, high, (200, 2))
    found = plane.index.nearest(plane.queries(positions), 400)

    def holds(row, position):
        segments = polygons.segments(np.flatnonzero(polygons.owners == row))
        start, end = ((segments - position) / (high - low)).swapaxes(0, 1)
        turns = start[:, 0] * end[:, 1] - start[:, 1] * end[:, 0]
        return len(turns) >= 3 and (turns > -1e-9).all()

    for position, rows, distances in zip(positions, *found, strict=True):
        # Between near duplicates, the rounding of the distance decides.
        assert any(holds(row, position) for row in rows[distances <= distances[0] * (1 + 1e-14)])
    return polygons


def test_collinear_sites():
    assert areas_of([(1, 1), (3, 1), (7, 1)], (0, 0, 8, 2)) == [4, 6, 6]


def test_far_from_the_origin():
    rows = np.add([(0, 0), (2, 0), (0, 2), (2, 2), (1, 1)], (1.8e9, 0))
    assert areas_of(rows, (1.8e9, 0, 1.8e9 + 2, 2)) == [0.5, 0.5, 0.5, 0.5, 2]


def test_one_row_two_rows_and_duplicates():
    assert areas_of([(9, 9)], (0, 0, 4, 2)) == [8]
    assert areas_of([(0, 1), (2, 1)], (0, 0, 4, 2)) == [2, 6]
    assert areas_of([(0, 1), (2, 1), (-0.0, 1), (2, 1)], (0, 0, 4, 2)) == [2, 6, 0, 0]


@pytest.mark.parametrize("n_columns", [2, 3, 4])
@pytest.mark.parametrize("step", [1, 0.1])
@pytest.mark.parametrize("seed", range(4))
def test_rows_full_of_ties_have_their_exact_areas(n_columns, step, seed):
    rows = np.random.default_rng(seed).integers(-3, 4, (24, n_columns)) * step
    box = np.array([-2.5, -4, 3, 2]) * step
    expected = [exact_area(rows.tolist(), row, box) for row in range(len(rows))]
    assert areas_of(rows, box) == pytest.approx(expected, abs=1e-12)


def awkward_rows(n=3000):
    rng = np.random.default_rng(1)
    cloud, steps = rng.normal(size=(n, 2)), rng.permutation(n)
    angles = steps * 2 * np.pi / n
    circle = np.c_[np.cos(angles), np.sin(angles)]
    yield "cloud", cloud
    yield "offset", cloud * 1000 + 1.8e9
    yield "unequal scales", cloud * [1e6, 1e-2]
    yield "huge", cloud * 1e149
    yield "tiny", cloud * 1e-140
    yield "slanted line", np.outer(steps, [0.1, 0.3])
    yield "upright line", np.outer(steps, [0, 1])
    yield "circle", circle
    yield "wheel", np.vstack([circle, [0, 0]])
    yield "decimal grid", np.c_[steps // 50, steps % 50] * 0.1
    yield "clusters", cloud * 1e-9 + rng.integers(3, size=(n, 2))
    yield "outlier", np.vstack([cloud, [1e12, 1e12]])
    yield "near duplicates", cloud.round() * (1 + rng.integers(3, size=(n, 2)) * 2.0**-52)
    yield "wide", rng.normal(size=(n, 12))


@pytest.mark.parametrize("rows", [pytest.param(rows, id=name) for name, rows in awkward_rows()])
def test_cells_tile_the_box_and_regions_are_their_unions(rows):
    plane = plane_of(rows)
    box = plane.default_box()
    polygons = assert_tiles_the_box(plane, box)
    labels = np.random.default_rng(2).integers(3, size=len(rows), dtype=np.int32)
    outlines, of_outlines = polygons.merged(labels)
    start, end = (outlines.segments(np.arange(len(outlines.points))) - box[:2]).swapaxes(0, 1)
    wedges = (start[:, 0] * end[:, 1] - start[:, 1] * end[:, 0]) / 2
    expected = np.bincount(labels, polygons.areas(len(rows)))
    enclosed = np.bincount(of_outlines[outlines.owners], wedges, 3)
    assert enclosed == pytest.approx(expected, abs=1e-9 * expected.sum())


@pytest.mark.parametrize("box", [(0, 0, 1e-9, 1e-9), (50, 50, 51, 53), (-1e9, -1e9, 1e9, 1e9)])
def test_any_box_is_tiled(box):
    assert_tiles_the_box(plane_of(np.random.default_rng(3).normal(size=(500, 2))), Box(*box))


def test_a_slice_follows_scaling_fills_and_categories():
    rng = np.random.default_rng(4)
    rows = np.c_[rng.normal(50, 20, 400), rng.integers(3, size=400), rng.normal(size=(400, 2))]
    rows[rng.random(rows.shape) < 0.1] = np.nan
    categorical = np.array([False, True, False, False])
    space = Space.of("sqeuclidean", categorical, [48, 0, 0.1, 0.2], [50, 0, 0, 1], [20, 1, 2, 0.5])
    plane = plane_of(rows, space, axes=(3, 0), through=[np.nan, 2, 0.7, np.nan])
    assert_tiles_the_box(plane, plane.default_box())


def test_a_slice_follows_weights_and_refuses_an_axis_that_is_left_out():
    rows, zeros = np.random.default_rng(7).normal(size=(400, 4)), np.zeros(4)
    space = Space.of("sqeuclidean", zeros > 0, zeros, zeros, zeros + 1, [9, 0, 0.2, 3])
    plane = plane_of(rows, space, axes=(2, 0))
    assert_tiles_the_box(plane, plane.default_box())
    with pytest.raises(Invalid, match="weight is 0"):
        contenders(plane_of(rows, space), plane.default_box())


@pytest.mark.parametrize("step", [1, 0.1])
def test_a_grid_has_square_cells_and_no_boundary_across_a_corner(step):
    nodes = np.random.default_rng(5).permutation(list(product(range(8), repeat=2)))
    polygons = cells(contenders(plane_of(nodes * step), Box(*np.array([-1, -1, 8, 8]) * step)))
    assert (np.bincount(polygons.owners) == 4).all()
    edges = decision_boundary(polygons, (nodes[:, 0] >= 3).astype(np.int32))
    assert len(edges) == 8
    assert polygons.segments(edges)[:, :, 0] == pytest.approx(2.5 * step)


def test_an_edge_along_the_box_is_no_boundary():
    polygons = cells(contenders(plane_of([(0, 0), (2, 0)]), Box(-1, -1, 1, 1)))
    assert set(polygons.owners) == {0}
    assert not len(decision_boundary(polygons, np.array([0, 1], np.int32)))


def test_a_cell_squeezed_to_a_line_leaves_its_neighbors_adjacent():
    for rows in ([(0, 0, 1), (-1, 0, 0), (1, 0, 0)], [(-1, 0, 0), (1, 0, 0), (0, 0, 1)]):
        polygons = cells(contenders(plane_of(rows), Box(-2, -1, 2, 1)))
        assert len(decision_boundary(polygons, np.arange(3, dtype=np.int32))) == 1


@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan", "cosine"])
def test_the_decision_map_is_the_vote_at_each_tile(metric):
    rng = np.random.default_rng(6)
    rows, labels = rng.normal(size=(60, 3)), rng.integers(3, size=60, dtype=np.int32)
    plane = plane_of(rows, Space.plain(3, metric), axes=(2, 0), through=[0, 0.5, 0])
    training = TrainingSet(plane.index, labels, 3)
    found = decision_map(training, plane, Box(0, 0, 2, 1), (4, 8), VoteRule(k=5))
    queries = [(y / 8, 0.5, x / 8) for y in range(1, 8, 2) for x in range(1, 16, 2)]
    assert found.ravel().tolist() == reference.classify(rows, labels, queries, 5, metric=metric)
