"""The cells of the rows in a plane, as polygons: a power diagram (Aurenhammer 1987)."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from vicinal.errors import Invalid
from vicinal.knn.compiled import Ints, Mask, Matrix, Vector
from vicinal.knn.geometry.plane import Plane
from vicinal.knn.geometry.polygons import NO_TWIN, Box, Polygons, Positions, cycles
from vicinal.knn.geometry.triangulation import (
    N_CORNERS,
    NONE,
    Triangulation,
    centres,
    triangulate,
)
from vicinal.knn.progress import Progress, unwatched

# Sites are scaled to whole numbers of this many bits, so that their arithmetic can be exact.
_BITS = 200
# A triangle whose sides are all more than 3 from the origin.
_SURROUND = np.array([[-6.0, -4.0], [6.0, -4.0], [0.0, 8.0]])
# Vertices closer than this share of the distance between their sites are one vertex.
_SAME_VERTEX = 2.0**-44


@dataclass(frozen=True)
class Contenders:
    """The rows that may be nearest to some part of a box."""

    plane: Plane
    box: Box
    rows: Positions  # ascending
    sites: Matrix  # each one's prepared x and y, and what the other columns add
    reach: float  # Every point of the box has a row this near.


def contenders(plane: Plane, box: Box, kept: Mask | None = None) -> Contenders:
    if plane.index.space.left_out[list(plane.axes)].any():
        raise Invalid("Cells cannot be drawn along a column whose weight is 0.")
    points, (low, high) = plane.prepared(plane.positions), plane.prepared(box.corners)
    depths = plane.depths() if kept is None else np.where(kept, plane.depths(), np.inf)
    depths -= depths.min()
    nearest = _distances(np.clip(points, low, high) - points, depths)
    reach = _distances(np.maximum(points - low, high - points), depths).min()
    rows = np.flatnonzero(nearest <= reach * (1 + 1e-9))
    return Contenders(plane, box, rows, np.column_stack([points, depths])[rows], reach)


def _distances(offsets: Matrix, depths: Vector) -> Vector:
    return np.hypot(np.hypot(offsets[:, 0], offsets[:, 1]), np.sqrt(depths))


def cells(among: Contenders, progress: Progress = unwatched) -> Polygons:
    """Each row's cell in the box, counterclockwise and in the user's units. Rows own polygons."""
    sites, exponent = _whole_sites(among)
    shallowest = _shallowest(sites[N_CORNERS:])
    sites = np.vstack([sites[:N_CORNERS], sites[N_CORNERS + shallowest]])
    progress(0.1)
    mesh = triangulate(sites)
    progress(0.4)
    vertices = _welded(centres(sites, mesh), sites, mesh)
    progress(0.7)

    edges = _around_sites(mesh, len(sites))
    places = np.full(len(mesh.origins), NO_TWIN)
    places[edges] = np.arange(len(edges))
    opposites = mesh.opposites[edges]
    return Polygons(
        points=among.plane.restored(np.ldexp(vertices, -exponent))[opposites // 3],
        owners=among.rows[shallowest][mesh.origins[edges] - N_CORNERS],
        twins=places[opposites],
    ).clipped(among.box)


def _whole_sites(among: Contenders) -> tuple[Matrix, int]:
    """The sites behind three that close their cells and own none of the box, and their scale."""
    middle = among.plane.prepared(among.box.corners).mean(axis=0)
    # No part of the box is beyond the reach from its middle, and no site beyond twice that.
    # Round corners keep the vertices of round sites round.
    unit = np.ldexp(1.0, np.frexp(max(among.reach, 4 * np.spacing(abs(middle).max())))[1])
    corners = np.column_stack([unit * (np.rint(middle / unit) + _SURROUND), np.zeros(N_CORNERS)])
    exponent = _BITS - int(np.frexp(abs(corners).max())[1])
    sites = np.ldexp(np.vstack([corners, among.sites]), [exponent, exponent, 2 * exponent])
    return np.rint(sites), exponent


def _shallowest(sites: Matrix) -> Positions:
    """Of the sites at each point, the earliest of those with the least weight."""
    sharing = np.unique(sites[:, 0], return_inverse=True)[1] * len(sites)
    sharing += np.unique(sites[:, 1], return_inverse=True)[1]
    by_weight = np.argsort(sites[:, 2], kind="stable")
    return np.sort(by_weight[np.unique(sharing[by_weight], return_index=True)[1]])


def _welded(vertices: Matrix, sites: Matrix, mesh: Triangulation) -> Matrix:
    """Make one vertex of those that only rounding sets apart, as where four cells meet."""
    edges = np.flatnonzero(mesh.opposites > np.arange(len(mesh.opposites)))
    edges = edges[mesh.origins[edges] != NONE]
    opposites = mesh.opposites[edges]
    close = np.ones(len(edges), bool)
    starts, ends = mesh.origins[edges], mesh.origins[opposites]
    lengths = abs(sites[starts, 0] - sites[ends, 0]) + abs(sites[starts, 1] - sites[ends, 1])
    for coordinates in vertices.T:
        here, there = coordinates[edges // 3], coordinates[opposites // 3]
        close &= abs(here - there) <= _SAME_VERTEX * lengths + 2 * np.spacing(abs(here))
    pairs = (edges[close] // 3, opposites[close] // 3)
    graph = coo_array((np.ones(close.sum()), pairs), shape=(len(vertices), len(vertices)))
    n_groups, groups = connected_components(graph, directed=False)
    spokesmen = np.empty(n_groups, np.intp)
    spokesmen[groups] = np.arange(len(groups))
    return vertices[spokesmen[groups]]


def _around_sites(mesh: Triangulation, n_sites: int) -> Positions:
    """The half-edges that leave each site but the corners, in turn and counterclockwise."""
    used = np.flatnonzero(mesh.origins != NONE)
    leaving = np.full(n_sites, NONE)
    leaving[mesh.origins[used]] = used
    leaving = leaving[N_CORNERS:]
    counterclockwise = np.roll(mesh.opposites.reshape(-1, 3), 1, axis=1).ravel()
    return cycles(counterclockwise, leaving[leaving != NONE])[0]


def decision_boundary(polygons: Polygons, labels: Ints) -> Positions:
    """The edges between cells of different labels, each as the earlier row has it."""
    edges = np.flatnonzero(polygons.borders(labels) & (polygons.twins != NO_TWIN))
    return edges[polygons.owners[edges] < polygons.owners[polygons.twins[edges]]]
