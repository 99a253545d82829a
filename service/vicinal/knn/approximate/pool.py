"""The estimates that a scan keeps for each query: all of them, or those near its k best.

Unlike a shortlist of the exact scan, a pool holds one float32 for a row, and a row may be in it
several times. Thousands of them are in use at once, and must stay in the CPU's cache.
"""

from typing import NamedTuple

import numpy as np

from vicinal.knn.approximate.estimates import copy_panel
from vicinal.knn.compiled import Ints, Longs, Out, SingleVector, inline, unsigned
from vicinal.knn.search.best import Bits, has_bit
from vicinal.knn.search.lanes import lowest_bit, prefetch
from vicinal.knn.search.tile import PANEL_ROWS

# As a size: the estimates cannot tell so many rows apart.
CROWDED = -1

_MAX_HALVINGS = 40


class Pool(NamedTuple):
    k: int  # or 0 to keep all
    starts: Out[Longs]  # of each query's entries, and then their number
    sizes: Out[Ints]
    values: Out[SingleVector]
    members: Out[Ints]  # of each entry; where all are kept, the panel of each 32
    # The rest is unused where all are kept.
    limits: Out[SingleVector]
    blurs: Out[SingleVector]  # how far beyond the k-th estimate a true neighbor's may lie
    dues: Out[Ints]  # the size at which to tighten
    allowed: Bits  # by member, or empty for all
    seen: Out[Longs]  # a hash table for `_distinct`, and last the number of its uses


@inline
def keep_all(pool: Pool, query: int, estimates: SingleVector, panel: int) -> None:
    first = pool.starts[query] + pool.sizes[query]
    copy_panel((estimates, pool.values[np.uint64(first) :]))
    pool.members[np.uint64(first) // np.uint64(PANEL_ROWS)] = panel
    pool.sizes[query] += PANEL_ROWS


@inline
def count_within(values: SingleVector, reach: float) -> int:
    count, most = np.int32(0), np.float32(reach)
    for at in range(len(values)):
        count = np.int32(count + (values[at] <= most))
    return int(count)


@inline
def _near_kth(values: SingleVector, k: int, spare: int, limit: float) -> float:
    """A value that at least k of them, and usually at most `spare` more, do not exceed.

    None of them exceeds `limit`.
    """
    low, high, n_high = 0.0, float(limit), len(values)
    if high == np.inf:
        high = 0.0
        for value in values:
            high = max(high, value)
    for _ in range(_MAX_HALVINGS):
        if n_high <= k + spare:
            break
        # Distances crowd toward the limit, so the first guesses stay near it.
        middle = (low + high) / 2 if low else 0.75 * high
        count = count_within(values, middle)
        low, high, n_high = (low, middle, count) if count >= k else (middle, high, n_high)
    return float(high)


@inline
def _keep_within(values: Out[SingleVector], members: Out[Ints], limit: float) -> int:
    n_kept = np.uint64(0)
    for at in range(len(values)):
        value = values[at]
        values[n_kept], members[n_kept] = value, members[at]
        n_kept += np.uint64(value <= limit)
    return int(n_kept)


@inline
def _distinct(values: Out[SingleVector], rows: Out[Ints], seen: Out[Longs]) -> int:
    """Keep each row once, with a mean of its estimates. An entry of `seen` names its use."""
    seen[-1] += 1
    n_kept, use, wrap = np.uint64(0), seen[-1], np.uint64(len(seen) - 2)
    for at, row in enumerate(rows):
        place = np.uint64(row * 0x9E3779B1 >> 12) & wrap
        while seen[place] >> 32 == use and rows[unsigned(seen[place])] != row:
            place = (place + np.uint64(1)) & wrap
        if seen[place] >> 32 == use:
            earlier = unsigned(seen[place])
            values[earlier] = (values[earlier] + values[at]) * np.float32(0.5)
        else:
            seen[place], rows[n_kept], values[n_kept] = (
                use << 32 | np.int64(n_kept),
                row,
                values[at],
            )
            n_kept += np.uint64(1)
    return int(n_kept)


@inline
def tighten(pool: Pool, query: int, spare: int) -> None:
    """The limit comes down to about the k-th estimate, or the `spare` after it, and the blur."""
    first, size = pool.starts[query], pool.sizes[query]
    values, rows = pool.values[first : first + size], pool.members[first : first + size]
    size, room = _distinct(values, rows, pool.seen), pool.starts[query + 1] - first - PANEL_ROWS
    if size >= pool.k:
        reach = _near_kth(values[:size], pool.k, spare, pool.limits[query]) + pool.blurs[query]
        pool.limits[query] = min(pool.limits[query], reach)
    size = _keep_within(values[:size], rows[:size], pool.limits[query])
    pool.sizes[query], pool.dues[query] = size, min(3 * size, room)
    if 4 * size > 3 * room:
        pool.sizes[query], pool.limits[query] = CROWDED, np.nan


@inline
def fetch_end(pool: Pool, query: int) -> None:
    end = pool.starts[query] + pool.sizes[query]
    prefetch(pool.values, (end,))
    prefetch(pool.members, (end,))


@inline
def keep_hits(pool: Pool, query: int, estimates: SingleVector, members: Ints, passed: int) -> None:
    first = pool.starts[query]
    end = np.uint64(first + pool.sizes[query])
    while passed:
        lane = np.uint64(lowest_bit(passed))
        passed &= passed - 1
        pool.values[end], pool.members[end] = estimates[lane], members[lane]
        end += np.uint64(not len(pool.allowed) or has_bit(pool.allowed, members[lane]))
    pool.sizes[query] = np.int64(end) - first
    if pool.sizes[query] >= pool.dues[query]:
        tighten(pool, query, pool.k // 4)
