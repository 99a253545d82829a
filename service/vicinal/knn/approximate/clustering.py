"""The cells, their groups, and the lists that each row or cell lies in.

A point lies in its nearest list, and in a second whose offset is nearly orthogonal to the first's,
so that it is probed where the first is not (Sun et al., "SOAR: improved indexing for approximate
nearest neighbor search", NeurIPS 2023). Further choices of that kind fill the slots that whole
panels leave empty, which cost nothing to scan.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from vicinal.knn.approximate.levels import BLOCK_ROWS, NO_CELL, Probes
from vicinal.knn.approximate.offsets import squared_offset
from vicinal.knn.approximate.routing import Router, Routes, flat, route_flat
from vicinal.knn.compiled import IntMatrix, Ints, Matrix, Out, Singles, frozen, kernel
from vicinal.knn.progress import Progress, batches_of, unwatched
from vicinal.knn.search.grid import Shorts
from vicinal.knn.search.tile import PANEL_ROWS
from vicinal.knn.threads import spread

# Gives the lists of these points, at this effort.
Route = Callable[[Shorts, float], Routes]

_MIN_CELL_ROWS, _CELLS_PER_ROOT, _GROUPS_PER_ROOT = 24, 32, 5
SAMPLED_PER_CELL = 32
# The share of the points in each round of k-means. Early rounds need only be rough.
_ROUNDS, _GROUP_ROUNDS = (1 / 3, 1 / 3, 1 / 2, 1), (1, 1, 1, 1, 1)
_ROUND_EFFORT, _CHOOSING_EFFORT = 16.0, 256.0
_N_SURE, _N_CHOICES = 2, 5
# Against the mean: a cell with fewer points is given up, and one with more is split in two.
_SMALL, _LARGE, _SPLIT_OFFSET = 0.3, 1.5, 0.15
_ORTHOGONALITY = 2.0


def n_cells_for(n_rows: int) -> int:
    return max(1, min(int(_CELLS_PER_ROOT * n_rows**0.5), n_rows // _MIN_CELL_ROWS))


class Clustering(NamedTuple):
    centroids: Shorts
    groups: Shorts
    of_cells: IntMatrix  # each one's groups

    @classmethod
    def fit(
        cls, points: Shorts, width: int, n_cells: int, rng: np.random.Generator, progress: Progress
    ) -> Self:
        def route_of(centroids: Shorts) -> Route:
            return cls.around(centroids, width, rng).router(width).route

        return cls.around(_kmeans(points, n_cells, _ROUNDS, route_of, rng, progress), width, rng)

    @classmethod
    def around(cls, centroids: Shorts, width: int, rng: np.random.Generator) -> Self:
        """Group these cells. No group is empty."""

        def route_of(groups: Shorts) -> Route:
            return partial(route_flat, flat(groups, width))

        n_groups = min(int(_GROUPS_PER_ROOT * len(centroids) ** 0.5), 1 + len(centroids) // 16)
        groups = _kmeans(centroids, n_groups, _GROUP_ROUNDS, route_of, rng, unwatched)
        read, route = centroids.__getitem__, route_of(groups)
        every = np.arange(len(centroids), dtype=np.int32)
        of_cells = Choices.of(read, every, groups, route, unwatched).granted()
        used = np.unique(of_cells[of_cells != NO_CELL])
        of_cells = np.where(of_cells == NO_CELL, NO_CELL, used.searchsorted(of_cells))
        return cls(frozen(centroids), frozen(groups[used]), frozen(of_cells.astype(np.int32)))

    def router(self, width: int) -> Router:
        return Router.of(self.centroids, width, self.groups, self.of_cells)


def _kmeans(
    points: Shorts,
    n_cells: int,
    rounds: tuple[float, ...],
    route_of: Callable[[Shorts], Route],
    rng: np.random.Generator,
    progress: Progress,
) -> Shorts:
    """Lloyd's rounds, between which crowded cells take the centroids of nearly empty ones."""
    centroids = points[rng.choice(len(points), min(n_cells, len(points)), replace=False)]
    for round_, _, part in batches_of(len(rounds), 1, progress):
        rows = np.flatnonzero(rng.random(len(points)) < rounds[round_]).astype(np.int32)
        cells = _nearest(points, rows, route_of(centroids), part)
        sums, counts = np.zeros(centroids.shape), np.bincount(cells, minlength=len(centroids))
        _add_up(points, rows, cells, sums)
        means = np.where(counts[:, None] > 0, sums / np.maximum(counts, 1)[:, None], centroids)
        if round_ + 1 == len(rounds):
            means = means[counts > 0]
        else:
            by_size, members = counts.argsort(kind="stable"), np.zeros(len(counts), int)
            members[cells], mean = rows, counts.mean()
            n_moved = min(np.sum(counts < _SMALL * mean), np.sum(counts > _LARGE * mean))
            small, large = by_size[:n_moved], by_size[::-1][:n_moved]
            means[small] = means[large] + _SPLIT_OFFSET * (points[members[large]] - means[large])
        centroids = np.rint(means).astype(np.int16)
    return centroids


def _nearest(points: Shorts, rows: Ints, route: Route, progress: Progress) -> Ints:
    cells = np.empty(len(rows), np.int32)

    def find(start: int, stop: int) -> None:
        if start < stop:
            probes = route(points[rows[start:stop]], _ROUND_EFFORT).probes
            cells[start:stop] = probes.cells[probes.starts[:-1]]

    spread(find, len(rows), BLOCK_ROWS, progress)
    return cells


class Choices(NamedTuple):
    """Each point's lists, best first, and then NO_CELL."""

    cells: IntMatrix
    losses: Singles  # of each choice, against the first

    @classmethod
    def of(
        cls,
        read: Callable[[Ints], Shorts],
        rows: Ints,
        centroids: Shorts,
        route: Route,
        progress: Progress,
    ) -> Self:
        shape = (len(rows), _N_CHOICES)
        cells, losses = np.empty(shape, np.int32), np.zeros(shape, np.float32)

        def choose(start: int, stop: int) -> None:
            points = read(rows[start:stop])
            probes = route(points, _CHOOSING_EFFORT).probes
            room = np.empty((2, int(np.diff(probes.starts).max())))
            _choose(points, centroids, probes, room, cells[start:stop], losses[start:stop])

        spread(choose, len(rows), BLOCK_ROWS, progress)
        return cls(cells, losses)

    def granted(self) -> IntMatrix:
        """The first two always, and the best of the others as far as their panels have room."""
        cells = self.cells.copy()
        sure, spare = cells[:, :_N_SURE], cells[:, _N_SURE:]
        room = -np.bincount(sure[sure != NO_CELL], minlength=cells.max() + 1) % PANEL_ROWS
        # Positive floats are ordered as their bits are.
        bids = spare.astype(np.int64) << 32 | self.losses[:, _N_SURE:].view(np.uint32)
        ordered = np.append(np.sort(bids, axis=None), np.iinfo(np.int64).max)
        firsts = ordered.searchsorted(np.arange(len(room)) << 32)
        spare[bids >= ordered.take(firsts + room, mode="clip")[spare]] = NO_CELL
        return cells


@kernel
def _add_up(points: Shorts, rows: Ints, cells: Ints, sums: Out[Matrix]) -> None:
    for place, row in enumerate(rows):
        point, total = points[row], sums[cells[place]]
        for at in range(len(point)):
            total[at] += point[at]


@kernel
def _choose(
    points: Shorts,
    centroids: Shorts,
    probes: Probes,
    room: Out[Matrix],
    cells: Out[IntMatrix],
    losses: Out[Singles],
) -> None:
    for row in range(len(points)):
        probed = probes.cells[probes.starts[row] : probes.starts[row + 1]]
        squares, left = room[0, : len(probed)], room[1, : len(probed)]
        for at, cell in enumerate(probed):
            squares[at] = left[at] = squared_offset((points[row], centroids[cell]))
        best, unit = 0, 1 / (squares[0] + 1)
        for choice in range(_N_CHOICES):
            if choice >= len(probed):
                cells[row, choice] = NO_CELL
                continue
            cells[row, choice], losses[row, choice] = probed[best], left[best] * unit
            taken, square, left[best] = centroids[probed[best]], squares[best], np.inf
            weight = _ORTHOGONALITY / (square + 1)
            for at in range(len(probed) if choice + 1 < _N_CHOICES else 0):
                product = (
                    square + squares[at] - squared_offset((taken, centroids[probed[at]]))
                ) / 2
                left[at] += weight * product * product
            for at in range(len(probed)):
                best = at if left[at] < left[best] else best
