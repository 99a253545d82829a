"""Rows of known label, put to a training set."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from vicinal.knn.compiled import Ints, Matrix
from vicinal.knn.progress import Progress, batches_of, stage
from vicinal.knn.search import Neighbors
from vicinal.knn.training import TrainingSet

# How many neighbors, or cells of queries, a batch holds.
BATCH_ITEMS = 2_000_000
_SEARCH_SHARE = 0.8


@dataclass(frozen=True)
class Split:
    training: TrainingSet
    truth: Ints  # a code from `n_classes` on is a label that the training set lacks
    points: Matrix | None  # None if the test rows are the training rows, each left out in turn

    @classmethod
    def leaving_one_out(cls, training: TrainingSet) -> Self:
        return cls(training, training.labels, None)

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def max_k(self) -> int:
        return len(self.training) - (self.points is None)

    def queries(self, rows: Ints) -> Matrix:
        return self.training.index.points(rows) if self.points is None else self.points[rows]

    def search(self, k: int, progress: Progress) -> Iterator[tuple[slice, Neighbors, Progress]]:
        """Each batch of test rows, its neighbors, and the progress of what is done with them."""
        index = self.training.index
        size = 1 + BATCH_ITEMS // max(k, len(index.space.fill))
        for start, stop, part in batches_of(len(self), size, progress):
            searching = stage(part, 0, _SEARCH_SHARE)
            if self.points is None:
                found = index.nearest_others(k, searching, np.arange(start, stop, dtype=np.int32))
            else:
                found = index.nearest(self.points[start:stop], k, searching)
            yield slice(start, stop), found, stage(part, _SEARCH_SHARE, 1)
            part(1.0)

    def folds(
        self, n_folds: int, seed: int, progress: Progress
    ) -> Iterator[tuple[Split, Progress]]:
        """Trials whose training sets lack their test rows: this one, or else stratified folds."""
        if self.points is not None:
            yield self, progress
            return
        folds = deal(self.truth, n_folds, seed)
        for fold, _, part in batches_of(n_folds, 1, progress):
            held = np.flatnonzero(folds == fold).astype(np.int32)
            kept = np.flatnonzero(folds != fold).astype(np.int32)
            yield Split(self.training.take(kept), self.truth[held], self.queries(held)), part


def deal(labels: Ints, n_folds: int, seed: int) -> Ints:
    """Each row's fold. Every class is spread evenly over the folds, at random."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    folds = np.empty(len(labels), np.int32)
    folds[by_class] = np.arange(len(labels)) % n_folds
    return folds
