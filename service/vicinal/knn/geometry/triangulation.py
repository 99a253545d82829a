"""The regular triangulation of weighted sites, by insertion (Bowyer 1981; Watson 1981).

A site is (x, y, weight), and its lift is x² + y² + weight. The triangles are the lower hull of the
lifted sites, and a site above that hull has no cell. Half-edge 3t + k is side k of triangle t,
counterclockwise.

Each determinant is tried in float64, and summed again without rounding if it is too near 0 to
trust (Shewchuk 1997). Sites must hold whole numbers, with coordinates below 2²¹⁰ and weights below
2⁴²⁰, so that no product overflows or underflows.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from vicinal.knn.compiled import IntMatrix, Ints, Matrix, Out, Vector, inline, kernel
from vicinal.knn.threads import spread

# The first sites are the corners of a triangle around all the others, counterclockwise.
N_CORNERS = 3
NONE = -1

_X, _Y, _WEIGHT = range(3)
_ROUNDING = 2.0**-48
# A triangle flatter than this would lose digits of its centre.
_FLAT = 2.0**-10
# An exact sum is its length, then pieces that share no bits, smallest first.
_SUM_SIZE = 1024


class Triangulation(NamedTuple):
    origins: Out[Ints]  # the site that each half-edge leaves; NONE in an unused triangle
    opposites: Out[Ints]  # the same edge in the next triangle, or NONE


class _Scratch(NamedTuple):
    free: Out[Ints]  # a stack of unused triangles
    freed_by: Out[Ints]  # by triangle, the last site whose cavity it was in
    rim: Out[IntMatrix]  # for each edge of the cavity: from, to, and the half-edge outside it
    spokes: Out[Ints]  # by site, the new half-edge that runs to it from the inserted one
    area: Out[Vector]
    total: Out[Vector]


def triangulate(sites: Matrix) -> Triangulation:
    """No two sites may lie at one point."""
    n_triangles = 2 * len(sites)
    mesh = Triangulation(*np.full((2, 3 * n_triangles), NONE, np.int32))
    scratch = _Scratch(
        free=np.arange(n_triangles, dtype=np.int32)[::-1].copy(),
        freed_by=np.full(n_triangles, NONE, np.int32),
        rim=np.empty((len(sites), 3), np.int32),
        spokes=np.empty(len(sites), np.int32),
        area=np.empty(_SUM_SIZE),
        total=np.empty(_SUM_SIZE),
    )
    _insert_all(sites, _insertion_order(sites[N_CORNERS:]) + N_CORNERS, mesh, scratch)
    return mesh


def centres(sites: Matrix, mesh: Triangulation) -> Matrix:
    """For each triangle, the point that is equally far from its three sites."""
    found = np.zeros((len(mesh.origins) // 3, 2))

    def fill(start: int, stop: int) -> None:
        corners, (area, total) = mesh.origins[3 * start : 3 * stop], np.empty((2, _SUM_SIZE))
        _fill_centres(sites, corners, area, total, found[start:stop])

    spread(fill, len(found), 16_384)
    return found


def _insertion_order(sites: Matrix) -> Ints:
    """Random rounds keep cavities small, and a kd-order within each keeps walks short.

    See Amenta, Choi and Rote 2003.
    """
    nearby = cKDTree(sites[:, :2], leafsize=4).indices
    rounds = np.random.default_rng(0).geometric(0.75, len(sites)).astype(np.int8)
    return nearby[np.argsort(-rounds, kind="stable")].astype(np.int32)


@inline
def _next(edge: int) -> int:
    return edge + 1 if edge % 3 < 2 else edge - 2


@inline
def _halves(value: float) -> tuple[float, float]:
    spread_out = value * (2.0**27 + 1)
    high = spread_out - (spread_out - value)
    return high, value - high


@inline
def _product(a: float, b: float) -> tuple[float, float]:
    """a × b as a rounded part and the rest."""
    (a_high, a_low), (b_high, b_low), rounded = _halves(a), _halves(b), a * b
    return rounded, a_low * b_low - (rounded - a_high * b_high - a_low * b_high - a_high * b_low)


@inline
def _add(total: Out[Vector], value: float) -> None:
    if value == 0:
        return
    size = 0
    for place in range(1, int(total[0]) + 1):
        piece = total[place]
        rounded = value + piece
        taken = rounded - value
        rest = (value - (rounded - taken)) + (piece - taken)
        total[size + 1], value = rest, rounded
        size += rest != 0
    total[size + 1] = value
    total[0] = size + (value != 0)


@kernel
def _add_product(total: Out[Vector], a: float, b: float) -> None:
    for part in _product(a, b):
        _add(total, part)


@kernel
def _add_lift(total: Out[Vector], sites: Matrix, site: int, factor: float) -> None:
    _add_product(total, sites[site, _WEIGHT], factor)
    for axis in (_X, _Y):
        for part in _product(sites[site, axis], sites[site, axis]):
            _add_product(total, part, factor)


@inline
def _value(total: Vector) -> float:
    value = 0.0
    for place in range(1, int(total[0]) + 1):
        value += total[place]
    return value


@kernel
def _exact_turn(sites: Matrix, a: int, b: int, c: int, area: Out[Vector]) -> float:
    """Twice the signed area of a triangle, which is also left in `area`."""
    area[0] = 0
    for start, end in ((a, b), (b, c), (c, a)):
        _add_product(area, sites[start, _X], sites[end, _Y])
        _add_product(area, -sites[start, _Y], sites[end, _X])
    return _value(area)


@inline
def _seen_from(sites: Matrix, origin: int, site: int) -> tuple[float, float, float, float]:
    """A site's x, y and lift relative to another, and the size of the terms of that lift."""
    x, y = sites[site, _X] - sites[origin, _X], sites[site, _Y] - sites[origin, _Y]
    weight = sites[site, _WEIGHT] - sites[origin, _WEIGHT]
    return x, y, x * x + y * y + weight, x * x + y * y + abs(weight)


@inline
def _turn(sites: Matrix, a: int, b: int, c: int, area: Out[Vector]) -> float:
    """Positive if c lies left of the line from a to b."""
    (bx, by, _, _), (cx, cy, _, _) = _seen_from(sites, a, b), _seen_from(sites, a, c)
    if abs(bx * cy - by * cx) >= _ROUNDING * (abs(bx * cy) + abs(by * cx)):
        return bx * cy - by * cx
    return _exact_turn(sites, a, b, c, area)


@kernel
def _exact_depth(
    sites: Matrix, a: int, b: int, c: int, site: int, lifted: bool, scratch: _Scratch
) -> float:
    """Positive if a site is below the plane of three others, by their lifts or weights alone."""
    scratch.total[0] = 0
    for apex, p, q, r in ((a, b, c, site), (b, c, a, site), (c, a, b, site), (site, a, c, b)):
        _exact_turn(sites, p, q, r, scratch.area)
        for piece in scratch.area[1 : int(scratch.area[0]) + 1]:
            if lifted:
                _add_lift(scratch.total, sites, apex, piece)
            else:
                _add_product(scratch.total, sites[apex, _WEIGHT], piece)
    return _value(scratch.total)


@kernel
def _conflicts(sites: Matrix, origins: Ints, triangle: int, site: int, scratch: _Scratch) -> bool:
    """Whether a site is nearer to a triangle's centre than the triangle's own sites are."""
    a, b, c = origins[3 * triangle], origins[3 * triangle + 1], origins[3 * triangle + 2]
    depth, size = 0.0, 0.0
    for apex, p, q in ((a, b, c), (b, c, a), (c, a, b)):
        (px, py, _, _), (qx, qy, _, _) = _seen_from(sites, site, p), _seen_from(sites, site, q)
        _, _, lift, terms = _seen_from(sites, site, apex)
        depth += lift * (px * qy - py * qx)
        size += terms * (abs(px * qy) + abs(py * qx))
    if abs(depth) <= _ROUNDING * size:
        depth = _exact_depth(sites, a, b, c, site, True, scratch)
    weights = sites[:, _WEIGHT]
    if depth == 0 and not weights[a] == weights[b] == weights[c] == weights[site]:
        # As if the weights were a shade larger, which removes the cells that have no area.
        depth = _exact_depth(sites, a, b, c, site, False, scratch)
    return depth > 0


@inline
def _locate(sites: Matrix, mesh: Triangulation, triangle: int, site: int, area: Out[Vector]) -> int:
    """Walk to the triangle that holds a site. In a regular triangulation the walk cannot loop."""
    edge, n_passed = 3 * triangle, 0
    while n_passed < 3:
        if _turn(sites, mesh.origins[edge], mesh.origins[_next(edge)], site, area) < 0:
            edge, n_passed = mesh.opposites[edge], 0
        edge, n_passed = _next(edge), n_passed + 1
    return edge // 3


@inline
def _dig(
    sites: Matrix, mesh: Triangulation, first: int, site: int, n_free: int, scratch: _Scratch
) -> tuple[int, int]:
    """Free the triangles that conflict with a site. Counts the free ones, and the rim's edges."""
    free, freed_by = scratch.free, scratch.freed_by
    free[n_free], freed_by[first] = first, site
    place, n_free, n_rim = n_free, n_free + 1, 0
    while place < n_free:
        corner = 3 * free[place]
        for edge in range(corner, corner + 3):
            outside = mesh.opposites[edge]
            if outside != NONE and freed_by[outside // 3] == site:
                continue
            if outside != NONE and _conflicts(sites, mesh.origins, outside // 3, site, scratch):
                free[n_free], freed_by[outside // 3] = outside // 3, site
                n_free += 1
            else:
                rim = scratch.rim[n_rim]
                rim[0], rim[1], rim[2] = mesh.origins[edge], mesh.origins[_next(edge)], outside
                n_rim += 1
        mesh.origins[corner] = mesh.origins[corner + 1] = mesh.origins[corner + 2] = NONE
        place += 1
    return n_free, n_rim


@inline
def _fan(mesh: Triangulation, site: int, triangles: Ints, scratch: _Scratch) -> None:
    """Join a site to each edge of the rim."""
    origins, opposites = mesh
    for place, triangle in enumerate(triangles):
        edge, rim = 3 * triangle, scratch.rim[place]
        origins[edge], origins[edge + 1], origins[edge + 2] = rim[0], rim[1], site
        opposites[edge], scratch.spokes[rim[0]] = rim[2], edge + 2
        if rim[2] != NONE:
            opposites[rim[2]] = edge
    for triangle in triangles:
        edge = 3 * triangle + 1
        opposites[edge] = scratch.spokes[origins[edge]]
        opposites[opposites[edge]] = edge


@kernel
def _insert_all(sites: Matrix, order: Ints, mesh: Triangulation, scratch: _Scratch) -> None:
    for corner in range(N_CORNERS):
        mesh.origins[corner] = corner
    triangle, n_free = 0, len(scratch.free) - 1
    for site in order:
        triangle = _locate(sites, mesh, triangle, site, scratch.area)
        if _conflicts(sites, mesh.origins, triangle, site, scratch):
            n_free, n_rim = _dig(sites, mesh, triangle, site, n_free, scratch)
            _fan(mesh, site, scratch.free[n_free - n_rim : n_free], scratch)
            n_free -= n_rim
            triangle = scratch.free[n_free]


@kernel
def _fill_centres(
    sites: Matrix, origins: Ints, area: Out[Vector], total: Out[Vector], found: Out[Matrix]
) -> None:
    for triangle in range(len(found)):
        a, b, c = origins[3 * triangle], origins[3 * triangle + 1], origins[3 * triangle + 2]
        if a == NONE:
            continue
        bx, by, b_lift, _ = _seen_from(sites, a, b)
        cx, cy, c_lift, _ = _seen_from(sites, a, c)
        turn = bx * cy - by * cx
        if turn > _FLAT * (bx * bx + by * by + cx * cx + cy * cy):
            found[triangle, _X] = sites[a, _X] + (b_lift * cy - c_lift * by) / (2 * turn)
            found[triangle, _Y] = sites[a, _Y] + (c_lift * bx - b_lift * cx) / (2 * turn)
            continue
        turn = _exact_turn(sites, a, b, c, area)
        for axis, other, sign in ((_X, _Y, 1), (_Y, _X, -1)):
            total[0] = 0
            for apex, p, q in ((a, b, c), (b, c, a), (c, a, b)):
                _add_lift(total, sites, apex, sites[p, other])
                _add_lift(total, sites, apex, -sites[q, other])
            found[triangle, axis] = sign * _value(total) / (2 * turn)
