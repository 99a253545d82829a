"""The searchable form of a set of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple, Self

import numpy as np

from vicinal import scratch
from vicinal.errors import Invalid
from vicinal.knn.compiled import IntMatrix, Ints, Longs, Mask, Matrix, Values, frozen
from vicinal.knn.gathering import gathered, joined
from vicinal.knn.progress import Progress, unwatched
from vicinal.knn.search.batch import Part, search_in_runs
from vicinal.knn.search.best import NOBODY, Search
from vicinal.knn.search.classes import Classes
from vicinal.knn.search.deleted import Deleted, place_mask, renumber
from vicinal.knn.search.scan import Scan
from vicinal.knn.search.space import Space
from vicinal.knn.search.subset import Subset
from vicinal.knn.search.tree import Tree

Strategy = Literal["auto", "tree", "scan"]

# The tree wins where rows spread in at most this many directions, whatever their columns.
_MAX_TREE_DIMENSIONS = 5
# Beyond these columns it does not. Beyond the first, its copy of many rows would also be too large.
_MAX_TREE_COLUMNS, _MAX_SMALL_TREE_COLUMNS = 15, 40
_SMALL_ROWS = 8192
# With fewer categories in the average column, a scan has few indicators, and wins on wide tables.
_MIN_TREE_CATEGORIES, _FEW_CELLS = 6, 16_000
_PROBE_ROWS, _PROBE_QUERIES, _PROBE_K = 2048, 128, 8

NOTHING = frozen(np.empty(0, np.int32))
NO_CLASSES = Classes(NOTHING, NOTHING, NOTHING)


class Neighbors(NamedTuple):
    """Each query's nearest rows, (n_queries, k), sorted by (distance, index)."""

    indices: IntMatrix
    distances: Matrix

    @classmethod
    def nobody(cls, n_queries: int, k: int) -> Self:
        return cls(np.full((n_queries, k), NOBODY, np.int32), np.full((n_queries, k), np.inf))

    def first(self, k: int) -> Neighbors:
        return Neighbors(self.indices[:, :k].copy(), self.distances[:, :k].copy())

    def of(self, queries: Longs | slice) -> Neighbors:
        return Neighbors(self.indices[queries], self.distances[queries])

    def without(self, rows: Ints | Longs) -> Neighbors:
        """One fewer each: not the query's own row, or else not the farthest."""
        others = self.indices != rows[:, None]
        others[others.all(axis=1), -1] = False  # Earlier duplicates crowded the row itself out.
        return Neighbors(*(array[others].reshape(len(rows), others.shape[1] - 1) for array in self))


@dataclass(frozen=True, eq=False)
class Index:
    """The rows of its parts, one part after another. Indexes may share parts.

    It is built from the user's values and searched with points: see `Space.prepare`.
    """

    space: Space
    parts: tuple[Part, ...]
    deleted: Deleted | None = None
    allowed: Mask | None = None  # by position among the parts' rows; never a deleted row

    @classmethod
    def build(cls, values: Values, space: Space, strategy: Strategy = "auto") -> Self:
        return cls(space, (build_part(values, space, strategy),))

    def without(self, dead: Ints | Longs) -> Index:
        """As if built from the other rows alone. `dead` are positions among the parts' rows."""
        if not len(dead):
            return self
        n_rows, positions = self.starts[-1], np.array(dead, np.int64)
        if positions[0] < 0 or positions[-1] >= n_rows or (positions[1:] <= positions[:-1]).any():
            raise ValueError(f"Deleted positions must rise, and lie among the {n_rows} rows.")
        if self.deleted:
            positions = np.union1d(self.deleted.positions, positions)
        allowed = np.ones(n_rows, bool) if self.allowed is None else self.allowed.copy()
        allowed[positions] = False
        return replace(self, deleted=Deleted.of(positions, n_rows), allowed=allowed)

    def where(self, mask: Mask) -> Index:
        """The same rows, of which only those in `mask` may be neighbors. Do not change it after.

        Where fewer than k are, the rest are NOBODY, at an infinite distance.
        """
        if mask.shape != (len(self),):
            raise ValueError(f"The mask has shape {mask.shape}, but there are {len(self)} rows.")
        allowed = mask = np.ascontiguousarray(mask, bool)
        if self.deleted:
            allowed = np.zeros(self.starts[-1], bool)
            place_mask(self.deleted, mask, allowed)
        return replace(self, allowed=allowed if self.allowed is None else allowed & self.allowed)

    def __len__(self) -> int:
        return self.starts[-1] - (len(self.deleted.positions) if self.deleted else 0)

    @property
    def nbytes(self) -> int:
        """What `without` and `where` add to the parts, with room for what may be built later."""
        numbering = sum(array.nbytes for array in self.deleted or ())
        return numbering + sum(subset.nbytes for subset in self._subsets)

    @cached_property
    def starts(self) -> list[int]:
        """The position of each part's first row, and then the number of positions."""
        return [0, *accumulate(len(part.rows.values) for part in self.parts)]

    @cached_property
    def _subsets(self) -> list[Subset]:
        if self.allowed is None:
            return []
        runs = zip(self.parts, pairwise(self.starts), strict=True)
        return [Subset(part, self.allowed[start:stop]) for part, (start, stop) in runs]

    def values(self, indices: Ints | None = None) -> Matrix:
        """The user's values, of all rows or of some. Do not write to the result."""
        return scratch.converted(self._stored(indices), np.float64)

    def _stored(self, indices: Ints | None) -> Values:
        blocks = [part.rows.values for part in self.parts]
        if indices is None:
            return self._joined(blocks)
        return gathered(blocks, self.deleted.positions_of(indices) if self.deleted else indices)

    def columns(self, columns: Sequence[int]) -> Matrix:
        """The user's values in some columns."""
        blocks = [part.rows.values.take(columns, axis=1) for part in self.parts]
        return np.asarray(self._joined(blocks), np.float64)

    def _joined(self, blocks: list[Values]) -> Values:
        """The rows that remain of a block for each part."""
        return joined(blocks, self.deleted.positions if self.deleted else np.empty(0, np.int64))

    def points(self, indices: Ints | None = None) -> Matrix:
        """The prepared form of `values`."""
        return self.space.prepare(self._stored(indices))

    def is_exact(self, k: int) -> bool:
        """Whether `nearest` is sure to find the true k nearest."""
        return True

    def n_scanned(self, k: int) -> int:
        """How many rows `nearest` may look at for one query."""
        return len(self)

    def nearest(self, queries: Matrix, k: int, progress: Progress = unwatched) -> Neighbors:
        if not 1 <= k <= len(self):
            raise Invalid(f"k is {k}, but it must lie between 1 and the {len(self)} rows.")
        return self._search(queries, k, NOTHING, lambda *_: NO_CLASSES, progress)

    def nearest_others(
        self, k: int, progress: Progress = unwatched, rows: Ints | None = None
    ) -> Neighbors:
        """The neighbors of every row, or of some, leaving each out by its index."""
        if k >= len(self):
            raise Invalid(f"k is {k}, but each row has only {len(self) - 1} other rows.")
        found = self.nearest(self.points(rows), k + 1, progress)
        return found.without(np.arange(len(self)) if rows is None else rows)

    def _search(
        self,
        queries: Matrix,
        k: int,
        avoided: Ints,
        classes_of: Callable[[int, Part], Classes],
        progress: Progress,
    ) -> Neighbors:
        shape = (len(queries), k)
        found = Neighbors(np.empty(shape, np.int32), np.empty(shape))
        self.join(found, queries, avoided, classes_of, progress, afresh=True)
        return self.reported(found)

    def join(
        self,
        found: Neighbors,
        queries: Matrix,
        avoided: Ints = NOTHING,
        classes_of: Callable[[int, Part], Classes] = lambda *_: NO_CLASSES,
        progress: Progress = unwatched,
        afresh: bool = False,
    ) -> None:
        """Let the rows join those in `found`, unreported, or else take their place."""
        if not len(queries):
            return

        def search_of(first: int, part: Part) -> Search:
            classes = classes_of(first, part)
            best = found.distances, found.indices, bool(first) or not afresh
            return Search(frozen(queries), avoided, classes, first, *best)

        for place, (part, first) in enumerate(zip(self.parts, self.starts, strict=False)):
            watcher = unwatched if place else progress
            if self.allowed is None:
                search_in_runs(part, search_of(first, part), part.search, watcher)
            else:
                self._subsets[place].search(partial(search_of, first), watcher)

    def reported(self, found: Neighbors) -> Neighbors:
        """Turn positions into indices, and sums into distances, in place."""
        if self.deleted:
            renumber(self.deleted, found.indices)
        if self.space.factor != 1:
            np.multiply(found.distances, self.space.factor, out=found.distances)
        return found


def build_part(values: Values, space: Space, strategy: Strategy = "auto") -> Part:
    """The searchable form of one run of rows. It keeps `values`, which must not change."""
    rows = space.rows(values)
    if strategy == "auto":
        strategy = "tree" if _suits_tree(values, space) else "scan"
    return Tree.build(rows) if strategy == "tree" else Scan.build(rows)


def _suits_tree(values: Values, space: Space) -> bool:
    """A scan's filter needs many rows to pay, and is blunt among categories."""
    n_rows, n_columns = values.shape
    is_small = n_rows < _SMALL_ROWS
    if n_columns > (_MAX_SMALL_TREE_COLUMNS if is_small else _MAX_TREE_COLUMNS):
        return False
    if is_small and 2 * np.count_nonzero(space.categorical) > n_columns:
        if n_columns <= _MAX_TREE_COLUMNS:
            return True
        if values.size > _FEW_CELLS and _mean_categories(values, space) < _MIN_TREE_CATEGORIES:
            return False
    if n_columns <= _MAX_TREE_DIMENSIONS or n_rows <= _PROBE_ROWS:
        return True
    most = _MAX_TREE_DIMENSIONS + 1.5 * is_small + np.count_nonzero(space.categorical) / 2
    return _spreads_within(values[:: 1 + n_rows // _PROBE_ROWS].copy(), space, most)


def _mean_categories(values: Values, space: Space) -> float:
    codes = np.sort(values[:: 1 + len(values) // _PROBE_ROWS, space.categorical], axis=0)
    return 1 + float((codes[1:] > codes[:-1]).sum(axis=0).mean())


def _spreads_within(values: Values, space: Space, n_dimensions: float) -> bool:
    """Estimates the dimension from how fast distances grow with rank."""
    sample = Index.build(values, space, "tree")
    asked = np.linspace(0, len(sample) - 1, _PROBE_QUERIES, dtype=np.int32)
    distances = space.true_distance(sample.nearest_others(_PROBE_K, rows=asked).distances)
    nearer, farthest = distances[:, :-1], distances[:, -1:]
    is_apart = nearer > 0
    growth = np.log(np.broadcast_to(farthest, nearer.shape)[is_apart]) - np.log(nearer[is_apart])
    return bool(growth.size <= n_dimensions * growth.sum())
