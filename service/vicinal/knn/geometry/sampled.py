"""Cells that are no polygons, as under a learned distance: found tile by tile on a grid."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vicinal.knn.compiled import Ints, Matrix, Vector
from vicinal.knn.geometry.plane import Plane, tile_centres
from vicinal.knn.geometry.polygons import NO_TWIN, Box, Polygons, Positions

TILES_A_SIDE = 256


@dataclass(frozen=True)
class BentPlane(Plane):
    """A plane of the user's values, which is not flat among the points of its index."""

    to_points: Callable[[Matrix], Matrix]
    sites: Matrix  # each row on the axes
    origin: Vector | None  # on the axes, the values that have no direction

    @cached_property
    def positions(self) -> Matrix:
        return self.sites

    @property
    def unit(self) -> bool:
        return self.origin is not None

    def prepared(self, positions: Matrix) -> Matrix:
        """In units of the rows' extent, which is all that a picture's shape can go by."""
        extent = np.ptp(self.sites, axis=0)
        offsets = positions - (0 if self.origin is None else self.origin)
        return np.asarray(offsets / np.where(extent > 0, extent, 1))

    def prepare(self, values: Matrix) -> Matrix:
        return self.to_points(values)


@dataclass(frozen=True)
class Patches(Polygons):
    """Cells that may have holes and several pieces, and so several outlines."""

    outlines: Ints  # of each edge

    @cached_property
    def following(self) -> Positions:
        return Polygons(self.points, self.outlines, self.twins).following

    def simple(self, areas: Vector) -> Polygons:
        """Each cell's largest piece, without its holes."""
        pieces = Polygons(self.points, self.outlines, self.twins)
        sizes, owners = pieces.areas(len(pieces.starts)), self.owners[pieces.starts]
        by_size = np.lexsort((-sizes, owners))
        largest = by_size[np.diff(owners[by_size], prepend=-1) > 0]
        return Polygons(self.points, self.owners, self.twins).only(np.isin(self.outlines, largest))


def sampled_cells(plane: Plane, box: Box) -> Patches:
    """Each tile belongs to the row that is nearest to its centre."""
    size, batch = TILES_A_SIDE, plane.batch_size
    centres = tile_centres(plane, box, (size, size))
    queries = (plane.queries(centres[at : at + batch]) for at in range(0, len(centres), batch))
    nearest = np.concatenate([plane.index.nearest(some, 1).indices[:, 0] for some in queries])
    tiles = _tiles(box, size)
    edges, outlines = tiles.outline_edges(nearest)
    moved = np.full(len(tiles.twins) + 1, NO_TWIN)
    moved[edges] = np.arange(len(edges))
    return Patches(tiles.points[edges], nearest[edges // 4], moved[tiles.twins[edges]], outlines)


def _tiles(box: Box, size: int) -> Polygons:
    """Counterclockwise squares, each from its bottom edge."""
    xs, ys = np.linspace(box.corners[0], box.corners[1], size + 1).T
    line, across = np.divmod(np.arange(size * size)[:, None], size)
    points = np.stack([xs[across + np.array([0, 1, 1, 0])], ys[line + np.array([0, 0, 1, 1])]], -1)
    line, across = line + np.array([-1, 0, 1, 0]), across + np.array([0, 1, 0, -1])
    inside = (np.minimum(line, across) >= 0) & (np.maximum(line, across) < size)
    twins = np.where(inside, 4 * (line * size + across) + np.array([2, 3, 0, 1]), NO_TWIN)
    return Polygons(points.reshape(-1, 2), np.arange(4 * size * size) // 4, twins.ravel())
