"""The kd-tree for a dense batch: eight queries of one leaf search together, one in each lane.

With a small k, a lone query spends its time on choosing rows, and on branches that cannot be
foreseen. A flock shares its branches, and keeps each lane's k best in order without any.
"""

from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import Cube, Ints, Matrix, Out, inline, kernel
from vicinal.knn.search.best import NOBODY, Search
from vicinal.knn.search.lanes import (
    LANES,
    Lanes,
    at_most,
    greater,
    lesser,
    load,
    prefetch,
    splat,
    store,
    where,
)
from vicinal.knn.search.partition import COLUMN, LEAF, MAX_DEPTH, RIGHT, START, STOP, Partition
from vicinal.knn.search.space import Space, term

MAX_K = 12


class Flock(NamedTuple):
    points: Out[Matrix]  # (n_columns, 8)
    distances: Out[Matrix]  # (k, 8), nearest first
    indices: Out[Matrix]
    stack: Out[Ints]

    @classmethod
    def make(cls, n_columns: int, k: int) -> "Flock":
        points, (distances, indices) = np.empty((n_columns, LANES)), np.empty((2, k, LANES))
        return cls(points, distances, indices, np.empty(MAX_DEPTH + 1, np.int32))


@inline
def _insert(flock: Flock, distance: Lanes, index: Lanes) -> None:
    """Pass a row down the ranks. In each lane, the one that loses at a rank goes on to the next."""
    for rank in range(len(flock.distances)):
        held, holder = load(flock.distances, (rank, 0)), load(flock.indices, (rank, 0))
        stays = at_most(held, distance) & (~at_most(distance, held) | at_most(holder, index))
        store(flock.distances, (rank, 0), lesser(held, distance))
        store(flock.indices, (rank, 0), where(stays, holder, index))
        distance, index = greater(held, distance), where(stays, index, holder)


@inline
def _search_leaf(
    space: Space, part: Partition, panels: Cube, leaf: int, first_index: int, flock: Flock
) -> None:
    k = len(flock.distances)
    for slot in range(np.uint64(part.nodes[leaf, START]), np.uint64(part.nodes[leaf, STOP])):
        total, panel, lane = splat(0.0), slot // np.uint64(LANES), slot % np.uint64(LANES)
        for column in range(panels.shape[1]):
            difference = load(flock.points, (column, 0)) - panels[panel, column, lane]
            total += term(space, difference, space.caps[column])
        if at_most(total, load(flock.distances, (k - 1, 0))):
            row, n_twins = part.slots[slot], 0
            while row >= 0 and n_twins < k:
                _insert(flock, total, splat(first_index + row))
                row, n_twins = part.twins[row] if len(part.twins) else -1, n_twins + 1


@inline
def _may_serve(space: Space, boxes: Cube, node: int, flock: Flock) -> bool:
    """The formula, applied to the box's nearest point, can only be less than for a row in it."""
    total = splat(0.0)
    for column in range(len(flock.points)):
        cells = load(flock.points, (column, 0))
        nearest = lesser(greater(cells, boxes[node, 0, column]), boxes[node, 1, column])
        total += term(space, cells - nearest, space.caps[column])
    return bool(at_most(total, load(flock.distances, (len(flock.distances) - 1, 0))))


@inline
def _fly(space: Space, part: Partition, panels: Cube, first_index: int, flock: Flock) -> None:
    """The first query leads the way, so the flock's own leaf comes first."""
    flock.stack[0], depth = 0, 1
    while depth:
        depth -= 1
        node = flock.stack[depth]
        if not _may_serve(space, part.boxes, node, flock):
            continue
        while part.nodes[node, RIGHT] != LEAF:
            right = part.nodes[node, RIGHT]
            beyond = flock.points[part.nodes[node, COLUMN], 0] >= part.splits[node]
            node, flock.stack[depth] = (right, node + 1) if beyond else (node + 1, right)
            depth += 1
        _search_leaf(space, part, panels, node, first_index, flock)


@kernel
def search_in_flocks(
    space: Space,
    part: Partition,
    panels: Cube,
    search: Search,
    order: Ints,
    homes: Ints,
    flock: Flock,
) -> None:
    start, is_first = 0, search.first_index == 0
    while start < len(order):
        stop = start + 1
        while stop < min(start + LANES, len(order)) and homes[order[stop]] == homes[order[start]]:
            stop += 1
        for lane in range(LANES):
            query, soon = (
                order[min(start + lane, stop - 1)],
                order[min(stop + lane, len(order) - 1)],
            )
            prefetch(homes, (soon,))
            prefetch(search.queries, (soon, 0))
            prefetch(search.distances, (soon, 0))
            prefetch(search.indices, (soon, 0))
            for column in range(len(flock.points)):
                flock.points[column, lane] = search.queries[query, column]
            for rank in range(len(flock.distances)):
                flock.distances[rank, lane] = np.inf if is_first else search.distances[query, rank]
                flock.indices[rank, lane] = NOBODY if is_first else search.indices[query, rank]
        _fly(space, part, panels, search.first_index, flock)
        for lane, query in enumerate(order[start:stop]):
            for rank in range(len(flock.distances)):
                search.distances[query, rank] = flock.distances[rank, lane]
                search.indices[query, rank] = flock.indices[rank, lane]
        start = stop
