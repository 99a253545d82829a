"""The best rows found so far for each query, ordered by (distance, index).

During a search they are a max-heap, with the row to beat at its top. Between searches they are
sorted, nearest first, so that the next part of an index can carry on from them.
"""

from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Matrix, Out, Vector, inline, kernel
from vicinal.knn.search.partition import LEAF, RIGHT, START, STOP, Partition

NOBODY = np.iinfo(np.int32).max
MIXED = -1


class Classes(NamedTuple):
    """The labels under one part of an index. All empty unless a search avoids a class."""

    of_rows: Ints
    of_slots: Ints  # MIXED where twins differ
    of_nodes: Ints  # MIXED where rows differ


class Search(NamedTuple):
    """One batch of queries against one part of an index."""

    queries: Matrix
    avoided: Ints  # the label that each query passes over; may be empty
    classes: Classes
    first_index: int  # of this part's rows
    distances: Out[Matrix]
    indices: Out[IntMatrix]


@inline
def avoids(search: Search, query: int, labels: Ints, position: int) -> bool:
    return len(search.avoided) > 0 and labels[position] == search.avoided[query]


@inline
def _before(distance: float, index: int, other_distance: float, other_index: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (index < other_index))


@inline
def _replace_top(
    distances: Out[Vector], indices: Out[Ints], size: int, distance: float, index: int
) -> None:
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        other = min(child + 1, size - 1)
        child += _before(distances[child], indices[child], distances[other], indices[other])
        if not _before(distance, index, distances[child], indices[child]):
            break
        distances[place], indices[place] = distances[child], indices[child]
        place = child
    distances[place], indices[place] = distance, index


@inline
def begin(search: Search, query: int) -> None:
    distances, indices = search.distances[query], search.indices[query]
    if search.first_index == 0:
        for place in range(len(distances)):
            distances[place], indices[place] = np.inf, NOBODY
    else:  # Farthest first is a heap.
        for near in range(len(distances) // 2):
            far = len(distances) - 1 - near
            distances[near], distances[far] = distances[far], distances[near]
            indices[near], indices[far] = indices[far], indices[near]


@inline
def offer(search: Search, query: int, twins: Ints, row: int, distance: float) -> None:
    """Admit a row, and then each of its twins, for as long as they beat the worst so far."""
    distances, indices = search.distances[query], search.indices[query]
    while row >= 0 and _before(distance, search.first_index + row, distances[0], indices[0]):
        if not avoids(search, query, search.classes.of_rows, row):
            _replace_top(distances, indices, len(distances), distance, search.first_index + row)
        row = twins[row] if len(twins) else -1


@inline
def finish(search: Search, query: int) -> None:
    distances, indices = search.distances[query], search.indices[query]
    for last in range(len(distances) - 1, 0, -1):
        distance, index = distances[last], indices[last]
        distances[last], indices[last] = distances[0], indices[0]
        _replace_top(distances, indices, last, distance, index)


@kernel
def fill_classes(part: Partition, labels: Ints, of_slots: Out[Ints], of_nodes: Out[Ints]) -> None:
    for slot, row in enumerate(part.slots):
        # Padding repeats the slot before it, so that it leaves a pure leaf pure.
        of_slots[slot] = labels[row] if row >= 0 else of_slots[slot - 1]
        while row >= 0 and len(part.twins):
            if labels[row] != of_slots[slot]:
                of_slots[slot] = MIXED
            row = part.twins[row]
    for node in range(len(part.nodes) - 1, -1, -1):
        right = part.nodes[node, RIGHT]
        if right != LEAF:
            of_nodes[node] = of_nodes[right] if of_nodes[right] == of_nodes[node + 1] else MIXED
            continue
        of_nodes[node] = of_slots[part.nodes[node, START]]
        for slot in range(part.nodes[node, START], part.nodes[node, STOP]):
            if of_slots[slot] != of_nodes[node]:
                of_nodes[node] = MIXED
