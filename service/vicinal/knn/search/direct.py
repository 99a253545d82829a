"""Measuring every one of a few rows, which beats searching for them among many hidden ones."""

from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Out, Vector, frozen, kernel
from vicinal.knn.search.best import Search, admit, begin
from vicinal.knn.search.gather import eight_distances
from vicinal.knn.search.lanes import LANES, at_most, count_bits, lanes_in_use, load, store_chosen
from vicinal.knn.search.space import Rows


class Tray(NamedTuple):
    """Work space for measuring rows."""

    found: Out[Vector]
    near: Out[Vector]
    scratch: Out[IntMatrix]
    no_duplicates: Ints

    @classmethod
    def make(cls, k: int) -> Tray:
        capacity = k + 2 * LANES
        scratch = np.empty((2, 2 * capacity + 1), np.int32)
        return cls(np.empty(capacity), np.empty(capacity), scratch, frozen(np.empty(0, np.int32)))


def measure_all(rows: Rows, members: Ints, search: Search, queries: Ints) -> None:
    padded_members = np.zeros(len(members) + LANES, np.int32)
    padded_members[:-LANES] = members
    _measure_all(rows, padded_members, search, queries, Tray.make(search.distances.shape[1]))


@kernel
def measure(
    rows: Rows, members: Ints, n_members: int, search: Search, query: int, tray: Tray
) -> None:
    """Admit those of the first members that deserve it. Rows must fill up their last lanes."""
    found, near, limit, size = tray.found, tray.near, search.distances[query, -1], 0
    for first in range(0, n_members, LANES):
        totals = eight_distances(rows, members[first:], search.queries[query])
        bits = at_most(totals, limit) & lanes_in_use(first, n_members)
        store_chosen(found, (size,), totals, bits)
        store_chosen(near, (size,), load(members, (first,)), bits)
        size += count_bits(bits)
        if size + LANES > len(found) or first + LANES >= n_members:
            admit(search, query, tray.no_duplicates, found[:size], near, tray.scratch)
            limit, size = search.distances[query, -1], 0


@kernel
def _measure_all(rows: Rows, members: Ints, search: Search, queries: Ints, tray: Tray) -> None:
    for query in queries:
        begin(search, query)
        measure(rows, members, len(members) - LANES, search, query, tray)
