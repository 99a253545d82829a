"""The distance formula for rows that lie anywhere in the user's values, eight at a time."""

import numpy as np

from vicinal.knn.compiled import Ints, Values, Vector, inline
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
        columns = transposed(values, chosen, first)
        for at in range(LANES):
            offsets = query[np.uint64(first + at)] - (
                columns[at] / lengths if unit else columns[at]
            )
            total += offsets * offsets
    return total
