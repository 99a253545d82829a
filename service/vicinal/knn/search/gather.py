"""The distance formula for rows that lie anywhere in the user's values, eight at a time."""

import numpy as np

from vicinal.knn.compiled import Ints, Values, Vector, inline
from vicinal.knn.search.lanes import LANES, Lanes, gather, prefetch, splat
from vicinal.knn.search.space import Rows, rescaled, term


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
    total = splat(0.0)
    for column in range(values.shape[1]):
        # Eight streams at once are more than the CPU foresees by itself.
        prefetch(values, (int(chosen[column % LANES]), column + 8 * LANES))
        cells = rescaled(space, gather(values, chosen, column), column)
        if space.unit and space.caps[column] == np.inf:
            cells = cells / lengths
        total += term(space, query[column] - cells, space.caps[column])
    return total
