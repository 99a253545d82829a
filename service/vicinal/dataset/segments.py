"""A version's rows, in a few runs that never change and that later versions share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from vicinal.dataset.change import Positions, skipping
from vicinal.dataset.table import STRING_BYTES, Ids
from vicinal.knn.compiled import Matrix, Values, Vector
from vicinal.knn.search import Part

# A segment joins the one before it once it reaches this share of that one's size.
_MERGE_RATIO = 1 / 8
_MIN_ROWS = 256
_MAX_DEAD_SHARE = 1 / 4


@dataclass(frozen=True, eq=False)
class Segment:
    values: Values
    ids: Ids
    # Its part of a search index, by the key of its distance, while a version holds on to it.
    parts: WeakValueDictionary[str, Part] = field(default_factory=WeakValueDictionary)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def nbytes(self) -> int:
        text = sum(map(len, self.ids)) + STRING_BYTES * len(self) if self.ids.dtype == object else 0
        return self.values.nbytes + self.ids.nbytes + text


@dataclass(frozen=True, eq=False)
class Segments:
    """Each much smaller than the one before, so that an append indexes few rows again.

    A deleted row keeps its slot, and only the rows that are left have an index.
    """

    all: tuple[Segment, ...]
    dead: Positions = field(default_factory=lambda: np.empty(0, np.int64))  # slots, sorted

    @cached_property
    def n_slots(self) -> int:
        return sum(map(len, self.all))

    def appended(self, values: Values, ids: Ids) -> "Segments":
        first, n_merged = len(self.all), len(ids)
        while first and (
            (size := len(self.all[first - 1])) <= _MIN_ROWS or n_merged >= _MERGE_RATIO * size
        ):
            first, n_merged = first - 1, n_merged + size
        return Segments((*self.all, Segment(values, ids)), self.dead)._merged_from(first)

    def without(self, indices: Positions) -> "Segments":
        left = Segments(self.all, np.union1d(self.dead, skipping(self.dead, indices)))
        return left._merged_from(0) if len(left.dead) > _MAX_DEAD_SHARE * self.n_slots else left

    def _merged_from(self, first: int) -> "Segments":
        start = sum(map(len, self.all[:first]))
        tail = Segments(self.all[first:], self.dead[self.dead >= start] - start)
        merged = Segment(tail.stored(), tail.ids())
        return Segments((*self.all[:first], merged), self.dead[self.dead < start])

    def stored(self, indices: NDArray[Any] | None = None) -> Values:
        """The values of all rows or of some, as float32 if all are. Do not write to the result."""
        return self._gather([segment.values for segment in self.all], indices)

    def values(self, indices: NDArray[Any] | None = None) -> Matrix:
        return np.asarray(self.stored(indices), np.float64)

    def column(self, position: int) -> Vector:
        cells = self._gather([segment.values[:, position] for segment in self.all], None)
        return np.asarray(cells, np.float64)

    def ids(self, indices: NDArray[Any] | None = None) -> Ids:
        return self._gather([segment.ids for segment in self.all], indices)

    def _gather(self, blocks: Sequence[NDArray[Any]], indices: NDArray[Any] | None) -> NDArray[Any]:
        if indices is None:
            whole = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
            return np.delete(whole, self.dead, axis=0) if len(self.dead) else whole
        slots = skipping(self.dead, indices) if len(self.dead) else indices
        found, start = blocks[0].take(slots, axis=0, mode="clip"), len(blocks[0])
        for block in blocks[1:]:
            found, later = found.astype(np.result_type(found, block), copy=False), slots >= start
            found[later] = block.take(slots[later] - start, axis=0, mode="clip")
            start += len(block)
        return found
