"""A version's rows, in a few runs that never change and that later versions share."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from vicinal import scratch
from vicinal.dataset.change import Positions, skipping
from vicinal.dataset.table import STRING_BYTES, Ids, positions_of
from vicinal.knn.compiled import Matrix, Values, Vector
from vicinal.knn.flattening import Arrays
from vicinal.knn.gathering import gathered, joined
from vicinal.knn.search import Part
from vicinal.terms import RowId

# A segment joins the one before it once it reaches this share of that one's size.
_MERGE_RATIO = 1 / 8
_MIN_ROWS = 256
_MAX_DEAD_SHARE = 1 / 4

# Gives the arrays that are kept on disk under a name, and has them made if there are none.
Shelf = Callable[[str, Callable[[], Arrays]], Arrays]


@dataclass(frozen=True, eq=False)
class Segment:
    values: Values
    ids: Ids
    # For what is made of rows that are mapped from disk. Such a segment is never merged.
    shelf: Shelf | None = None
    # Its part of a search index, by the key of its distance, while a version holds on to it.
    parts: WeakValueDictionary[str, Part] = field(default_factory=WeakValueDictionary)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def nbytes(self) -> int:
        text = sum(map(len, self.ids)) + STRING_BYTES * len(self) if self.ids.dtype == object else 0
        return scratch.footprint(self.values, self.ids) + text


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

    def appended(self, segment: Segment) -> Segments:
        first, n_merged = len(self.all), len(segment)
        while first and not (segment.shelf or self.all[first - 1].shelf):
            size = len(self.all[first - 1])
            if size > _MIN_ROWS and n_merged < _MERGE_RATIO * size:
                break
            first, n_merged = first - 1, n_merged + size
        grown = Segments((*self.all, segment), self.dead)
        return grown._merged_from(first) if first < len(self.all) else grown

    def without(self, indices: Positions) -> Segments:
        left = Segments(self.all, np.union1d(self.dead, skipping(self.dead, indices)))
        is_sparse = len(left.dead) > _MAX_DEAD_SHARE * self.n_slots
        return left._merged_from(0) if is_sparse and not any(it.shelf for it in self.all) else left

    def _merged_from(self, first: int) -> Segments:
        start = sum(map(len, self.all[:first]))
        tail = Segments(self.all[first:], self.dead[self.dead >= start] - start)
        merged = Segment(tail.stored(), tail.ids())
        return Segments((*self.all[:first], merged), self.dead[self.dead < start])

    def stored(self, indices: NDArray[Any] | None = None) -> Values:
        """The values of all rows or of some, as float32 if all are. Do not write to the result."""
        return self._gather([segment.values for segment in self.all], indices)

    def values(self, indices: NDArray[Any] | None = None) -> Matrix:
        return scratch.converted(self.stored(indices), np.float64)

    def column(self, position: int) -> Vector:
        cells = self._gather([segment.values[:, position] for segment in self.all], None)
        return np.asarray(cells, np.float64)

    def ids(self, indices: NDArray[Any] | None = None) -> Ids:
        return self._gather([segment.ids for segment in self.all], indices)

    def indices_of(self, wanted: Collection[RowId]) -> dict[RowId, int]:
        """The index of each wanted id that a row has. Only its last slot can be alive."""
        if not wanted:
            return {}
        found = positions_of(wanted, joined([segment.ids for segment in self.all], self.dead[:0]))
        slots = np.fromiter(found.values(), np.int64)
        indices = (slots - self.dead.searchsorted(slots)).tolist()
        return dict(compress(zip(found, indices, strict=True), ~np.isin(slots, self.dead)))

    def _gather(self, blocks: Sequence[NDArray[Any]], indices: NDArray[Any] | None) -> NDArray[Any]:
        if indices is None:
            return joined(blocks, self.dead)
        return gathered(blocks, skipping(self.dead, indices) if len(self.dead) else indices)
