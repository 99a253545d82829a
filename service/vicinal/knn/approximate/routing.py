"""Which groups, and then which cells, a query probes.

A list's price is its rank, times the fifth power of how much farther it is than the second nearest.
A query probes those whose price is within the effort. So one that lies deep in a cell probes few,
and one that is far from all of them probes many. For the same recall, that scans a quarter fewer
rows than a fixed number of probes does.
"""

from math import sqrt
from typing import NamedTuple, Self

import numpy as np

from vicinal.knn.approximate.estimates import any_within
from vicinal.knn.approximate.levels import Level, Probes, scan
from vicinal.knn.approximate.pool import Pool, count_within
from vicinal.knn.compiled import (
    IntMatrix,
    Ints,
    Longs,
    Out,
    SingleVector,
    allocating_kernel,
    frozen,
    inline,
    unsigned,
)
from vicinal.knn.search.best import Bits
from vicinal.knn.search.grid import Shorts
from vicinal.knn.search.lanes import lowest_bit
from vicinal.knn.search.tile import PANEL_ROWS

ALL: Bits = frozen(np.empty(0, np.uint8))

# So many estimates stay in the CPU's cache.
_BLOCK_ENTRIES = 2**20
_HALVINGS, _LEAST_GROUP_EFFORT = 7, 6.0
# Estimates err on the far side, by three standard deviations, so that none is zero or less.
_SLACK = -240.0


class Routes(NamedTuple):
    probes: Probes
    reaches: SingleVector  # the estimated distance of each query's second nearest


class Router(NamedTuple):
    top: Level  # one list, of all groups
    groups: Level  # of cells

    @classmethod
    def of(cls, centroids: Shorts, width: int, groups: Shorts, of_cells: IntMatrix) -> Self:
        return cls(flat(groups, width), Level.pack(groups, width, of_cells, centroids.__getitem__))

    def groups_of(self, queries: Shorts, effort: float) -> Probes:
        return route_flat(self.top, queries, _group_effort(effort)).probes

    def cells_of(self, queries: Shorts, groups: Probes, effort: float) -> Routes:
        return _routed(self.groups, queries, groups, effort)

    def route(self, queries: Shorts, effort: float) -> Routes:
        return self.cells_of(queries, self.groups_of(queries, effort), effort)


def _group_effort(effort: float) -> float:
    """A multiple of its power of 5/8, which trials on sentence embeddings found best.

    Roots are the same on every CPU, as a power might not be.
    """
    return max(1.5 * sqrt(effort) * sqrt(sqrt(sqrt(effort))), _LEAST_GROUP_EFFORT)


def flat(centroids: Shorts, width: int) -> Level:
    """One list of them all."""
    origin, cells = np.zeros_like(centroids[:1]), np.zeros((len(centroids), 1), np.int32)
    return Level.pack(origin, width, cells, centroids.__getitem__)


def route_flat(level: Level, queries: Shorts, effort: float) -> Routes:
    everyone = Probes(np.arange(len(queries) + 1), np.zeros(len(queries), np.int32))
    return _routed(level, queries, everyone, effort)


def _routed(level: Level, queries: Shorts, probes: Probes, effort: float) -> Routes:
    starts, cells, reaches = _route(level, queries, probes, effort, ALL)
    return Routes(Probes(starts, cells), reaches)


class _Register(NamedTuple):
    """One value, its bits, and one mask."""

    limit: Out[SingleVector]
    bits: Out[Ints]
    mask: Out[Ints]


@inline
def _take_nearest(values: Out[SingleVector], bits: Ints, room: _Register) -> tuple[int, float]:
    """Its place and value. Positive floats are ordered as their bits are, and NaN comes last."""
    room.bits[0] = _least(bits)
    for first in range(0, len(values), PANEL_ROWS):
        if any_within((values[np.uint64(first) :], room.limit, room.mask)):
            place = first + lowest_bit(room.mask[0])
            values[place] = np.nan
            return place, max(room.limit[0], 1.0)
    return 0, np.nan


@inline
def _least(bits: Ints) -> int:
    least = np.int32(2**31 - 1)
    for at in range(len(bits)):
        least = min(least, np.int32(bits[at] & 0x7FFFFFFF))
    return int(least)


@inline
def _member(level: Level, panels: Ints, place: int) -> int:
    panel, lane = divmod(np.uint64(place), np.uint64(PANEL_ROWS))
    return int(level.members[unsigned(panels[panel]), lane])


@inline
def _choose(
    level: Level,
    values: Out[SingleVector],
    bits: Ints,
    panels: Ints,
    effort: float,
    stamps: Out[Ints],
    stamp: int,
    room: _Register,
    chosen: Out[Ints],
) -> tuple[int, float]:
    """Returns how many members are chosen, and the distance of the second nearest.

    A member counts toward a rank once for each of its lists, and `stamps` keeps it from being
    chosen twice.
    """
    place, reach = _take_nearest(values, bits, room)
    chosen[0] = second = _member(level, panels, place)
    while second == chosen[0] and effort >= 2:
        place, value = _take_nearest(values, bits, room)
        if value != value:
            break
        second, reach = _member(level, panels, place), value
    if second == chosen[0]:
        return 1, reach
    chosen[1], stamps[chosen[0]], stamps[second], n_chosen = second, stamp, stamp, 2
    low, high = 1.0, np.sqrt(np.sqrt(effort / 2))
    for _ in range(_HALVINGS):
        ratio = np.sqrt(low * high)
        price = (2 + count_within(values, ratio * reach)) * ratio * (ratio * ratio) ** 2
        low, high = (ratio, high) if price <= effort else (low, ratio)
    room.limit[0] = low * reach
    for panel in range(len(values) // PANEL_ROWS):
        any_within((values[np.uint64(panel * PANEL_ROWS) :], room.limit, room.mask))
        passed, members = room.mask[0] & 0xFFFFFFFF, level.members[unsigned(panels[panel])]
        while passed and n_chosen < len(chosen):
            chosen[np.uint64(n_chosen)] = member = unsigned(members[np.uint64(lowest_bit(passed))])
            n_chosen, stamps[member] = n_chosen + (stamps[member] != stamp), stamp
            passed &= passed - 1
    return n_chosen, reach


@allocating_kernel
def _route(
    level: Level, queries: Shorts, probes: Probes, effort: float, everything: Bits
) -> tuple[Longs, Ints, SingleVector]:
    """The members of each query's lists that are worth the effort."""
    n_queries, firsts = len(queries), level.first_panels
    ends = np.zeros(n_queries + 1, np.int64)
    for query in range(n_queries):
        ends[query + 1] = ends[query]
        for cell in probes.cells[probes.starts[query] : probes.starts[query + 1]]:
            ends[query + 1] += PANEL_ROWS * (firsts[cell + 1] - firsts[cell])
    most = min(int(effort), np.diff(ends).max()) + 2
    room = min(ends[-1], _BLOCK_ENTRIES + np.diff(ends).max())
    values, panels = np.empty(room, np.float32), np.empty(room // PANEL_ROWS, np.int32)
    bits, stamps = values.view(np.int32), np.full(level.n_members, -1, np.int32)
    starts, reaches = np.zeros(n_queries + 1, np.int64), np.empty(n_queries, np.float32)
    word = np.empty(2, np.int32)
    register = _Register(word.view(np.float32), word, word[1:])
    chosen, start = np.empty(8 * n_queries + most, np.int32), 0
    while start < n_queries:
        stop = min(np.searchsorted(ends, ends[start] + _BLOCK_ENTRIES), n_queries)
        edges, sizes = ends[start : stop + 1] - ends[start], np.zeros(stop - start, np.int32)
        limits = np.zeros(stop - start, np.float32)
        pool = Pool(0, edges, sizes, values, panels, limits, limits, sizes, everything, edges)
        own = probes.starts[start : stop + 1]
        some = Probes(own - own[0], probes.cells[own[0] : own[-1]])
        scan(level, queries[start:stop], some, _SLACK, pool)
        for query in range(start, stop):
            first, last, end = edges[query - start], edges[query - start + 1], starts[query]
            if end + most > len(chosen):
                chosen = np.concatenate((chosen, np.empty_like(chosen)))
            count, reaches[query] = _choose(
                level,
                values[first:last],
                bits[first:last],
                panels[first // PANEL_ROWS :],
                effort,
                stamps,
                query,
                register,
                chosen[end : end + most],
            )
            starts[query + 1] = end + count
        start = stop
    return starts, chosen[: starts[-1]], reaches
