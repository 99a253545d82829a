"""One query's way through a tree, whose leaves the exact formula measures eight rows at once."""

from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import Cube, Ints, Matrix, Out, Vector, inline, kernel, unsigned
from vicinal.knn.search import shortlist
from vicinal.knn.search.best import Search, admit, avoids, begin
from vicinal.knn.search.lanes import (
    LANES,
    Lanes,
    at_most,
    load,
    lowest_bit,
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
)
from vicinal.knn.search.shortlist import LOWER, ROW, Shortlists
from vicinal.knn.search.space import Space, term

LEAF_ROWS = 64


class Trail(NamedTuple):
    """The sides that a descent did not take, from the top down, and the splits before them."""

    nodes: Out[Ints]
    columns: Out[Ints]
    splits: Out[Vector]

    @classmethod
    def make(cls) -> Trail:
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

    @classmethod
    def make(cls, space: Space, part: Partition, panels: Cube, k: int) -> Walk:
        lists, point = Shortlists.make(1, k, 2 * k + 4 * LEAF_ROWS), np.zeros((1, len(space.caps)))
        return cls(space, part, panels, point, Trail.make(), Trail.make(), lists)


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
def _visit(walk: Walk, leaf: int, search: Search, query: int) -> float:
    """Returns the limit after it."""
    part, lists = walk.part, walk.lists
    for slot in range(part.nodes[leaf, START], part.nodes[leaf, STOP], LANES):
        total = panel_distances(walk.space, walk.panels, slot, walk.point[0])
        near = at_most(total, lists.limits[0])
        shortlist.add(lists, 0, part, search, query, slot, near, total, total)
        if shortlist.is_full(lists, 0):
            _make_room(part, search, lists, query)
    if lists.sizes[0] >= lists.dues[0]:
        shortlist.tighten(lists, 0)
    return float(lists.limits[0])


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
def fetch_query(search: Search, homes: Ints, query: int) -> None:
    """Queries come in the order of their leaves, which the CPU cannot foresee."""
    prefetch(homes, (query,))
    prefetch(search.queries, (query, 0))
    prefetch(search.distances, (query, 0))
    prefetch(search.indices, (query, 0))


@kernel
def walk_alone(walk: Walk, search: Search, order: Ints, homes: Ints) -> int:
    """Visit a query's own leaf, and then each other side that is not strictly too far."""
    part, point, way_home, pending = walk.part, walk.point, walk.way_home, walk.pending
    home, home_depth = -1, 0
    for position in range(len(order)):
        query = unsigned(order[position])
        fetch_query(search, homes, order[min(position + 8, len(order) - 1)])
        for column in range(walk.panels.shape[1]):
            point[0, column] = search.queries[query, column]
        if homes[query] != home:
            home, home_depth = _descend(part, 0, point, way_home, 0)
        shortlist.clear(walk.lists, 0, begin(search, query))
        limit, near_sides = _visit(walk, unsigned(home), search, query), 0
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
                    limit = _visit(walk, unsigned(leaf), search, query)
                node = -1
                while depth and node < 0:
                    depth -= 1
                    if _is_near(walk, pending, depth, limit):
                        node = pending.nodes[unsigned(depth)]
        _flush(part, search, walk.lists, query)
    return len(order)
