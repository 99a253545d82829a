"""The searchable form of a set of rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from vicinal.errors import Invalid
from vicinal.knn.compiled import IntMatrix, Ints, Matrix, frozen
from vicinal.knn.progress import Progress, unwatched
from vicinal.knn.search.best import Search
from vicinal.knn.search.classes import Classes, fill_classes
from vicinal.knn.search.partition import locate
from vicinal.knn.search.scan import Scan
from vicinal.knn.search.space import Space
from vicinal.knn.search.tree import Tree
from vicinal.knn.threads import spread

Strategy = Literal["auto", "tree", "scan"]
Part = Tree | Scan

# The tree wins where rows spread in at most this many directions, whatever their columns.
_MAX_TREE_DIMENSIONS = 5
# From here on, the tree's copy of the rows would take too much memory.
_MIN_SCAN_COLUMNS = 16
_PROBE_ROWS, _PROBE_QUERIES, _PROBE_K = 2048, 128, 8

_NOTHING = frozen(np.empty(0, np.int32))
_ONLY = frozen(np.zeros(1, np.int32))
_NO_CLASSES = Classes(_NOTHING, _NOTHING, _NOTHING)


class Neighbors(NamedTuple):
    """Each query's nearest rows, (n_queries, k), sorted by (distance, index)."""

    indices: IntMatrix
    distances: Matrix

    def first(self, k: int) -> "Neighbors":
        return Neighbors(self.indices[:, :k].copy(), self.distances[:, :k].copy())


@dataclass(frozen=True)
class Index:
    """The rows of its parts, one part after another. Indexes may share parts.

    It is built from the user's values and searched with points: see `Space.prepare`.
    """

    space: Space
    parts: tuple[Part, ...]

    @classmethod
    def build(cls, values: Matrix, space: Space, strategy: Strategy = "auto") -> Self:
        return cls(space, (build_part(values, space, strategy),))

    def __len__(self) -> int:
        return int(self._starts[-1])

    @cached_property
    def _starts(self) -> list[int]:
        return np.cumsum([0, *(len(part.rows.values) for part in self.parts)]).tolist()  # type: ignore[no-any-return]

    def values(self, indices: Ints | None = None) -> Matrix:
        """The user's values, of all rows or of some. Do not write to the result."""
        blocks = [part.rows.values for part in self.parts]
        if len(blocks) == 1:
            return blocks[0] if indices is None else blocks[0][indices]
        if indices is None:
            return np.vstack(blocks)
        values = np.empty((len(indices), blocks[0].shape[1]))
        for start, block in zip(self._starts, blocks, strict=False):
            inside = (start <= indices) & (indices < start + len(block))
            values[inside] = block[indices[inside] - start]
        return values

    def points(self, indices: Ints | None = None) -> Matrix:
        """The prepared form of `values`."""
        return self.space.prepare(self.values(indices))

    def nearest(self, queries: Matrix, k: int, progress: Progress = unwatched) -> Neighbors:
        if not 1 <= k <= len(self):
            raise Invalid(f"k is {k}, but it must lie between 1 and the {len(self)} rows.")
        return self._search(queries, k, _NOTHING, [_NO_CLASSES] * len(self.parts), progress)

    def nearest_others(
        self, k: int, progress: Progress = unwatched, rows: Ints | None = None
    ) -> Neighbors:
        """The neighbors of every row, or of some, leaving each out by its index."""
        if k >= len(self):
            raise Invalid(f"k is {k}, but each row has only {len(self) - 1} other rows.")
        found = self.nearest(self.points(rows), k + 1, progress)
        others = found.indices != (np.arange(len(self)) if rows is None else rows)[:, None]
        others[others.all(axis=1), k] = False  # Earlier duplicates crowded the row itself out.
        return Neighbors(*(array[others].reshape(-1, k) for array in found))

    def _search(
        self, queries: Matrix, k: int, avoided: Ints, classes: list[Classes], progress: Progress
    ) -> Neighbors:
        shape = (len(queries), k)
        found = Neighbors(np.empty(shape, np.int32), np.empty(shape))
        for part, first, labels in zip(self.parts, self._starts, classes, strict=False):
            search = Search(frozen(queries), avoided, labels, first, found.distances, found.indices)
            _search_part(part, search, progress if first == 0 else unwatched)
        if self.space.factor != 1:
            np.multiply(found.distances, self.space.factor, out=found.distances)
        return found


@dataclass(frozen=True)
class LabelledIndex:
    """An index that knows which class lies where, and so can search around one."""

    index: Index
    classes: list[Classes]

    @classmethod
    def build(cls, index: Index, labels: Ints) -> Self:
        classes = []
        for part, first in zip(index.parts, index._starts, strict=False):
            of_rows = labels[first : first + len(part.rows.values)]
            of_slots = np.empty(len(part.partition.slots), np.int32)
            of_nodes = np.empty(len(part.partition.nodes), np.int32)
            fill_classes(part.partition, of_rows, of_slots, of_nodes)
            classes.append(Classes(frozen(of_rows), frozen(of_slots), frozen(of_nodes)))
        return cls(index, classes)

    def nearest_outside(
        self, queries: Matrix, avoided: Ints, k: int = 1, progress: Progress = unwatched
    ) -> Neighbors:
        """The nearest rows that do not have each query's avoided label.

        Where there are fewer than k, the rest are NOBODY, at an infinite distance.
        """
        return self.index._search(queries, k, frozen(avoided), self.classes, progress)


def build_part(values: Matrix, space: Space, strategy: Strategy = "auto") -> Part:
    """The searchable form of one run of rows. It keeps `values`, which must not change."""
    rows = space.rows(values)
    if strategy == "auto":
        strategy = "tree" if _suits_tree(values, space) else "scan"
    return Tree.build(rows) if strategy == "tree" else Scan(rows)


def _suits_tree(values: Matrix, space: Space) -> bool:
    """Estimates the dimension from how fast distances grow with rank, in a sample of the rows."""
    n_rows, n_columns = values.shape
    if not _MAX_TREE_DIMENSIONS < n_columns < _MIN_SCAN_COLUMNS or n_rows < 4 * _PROBE_ROWS:
        return bool(n_columns <= _MAX_TREE_DIMENSIONS)
    sample = Index.build(values[:: n_rows // _PROBE_ROWS].copy(), space, "tree")
    asked = np.linspace(0, len(sample) - 1, _PROBE_QUERIES, dtype=np.int32)
    distances = space.true_distance(sample.nearest_others(_PROBE_K, rows=asked).distances)
    nearer, farthest = distances[:, :-1], distances[:, -1:]
    growth = np.log(np.broadcast_to(farthest, nearer.shape)[nearer > 0]) - np.log(
        nearer[nearer > 0]
    )
    return bool(growth.size <= (_MAX_TREE_DIMENSIONS - 0.5) * growth.sum())


def _search_part(part: Part, search: Search, progress: Progress) -> None:
    """Sort the queries by their leaf, so that those that run together need the same rows."""
    nodes, splits = part.partition.nodes, part.partition.splits
    n_queries, k = search.distances.shape
    if not n_queries:
        return
    homes = np.empty(n_queries, np.int32)
    if n_queries == 1:
        locate(nodes, splits, search.queries, homes)
        part.search(search, _ONLY, homes)
        return
    spread(lambda a, b: locate(nodes, splits, search.queries[a:b], homes[a:b]), n_queries, 8192)
    # numpy sorts 16-bit keys by radix.
    keys = (homes >> max(0, len(nodes).bit_length() - 16)).astype(np.uint16)
    order = keys.argsort(kind="stable").astype(np.int32)
    spread(lambda a, b: part.search(search, order[a:b], homes), n_queries, part.grain(k), progress)
