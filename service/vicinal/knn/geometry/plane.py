"""A flat cut through the space of the rows, along two numeric columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vicinal.knn.compiled import IntMatrix, Matrix, Vector
from vicinal.knn.geometry.polygons import Box
from vicinal.knn.progress import Progress, batches_of, unwatched
from vicinal.knn.search import Index
from vicinal.knn.threads import spread
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule

# Below this, the area of a box underflows.
MIN_SIDE = 1e-150

_MARGIN = 0.05
_CELLS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Plane:
    """The queries that equal `through` in all but two columns. Positions are in user units."""

    index: Index
    axes: tuple[int, int]
    through: Vector  # the user's values; NaN is missing, and those on the axes are ignored

    @cached_property
    def positions(self) -> Matrix:
        """(n_rows, 2): each row on the axes, at the fill where it has no value."""
        values = self.index.columns(self.axes)
        return np.where(np.isnan(values), self.index.space.fill[list(self.axes)], values)

    @property
    def unit(self) -> bool:
        """Whether a query is divided by its length."""
        return self.index.space.unit

    @property
    def batch_size(self) -> int:
        """How many whole points to hold at once."""
        return 1 + _CELLS_AT_ONCE // len(self.through)

    def default_box(self) -> Box:
        low, high = self.positions.min(axis=0), self.positions.max(axis=0)
        margins = _MARGIN * (high - low)
        # An axis on which all rows agree borrows the other's length.
        margins[low == high] = (high - low).max() / 2 or 1.0
        margins = np.maximum(margins, 16 * np.spacing(np.maximum(-low, high)) + MIN_SIDE)
        return Box(*(low - margins).tolist(), *(high + margins).tolist())

    def prepared(self, positions: Matrix) -> Matrix:
        space, axes = self.index.space, list(self.axes)
        return (positions - space.shift[axes]) / space.scale[axes]

    def restored(self, points: Matrix) -> Matrix:
        return self.index.space.restore(points, self.axes)

    def queries(self, positions: Matrix) -> Matrix:
        """The prepared queries at these positions."""
        values = np.tile(self.through, (len(positions), 1))
        values[:, self.axes] = positions
        return self.prepare(values)

    def prepare(self, values: Matrix) -> Matrix:
        return self.index.space.prepare(values)

    def depths(self) -> Vector:
        """What the other columns add to each row's squared distance, anywhere in the plane."""
        depths = np.zeros(len(self.index))
        if len(self.through) == 2:
            return depths
        query = self.queries(self.positions[:1])[0]

        def measure(start: int, stop: int) -> None:
            points = self.index.points(np.arange(start, stop, dtype=np.int32))
            terms = self.index.space.terms(query, points)
            terms[:, self.axes] = 0
            depths[start:stop] = terms.sum(axis=1)

        spread(measure, len(depths), self.batch_size)
        return depths


def tile_centres(plane: Plane, box: Box, shape: tuple[int, int]) -> Matrix:
    """Of a grid over the box, line by line from the lowest."""
    n_lines, n_across = shape
    xs = np.linspace(box.xmin, box.xmax, 2 * n_across + 1)[1::2]
    ys = np.linspace(box.ymin, box.ymax, 2 * n_lines + 1)[1::2]
    positions = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    if plane.unit:  # The origin has no direction, so ask just beside it.
        for axis, ticks in enumerate((xs, ys)):
            positions[plane.prepared(positions)[:, axis] == 0, axis] += (ticks[1] - ticks[0]) / 64
    return positions


def decision_map(
    training: TrainingSet,
    plane: Plane,
    box: Box,
    shape: tuple[int, int],
    rule: VoteRule,
    progress: Progress = unwatched,
) -> IntMatrix:
    """The vote at the centre of each tile of a grid over the box. Line 0 is the lowest."""
    positions = tile_centres(plane, box, shape)
    winners = [
        training.classify(plane.queries(positions[start:stop]), rule, part).winners
        for start, stop, part in batches_of(len(positions), plane.batch_size, progress)
    ]
    return np.concatenate(winners).reshape(shape)
