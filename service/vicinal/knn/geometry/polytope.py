"""A convex polytope that walls cut down, one at a time."""

from typing import NamedTuple, Self

import numpy as np

from vicinal.knn.compiled import Longs, Mask, Matrix, Out, inline, kernel

# A vertex's key lists its walls in order, in fields of this many bits.
_BITS = 12
MAX_DIMENSIONS = 63 // _BITS
# More than the relative rounding error of a sum of products over that many dimensions.
ROUNDING = 2.0**-49
# The counts.
WALLS, VERTICES = range(2)

_MAX_WALLS = 1024
_MAX_VERTICES = 16_384


class Polytope(NamedTuple):
    """It only has to hold a cell, not to equal it. So a wall that passes too near a vertex to tell
    which side that is on is moved outward until it is clear. Every vertex then lies on exactly as
    many walls as there are dimensions, even on a grid, and no decision rests on a rounding error.
    """

    counts: Out[Longs]
    walls: Out[Matrix]  # each a normal and an offset: inside, normal · point ≤ offset
    keys: Out[Longs]
    vertices: Out[Matrix]
    errors: Out[Matrix]  # how far each coordinate of a vertex may be from the truth
    fresh: Out[Mask]  # set for each new vertex, and the caller's to clear
    edges: Out[Longs]  # scratch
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


@inline
def _wall_of(key: int, place: int) -> int:
    return (key >> (_BITS * place)) & ((1 << _BITS) - 1)


@inline
def _without(key: int, place: int) -> int:
    shift = _BITS * place
    return ((key >> shift >> _BITS) << shift) | (key & ((1 << shift) - 1))


@inline
def _height(shape: Polytope, wall: int, vertex: int) -> tuple[float, float]:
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
def _add_vertex(shape: Polytope, key: int) -> bool:
    """Solve for the point where these walls meet. Its error is the inverse times the residual."""
    system, vertex, size = shape.system, shape.counts[VERTICES], len(shape.system)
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
        shape.errors[vertex, axis] = ROUNDING * abs(system[axis, size])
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
    shape.counts[VERTICES] += 1
    return total < np.inf


@kernel
def enclose(shape: Polytope, radius: float) -> None:
    """Start again, from a simplex that holds every point this near the origin on each axis."""
    size, key = len(shape.system), 0
    for wall in range(size + 1):
        for axis in range(size):
            shape.walls[wall, axis] = 1 / size if wall == size else -1.0 * (wall == axis)
        shape.walls[wall, size] = radius
        key = key << _BITS | wall
    shape.counts[WALLS], shape.counts[VERTICES] = size + 1, 0
    for place in range(size + 1):
        _add_vertex(shape, _without(key, place))


@inline
def _clear_offset(shape: Polytope, wall: int) -> float:
    """The wall's offset, raised until every vertex is plainly on one side."""
    offset: float = shape.walls[wall, -1]
    moved = True
    while moved:
        moved = False
        for vertex in range(shape.counts[VERTICES]):
            height, error = _height(shape, wall, vertex)
            if abs(height - offset) < error:
                offset, moved = height + 2 * error, True
    return offset


@inline
def _toggle(edges: Out[Longs], n_edges: int, edge: int) -> int:
    for place in range(n_edges):
        if edges[place] == edge:
            edges[place] = edges[n_edges - 1]
            return n_edges - 1
    edges[n_edges] = edge
    return n_edges + 1


@inline
def _remove_vertex(shape: Polytope, vertex: int) -> None:
    shape.counts[VERTICES] -= 1
    last = shape.counts[VERTICES]
    shape.keys[vertex], shape.fresh[vertex] = shape.keys[last], shape.fresh[last]
    for axis in range(len(shape.system)):
        shape.vertices[vertex, axis] = shape.vertices[last, axis]
        shape.errors[vertex, axis] = shape.errors[last, axis]


@kernel
def cut(shape: Polytope, target: int) -> bool:
    """Cut a vertex off with the wall that the caller wrote after the last one.

    False if that cannot be done for sure, which leaves the polytope unusable.
    """
    wall = shape.counts[WALLS]
    offset = shape.walls[wall, -1] = _clear_offset(shape, wall)
    if wall == _MAX_WALLS or _height(shape, wall, target)[0] <= offset:
        return False
    shape.counts[WALLS] += 1
    n_crossing = 0
    for vertex in range(shape.counts[VERTICES] - 1, -1, -1):
        if _height(shape, wall, vertex)[0] > offset:
            # An edge that loses both of its ends is seen twice, and does not cross the wall.
            for place in range(len(shape.system)):
                n_crossing = _toggle(shape.edges, n_crossing, _without(shape.keys[vertex], place))
            _remove_vertex(shape, vertex)
    sure = True
    for edge in shape.edges[:n_crossing]:
        sure &= _add_vertex(shape, edge << _BITS | wall)
    return sure
