"""Measuring every one of a few rows, which beats searching for them among many hidden ones."""

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Out, Vector, frozen, kernel
from vicinal.knn.search.best import Search, admit, begin
from vicinal.knn.search.gather import eight_distances
from vicinal.knn.search.lanes import LANES, at_most, compress, count_bits, load, store
from vicinal.knn.search.space import Rows

_NO_DUPLICATES = frozen(np.empty(0, np.int32))


def measure_all(rows: Rows, members: Ints, search: Search, queries: Ints) -> None:
    capacity = search.distances.shape[1] + 2 * LANES
    found, near = np.empty(capacity), np.empty(capacity)
    scratch = np.empty((2, 2 * capacity + 1), np.int32)
    padded_members = np.zeros(len(members) + LANES, np.int32)
    padded_members[:-LANES] = members
    _measure_all(rows, padded_members, _NO_DUPLICATES, search, queries, found, near, scratch)


@kernel
def _measure_all(
    rows: Rows,
    members: Ints,
    duplicates: Ints,
    search: Search,
    queries: Ints,
    found: Out[Vector],
    near: Out[Vector],
    scratch: Out[IntMatrix],
) -> None:
    n_members = len(members) - LANES
    for query in queries:
        limit, size = begin(search, query), 0
        for first in range(0, n_members, LANES):
            totals = eight_distances(rows, members[first:], search.queries[query])
            bits = at_most(totals, limit) & ((1 << min(n_members - first, LANES)) - 1)
            store(found, (size,), compress(totals, bits))
            store(near, (size,), compress(load(members, (first,)), bits))
            size += count_bits(bits)
            if size + LANES > len(found) or first + LANES >= n_members:
                admit(search, query, duplicates, found[:size], near, scratch)
                limit, size = search.distances[query, -1], 0
