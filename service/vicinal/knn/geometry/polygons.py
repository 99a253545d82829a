"""Many polygons in a few flat arrays, so that they are clipped and merged all at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from vicinal.knn.compiled import Ints, Mask, Matrix, Out, Vector, kernel

Positions = NDArray[np.integer[Any]]

# The twin of an edge that has no polygon on its other side.
NO_TWIN = -1


class Box(NamedTuple):
    xmin: float
    ymin: float
    xmax: float
    ymax: float

    @property
    def corners(self) -> Matrix:
        """The lowest corner and the highest."""
        return np.array(self, float).reshape(2, 2)

    def holds(self, points: Matrix) -> Mask:
        low, high = self.corners
        return np.asarray(((low <= points) & (points <= high)).all(axis=1))


@dataclass(frozen=True)
class Polygons:
    """Each point starts an edge, which ends at the next point of its polygon."""

    points: Matrix  # (n_edges, 2), one polygon after another
    owners: Positions  # the polygon of each edge, ascending
    twins: Positions  # the same edge as the polygon across it has it, or NO_TWIN

    @cached_property
    def starts(self) -> Positions:
        """The first edge of each polygon that has any."""
        return np.flatnonzero(np.diff(self.owners, prepend=-1))

    @property
    def sizes(self) -> Positions:
        return np.diff(self.starts, append=len(self.owners))

    @cached_property
    def following(self) -> Positions:
        following = np.arange(1, len(self.owners) + 1)
        following[np.roll(self.starts, -1) - 1] = self.starts
        return following

    def segments(self, edges: Positions) -> Matrix:
        """(n_edges, 2, 2): where each edge starts and ends."""
        return self.points.take(np.column_stack([edges, self.following[edges]]), axis=0)

    def areas(self, n_polygons: int) -> Vector:
        """Measured from a point of each polygon, so that a large offset costs no digits."""
        x, y = (self.points - np.repeat(self.points[self.starts], self.sizes, axis=0)).T
        wedges = x * y[self.following] - y * x[self.following]
        return np.maximum(np.bincount(self.owners, wedges / 2, n_polygons), 0.0)

    def middles(self) -> Matrix:
        """A point inside each convex polygon that has any edges."""
        return np.add.reduceat(self.points, self.starts) / self.sizes[:, None]

    def only(self, kept: Mask) -> Self:
        """These edges. Each now runs on to the next one that is kept."""
        moved = np.append(np.where(kept, np.cumsum(kept) - 1, NO_TWIN), NO_TWIN)
        return type(self)(self.points[kept], self.owners[kept], moved[self.twins[kept]])

    def clipped(self, box: Box) -> Self:
        """What lies in the box, with no edge of length 0."""
        polygons = self
        for axis, (low, high) in enumerate(box.corners.T):
            polygons = polygons._cut(axis, low, -1)._cut(axis, high, 1)
        moves = polygons.points != polygons.points[polygons.following]
        return polygons.only(moves[:, 0] | moves[:, 1])

    def _cut(self, axis: int, limit: float, outward: int) -> Self:
        """One step of Sutherland and Hodgman's clipping."""
        # A polygon that only touches the line from outside goes, and leaves its twins alone.
        inside = outward * self.points[:, axis] < outward * limit
        crosses = inside != inside[self.following]
        counts = inside.astype(np.intp) + crosses
        stops = np.cumsum(counts)
        moved = np.append(np.where(counts, stops - counts, NO_TWIN), NO_TWIN)
        points = np.repeat(self.points, counts, axis=0)
        twins = np.repeat(moved[self.twins], counts)

        edges = np.flatnonzero(crosses)
        points[stops[edges] - 1] = _crossings(self.segments(edges), axis, limit)
        twins[stops[edges[inside[edges]]] - 1] = NO_TWIN
        return type(self)(points, np.repeat(self.owners, counts), twins)

    def borders(self, groups: Ints) -> Mask:
        """The edges that have no polygon of their own polygon's group across them."""
        of_edges = groups[self.owners]
        return np.asarray((self.twins == NO_TWIN) | (of_edges[self.twins] != of_edges))

    def merged(self, groups: Ints) -> tuple[Polygons, Ints]:
        """The outlines of each group's union, holes included, and the group of each outline."""
        edges, rings = self.outline_edges(groups)
        outlines = Polygons(self.points[edges], rings, np.full(len(edges), NO_TWIN))
        return outlines, groups[self.owners[edges[outlines.starts]]]

    def outline_edges(self, groups: Ints) -> tuple[Ints, Ints]:
        """The edges of those outlines, group by group, and the outline of each."""
        on_border = self.borders(groups)
        # Past an inner edge, the way goes on around its start, in the polygon across it.
        onward = self.following[np.where(on_border, np.arange(len(on_border)), self.twins)]
        seeds = np.flatnonzero(on_border)
        edges, rings = cycles(onward, seeds[np.argsort(groups[self.owners[seeds]], kind="stable")])
        return edges[on_border[edges]], rings[on_border[edges]]

    def simple(self, areas: Vector) -> Polygons:
        """One outline for each polygon that has an area."""
        return self.only(areas[self.owners] > 0)


def _crossings(segments: Matrix, axis: int, limit: float) -> Matrix:
    """Where segments meet a line. The direction does not matter, so no gap opens between twins."""
    first, second = segments[:, :, axis].T
    gaps = abs(segments[:, :, axis] - limit)
    from_second = np.where(gaps[:, 0] == gaps[:, 1], second < first, gaps[:, 1] < gaps[:, 0])
    near, far = np.where(from_second[:, None, None], segments[:, ::-1], segments).swapaxes(0, 1)
    shares = (limit - near[:, axis]) / (far[:, axis] - near[:, axis])
    crossings: Matrix = near + shares[:, None] * (far - near)
    crossings[:, axis] = limit
    return crossings


def cycles(successors: Positions, seeds: Positions) -> tuple[Ints, Ints]:
    """The cycles of a permutation that hold the seeds: their members, and each one's cycle."""
    members, numbers = np.empty((2, len(successors)), np.int32)
    size = _follow(successors.astype(np.int32), seeds.astype(np.int32), members, numbers)
    return members[:size], numbers[:size]


@kernel
def _follow(successors: Out[Ints], seeds: Ints, members: Out[Ints], numbers: Out[Ints]) -> int:
    size, number = 0, 0
    for member in seeds:
        if successors[member] < 0:
            continue
        while successors[member] >= 0:
            members[size], numbers[size] = member, number
            successors[member], member = -1, successors[member]
            size += 1
        number += 1
    return size
