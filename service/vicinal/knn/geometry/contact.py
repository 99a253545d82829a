"""Whether a row's cell touches the cell of a rival: a row of another class.

Work with the row at the origin. A rival at Δ is as near to a point v as the row is when
|Δ|² − 2 v·Δ ≤ 0, which is linear in v. So if no rival is that near to any vertex of a polytope
around the cell, the cell touches none. Where one is, follow the ray to that vertex until it leaves
the cell. It enters a rival's cell, which settles the matter, or a friend's, whose wall then cuts
the vertex off. A row deep inside its class is cleared after a handful of walls.
"""

from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import Ints, Longs, Mask, Matrix, Out, Vector, frozen, inline, kernel
from vicinal.knn.geometry.polytope import ROUNDING, VERTICES, WALLS, Polytope, cut, enclose
from vicinal.knn.progress import Progress
from vicinal.knn.search import NOBODY, Space
from vicinal.knn.search.classes import fill_classes
from vicinal.knn.search.partition import (
    COLUMN,
    LEAF,
    MAX_DEPTH,
    RIGHT,
    START,
    STOP,
    Partition,
    partition,
)
from vicinal.knn.threads import spread

# These three are in units of the rows' extent. Cells are followed this far out.
_HORIZON = 2.0**20
# The distance formula's own rounding is allowed for, for queries this near.
_REACH = 4.0
# To such a query, rows this close together may look the same.
_BLUR = _REACH * ROUNDING
# Below this extent, squared distances underflow.
_MIN_EXTENT = 1e-140
_LEAF_ROWS = 12


class _Crowd(NamedTuple):
    """The rows, and a tree over them.

    The tree is built along their principal axes, because upright boxes around a slanted line or
    plane would rule nothing out.
    """

    points: Matrix
    labels: Ints
    rotation: Matrix
    turned: Matrix  # (points − their median) @ rotation
    tree: Partition
    node_labels: Ints  # the label of all rows under a node, where they share one


class _Ray(NamedTuple):
    """From a row to a vertex of its polytope."""

    row: int
    tip: Out[Vector]
    errors: Out[Vector]
    turned: Out[Vector]  # the tip on the tree's axes
    length: float
    error: float  # of all coordinates together


def touching(points: Matrix, labels: Ints, progress: Progress) -> Mask:
    """Which of some distinct points have a cell that touches another class's, or may."""
    found = np.ones(len(points), bool)
    extent = np.ptp(points, axis=0).max()
    if extent < _MIN_EXTENT:
        return found
    crowd = _gather(np.ldexp(points - _constants(points), -np.frexp(extent)[1]), labels)
    order = np.argsort(crowd.turned[:, 0])

    def examine(start: int, stop: int) -> None:
        shape, turned = Polytope.allocate(points.shape[1]), np.empty(points.shape[1])
        _examine(crowd, order[start:stop], shape, turned, np.empty(MAX_DEPTH + 1, np.int32), found)

    spread(examine, len(points), 4096 >> points.shape[1], progress)
    return found


def _constants(points: Matrix) -> Vector:
    """The value of each constant column, which may be too large to scale with the others."""
    return np.where(np.ptp(points, axis=0) == 0, points[0], 0.0)


def _gather(points: Matrix, labels: Ints) -> _Crowd:
    centred = points - np.median(points, axis=0)
    deviations = centred - centred.mean(axis=0)
    rotation = np.linalg.eigh(deviations.T @ deviations).eigenvectors[:, ::-1].copy()
    turned = centred @ rotation
    tree = partition(Space.plain(points.shape[1]).rows(turned), _LEAF_ROWS, 1, shed_strays=False)
    node_labels = np.empty(len(tree.nodes), np.int32)
    fill_classes(tree, labels, np.empty(len(tree.slots), np.int32), node_labels)
    return _Crowd(
        frozen(points), frozen(labels), frozen(rotation), frozen(turned), tree, frozen(node_labels)
    )


@inline
def _formula_error(length: float) -> float:
    """What rounding can do to two distances this long. It is convex, so vertices bound it."""
    near = min(length, _REACH)
    return ROUNDING * near * (2 * length - near)


@inline
def _may_hold(crowd: _Crowd, node: int, ray: _Ray, share: float) -> bool:
    """Whether a row under this node may be the nearer to the point `share` along the ray."""
    excess, farthest, offset = 0.0, 0.0, 0.0
    for axis in range(len(ray.tip)):
        origin, point = crowd.turned[ray.row, axis], share * ray.turned[axis]
        low = crowd.tree.boxes[node, 0, axis] - origin
        high = crowd.tree.boxes[node, 1, axis] - origin
        nearest = min(max(point, low), high)
        excess += nearest * (nearest - 2 * point)
        farthest += max(-low, high)
        offset += abs(origin)
    length = share * ray.length
    turning_error = 8 * ROUNDING * (offset + farthest) * (length + farthest)
    return excess <= turning_error + 2 * share * ray.error * farthest + _formula_error(length)


@inline
def _compare(crowd: _Crowd, ray: _Ray, other: int) -> tuple[float, float, float]:
    """|Δ|² / 2, tip · Δ, and how much the second must differ from the first to be sure of it."""
    half, along, doubt = 0.0, 0.0, 0.0
    for axis in range(len(ray.tip)):
        step = crowd.points[other, axis] - crowd.points[ray.row, axis]
        half += step * step / 2
        along += step * ray.tip[axis]
        doubt += abs(step) * (ray.errors[axis] + _BLUR)
    return half, along, doubt


@kernel
def _search(crowd: _Crowd, ray: _Ray, for_rival: bool, stack: Out[Ints]) -> int:
    """Any rival that may be as near to the tip; or else the row whose wall the ray meets first."""
    tree, label = crowd.tree, crowd.labels[ray.row]
    first, share = NOBODY, 1.0
    stack[0], depth = 0, 1
    while depth:
        depth -= 1
        node = stack[depth]
        if for_rival and crowd.node_labels[node] == label:
            continue
        if not _may_hold(crowd, node, ray, share):
            continue
        left, right = node + 1, tree.nodes[node, RIGHT]
        if right != LEAF:
            on_left = crowd.turned[ray.row, tree.nodes[node, COLUMN]] < tree.splits[node]
            stack[depth], stack[depth + 1] = (right, left) if on_left else (left, right)
            depth += 2
            continue
        for other in tree.slots[tree.nodes[node, START] : tree.nodes[node, STOP]]:
            while other >= 0:  # Turning can round distinct rows to one point.
                half, along, doubt = _compare(crowd, ray, other)
                if for_rival:
                    near = half - along <= doubt + _formula_error(ray.length) / 2
                    if near and crowd.labels[other] != label:
                        return int(other)
                elif half < share * (along - 2 * doubt):
                    first, share = other, half / (along - 2 * doubt)
                other = tree.duplicates[other] if len(tree.duplicates) else -1
    return first


@inline
def _ray_to(crowd: _Crowd, row: int, shape: Polytope, vertex: int, turned: Out[Vector]) -> _Ray:
    tip, errors = shape.vertices[vertex], shape.errors[vertex]
    squared, error = 0.0, _BLUR
    for axis in range(len(tip)):
        squared += tip[axis] ** 2
        error += errors[axis]
        turned[axis] = 0.0
        for column in range(len(tip)):
            turned[axis] += tip[column] * crowd.rotation[column, axis]
    return _Ray(row, tip, errors, turned, np.sqrt(squared), 2 * error)


@inline
def _write_wall(crowd: _Crowd, row: int, friend: int, wall: Out[Vector]) -> None:
    half, size = 0.0, 0.0
    for axis in range(len(wall) - 1):
        wall[axis] = crowd.points[friend, axis] - crowd.points[row, axis]
        half += wall[axis] ** 2 / 2
        size += abs(wall[axis])
    for axis in range(len(wall) - 1):
        wall[axis] /= size
    wall[-1] = half / size + _BLUR


@kernel
def _examine(
    crowd: _Crowd,
    rows: Longs,
    shape: Polytope,
    turned: Out[Vector],
    stack: Out[Ints],
    touches: Out[Mask],
) -> None:
    for row in rows:
        enclose(shape, _HORIZON)
        vertex = shape.counts[VERTICES] - 1
        while vertex >= 0:
            if not shape.fresh[vertex]:
                vertex -= 1
                continue
            shape.fresh[vertex] = False
            ray = _ray_to(crowd, row, shape, vertex, turned)
            if _search(crowd, ray, True, stack) == NOBODY:
                continue
            first = _search(crowd, ray, False, stack)
            if first == NOBODY or crowd.labels[first] != crowd.labels[row]:
                break
            _write_wall(crowd, row, first, shape.walls[shape.counts[WALLS]])
            if not cut(shape, vertex):
                break
            vertex = shape.counts[VERTICES] - 1
        touches[row] = vertex >= 0
