"""Members listed under centroids, and the scan of the lists that a batch of queries probes.

A batch is turned round, so that a list's panels are read once for all its visitors.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from vicinal.knn.approximate.codes import Codes, Visitors, arrive, estimate
from vicinal.knn.approximate.estimates import LIMIT, N_QUERY_TERMS
from vicinal.knn.approximate.pool import Pool, fetch_end, keep_all, keep_hits
from vicinal.knn.compiled import (
    IntMatrix,
    Ints,
    Longs,
    Out,
    allocating_kernel,
    frozen,
    inline,
    kernel,
    unsigned,
)
from vicinal.knn.search.cpu import LINE_WORDS
from vicinal.knn.search.grid import Shorts
from vicinal.knn.search.lanes import lowest_bit, prefetch
from vicinal.knn.search.tile import PANEL_ROWS, TILE_QUERIES
from vicinal.knn.threads import spread

NO_CELL = -1
BLOCK_ROWS = 2048

_MAX_VISITORS, _MAX_FETCHED = 32, 12
_RADIX_BITS = 8


class Level(NamedTuple):
    centroids: Shorts
    first_panels: Ints  # of each list, and then the number of panels
    codes: Codes
    members: IntMatrix  # (n_panels, 32)
    n_members: int

    @classmethod
    def pack(
        cls, centroids: Shorts, width: int, cells: IntMatrix, read: Callable[[Ints], Shorts]
    ) -> Self:
        """`cells` has the lists of each member, or NO_CELL, and `read` gives its coordinates."""
        listed = cells.ravel()
        entries = np.argsort(listed, kind="stable")[np.count_nonzero(listed == NO_CELL) :]
        sizes = np.bincount(listed[entries], minlength=len(centroids))
        firsts = np.append(np.int32(0), np.cumsum(-(-sizes // PANEL_ROWS), dtype=np.int32))
        gaps = PANEL_ROWS * firsts[:-1].astype(np.int64) - (np.cumsum(sizes) - sizes)
        slots, members = np.full(cells.shape, -1), np.zeros((firsts[-1], PANEL_ROWS), np.int32)
        taken = np.arange(len(entries)) + np.repeat(gaps, sizes)
        slots.ravel()[entries], members.ravel()[taken] = taken, entries // cells.shape[1]
        codes = Codes.room(len(members), width)

        def fill(start: int, stop: int) -> None:
            points = read(np.arange(start, stop, dtype=np.int32))
            for own_slots, own_cells in zip(slots[start:stop].T, cells[start:stop].T, strict=True):
                codes.encode(own_slots.copy(), points, centroids, own_cells.copy())

        spread(fill, len(cells), BLOCK_ROWS)
        return cls(frozen(centroids), frozen(firsts), codes.frozen(), frozen(members), len(cells))


class Probes(NamedTuple):
    """The lists that each query visits. Its nearest comes first."""

    starts: Out[Longs]  # of each query's, and then their number
    cells: Out[Ints]


@inline
def _fetch(codes: Codes, panel: int, start: int, stop: int) -> None:
    """Some of a panel's words, ahead of their use."""
    for word in range(start, min(stop, codes.panels.shape[1])):
        for lane in range(0, PANEL_ROWS, LINE_WORDS):
            prefetch(codes.panels, (panel, word, lane))


@inline
def _fetch_point(points: Shorts, row: int) -> None:
    for at in range(0, points.shape[1], 2 * LINE_WORDS):
        prefetch(points, (row, at))


@inline
def _visit(
    level: Level, cell: int, chosen: Ints, following: int, visitors: Visitors, pool: Pool
) -> None:
    """`following` is the panel that comes after this list's, or −1 if they are all in the cache."""
    codes, last = level.codes, level.first_panels[cell + 1] - 1
    words_each = unsigned(codes.panels.shape[1]) // unsigned(len(chosen)) + 1
    for panel in range(level.first_panels[cell], last + 1):
        first, ahead = 0, panel + 1 if panel < last else following
        if following >= 0:
            for lane in range(0, PANEL_ROWS, LINE_WORDS):
                prefetch(codes.starts, (ahead, lane))
                prefetch(codes.terms, (ahead, 0, lane))
                prefetch(codes.terms, (ahead, 1, lane))
                prefetch(level.members, (ahead, lane))
        while first < len(chosen):
            count, hits = estimate(codes, panel, visitors, first, len(chosen) - first)
            if following >= 0:
                _fetch(codes, ahead, first * words_each, (first + count) * words_each)
            if not pool.k:
                for line in range(count):
                    query = unsigned(chosen[unsigned(first + line)])
                    keep_all(pool, query, visitors.estimates[unsigned(line)], panel)
                hits = 0
            while hits:
                line = unsigned(lowest_bit(hits))
                hits &= hits - 1
                place, passed = unsigned(first) + line, visitors.masks[line] & 0xFFFFFFFF
                query = unsigned(chosen[place])
                keep_hits(pool, query, visitors.estimates[line], level.members[panel], passed)
                visitors.terms[place, LIMIT] = pool.limits[query]
            first += count


@kernel
def _visit_all(
    level: Level,
    queries: Shorts,
    cells: Ints,
    listed: Ints,
    slack: float,
    visitors: Visitors,
    pool: Pool,
) -> None:
    """`listed` has the visitors of each list in turn, and `cells` the list of each."""
    start = 0
    while start < len(listed):
        cell, stop = cells[start], start + 1
        while stop < min(start + _MAX_VISITORS, len(listed)) and cells[stop] == cell:
            stop += 1
        chosen, following = listed[start:stop], cells[min(stop, len(cells) - 1)]
        arrive(visitors, chosen, queries, level.centroids[cell], slack)
        for place, query in enumerate(chosen):
            visitors.terms[place, LIMIT] = pool.limits[unsigned(query)]
            if pool.k:
                fetch_end(pool, unsigned(query))
        _fetch_point(level.centroids, following)
        for query in listed[stop : stop + min(len(chosen), _MAX_FETCHED)]:
            _fetch_point(queries, query)
        _visit(level, cell, chosen, level.first_panels[following] if pool.k else -1, visitors, pool)
        start = stop


@allocating_kernel
def scan(level: Level, queries: Shorts, probes: Probes, slack: float, pool: Pool) -> None:
    """Give the pool the estimates of the members of each query's lists."""
    cells, listed = probes.cells.copy(), np.empty(len(probes.cells), np.int32)
    for query in range(len(queries)):
        listed[probes.starts[query] : probes.starts[query + 1]] = query
    # A radix sort costs as little for one query as for many.
    shift, digits = 0, (1 << _RADIX_BITS) - 1
    sorted_cells, sorted_listed = np.empty_like(cells), np.empty_like(listed)
    while (len(level.centroids) - 1) >> shift:
        places = np.zeros(digits + 2, np.uint32)
        for cell in cells:
            places[unsigned((cell >> shift & digits) + 1)] += 1
        for digit in range(digits):
            places[digit + 1] += places[digit]
        for at, cell in enumerate(cells):
            digit = unsigned(cell >> shift & digits)
            sorted_cells[places[digit]], sorted_listed[places[digit]] = cell, listed[at]
            places[digit] += 1
        shift, cells, sorted_cells = shift + _RADIX_BITS, sorted_cells, cells
        listed, sorted_listed = sorted_listed, listed
    size = min(len(queries), _MAX_VISITORS) + TILE_QUERIES
    visitors = Visitors(
        np.zeros((size, queries.shape[1] // 4), np.int32),
        np.empty(size, np.int32),
        np.zeros((size, N_QUERY_TERMS), np.float32),
        np.empty((TILE_QUERIES, PANEL_ROWS), np.float32),
        np.empty(TILE_QUERIES, np.int32),
    )
    _visit_all(level, queries, cells, listed, slack, visitors, pool)
