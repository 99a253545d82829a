"""What the algorithms work on: searchable rows and their labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from vicinal.knn.compiled import Ints, Matrix
from vicinal.knn.progress import Progress, batches_of, unwatched
from vicinal.knn.search import Index, LabelledIndex, Neighbors, Space
from vicinal.knn.vote import VoteRule, Votes, vote

# How many neighbors a long search holds at once.
MAX_NEIGHBORS = 8_000_000


@dataclass(frozen=True)
class TrainingSet:
    index: Index
    labels: Ints
    n_classes: int

    @classmethod
    def of_points(cls, points: Matrix, labels: Ints, n_classes: int, space: Space) -> Self:
        """A set of points that `space` has already prepared, such as some rows of another set."""
        return cls(Index.build(points, space.of_points()), labels, n_classes)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def space(self) -> Space:
        return self.index.space

    @cached_property
    def labelled(self) -> LabelledIndex:
        return LabelledIndex.build(self.index, self.labels)

    def take(self, indices: Ints) -> Self:
        """Some of the rows, with the same label codes."""
        points = self.index.points(indices)
        return self.of_points(points, self.labels[indices], self.n_classes, self.space)

    def vote(self, neighbors: Neighbors, rule: VoteRule, with_totals: bool = False) -> Votes:
        return vote(neighbors, self.labels, self.n_classes, rule, self.space, with_totals)

    def classify(
        self,
        queries: Matrix,
        rule: VoteRule,
        progress: Progress = unwatched,
        with_totals: bool = False,
    ) -> Votes:
        """Vote on prepared queries, holding only a bounded number of neighbors at a time."""
        size = 1 + MAX_NEIGHBORS // rule.k
        if len(queries) <= size:
            return self.vote(self.index.nearest(queries, rule.k, progress), rule, with_totals)
        batches = [
            self.classify(queries[start:stop], rule, part, with_totals)
            for start, stop, part in batches_of(len(queries), size, progress)
        ]
        return Votes(*(np.concatenate(arrays) for arrays in zip(*batches, strict=True)))
