"""The kd-tree, for few columns: small leaves that the exact formula measures eight rows at once."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from vicinal import scratch
from vicinal.knn.compiled import Cube, Ints, Matrix, Out, Vector, frozen, inline, kernel
from vicinal.knn.search import shortlist
from vicinal.knn.search.best import Search, admit, avoids, begin
from vicinal.knn.search.lanes import (
    LANES,
    at_most,
    load,
    lowest_bit,
    padded,
    pick,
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


class Trail(NamedTuple):
    """The sides that a descent did not take, from the top down, and the splits before them."""

    nodes: Out[Ints]
    columns: Out[Ints]
    splits: Out[Vector]

    @classmethod
    def make(cls) -> "Trail":
        return cls(
            np.empty(MAX_DEPTH, np.int32), np.empty(MAX_DEPTH, np.int32), np.empty(MAX_DEPTH)
        )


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

    @property
    def nbytes(self) -> int:
        return scratch.footprint(self.panels, *self.partition)

    def grain(self, k: int) -> int:
        """How many queries are worth a thread's while."""
        return 1 + 100_000 // ((k + 4) * len(self.rows.space.fill) ** 2)

    def search(self, search: Search, order: Ints, homes: Ints) -> int:
        """Returns how many of the queries were answered before patience ran out.

        The next one may have been left with part of an answer.
        """
        space, part, k = self.rows.space, self.partition, search.distances.shape[1]
        lists = Shortlists.make(1, k, 2 * k + 4 * LEAF_ROWS)
        point, trails = np.zeros((1, padded(len(space.fill)))), (Trail.make(), Trail.make())
        return _search(space, part, self.panels, search, order, homes, lists, point, *trails)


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
    admit(search, query, part.duplicates, entries[LOWER, :size], entries[ROW, :size], lists.scratch)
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


@inline
def _descend(
    part: Partition, node: int, point: Matrix, trail: Trail, depth: int
) -> tuple[int, int]:
    """Go down to the point's leaf, and note each side that is not taken."""
    while part.nodes[node, RIGHT] != LEAF:
        column, right = part.nodes[node, COLUMN], part.nodes[node, RIGHT]
        step = pick(point[0, column] >= part.splits[node], right - node - 1, 0)
        trail.nodes[depth], trail.columns[depth] = right - step, column
        trail.splits[depth] = part.splits[node]
        node, depth = node + 1 + step, depth + 1
    return node, depth


@inline
def _is_near(space: Space, trail: Trail, place: int, point: Matrix, limit: float) -> bool:
    column = trail.columns[place]
    return bool(term(space, point[0, column] - trail.splits[place], space.caps[column]) <= limit)


@kernel
def _search(
    space: Space,
    part: Partition,
    panels: Cube,
    search: Search,
    order: Ints,
    homes: Ints,
    lists: Shortlists,
    point: Out[Matrix],
    way_home: Trail,
    pending: Trail,
) -> int:
    """Visit a query's own leaf, and then each other side that is not strictly too far."""
    home, home_depth = -1, 0
    for position, query in enumerate(order):
        soon = order[min(position + 8, len(order) - 1)]
        prefetch(homes, (soon,))
        prefetch(search.queries, (soon, 0))
        prefetch(search.distances, (soon, 0))
        prefetch(search.indices, (soon, 0))
        for column in range(panels.shape[1]):
            point[0, column] = search.queries[query, column]
        if homes[query] != home:
            home, home_depth = _descend(part, 0, point, way_home, 0)
        shortlist.clear(lists, 0, begin(search, query))
        _search_leaf(space, part, panels, home, search, query, lists)

        near_sides = 0
        for place in range(home_depth):
            near_sides = near_sides << 1 | _is_near(space, way_home, place, point, lists.limits[0])
        while near_sides:
            node, depth = way_home.nodes[home_depth - 1 - lowest_bit(near_sides)], 0
            near_sides &= near_sides - 1
            while node >= 0:
                if search.patience[0] < 0:
                    return position
                is_avoided = avoids(search, query, search.classes.of_nodes, node)
                if (
                    not is_avoided
                    and box_distance(space, part.boxes, node, point, 0) <= lists.limits[0]
                ):
                    leaf, depth = _descend(part, node, point, pending, depth)
                    _search_leaf(space, part, panels, leaf, search, query, lists)
                node = -1
                while depth and node < 0:
                    depth -= 1
                    if _is_near(space, pending, depth, point, lists.limits[0]):
                        node = pending.nodes[depth]
        _flush(part, search, lists, query)
    return len(order)
