"""The rows that may still be among a query's k nearest, with bounds on their distances.

Rows join eight at a time, without a branch for each. Now and then the list is tightened: about
the k-th smallest upper bound becomes the limit, and rows whose lower bound is beyond it go. That
costs far less than keeping a heap in order, and the scan measures only what is left at the end.
"""

from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import Cube, IntMatrix, Ints, Out, Vector, inline
from vicinal.knn.search.best import Search, accepts_any, avoids, is_allowed
from vicinal.knn.search.lanes import (
    LANES,
    Lanes,
    at_most,
    count_bits,
    greater,
    lane_max,
    lane_min,
    lanes_in_use,
    lesser,
    load,
    lowest_bit,
    splat,
    store,
    store_chosen,
    where,
)
from vicinal.knn.search.partition import Partition

LOWER, UPPER, ROW = range(3)
# No more than this many rows join between two looks at a list's size.
_HEADROOM = 32
_MAX_GUESSES = 24
_FEW = 32


class Shortlists(NamedTuple):
    """A list for each of several queries, which are called its members."""

    k: int
    limits: Out[Vector]  # No row that is farther than this can be among the k nearest.
    sizes: Out[Ints]
    dues: Out[Ints]  # the size at which tightening is worth its cost
    entries: Out[Cube]  # (n_members, 3, capacity)
    scratch: Out[IntMatrix]

    @classmethod
    def make(cls, n_members: int, k: int, capacity: int) -> Shortlists:
        return cls(
            k=k,
            limits=np.empty(n_members),
            sizes=np.empty(n_members, np.int32),
            dues=np.empty(n_members, np.int32),
            entries=np.empty((n_members, 3, capacity)),
            scratch=np.empty((2, 2 * capacity + 1), np.int32),
        )


@inline
def clear(lists: Shortlists, member: int, limit: float) -> None:
    lists.limits[member], lists.sizes[member], lists.dues[member] = limit, 0, lists.k


@inline
def _room(lists: Shortlists) -> int:
    return int(lists.entries.shape[2]) - _HEADROOM - LANES


@inline
def is_full(lists: Shortlists, member: int) -> bool:
    return bool(lists.sizes[member] >= _room(lists))


@inline
def is_crowded(lists: Shortlists, member: int) -> bool:
    """Whether tightening has freed so little, as among ties, that the list must be emptied."""
    return bool(4 * lists.sizes[member] >= 3 * _room(lists))


@inline
def _accepted(part: Partition, search: Search, query: int, slot: int, bits: int) -> int:
    """Clear the bit of each slot with no row for this query, lest it count toward the k."""
    pending, n_hidden = bits, 0
    while pending:
        lane = lowest_bit(pending)
        pending &= pending - 1
        row = part.slots[slot + lane]
        if len(part.duplicates):
            bits ^= (not accepts_any(search, query, part.duplicates, row)) << lane
        else:
            is_hidden = not is_allowed(search, row)
            bits ^= is_hidden << lane
            n_hidden += is_hidden
    search.patience[0] -= n_hidden
    return bits


@inline
def add(
    lists: Shortlists,
    member: int,
    part: Partition,
    search: Search,
    query: int,
    slot: int,
    bits: int,
    lowers: Lanes,
    uppers: Lanes,
) -> None:
    """List those of the eight slots from `slot` on whose bit is set."""
    rows, size = load(part.slots, (slot,)), lists.sizes[member]
    bits &= ~at_most(rows, -1.0)
    if len(search.avoided):
        for lane in range(LANES):
            bits &= ~(avoids(search, query, search.classes.of_slots, slot + lane) << lane)
    if len(search.allowed):
        bits = _accepted(part, search, query, slot, bits)
    store_chosen(lists.entries, (member, LOWER, size), lowers, bits)
    store_chosen(lists.entries, (member, UPPER, size), uppers, bits)
    store_chosen(lists.entries, (member, ROW, size), rows, bits)
    lists.sizes[member] = size + count_bits(bits)


@inline
def _split_at(values: Vector, pivot: float) -> tuple[int, float, float]:
    """How many values do not exceed the pivot, the largest of those, and the least of the rest."""
    count, below, above = 0, splat(-np.inf), splat(np.inf)
    for first in range(0, len(values), LANES):
        lanes, in_use = load(values, (first,)), lanes_in_use(first, len(values))
        bits = at_most(lanes, pivot) & in_use
        count += count_bits(bits)
        below = greater(below, where(bits, lanes, -np.inf))
        above = lesser(above, where(bits ^ in_use, lanes, np.inf))
    return count, lane_max(below), lane_min(above)


@inline
def _kth_of_few(values: Vector, k: int) -> float:
    """The least value that k of them do not exceed, by counting and without a branch on any."""
    kth = splat(np.inf)
    for first in range(0, len(values), LANES):
        lanes, counts = load(values, (first,)), splat(0.0)
        for value in values:
            counts += where(at_most(value, lanes), splat(1.0), 0.0)
        bits = at_most(k, counts) & lanes_in_use(first, len(values))
        kth = lesser(kth, where(bits, lanes, np.inf))
    return float(lane_min(kth))


@inline
def _near_kth(values: Vector, k: int) -> float:
    """One of the values that at least k, and usually few more, do not exceed."""
    if k > 1 and len(values) <= _FEW:
        return _kth_of_few(values, k)
    least, most = splat(np.inf), splat(-np.inf)
    for first in range(0, len(values), LANES):
        lanes, in_use = load(values, (first,)), lanes_in_use(first, len(values))
        least = lesser(least, where(in_use, lanes, np.inf))
        most = greater(most, where(in_use, lanes, -np.inf))
    # `n_low` values lie below `low`, and `n_high` do not exceed `high`.
    low, n_low, high, n_high = lane_min(least), 0, lane_max(most), len(values)
    # Guesses that keep falling on one side lean ever further to the other.
    lean, n_last = 1.0, -1
    for _ in range(_MAX_GUESSES):
        if n_low == k - 1:
            return float(low)
        if n_high <= k + k // 8 or low >= high:
            break
        short = k + k // 16 - n_low - 0.5
        share = lean * short / (lean * short + n_high - n_low - 1 - short)
        count, below, above = _split_at(values, low + (high - low) * share)
        is_same_side = n_last >= 0 and (count >= k) == (n_last >= k)
        lean, n_last = lean * (1 / 3 if count >= k else 3.0) if is_same_side else 1.0, count
        if count >= k:
            high, n_high = below, count
        else:
            low, n_low = above, count
    return float(high)


@inline
def kth_upper(lists: Shortlists, member: int) -> float:
    """About the k-th least upper bound."""
    size = lists.sizes[member]
    return _near_kth(lists.entries[member, UPPER, :size], lists.k) if size >= lists.k else np.inf


@inline
def keep_within(lists: Shortlists, member: int, limit: float) -> None:
    entries, size, kept = lists.entries[member], lists.sizes[member], 0
    limit = lesser(lists.limits[member], limit)
    for first in range(0, size, LANES):
        bits = at_most(load(entries, (LOWER, first)), limit) & lanes_in_use(first, size)
        for field in (LOWER, UPPER, ROW):
            store_chosen(entries, (field, kept), load(entries, (field, first)), bits)
        kept += count_bits(bits)
    lists.limits[member], lists.sizes[member] = limit, kept
    lists.dues[member] = min(max(kept + 1 + kept // 2, lists.k), _room(lists))


@inline
def tighten(lists: Shortlists, member: int) -> None:
    keep_within(lists, member, kth_upper(lists, member))


@inline
def choose(lists: Shortlists, member: int, most: float, rows: Out[Vector]) -> int:
    """Copy the rows whose upper bound is within `most`. `keep_within` then drops them."""
    entries, size, n_rows = lists.entries[member], lists.sizes[member], 0
    for first in range(0, size, LANES):
        lowers = load(entries, (LOWER, first))
        bits = at_most(load(entries, (UPPER, first)), most) & at_most(lowers, lists.limits[member])
        bits &= lanes_in_use(first, size)
        store_chosen(rows, (n_rows,), load(entries, (ROW, first)), bits)
        store(entries, (LOWER, first), lowers + where(bits, splat(np.nan), 0.0))
        n_rows += count_bits(bits)
    return n_rows
