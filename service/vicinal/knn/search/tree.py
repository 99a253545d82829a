"""The kd-tree, for few columns: small leaves, which hold the points of their rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from vicinal import scratch
from vicinal.knn.compiled import Cube, Ints, Out, frozen, kernel
from vicinal.knn.search.best import Search
from vicinal.knn.search.bundle import MAX_K, Bundle, walk_in_bundles
from vicinal.knn.search.lanes import LANES
from vicinal.knn.search.partition import Partition, look_ahead, partition
from vicinal.knn.search.sketch import Sketch
from vicinal.knn.search.space import Rows, cell
from vicinal.knn.search.walk import LEAF_ROWS, Walk, walk_alone
from vicinal.knn.threads import spread


@dataclass(frozen=True, eq=False)
class Tree:
    rows: Rows
    partition: Partition
    panels: Cube  # (n_slots / 8, n_columns, 8): the points, column by column

    @classmethod
    def build(cls, rows: Rows, among: Ints | None = None) -> Self:
        """Of all the rows, or of those `among` them, which keep their numbers."""
        part = partition(rows, LEAF_ROWS, LANES, shed_strays=False, among=among)
        panels = scratch.zeros((len(part.slots) // LANES, rows.values.shape[1], LANES))
        spread(lambda a, b: _pack(rows, part.slots, a, b, panels), len(panels), 8192)
        return cls(rows, part, frozen(panels))

    @cached_property
    def _sketch(self) -> Sketch:
        return Sketch.of(self.partition, self.panels)

    @property
    def nbytes(self) -> int:
        """With room for the sketch."""
        sketched = scratch.footprint(self.panels, self.partition.boxes) // 2
        return scratch.footprint(self.panels, *self.partition) + sketched

    def grain(self, k: int) -> int:
        """How many queries are worth a thread's while."""
        return 100_000 // ((k + 4) * len(self.rows.space.fill) ** 2)

    def search(self, search: Search, order: Ints, homes: Ints) -> int:
        """Returns how many of the queries were answered before patience ran out.

        The next one may have been left with part of an answer.
        """
        k = search.distances.shape[1]
        walk = Walk.make(self.rows.space, self.partition, self.panels, k)
        # Which duplicates are left after both a mask and a class is for each query to find out.
        if k > MAX_K or len(order) < LANES or (len(search.allowed) and len(search.avoided)):
            return walk_alone(walk, search, order, homes)
        return walk_in_bundles(walk, search, order, homes, Bundle.make(self._sketch, k))


@kernel
def _pack(rows: Rows, slots: Ints, start: int, stop: int, panels: Out[Cube]) -> None:
    for slot in range(start * LANES, stop * LANES):
        look_ahead(rows, slots, slot)
        row = slots[slot]
        for column in range(panels.shape[1]):
            value = cell(rows, row, column) if row >= 0 else np.inf
            panels[slot // LANES, column, slot % LANES] = value
