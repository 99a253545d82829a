"""The kd-tree, for few columns: small leaves that the exact formula measures eight rows at once."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from vicinal import scratch
from vicinal.knn.compiled import Cube, Ints, Matrix, Out, Vector, frozen, inline, kernel, unsigned
from vicinal.knn.search import podium, shortlist
from vicinal.knn.search.best import Search, admit, avoids, begin
from vicinal.knn.search.lanes import (
    LANES,
    Lanes,
    at_most,
    lane_min,
    lesser,
    load,
    lowest_bit,
    pick,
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
from vicinal.knn.search.podium import RUN_ROWS, Podium
from vicinal.knn.search.shortlist import LOWER, ROW, Shortlists
from vicinal.knn.search.space import Rows, Space, cell, term
from vicinal.knn.threads import spread

LEAF_ROWS = 48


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


class Walk(NamedTuple):
    """A tree, and the work space of the queries that go through it in turn."""

    space: Space
    part: Partition
    panels: Cube
    point: Out[Matrix]  # padded
    way_home: Trail
    pending: Trail
    lists: Shortlists
    best: Podium  # in their place, for few neighbors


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
        lists, point = Shortlists.make(1, k, 2 * k + 4 * LEAF_ROWS), np.zeros((1, len(space.caps)))
        walk = Walk(
            space, part, self.panels, point, Trail.make(), Trail.make(), lists, Podium.make(k)
        )
        return (_search_few if k <= podium.MAX_K else _search_many)(walk, search, order, homes)


@kernel
def _pack(rows: Rows, slots: Ints, start: int, stop: int, panels: Out[Cube]) -> None:
    for slot in range(start * LANES, stop * LANES):
        look_ahead(rows, slots, slot)
        row = slots[slot]
        for column in range(panels.shape[1]):
            value = cell(rows, row, column) if row >= 0 else np.inf
            panels[slot // LANES, column, slot % LANES] = value


@inline
def panel_distances(space: Space, panels: Cube, slot: int, point: Vector) -> Lanes:
    """The sum of terms for each of the eight points of the panel that starts at a slot."""
    total, panel = splat(0.0), unsigned(slot) // unsigned(LANES)
    if not (space.manhattan or space.capped):  # The same sum, with half the instructions.
        for column in range(panels.shape[1]):
            offsets = point[column] - load(panels, (panel, column, 0))
            total += offsets * offsets
        return total
    for column in range(panels.shape[1]):
        total += term(space, point[column] - load(panels, (panel, column, 0)), space.caps[column])
    return total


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
def _list_leaf(walk: Walk, leaf: int, search: Search, query: int) -> None:
    part, lists = walk.part, walk.lists
    for slot in range(part.nodes[leaf, START], part.nodes[leaf, STOP], LANES):
        total = panel_distances(walk.space, walk.panels, slot, walk.point[0])
        near = at_most(total, lists.limits[0])
        shortlist.add(lists, 0, part, search, query, slot, near, total, total)
        if shortlist.is_full(lists, 0):
            _make_room(part, search, lists, query)
    if lists.sizes[0] >= lists.dues[0]:
        shortlist.tighten(lists, 0)


@inline
def _within(found: Vector, n_found: int, limit: float) -> int:
    bits = 0
    for at in range(0, n_found, LANES):
        bits |= at_most(load(found, (unsigned(at),)), limit) << at
    return bits


@inline
def _guess(minima: Lanes, k: int, room: Out[Vector]) -> float:
    """A distance that about k rows of a run lie within, from the least in each lane."""
    if k == 1:
        return float(lane_min(minima))
    store(room, (0,), minima)
    return shortlist.kth_of_few(room[:LANES], k)


@inline
def _rank_leaf(walk: Walk, leaf: int, search: Search, query: int) -> None:
    """Until there is a limit, the likely rows go first, and then mostly rule out the rest."""
    part, best, stop = walk.part, walk.best, walk.part.nodes[leaf, STOP]
    for first in range(part.nodes[leaf, START], stop, RUN_ROWS):
        n_found, limit = min(stop - first, RUN_ROWS), podium.limit(best)
        minima, bits, offered = splat(np.inf), 0, 0
        for at in range(0, n_found, LANES):
            total = panel_distances(walk.space, walk.panels, first + at, walk.point[0])
            store(best.found, (unsigned(at),), total)
            minima, bits = lesser(minima, total), bits | at_most(total, limit) << at
        if limit == np.inf:
            limit = _guess(minima, best.k, walk.lists.entries[0, 0])
            bits = _within(best.found, n_found, limit)
        while bits:
            offered |= bits
            while bits:
                at, bits = lowest_bit(bits), bits & (bits - 1)
                row = int(part.slots[unsigned(first + at)])
                podium.offer(best, search, query, part.duplicates, best.found[unsigned(at)], row)
            if podium.limit(best) > limit:
                limit = podium.limit(best)
                bits = _within(best.found, n_found, limit) & ~offered


@inline
def _descend(
    part: Partition, node: int, point: Matrix, trail: Trail, depth: int
) -> tuple[int, int]:
    """Go down to the point's leaf, and note each side that is not taken."""
    while part.nodes[unsigned(node), RIGHT] != LEAF:
        fields, split = part.nodes[unsigned(node)], part.splits[unsigned(node)]
        column, right, place = fields[COLUMN], fields[RIGHT], unsigned(depth)
        step = pick(point[0, unsigned(column)] >= split, right - node - 1, 0)
        trail.nodes[place], trail.columns[place], trail.splits[place] = right - step, column, split
        node, depth = node + 1 + step, depth + 1
    return node, depth


@inline
def _is_near(walk: Walk, trail: Trail, place: int, limit: float) -> bool:
    column = unsigned(trail.columns[unsigned(place)])
    offset = walk.point[0, column] - trail.splits[unsigned(place)]
    return bool(term(walk.space, offset, walk.space.caps[column]) <= limit)


@inline
def _visit(walk: Walk, leaf: int, search: Search, query: int, few: bool) -> float:
    """Returns the limit after it."""
    if few:
        _rank_leaf(walk, unsigned(leaf), search, query)
        return podium.limit(walk.best)
    _list_leaf(walk, unsigned(leaf), search, query)
    return float(walk.lists.limits[0])


@inline
def _search(walk: Walk, search: Search, order: Ints, homes: Ints, few: bool) -> int:
    """Visit a query's own leaf, and then each other side that is not strictly too far."""
    part, point, way_home, pending = walk.part, walk.point, walk.way_home, walk.pending
    home, home_depth = -1, 0
    for position in range(len(order)):
        query, soon = (
            unsigned(order[position]),
            unsigned(order[min(position + 8, len(order) - 1)]),
        )
        prefetch(homes, (soon,))
        prefetch(search.queries, (soon, 0))
        prefetch(search.distances, (soon, 0))
        prefetch(search.indices, (soon, 0))
        for column in range(walk.panels.shape[1]):
            point[0, column] = search.queries[query, column]
        if homes[query] != home:
            home, home_depth = _descend(part, 0, point, way_home, 0)
        if few:
            podium.begin(walk.best, search, query)
        else:
            shortlist.clear(walk.lists, 0, begin(search, query))
        limit, near_sides = _visit(walk, home, search, query, few), 0
        for place in range(home_depth):
            near_sides = near_sides << 1 | _is_near(walk, way_home, place, limit)
        while near_sides:
            node, depth = way_home.nodes[unsigned(home_depth - 1 - lowest_bit(near_sides))], 0
            near_sides &= near_sides - 1
            while node >= 0:
                if search.patience[0] < 0:
                    return position
                is_avoided = avoids(search, query, search.classes.of_nodes, node)
                if (
                    not is_avoided
                    and box_distance(walk.space, part.boxes, unsigned(node), point, 0) <= limit
                ):
                    leaf, depth = _descend(part, node, point, pending, depth)
                    limit = _visit(walk, leaf, search, query, few)
                node = -1
                while depth and node < 0:
                    depth -= 1
                    if _is_near(walk, pending, depth, limit):
                        node = pending.nodes[unsigned(depth)]
        if few:
            podium.end(walk.best, search, query)
        else:
            _flush(part, search, walk.lists, query)
    return len(order)


@kernel
def _search_few(walk: Walk, search: Search, order: Ints, homes: Ints) -> int:
    return _search(walk, search, order, homes, True)


@kernel
def _search_many(walk: Walk, search: Search, order: Ints, homes: Ints) -> int:
    return _search(walk, search, order, homes, False)
