"""Searching for the nearest rows of other classes."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from vicinal.knn.compiled import Ints, Matrix, frozen
from vicinal.knn.progress import Progress, unwatched
from vicinal.knn.search.batch import Part
from vicinal.knn.search.classes import Classes, fill_classes
from vicinal.knn.search.index import Index, Neighbors


@dataclass(frozen=True, eq=False)
class LabelledIndex:
    """An index that knows which class lies where, and so can search around one."""

    index: Index
    labels: Ints  # by position among the parts' rows
    # Filled as parts are searched, since a restricted index may come to have parts of its own.
    _classes: dict[tuple[int, Part], Classes] = field(default_factory=dict)

    @classmethod
    def build(cls, index: Index, labels: Ints) -> Self:
        # A deleted row is never looked at, so any label will do for it.
        return cls(
            index, np.insert(labels, index.deleted.successors, 0) if index.deleted else labels
        )

    def _classes_of(self, first: int, part: Part) -> Classes:
        if (first, part) not in self._classes:
            of_rows = self.labels[first : first + len(part.rows.values)]
            of_slots = np.empty(len(part.partition.slots), np.int32)
            of_nodes = np.empty(len(part.partition.nodes), np.int32)
            fill_classes(part.partition, of_rows, of_slots, of_nodes)
            self._classes[first, part] = Classes(*map(frozen, (of_rows, of_slots, of_nodes)))
        return self._classes[first, part]

    def nearest_outside(
        self, queries: Matrix, avoided: Ints, k: int = 1, progress: Progress = unwatched
    ) -> Neighbors:
        """The nearest rows that do not have each query's avoided label.

        Where there are fewer than k, the rest are NOBODY, at an infinite distance.
        """
        return self.index._search(queries, k, frozen(avoided), self._classes_of, progress)
