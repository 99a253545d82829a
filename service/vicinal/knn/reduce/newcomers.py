"""A few rows that have just been kept, which are measured sooner than they are indexed."""

from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import Cube, Ints, Matrix, Out, Vector, inline
from vicinal.knn.search import Space
from vicinal.knn.search.best import before
from vicinal.knn.search.lanes import LANES, at_most, lanes_in_use, lowest_bit, store
from vicinal.knn.search.walk import panel_distances


class Newcomers(NamedTuple):
    rows: Out[Ints]
    panels: Out[Cube]
    sums: Out[Vector]

    @classmethod
    def make(cls, most: int, n_columns: int) -> Newcomers:
        panels = np.zeros((1 + most // LANES, n_columns, LANES))
        return cls(np.empty(most, np.int32), panels, np.empty(LANES))


@inline
def enter(new: Newcomers, place: int, points: Matrix, row: int) -> None:
    new.rows[place] = row
    for column in range(points.shape[1]):
        new.panels[place // LANES, column, place % LANES] = points[row, column]


@inline
def nearer(
    space: Space, new: Newcomers, n_new: int, point: Vector, owner: int, least: float
) -> tuple[int, float]:
    """A point's owner and its distance, given those from before the first `n_new` came."""
    for first in range(0, n_new, LANES):
        totals = panel_distances(space, new.panels, first, point)
        near = at_most(totals, least) & lanes_in_use(first, n_new)
        store(new.sums, (0,), totals)
        while near:
            lane, near = lowest_bit(near), near & (near - 1)
            if before(new.sums[lane], new.rows[first + lane], least, owner):
                owner, least = new.rows[first + lane], new.sums[lane]
    return owner, least
