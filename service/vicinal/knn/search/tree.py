"""The kd-tree, for few columns: small leaves that the exact formula measures eight rows at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vicinal.knn.compiled import Cube, Ints, Matrix, Out, Vector, frozen, inline, kernel
from vicinal.knn.search import shortlist
from vicinal.knn.search.best import Search, admit, avoids, begin
from vicinal.knn.search.lanes import (
    LANES,
    at_most,
    load,
    padded,
    prefetch,
    splat,
)
from vicinal.knn.search.partition import (
    COLUMN,
    LEAF,
    MAX_DEPTH,
    RIGHT,
    START,
    STOP,
    Partition,
    box_distance,
    look_ahead,
    partition,
)
from vicinal.knn.search.shortlist import LOWER, ROW, Shortlists
from vicinal.knn.search.space import Rows, Space, cell, term
from vicinal.knn.threads import spread

LEAF_ROWS = 40


@dataclass(frozen=True)
class Tree:
    rows: Rows
    partition: Partition
    panels: Cube  # (n_slots / 8, n_columns, 8): the points, column by column

    @classmethod
    def build(cls, rows: Rows) -> Self:
        part = partition(rows, LEAF_ROWS, LANES, shed_strays=False)
        panels = np.zeros((len(part.slots) // LANES, rows.values.shape[1], LANES))
        spread(lambda a, b: _pack(rows, part.slots, a, b, panels), len(panels), 8192)
        return cls(rows, part, frozen(panels))

    @property
    def nbytes(self) -> int:
        return self.panels.nbytes + sum(array.nbytes for array in self.partition)

    def grain(self, k: int) -> int:
        """How many queries are worth a thread's while."""
        return 1 + 100_000 // ((k + 4) * len(self.rows.space.fill) ** 2)

    def search(self, search: Search, order: Ints, homes: Ints) -> None:
        point = np.zeros((1, padded(self.panels.shape[1])))
        stack, planes = np.empty(MAX_DEPTH, np.int32), np.empty(MAX_DEPTH)
        k = search.distances.shape[1]
        lists = Shortlists.make(1, k, 2 * k + 4 * LEAF_ROWS)
        _search(
            self.rows.space, self.partition, self.panels, search, order, lists, point, stack, planes
        )


@kernel
def _pack(rows: Rows, slots: Ints, start: int, stop: int, panels: Out[Cube]) -> None:
    for slot in range(start * LANES, stop * LANES):
        look_ahead(rows, slots, slot)
        row = slots[slot]
        for column in range(panels.shape[1]):
            value = cell(rows, row, column) if row >= 0 else np.inf
            panels[slot // LANES, column, slot % LANES] = value


@inline
def _flush(part: Partition, search: Search, lists: Shortlists, query: int) -> None:
    entries, size = lists.entries[0], lists.sizes[0]
    admit(search, query, part.twins, entries[LOWER, :size], entries[ROW, :size], lists.scratch)
    shortlist.clear(lists, 0, search.distances[query, -1])


@kernel
def _make_room(part: Partition, search: Search, lists: Shortlists, query: int) -> None:
    shortlist.tighten(lists, 0)
    if shortlist.is_crowded(lists, 0):
        _flush(part, search, lists, query)


@inline
def _search_leaf(
    space: Space,
    part: Partition,
    panels: Cube,
    leaf: int,
    search: Search,
    query: int,
    lists: Shortlists,
) -> None:
    for slot in range(part.nodes[leaf, START], part.nodes[leaf, STOP], LANES):
        total = splat(0.0)
        for column in range(panels.shape[1]):
            difference = search.queries[query, column] - load(panels, (slot // LANES, column, 0))
            total += term(space, difference, space.caps[column])
        near = at_most(total, lists.limits[0])
        shortlist.add(lists, 0, part, search, query, slot, near, total, total)
        if shortlist.is_full(lists, 0):
            _make_room(part, search, lists, query)
    if lists.sizes[0] >= lists.dues[0]:
        shortlist.tighten(lists, 0)


@kernel
def _search(
    space: Space,
    part: Partition,
    panels: Cube,
    search: Search,
    order: Ints,
    lists: Shortlists,
    point: Out[Matrix],
    stack: Out[Ints],
    planes: Out[Vector],
) -> None:
    """Visit the near side first. A far side is passed over only if it is strictly too far."""
    for position, query in enumerate(order):
        soon = order[min(position + 4, len(order) - 1)]
        prefetch(search.queries, (soon, 0))
        prefetch(search.distances, (soon, 0))
        prefetch(search.indices, (soon, 0))
        for column in range(panels.shape[1]):
            point[0, column] = search.queries[query, column]
        shortlist.clear(lists, 0, begin(search, query))
        stack[0], planes[0], depth = 0, 0.0, 1
        while depth:
            depth -= 1
            node, limit = stack[depth], lists.limits[0]
            if planes[depth] > limit or avoids(search, query, search.classes.of_nodes, node):
                continue
            if node and box_distance(space, part.boxes, node, point, 0) > limit:
                continue
            while part.nodes[node, RIGHT] != LEAF:
                column, right = part.nodes[node, COLUMN], part.nodes[node, RIGHT]
                difference = point[0, column] - part.splits[node]
                step = (difference >= 0) * (right - node - 1)
                stack[depth] = right - step
                planes[depth] = term(space, difference, space.caps[column])
                node, depth = node + 1 + step, depth + 1
            _search_leaf(space, part, panels, node, search, query, lists)
        _flush(part, search, lists, query)
