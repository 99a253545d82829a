"""The integer scan, for many columns: large leaves that a packet of queries filters together."""

import sys
from functools import cached_property, lru_cache
from threading import Lock, get_ident
from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Longs, Matrix, Out, Vector, inline, kernel
from vicinal.knn.search import shortlist
from vicinal.knn.search.best import Search, admit, avoids, begin
from vicinal.knn.search.grid import (
    NEVER,
    Grids,
    Packed,
    Words,
    bounds,
    embed,
    lay_grids,
    pack,
    round_point,
    threshold,
)
from vicinal.knn.search.lanes import LANES, lesser, load, lowest_bit, padded, prefetch, splat, store
from vicinal.knn.search.partition import (
    COLUMN,
    LEAF,
    MAX_DEPTH,
    RIGHT,
    START,
    STOP,
    Partition,
    box_distance,
    partition,
)
from vicinal.knn.search.shortlist import Shortlists
from vicinal.knn.search.space import Rows, eight_distances
from vicinal.knn.search.tile import (
    HAS_BYTE_PRODUCT,
    PANEL_ROWS,
    TILE_QUERIES,
    byte_line,
    byte_tile,
    manhattan_line,
    manhattan_tile,
    short_line,
    short_tile,
)

PACKET_QUERIES = 128
# The words of the panels that all tiles pass over before the next ones are fetched.
_STRETCH_WORDS = 1024
# Measuring a row takes about as long as filtering this many in bytes.
_FILTERED_PER_MEASURED = 160
# Narrower rows are too small for the memory that a second packing takes.
_MIN_SHARPENED_COLUMNS = 64


class Leaves(NamedTuple):
    rows: Rows
    partition: Partition
    grids: Grids
    packed: Packed


class Packet(NamedTuple):
    """Work space for the queries that travel down the partition together."""

    queries: Out[Ints]
    lists: Shortlists
    chosen: Out[Vector]  # rows to measure
    found: Out[Vector]  # their distances
    points: Out[Matrix]  # padded
    coordinates: Out[Matrix]
    stack: Out[IntMatrix]  # (node, depth)
    active: Out[IntMatrix]  # at each depth: a count, then the members that got this far
    # The rest is for the members that visit one leaf, in the order of their visit.
    visitors: Out[Ints]
    words: Words
    roundings: Out[Matrix]  # (gap, blur, norm)
    thresholds: Out[Ints]
    scores: Out[IntMatrix]
    masks: Out[Ints]
    tally: Out[Longs]  # of rows filtered, and of rows measured

    @classmethod
    def make(cls, n_queries: int, k: int, n_columns: int, n_coordinates: int) -> "Packet":
        size = min(n_queries, PACKET_QUERIES, 1 + 100_000 // k)
        capacity = 8 * k + 512
        return cls(
            queries=np.empty(size, np.int32),
            lists=Shortlists.make(size, k, capacity),
            chosen=np.empty(capacity + LANES),
            found=np.empty(capacity + LANES),
            points=np.zeros((size, padded(n_columns))),
            coordinates=np.zeros((size, padded(n_coordinates))),
            stack=np.empty((MAX_DEPTH + 1, 2), np.int32),
            active=np.empty((MAX_DEPTH + 1, size + 1), np.int32),
            visitors=np.empty(size, np.int32),
            words=Words.make(size + TILE_QUERIES, n_coordinates),
            roundings=np.empty((size, 3)),
            thresholds=np.empty(size + TILE_QUERIES, np.int32),
            scores=np.empty((TILE_QUERIES, PANEL_ROWS), np.int32),
            masks=np.empty(TILE_QUERIES, np.int32),
            tally=np.zeros(2, np.int64),
        )


def _packet(leaves: Leaves, n_queries: int, k: int) -> Packet:
    shape = (k, leaves.rows.values.shape[1], int(leaves.grids.first_coordinates[-1]))
    if n_queries == 1 and k <= PACKET_QUERIES:
        return _small_packet(get_ident(), *shape)
    return Packet.make(n_queries, *shape)


@lru_cache(maxsize=64)
def _small_packet(thread: int, k: int, n_columns: int, n_coordinates: int) -> Packet:
    """Kept for its thread's next query, as making one costs more than a small search."""
    return Packet.make(1, k, n_columns, n_coordinates)


class Scan:
    """Bytes filter twice as fast as int16, and less sharply.

    So a scan starts in bytes where the CPU can multiply them, and counts the rows that it measures
    in vain. For a k at which those cost more than bytes save, it packs the rows again in int16.
    """

    def __init__(self, rows: Rows) -> None:
        n_columns = rows.values.shape[1]
        self.rows = rows
        self.partition = partition(rows, min(4096, 128 * n_columns), PANEL_ROWS, shed_strays=True)
        self._first = self._pack(in_bytes=HAS_BYTE_PRODUCT and not rows.space.manhattan)
        self._may_sharpen = self._first.grids.in_bytes and n_columns >= _MIN_SHARPENED_COLUMNS
        self._blurry_from_k = sys.maxsize
        self._lock = Lock()

    def _pack(self, in_bytes: bool) -> Leaves:
        grids = lay_grids(self.rows.space, self.partition, in_bytes)
        return Leaves(self.rows, self.partition, grids, pack(self.rows, self.partition, grids))

    @cached_property
    def _sharp(self) -> Leaves:
        return self._pack(in_bytes=False)

    @property
    def nbytes(self) -> int:
        """With room for what may be packed later."""
        packed = sum(array.nbytes for array in (*self._first.packed, self._first.grids.origins))
        return (3 if self._may_sharpen else 1) * packed + sum(a.nbytes for a in self.partition)

    def grain(self, k: int) -> int:
        """How many queries are worth a thread's while."""
        return max(PACKET_QUERIES, 2**26 // (self._first.packed.panels.size + 20_000 * k))

    def search(self, search: Search, order: Ints, homes: Ints) -> None:
        k = search.distances.shape[1]
        if k >= self._blurry_from_k:
            with self._lock:
                sharp = self._sharp
            _search(sharp, search, order, homes, _packet(sharp, len(order), k))
            return
        packet = _packet(self._first, len(order), k)
        _search(self._first, search, order, homes, packet)
        n_filtered, n_measured = packet.tally.tolist()
        is_blurry = _FILTERED_PER_MEASURED * (n_measured - k * len(order)) > n_filtered
        if is_blurry and self._may_sharpen and len(order) >= TILE_QUERIES:
            self._blurry_from_k = k


@inline
def _set_threshold(leaves: Leaves, packet: Packet, leaf: int, visitor: int) -> None:
    rounding, limit = packet.roundings[visitor], packet.lists.limits[packet.visitors[visitor]]
    packet.thresholds[visitor] = threshold(
        leaves.rows.space, leaves.grids.steps[leaf], rounding[0], rounding[1], rounding[2], limit
    )


@inline
def _next_hit(
    leaves: Leaves, packet: Packet, visitor: int, alone: bool, start: int, stop: int
) -> tuple[int, int]:
    """The first panel where a tile of visitors has hits, and a bit for each that has some."""
    words, thresholds = packet.words.words[visitor:], packet.thresholds[visitor:]
    for panel in range(start, stop):
        rows, first_scores = leaves.packed.panels[panel], leaves.packed.first_scores[panel]
        arrays = (rows, first_scores, words, thresholds, packet.scores, packet.masks)
        if leaves.grids.in_bytes:
            hits = byte_line(arrays) if alone else byte_tile(arrays)
        elif leaves.rows.space.manhattan:
            hits = manhattan_line(arrays) if alone else manhattan_tile(arrays)
        else:
            hits = short_line(arrays) if alone else short_tile(arrays)
        if hits:
            return panel, hits
    return stop, 0


@inline
def _list_hits(
    leaves: Leaves, search: Search, packet: Packet, leaf: int, panel: int, first: int, line: int
) -> None:
    """Shortlist the rows of a panel that passed for one line of a tile."""
    lists, visitor = packet.lists, first + line
    member, rounding = packet.visitors[visitor], packet.roundings[visitor]
    space, step, query = leaves.rows.space, leaves.grids.steps[leaf], packet.queries[member]
    passed = np.int64(np.uint32(packet.masks[line]))
    while passed:
        lane = lowest_bit(passed) // LANES * LANES
        scores, bits = load(packet.scores, (line, lane)), passed >> lane & 0xFF
        passed ^= bits << lane
        lower, upper = bounds(space, step, rounding[0], rounding[1], rounding[2], scores)
        slot = panel * PANEL_ROWS + lane
        shortlist.add(lists, member, leaves.partition, search, query, slot, bits, lower, upper)
    if lists.sizes[member] >= lists.dues[member]:
        if not leaves.grids.indicators:
            shortlist.tighten(lists, member)
        if leaves.grids.indicators or shortlist.is_crowded(lists, member):
            _settle(leaves, search, packet, member)
        _set_threshold(leaves, packet, leaf, visitor)


@inline
def _measure(leaves: Leaves, search: Search, packet: Packet, query: int, n_rows: int) -> None:
    """Apply the exact formula to the first of `packet.chosen`, and admit them."""
    rows, found, values = packet.chosen, packet.found, leaves.rows.values
    for row in rows[:n_rows]:
        prefetch(values, (int(row), 0))
        prefetch(values, (int(row), min(values.shape[1] - 1, 15)))
    packet.tally[1] += n_rows
    store(rows, (n_rows,), splat(rows[0]))
    for first in range(0, n_rows, LANES):
        store(found, (first,), eight_distances(leaves.rows, rows[first:], search.queries[query]))
    admit(search, query, leaves.partition.twins, found[:n_rows], rows, packet.lists.scratch)


@kernel
def _settle(leaves: Leaves, search: Search, packet: Packet, member: int) -> None:
    """Measure and empty a list. The likely winners go first, since they rule out many others."""
    lists, query = packet.lists, packet.queries[member]
    likely = limit = lists.limits[member]
    for are_likely in (True, False):
        n_rows = shortlist.choose(lists, member, limit, likely, are_likely, packet.chosen)
        if n_rows:
            _measure(leaves, search, packet, query, n_rows)
        limit = lesser(limit, search.distances[query, -1])
    shortlist.clear(lists, member, limit)


@kernel
def _visit(leaves: Leaves, search: Search, packet: Packet, leaf: int, n_visitors: int) -> None:
    for visitor in range(n_visitors):
        point = packet.coordinates[packet.visitors[visitor]]
        gap, residual, norm, _ = round_point(
            leaves.rows.space, leaves.grids, leaf, point, packet.words, visitor
        )
        rounding = packet.roundings[visitor]
        rounding[0], rounding[1], rounding[2] = gap, residual + leaves.packed.residuals[leaf], norm
        _set_threshold(leaves, packet, leaf, visitor)
    for unused in range(n_visitors, n_visitors + TILE_QUERIES):
        packet.thresholds[unused] = NEVER

    nodes, stretch = leaves.partition.nodes, 1 + _STRETCH_WORDS // leaves.packed.panels.shape[1]
    end = nodes[leaf, STOP] // PANEL_ROWS
    packet.tally[0] += n_visitors * (nodes[leaf, STOP] - nodes[leaf, START])
    for start in range(nodes[leaf, START] // PANEL_ROWS, end, stretch):
        stop, first = min(start + stretch, end), 0
        while first < n_visitors:
            alone, panel = 4 * (n_visitors - first) <= TILE_QUERIES or n_visitors == 1, start
            while panel < stop:
                panel, hits = _next_hit(leaves, packet, first, alone, panel, stop)
                while hits:
                    _list_hits(leaves, search, packet, leaf, panel, first, lowest_bit(hits))
                    hits &= hits - 1
                panel += 1
            first += 1 if alone else TILE_QUERIES


@inline
def _visit_homes(leaves: Leaves, search: Search, packet: Packet, order: Ints, homes: Ints) -> None:
    """A query's own leaf gives it a tight limit at once."""
    n_visitors = 0
    for member, query in enumerate(order):
        packet.visitors[n_visitors] = member
        n_visitors += 1
        if member + 1 == len(order) or homes[order[member + 1]] != homes[query]:
            _visit(leaves, search, packet, homes[query], n_visitors)
            n_visitors = 0


@inline
def _visit_others(leaves: Leaves, search: Search, packet: Packet, order: Ints, homes: Ints) -> None:
    """Walk the partition, at each node with the members that its box may still serve."""
    part, stack, active = leaves.partition, packet.stack, packet.active
    active[0, 0] = len(order)
    for member in range(len(order)):
        active[0, 1 + member] = member
    stack[0, 0], stack[0, 1], n_pending = 0, 1, 1
    while n_pending:
        n_pending -= 1
        node, depth = stack[n_pending, 0], stack[n_pending, 1]
        right, count, n_beyond = part.nodes[node, RIGHT], 0, 0
        reached = packet.visitors if right == LEAF else active[depth, 1:]
        for member in active[depth - 1, 1 : 1 + active[depth - 1, 0]]:
            query = order[member]
            if homes[query] == node or avoids(search, query, search.classes.of_nodes, node):
                continue
            nearest = box_distance(leaves.rows.space, part.boxes, node, packet.points, member)
            serves = nearest <= packet.lists.limits[member]
            reached[count] = member
            count += serves
            n_beyond += serves & (
                packet.points[member, part.nodes[node, COLUMN]] >= part.splits[node]
            )
        if count and right == LEAF:
            _visit(leaves, search, packet, node, count)
        elif count:
            active[depth, 0] = count
            near, far = (right, node + 1) if 2 * n_beyond > count else (node + 1, right)
            stack[n_pending, 0], stack[n_pending + 1, 0] = far, near
            stack[n_pending, 1] = stack[n_pending + 1, 1] = depth + 1
            n_pending += 2


@kernel
def _search(leaves: Leaves, search: Search, order: Ints, homes: Ints, packet: Packet) -> None:
    size = len(packet.points)
    for first in range(0, len(order), size):
        members = order[first : first + size]
        for member, query in enumerate(members):
            packet.queries[member] = query
            shortlist.clear(packet.lists, member, begin(search, query))
            for column in range(search.queries.shape[1]):
                packet.points[member, column] = search.queries[query, column]
            embed(
                leaves.rows.space, leaves.grids, packet.points[member], packet.coordinates[member]
            )
        _visit_homes(leaves, search, packet, members, homes)
        _visit_others(leaves, search, packet, members, homes)
        for member in range(len(members)):
            if not leaves.grids.indicators:
                shortlist.tighten(packet.lists, member)
            _settle(leaves, search, packet, member)
