"""Whether a row's cell touches the cell of a rival: a row of another class.

Work with the row at the origin. A rival at Δ is as near to a point v as the row is when
|Δ|² − 2 v·Δ ≤ 0, which is linear in v. So if no rival is that near to any vertex of a polytope
around the cell, the cell touches none. Where one is, follow the ray to that vertex until it leaves
the cell. It enters a rival's cell, which settles the matter, or a friend's, whose wall then cuts
the vertex off. A row deep inside its class is cleared after a handful of walls.
"""

from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from vicinal.knn.compiled import Ints, Mask, Matrix, Out, Vector, frozen, inline, kernel
from vicinal.knn.progress import Progress
from vicinal.knn.search import NOBODY, Space
from vicinal.knn.search.best import fill_classes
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

Keys = Annotated[NDArray[np.int64], "int64", 1]

# A vertex's key lists its walls in order, in fields of this many bits.
_BITS = 12
MAX_DIMENSIONS = 63 // _BITS
# More than the relative rounding error of a sum of products over that many dimensions.
_ROUNDING = 2.0**-49
# The counts.
_WALLS, _VERTICES = range(2)

_MAX_WALLS = 1024
_MAX_VERTICES = 16_384

# These three are in units of the rows' extent. Cells are followed this far out.
_HORIZON = 2.0**20
# The distance formula's own rounding is allowed for, for queries this near.
_REACH = 4.0
# To such a query, rows this close together may look the same.
_BLUR = _REACH * _ROUNDING
# Below this extent, squared distances underflow.
_MIN_EXTENT = 1e-140
_LEAF_ROWS = 12


class _Polytope(NamedTuple):
    """It only has to hold a cell, not to equal it. So a wall that passes too near a vertex to tell
    which side that is on is moved outward until it is clear. Every vertex then lies on exactly as
    many walls as there are dimensions, even on a grid, and no decision rests on a rounding error.
    """

    counts: Out[Keys]
    walls: Out[Matrix]  # each a normal and an offset: inside, normal · point ≤ offset
    keys: Out[Keys]
    vertices: Out[Matrix]
    errors: Out[Matrix]  # how far each coordinate of a vertex may be from the truth
    fresh: Out[Mask]  # set for each new vertex, and the caller's to clear
    edges: Out[Keys]  # scratch
    system: Out[Matrix]  # scratch

    @classmethod
    def allocate(cls, n_dimensions: int) -> Self:
        return cls(
            counts=np.zeros(2, np.int64),
            walls=np.empty((_MAX_WALLS + 1, n_dimensions + 1)),
            keys=np.empty(_MAX_VERTICES, np.int64),
            vertices=np.empty((_MAX_VERTICES, n_dimensions)),
            errors=np.empty((_MAX_VERTICES, n_dimensions)),
            fresh=np.empty(_MAX_VERTICES, bool),
            edges=np.empty(_MAX_VERTICES * n_dimensions, np.int64),
            system=np.empty((n_dimensions, 2 * n_dimensions + 1)),
        )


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
        shape, turned = _Polytope.allocate(points.shape[1]), np.empty(points.shape[1])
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
def _wall_of(key: int, place: int) -> int:
    return (key >> (_BITS * place)) & ((1 << _BITS) - 1)


@inline
def _without(key: int, place: int) -> int:
    shift = _BITS * place
    return ((key >> shift >> _BITS) << shift) | (key & ((1 << shift) - 1))


@inline
def _height(shape: _Polytope, wall: int, vertex: int) -> tuple[float, float]:
    """normal · vertex, and how wrong that may be."""
    height, error = 0.0, 0.0
    for axis in range(shape.vertices.shape[1]):
        height += shape.walls[wall, axis] * shape.vertices[vertex, axis]
        error += abs(shape.walls[wall, axis]) * shape.errors[vertex, axis]
    return height, error


@inline
def _eliminate(system: Out[Matrix]) -> None:
    """Gauss–Jordan, with partial pivoting."""
    size, width = system.shape
    for step in range(size):
        pivot = step
        for row in range(step + 1, size):
            if abs(system[row, step]) > abs(system[pivot, step]):
                pivot = row
        factor = 1 / system[pivot, step]
        for column in range(step, width):
            value = system[pivot, column] * factor
            system[pivot, column] = system[step, column]
            system[step, column] = value
        for row in range(size):
            if row != step:
                factor = system[row, step]
                for column in range(step, width):
                    system[row, column] -= factor * system[step, column]


@kernel
def _add_vertex(shape: _Polytope, key: int) -> bool:
    """Solve for the point where these walls meet. Its error is the inverse times the residual."""
    system, vertex, size = shape.system, shape.counts[_VERTICES], len(shape.system)
    if vertex == _MAX_VERTICES:
        return False
    for row in range(size):
        for column in range(size + 1):
            system[row, column] = shape.walls[_wall_of(key, row), column]
        for column in range(size):
            system[row, size + 1 + column] = row == column
    _eliminate(system)
    for axis in range(size):
        shape.vertices[vertex, axis] = system[axis, size]
        shape.errors[vertex, axis] = _ROUNDING * abs(system[axis, size])
    for row in range(size):
        wall = _wall_of(key, row)
        height, error = _height(shape, wall, vertex)
        system[row, 0] = abs(height - shape.walls[wall, size]) + error
    total = 0.0
    for axis in range(size):
        for row in range(size):
            shape.errors[vertex, axis] += 2 * abs(system[axis, size + 1 + row]) * system[row, 0]
        total += shape.errors[vertex, axis]
    shape.keys[vertex], shape.fresh[vertex] = key, True
    shape.counts[_VERTICES] += 1
    return total < np.inf


@kernel
def _enclose(shape: _Polytope, radius: float) -> None:
    """Start again, from a simplex that holds every point this near the origin on each axis."""
    size, key = len(shape.system), 0
    for wall in range(size + 1):
        for axis in range(size):
            shape.walls[wall, axis] = 1 / size if wall == size else -1.0 * (wall == axis)
        shape.walls[wall, size] = radius
        key = key << _BITS | wall
    shape.counts[_WALLS], shape.counts[_VERTICES] = size + 1, 0
    for place in range(size + 1):
        _add_vertex(shape, _without(key, place))


@inline
def _clear_offset(shape: _Polytope, wall: int) -> float:
    """The wall's offset, raised until every vertex is plainly on one side."""
    offset: float = shape.walls[wall, -1]
    moved = True
    while moved:
        moved = False
        for vertex in range(shape.counts[_VERTICES]):
            height, error = _height(shape, wall, vertex)
            if abs(height - offset) < error:
                offset, moved = height + 2 * error, True
    return offset


@inline
def _toggle(edges: Out[Keys], n_edges: int, edge: int) -> int:
    for place in range(n_edges):
        if edges[place] == edge:
            edges[place] = edges[n_edges - 1]
            return n_edges - 1
    edges[n_edges] = edge
    return n_edges + 1


@inline
def _remove_vertex(shape: _Polytope, vertex: int) -> None:
    shape.counts[_VERTICES] -= 1
    last = shape.counts[_VERTICES]
    shape.keys[vertex], shape.fresh[vertex] = shape.keys[last], shape.fresh[last]
    for axis in range(len(shape.system)):
        shape.vertices[vertex, axis] = shape.vertices[last, axis]
        shape.errors[vertex, axis] = shape.errors[last, axis]


@kernel
def _cut(shape: _Polytope, target: int) -> bool:
    """Cut a vertex off with the wall that the caller wrote after the last one.

    False if that cannot be done for sure, which leaves the polytope unusable.
    """
    wall = shape.counts[_WALLS]
    offset = shape.walls[wall, -1] = _clear_offset(shape, wall)
    if wall == _MAX_WALLS or _height(shape, wall, target)[0] <= offset:
        return False
    shape.counts[_WALLS] += 1
    n_crossing = 0
    for vertex in range(shape.counts[_VERTICES] - 1, -1, -1):
        if _height(shape, wall, vertex)[0] > offset:
            # An edge that loses both of its ends is seen twice, and does not cross the wall.
            for place in range(len(shape.system)):
                n_crossing = _toggle(shape.edges, n_crossing, _without(shape.keys[vertex], place))
            _remove_vertex(shape, vertex)
    sure = True
    for edge in shape.edges[:n_crossing]:
        sure &= _add_vertex(shape, edge << _BITS | wall)
    return sure


@inline
def _formula_error(length: float) -> float:
    """What rounding can do to two distances this long. It is convex, so vertices bound it."""
    near = min(length, _REACH)
    return _ROUNDING * near * (2 * length - near)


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
    turning_error = 8 * _ROUNDING * (offset + farthest) * (length + farthest)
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
                other = tree.twins[other] if len(tree.twins) else -1
    return first


@inline
def _ray_to(crowd: _Crowd, row: int, shape: _Polytope, vertex: int, turned: Out[Vector]) -> _Ray:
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
    rows: Keys,
    shape: _Polytope,
    turned: Out[Vector],
    stack: Out[Ints],
    touches: Out[Mask],
) -> None:
    for row in rows:
        _enclose(shape, _HORIZON)
        vertex = shape.counts[_VERTICES] - 1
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
            _write_wall(crowd, row, first, shape.walls[shape.counts[_WALLS]])
            if not _cut(shape, vertex):
                break
            vertex = shape.counts[_VERTICES] - 1
        touches[row] = vertex >= 0
