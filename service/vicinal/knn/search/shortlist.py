"""Rows that passed the integer filter and wait for the exact formula.

Exact distances are slow on wide rows, so the scan runs on bounds: the k smallest upper bounds
limit the search, and a row is measured only if its lower bound is still within the limit later.
"""

from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Matrix, Out, Vector, inline
from vicinal.knn.search.best import Search, offer
from vicinal.knn.search.lanes import LANES, lesser, prefetch, store
from vicinal.knn.search.partition import Partition
from vicinal.knn.search.space import Rows, eight_distances


class Shortlists(NamedTuple):
    """One list for each member of a packet of queries."""

    queries: Out[Ints]
    limits: Out[Vector]  # No row that is farther than this can be among the k nearest.
    ceilings: Out[Matrix]  # a max-heap of the k smallest upper bounds
    sizes: Out[Ints]
    slots: Out[IntMatrix]
    lowers: Out[Matrix]
    uppers: Out[Matrix]
    chosen: Out[Ints]
    sums: Out[Vector]

    @classmethod
    def make(cls, n_members: int, k: int, capacity: int) -> "Shortlists":
        return cls(
            queries=np.empty(n_members, np.int32),
            limits=np.empty(n_members),
            ceilings=np.empty((n_members, k)),
            sizes=np.empty(n_members, np.int32),
            slots=np.empty((n_members, capacity), np.int32),
            lowers=np.empty((n_members, capacity)),
            uppers=np.empty((n_members, capacity)),
            chosen=np.empty(capacity + LANES, np.int32),
            sums=np.empty(LANES),
        )


@inline
def clear(lists: Shortlists, member: int, query: int, limit: float) -> None:
    lists.queries[member], lists.limits[member], lists.sizes[member] = query, limit, 0
    for place in range(lists.ceilings.shape[1]):
        lists.ceilings[member, place] = np.inf


@inline
def add(lists: Shortlists, member: int, slot: int, lower: float, upper: float) -> None:
    size = lists.sizes[member]
    lists.slots[member, size] = slot
    lists.lowers[member, size], lists.uppers[member, size] = lower, upper
    lists.sizes[member] = size + 1
    heap = lists.ceilings[member]
    if upper < heap[0]:
        place = 0
        while 2 * place + 1 < len(heap):
            child = 2 * place + 1
            child += heap[child] < heap[min(child + 1, len(heap) - 1)]
            if heap[child] <= upper:
                break
            heap[place], place = heap[child], child
        heap[place] = upper
        lists.limits[member] = lesser(lists.limits[member], heap[0])


@inline
def prune(lists: Shortlists, member: int) -> None:
    """Drop the rows that the limit has ruled out since they were listed."""
    slots, lowers, uppers = lists.slots[member], lists.lowers[member], lists.uppers[member]
    size, limit = 0, lists.limits[member]
    for i in range(lists.sizes[member]):
        slots[size], lowers[size], uppers[size] = slots[i], lowers[i], uppers[i]
        size += lowers[i] <= limit
    lists.sizes[member] = size


@inline
def settle(rows: Rows, part: Partition, search: Search, lists: Shortlists, member: int) -> None:
    """Measure and empty a list. The likely winners go first, since they rule out many others."""
    query, likely = lists.queries[member], lists.limits[member]
    for first_round in (True, False):
        n_chosen = 0
        for i in range(lists.sizes[member]):
            lists.chosen[n_chosen] = part.slots[lists.slots[member, i]]
            is_due = (lists.uppers[member, i] <= likely) == first_round
            n_chosen += is_due & (lists.lowers[member, i] <= lists.limits[member])
        for i in range(n_chosen):
            prefetch(rows.values, (lists.chosen[i], 0))
            prefetch(rows.values, (lists.chosen[i], min(rows.values.shape[1] - 1, 15)))
        for i in range(n_chosen, n_chosen + LANES):
            lists.chosen[i] = lists.chosen[0]
        for first in range(0, n_chosen, LANES):
            sums = eight_distances(rows, lists.chosen[first:], search.queries[query])
            store(lists.sums, (0,), sums)
            for lane in range(min(LANES, n_chosen - first)):
                offer(search, query, part.twins, lists.chosen[first + lane], lists.sums[lane])
        lists.limits[member] = lesser(lists.limits[member], search.distances[query, 0])
    lists.sizes[member] = 0
