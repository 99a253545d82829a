"""The distance formula for rows that lie anywhere in the user's values, eight at a time."""

import numpy as np

from vicinal.knn.compiled import Ints, Values, Vector, inline, unsigned
from vicinal.knn.search.lanes import LANES, Lanes, at_most, gather, prefetch, splat, transposed
from vicinal.knn.search.space import Rows, rescaled, term

_AHEAD = 12 * LANES


@inline
def prefetch_cell(rows: Rows, row: int, column: int) -> None:
    if len(rows.singles):
        prefetch(rows.singles, (row, column))
    else:
        prefetch(rows.doubles, (row, column))


@inline
def eight_distances(rows: Rows, chosen: Ints | Vector, query: Vector) -> Lanes:
    """The sum of terms for the first eight chosen rows, side by side and each in column order."""
    if len(rows.singles):
        return _eight_of(rows, rows.singles, chosen, query)
    return _eight_of(rows, rows.doubles, chosen, query)


@inline
def _eight_of(rows: Rows, values: Values, chosen: Ints | Vector, query: Vector) -> Lanes:
    space = rows.space
    lengths = gather(rows.lengths, chosen, 0) if space.unit else splat(1.0)
    total, n_done = splat(0.0), 0
    if not (space.capped or space.scaled or space.manhattan):
        n_done = values.shape[1] - values.shape[1] % LANES
        if space.unit:
            total = _squares(values, chosen, query, n_done, lengths, True)
        else:
            total = _squares(values, chosen, query, n_done, lengths, False)
        if at_most(total, np.inf) != 0xFF:  # A cell is missing.
            total, n_done = splat(0.0), 0
    for column in range(n_done, values.shape[1]):
        # Eight streams at once are more than the CPU foresees by itself.
        prefetch(values, (int(chosen[column % LANES]), column + _AHEAD))
        cells = rescaled(space, gather(values, chosen, column), column)
        if space.unit and space.caps[column] == np.inf:
            cells = cells / lengths
        total += term(space, query[column] - cells, space.caps[column])
    return total


@inline
def _squares(
    values: Values, chosen: Ints | Vector, query: Vector, stop: int, lengths: Lanes, unit: bool
) -> Lanes:
    """The same sum where no cell needs preparing, from whole loads of eight columns."""
    total = splat(0.0)
    for first in range(0, stop, LANES):
        for lane in range(LANES):
            prefetch(values, (int(chosen[lane]), first + _AHEAD))
        # Spelled out, as a loop over the tuple would be compiled to a table of jumps.
        a, b, c, d, e, f, g, h = transposed(values, chosen, first)
        total = _add_four(total, query[unsigned(first) :], (a, b, c, d), lengths, unit)
        total = _add_four(total, query[unsigned(first + 4) :], (e, f, g, h), lengths, unit)
    return total


@inline
def _add_four(
    total: Lanes, query: Vector, columns: tuple[Lanes, ...], lengths: Lanes, unit: bool
) -> Lanes:
    a, b, c, d = columns
    if unit:
        a, b, c, d = a / lengths, b / lengths, c / lengths, d / lengths
    a, b, c, d = query[0] - a, query[1] - b, query[2] - c, query[3] - d
    return total + a * a + b * b + c * c + d * d
