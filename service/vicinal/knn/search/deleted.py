"""Between a row's position among the rows of the parts, and its index among those that remain."""

from typing import NamedTuple, Self

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Longs, Mask, Out, frozen, kernel
from vicinal.knn.search.best import NOBODY

_BLOCK_ROWS = 256


class Deleted(NamedTuple):
    positions: Longs  # sorted
    successors: Longs  # for each, the index of the next row that remains
    counts: Longs  # how many lie before each block of positions

    @classmethod
    def of(cls, positions: Longs, n_rows: int) -> Self:
        counts = positions.searchsorted(np.arange(0, n_rows + _BLOCK_ROWS, _BLOCK_ROWS))
        return cls(frozen(positions), frozen(positions - np.arange(len(positions))), frozen(counts))

    def positions_of(self, indices: Ints) -> Longs:
        return indices + self.successors.searchsorted(indices, side="right")


@kernel
def renumber(deleted: Deleted, found: Out[IntMatrix]) -> None:
    """Turn positions into indices."""
    for query in range(len(found)):
        for rank, position in enumerate(found[query]):
            if position == NOBODY:
                break
            block = position // _BLOCK_ROWS
            low, high = deleted.counts[block], deleted.counts[block + 1]
            while low < high:
                middle = (low + high) // 2
                is_below = deleted.positions[middle] < position
                low, high = (middle + 1, high) if is_below else (low, middle)
            found[query, rank] = position - low


@kernel
def place_mask(deleted: Deleted, by_index: Mask, by_position: Out[Mask]) -> None:
    """Copy a mask to the positions of the rows that remain."""
    start = 0
    for n_before in range(len(deleted.positions) + 1):
        is_last = n_before == len(deleted.positions)
        stop = len(by_index) if is_last else deleted.successors[n_before]
        source, target = by_index[start:stop], by_position[start + n_before :]
        for offset in range(len(source)):
            target[offset] = source[offset]
        start = stop
