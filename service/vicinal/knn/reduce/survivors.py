"""Searching a set of rows while it shrinks."""

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Mask
from vicinal.knn.progress import Progress, unwatched
from vicinal.knn.search import Index
from vicinal.knn.training import TrainingSet


class Survivors:
    """The rows that `alive` still marks. Its holder clears marks between searches.

    A few queries look past the dead rows of the last index, and many get a new one.
    """

    def __init__(self, training: TrainingSet, alive: Mask) -> None:
        self.alive = alive
        self._source = self._index = training.index
        self._members = np.arange(len(training), dtype=np.int32)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.alive))

    def nearest(self, rows: Ints, k: int, progress: Progress) -> IntMatrix:
        """The source indices of the k survivors nearest to each of these source rows."""
        found = np.empty((len(rows), k), np.int32)
        pending, width = np.arange(len(rows)), k
        while len(self) < len(self._members):
            width = min(3 * width, len(self._members))
            if len(pending) * width > len(self) or 2 * len(self) < len(self._members):
                self._rebuild()
                break
            near = self._search(rows[pending], width, unwatched)
            alive = self.alive[near]
            ranks = alive.cumsum(axis=1)
            done = ranks[:, -1] >= k
            found[pending[done]] = near[alive & (ranks <= k) & done[:, None]].reshape(-1, k)
            pending = pending[~done]
            if not len(pending):
                return found
        found[pending] = self._search(rows[pending], k, progress)
        return found

    def nearest_others(self, rows: Ints, k: int, progress: Progress) -> IntMatrix:
        """The same for rows that are survivors, leaving each out by its index."""
        if len(self) == len(self._source):
            return self._source.nearest_others(k, progress, rows).indices
        found = self.nearest(rows, k + 1, progress)
        reached_itself = np.logical_or.accumulate(found[:, :k] == rows[:, None], axis=1)
        return np.where(reached_itself, found[:, 1:], found[:, :k])

    def _rebuild(self) -> None:
        self._members = np.flatnonzero(self.alive).astype(np.int32)
        points = self._source.points(self._members)
        self._index = Index.build(points, self._source.space.of_points())

    def _search(self, rows: Ints, k: int, progress: Progress) -> IntMatrix:
        found = self._index.nearest(self._source.points(rows), k, progress)
        return self._members.take(found.indices)
