"""From points back to rows in the user's units, by coordinate descent.

A map need not reach every point, so the result is a row whose point lies near. Each step moves one
cell to the best place on its whole curve, and so is exact at once where columns are not mixed.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vicinal.knn.compiled import Mask, Matrix, Out, Vector, inline, kernel
from vicinal.knn.learn.transform import Tables, Transform, add_line, unit_rows
from vicinal.knn.threads import spread

_MAX_SWEEPS, _SWEEPS_A_STEP = 200, 4
# A sweep that closes less than this share of the remaining distance is the last.
_STALL = 1e-3


def invert(
    transform: Transform,
    points: Matrix,
    start_values: Matrix,
    booleans: Mask | None = None,
    max_sweeps: int = _MAX_SWEEPS,
) -> Matrix:
    """Rows whose points are at least as near to these as those of `start_values` are.

    Start from each point's nearest real row. Categories stay known ones, and `booleans` 0 or 1.
    """
    before = transform.apply(start_values, "Row")
    values, offsets = np.array(start_values, np.float64, order="C"), before - points
    two_valued = np.zeros(values.shape[1], bool)
    if transform.unit:
        values = unit_rows(values, transform.categorical)[0]
    elif booleans is not None:
        two_valued = booleans

    def descend(start: int, stop: int) -> None:
        room = np.zeros((1, transform.width))
        some = slice(start, stop)
        _descend(transform.tables, two_valued, values[some], offsets[some], room, max_sweeps)

    spread(descend, len(values), 1 + 100_000 // transform.lines.size)
    # Under cosine the cells are divided by their length again, which can undo the gain.
    if transform.unit:
        void = ~np.nan_to_num(values[:, ~transform.categorical]).any(axis=1)
        values[void] = start_values[void]
    after = transform.apply(values, "Row")
    worse = ((after - points) ** 2).sum(axis=1) > ((before - points) ** 2).sum(axis=1)
    values[worse] = start_values[worse]
    return values


@dataclass
class Follower:
    """Rows that keep up with moving points. `first_rows` gives real ones near the first points."""

    transform: Transform
    booleans: Mask
    first_rows: Callable[[Matrix], Matrix]
    _values: Matrix | None = None

    def rows(self, points: Matrix, max_sweeps: int = _MAX_SWEEPS) -> Matrix:
        if self._values is None:
            self._values, max_sweeps = self.first_rows(points), _MAX_SWEEPS
        self._values = invert(self.transform, points, self._values, self.booleans, max_sweeps)
        return self._values

    def settle(self, points: Matrix) -> Matrix:
        """The points of rows that lie near these, which have not moved far since the last call."""
        return self.transform.apply(self.rows(points, _SWEEPS_A_STEP), "Row")


@inline
def _shift(
    tables: Tables, column: int, value: float, sign: float, offset: Out[Vector], room: Out[Matrix]
) -> float:
    """Add a cell's line to the offset, or take it away, and give the squared length of that run."""
    add_line(tables, column, value, room, 0)
    square = 0.0
    for at in range(tables.starts[column], tables.starts[column] + tables.widths[column]):
        offset[at] += sign * room[0, at]
        room[0, at] = 0.0
        square += offset[at] ** 2
    return square


@inline
def _nearest_on(tables: Tables, column: int, knot: int, offset: Vector) -> float:
    """The value between a knot and the next whose line best cancels the offset."""
    along, square = 0.0, 0.0
    for place in range(tables.widths[column]):
        low = tables.lines[knot, place]
        rise = tables.lines[knot + 1, place] - low
        along -= (offset[tables.starts[column] + place] + low) * rise
        square += rise * rise
    t = along / square if square > 0 else 0.0
    # The two knots of a straight line lie inside its column's range.
    beyond = 0.5 * (tables.offsets[column + 1] - tables.offsets[column] == 2)
    t = min(max(t, -beyond), 1 + beyond)
    return float(tables.knots[knot] + t * (tables.knots[knot + 1] - tables.knots[knot]))


@kernel
def _descend(
    tables: Tables,
    two_valued: Mask,
    values: Out[Matrix],
    offsets: Out[Matrix],
    room: Out[Matrix],
    max_sweeps: int,
) -> None:
    for row in range(len(values)):
        cells, offset = values[row], offsets[row]
        for _ in range(max_sweeps):
            gained, remaining = 0.0, 0.0
            for column in range(len(cells)):
                first, count = (
                    tables.offsets[column],
                    tables.offsets[column + 1] - tables.offsets[column],
                )
                least = before = _shift(tables, column, cells[column], 0.0, offset, room)
                _shift(tables, column, cells[column], -1.0, offset, room)
                numeric = not tables.categorical[column]
                for option in range(2 if two_valued[column] else count - numeric):
                    if two_valued[column]:
                        value = float(option)
                    elif numeric:
                        value = _nearest_on(tables, column, first + option, offset)
                    else:
                        value = tables.knots[first + option]
                    square = _shift(tables, column, value, 1.0, offset, room)
                    _shift(tables, column, value, -1.0, offset, room)
                    if square < least * (1 - 1e-9):
                        least, cells[column] = square, value
                _shift(tables, column, cells[column], 1.0, offset, room)
                gained += before - least
            for gap in offset:
                remaining += gap * gap
            if gained <= _STALL * remaining + 1e-18:
                break
