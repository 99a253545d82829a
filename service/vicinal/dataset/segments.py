"""A version's rows, in a few runs that never change and that later versions share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from vicinal.dataset.table import STRING_BYTES, Ids
from vicinal.knn.compiled import Matrix
from vicinal.knn.search import Part

# A segment joins the one before it once it reaches this share of that one's size.
_MERGE_RATIO = 1 / 8
_MIN_ROWS = 256


@dataclass(frozen=True, eq=False)
class Segment:
    values: Matrix
    ids: Ids
    # Its part of a search index, by the key of its distance, while a version holds on to it.
    parts: WeakValueDictionary[str, Part] = field(default_factory=WeakValueDictionary)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def nbytes(self) -> int:
        text = sum(map(len, self.ids)) + STRING_BYTES * len(self) if self.ids.dtype == object else 0
        return self.values.nbytes + self.ids.nbytes + text


class Segments(tuple[Segment, ...]):
    """Each much smaller than the one before, so that an append indexes few rows again."""

    def appended(self, values: Matrix, ids: Ids) -> Self:
        kept, merged = list(self), [Segment(values, ids)]
        while kept and (
            len(kept[-1]) <= _MIN_ROWS or sum(map(len, merged)) >= _MERGE_RATIO * len(kept[-1])
        ):
            merged.insert(0, kept.pop())
        return type(self)([*kept, Segment(Segments(merged).values(), Segments(merged).ids())])

    def values(self, indices: NDArray[Any] | None = None) -> Matrix:
        """Of all rows or of some. Do not write to the result."""
        return _gather([segment.values for segment in self], indices)

    def ids(self, indices: NDArray[Any] | None = None) -> Ids:
        return _gather([segment.ids for segment in self], indices)


def _gather(blocks: Sequence[NDArray[Any]], indices: NDArray[Any] | None) -> NDArray[Any]:
    if indices is None:
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
    found, start = blocks[0].take(indices, axis=0, mode="clip"), len(blocks[0])
    for block in blocks[1:]:
        later = indices >= start
        found[later] = block.take(indices[later] - start, axis=0, mode="clip")
        start += len(block)
    return found
