"""The kd-tree, for few columns: small leaves that the exact formula measures eight rows at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vicinal.knn.compiled import Cube, Ints, Matrix, Out, Vector, frozen, inline, kernel
from vicinal.knn.search.best import Search, avoids, begin, finish, offer
from vicinal.knn.search.lanes import (
    LANES,
    at_most,
    load,
    lowest_bit,
    padded,
    prefetch,
    splat,
    store,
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
        stack, planes = np.empty(MAX_DEPTH, np.int32), np.empty(MAX_DEPTH + LANES)
        _search(self.rows.space, self.partition, self.panels, search, order, point, stack, planes)


@kernel
def _pack(rows: Rows, slots: Ints, start: int, stop: int, panels: Out[Cube]) -> None:
    for slot in range(start * LANES, stop * LANES):
        look_ahead(rows, slots, slot)
        row = slots[slot]
        for column in range(panels.shape[1]):
            value = cell(rows, row, column) if row >= 0 else np.inf
            panels[slot // LANES, column, slot % LANES] = value


@inline
def _search_leaf(
    space: Space,
    part: Partition,
    panels: Cube,
    leaf: int,
    search: Search,
    query: int,
    sums: Out[Vector],
) -> None:
    for panel in range(part.nodes[leaf, START] // LANES, part.nodes[leaf, STOP] // LANES):
        total = splat(0.0)
        for column in range(panels.shape[1]):
            difference = search.queries[query, column] - load(panels, (panel, column, 0))
            total += term(space, difference, space.caps[column])
        near = at_most(total, search.distances[query, 0])
        store(sums, (0,), total)
        while near:
            lane = lowest_bit(near)
            near &= near - 1
            offer(search, query, part.twins, part.slots[panel * LANES + lane], sums[lane])


@kernel
def _search(
    space: Space,
    part: Partition,
    panels: Cube,
    search: Search,
    order: Ints,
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
        begin(search, query)
        stack[0], planes[0], depth = 0, 0.0, 1
        while depth:
            depth -= 1
            node, limit = stack[depth], search.distances[query, 0]
            if planes[depth] > limit or avoids(search, query, search.classes.of_nodes, node):
                continue
            if box_distance(space, part.boxes, node, point, 0) > limit:
                continue
            while part.nodes[node, RIGHT] != LEAF:
                column, right = part.nodes[node, COLUMN], part.nodes[node, RIGHT]
                difference = point[0, column] - part.splits[node]
                step = (difference >= 0) * (right - node - 1)
                stack[depth] = right - step
                planes[depth] = term(space, difference, space.caps[column])
                node, depth = node + 1 + step, depth + 1
            _search_leaf(space, part, panels, node, search, query, planes[MAX_DEPTH:])
        finish(search, query)
