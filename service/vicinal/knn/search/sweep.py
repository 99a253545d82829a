"""A packet of queries on its way through the leaves of a scan."""

import numpy as np

from vicinal.knn.compiled import IntCube, IntMatrix, Ints, inline, kernel, unsigned
from vicinal.knn.search import shortlist
from vicinal.knn.search.best import Search, admit, avoids, begin, is_allowed
from vicinal.knn.search.cpu import LINE_WORDS
from vicinal.knn.search.gather import eight_distances, prefetch_cell
from vicinal.knn.search.grid import (
    HIDING_PENALTY,
    NEVER,
    bounds,
    round_query,
    threshold,
)
from vicinal.knn.search.indicators import embed, keeps_distances
from vicinal.knn.search.lanes import LANES, load, lowest_bit, prefetch, splat, store
from vicinal.knn.search.packet import STRETCH_WORDS, Leaves, Packet
from vicinal.knn.search.partition import (
    COLUMN,
    LEAF,
    RIGHT,
    START,
    STOP,
    box_distance,
)
from vicinal.knn.search.tile import (
    PANEL_ROWS,
    TILE_QUERIES,
    byte_line,
    byte_tile,
    manhattan_line,
    manhattan_tile,
    short_line,
    short_tile,
)

# Hiding a row before it is scored pays where this many of its words would be multiplied.
_MIN_HIDING_WORDS = 64
# Fewer visitors wait for memory whatever is done.
_MIN_FETCHING = 16


@inline
def _set_threshold(leaves: Leaves, packet: Packet, leaf: int, visitor: int) -> None:
    rounding, limit = packet.roundings[visitor], packet.lists.limits[packet.visitors[visitor]]
    packet.thresholds[visitor] = threshold(
        leaves.rows.space, leaves.packed.steps[leaf], rounding[0], rounding[1], rounding[2], limit
    )


@inline
def _next_hit(
    leaves: Leaves, packet: Packet, visitor: int, alone: bool, start: int, first_scores: IntMatrix
) -> tuple[int, int]:
    """The first panel where a tile of visitors has hits, and a bit for each that has some.

    The panels are those from `start` on whose `first_scores` are given.
    """
    words, thresholds = packet.words.words[visitor:], packet.thresholds[visitor:]
    stop = start + len(first_scores)
    for panel in range(start, stop):
        rows, firsts = leaves.packed.panels[panel], first_scores[unsigned(panel - start)]
        arrays = (rows, firsts, words, thresholds, packet.scores, packet.masks)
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
def _fetch_share(panels: IntCube, first: int, n_visitors: int) -> None:
    """Each tile of visitors fetches its share of the next stretch, while it works on this one."""
    each = panels.size // LINE_WORDS // n_visitors + 1
    stop = min((first + TILE_QUERIES) * each * LINE_WORDS, panels.size)
    for word in range(first * each * LINE_WORDS, stop, LINE_WORDS):
        prefetch(panels, (0, 0, word))


@inline
def _hide(leaves: Leaves, search: Search, packet: Packet, start: int, stop: int) -> bool:
    """Give these panels first scores with which no hidden row hits. Says whether any row may."""
    part, n_shown = leaves.partition, 0
    for panel in range(start, stop):
        rows, lowered = part.slots[panel * PANEL_ROWS :], packet.first_scores[panel - start]
        first_scores = leaves.packed.first_scores[panel]
        for lane in range(PANEL_ROWS):
            row, penalty = rows[lane], 0
            if row >= 0:
                is_shown = is_allowed(search, row)
                if len(part.duplicates):  # They are looked at if the row hits.
                    is_shown |= part.duplicates[unsigned(row)] >= 0
                penalty = HIDING_PENALTY * (1 - is_shown)
                n_shown += is_shown
            lowered[lane] = first_scores[lane] - penalty
    return n_shown > 0


@inline
def _list_hits(
    leaves: Leaves, search: Search, packet: Packet, leaf: int, panel: int, first: int, line: int
) -> None:
    """Shortlist the rows of a panel that passed for one line of a tile."""
    lists, visitor = packet.lists, first + line
    member, rounding = packet.visitors[visitor], packet.roundings[visitor]
    space, step, query = leaves.rows.space, leaves.packed.steps[leaf], packet.queries[member]
    passed = np.int64(np.uint32(packet.masks[line]))
    while passed:
        lane = lowest_bit(passed) // LANES * LANES
        scores, bits = load(packet.scores, (line, lane)), passed >> lane & 0xFF
        passed ^= bits << lane
        lower, upper = bounds(space, step, rounding[0], rounding[1], rounding[2], scores)
        slot = panel * PANEL_ROWS + lane
        shortlist.add(lists, member, leaves.partition, search, query, slot, bits, lower, upper)
    if lists.sizes[member] >= lists.dues[member]:
        is_bounded = packet.are_bounded[member]
        if is_bounded:
            shortlist.tighten(lists, member)
        if not is_bounded or shortlist.is_crowded(lists, member):
            _settle(leaves, search, packet, member, not is_bounded)
        _set_threshold(leaves, packet, leaf, visitor)


@inline
def _measure(leaves: Leaves, search: Search, packet: Packet, query: int, n_rows: int) -> None:
    """Apply the exact formula to the first of `packet.chosen`, and admit them."""
    rows, found = packet.chosen, packet.found
    for row in rows[:n_rows]:
        prefetch_cell(leaves.rows, int(row), 0)
        prefetch_cell(leaves.rows, int(row), min(search.queries.shape[1] - 1, 15))
    packet.tally[1] += n_rows
    store(rows, (n_rows,), splat(rows[0]))
    for first in range(0, n_rows, LANES):
        store(found, (first,), eight_distances(leaves.rows, rows[first:], search.queries[query]))
    admit(search, query, leaves.partition.duplicates, found[:n_rows], rows, packet.lists.scratch)


@kernel
def _settle(leaves: Leaves, search: Search, packet: Packet, member: int, wholly: bool) -> None:
    """Measure the likely winners, which rule out many others. The rest wait, if there is room."""
    lists, query = packet.lists, packet.queries[member]
    for most in (shortlist.kth_upper(lists, member), np.inf):
        n_rows = shortlist.choose(lists, member, most, packet.chosen)
        if n_rows:
            _measure(leaves, search, packet, query, n_rows)
        shortlist.keep_within(lists, member, search.distances[query, -1])
        if not (lists.sizes[member] and (wholly or shortlist.is_crowded(lists, member))):
            break


@kernel
def _visit(leaves: Leaves, search: Search, packet: Packet, leaf: int, n_visitors: int) -> None:
    for visitor in range(n_visitors):
        point = packet.coordinates[packet.visitors[visitor]]
        gap, residual, norm = round_query(
            leaves.rows.space, leaves.grids, leaves.packed, leaf, point, packet.words, visitor
        )
        rounding = packet.roundings[visitor]
        rounding[0], rounding[1], rounding[2] = gap, residual + leaves.packed.residuals[leaf], norm
        _set_threshold(leaves, packet, leaf, visitor)
    for unused in range(n_visitors, n_visitors + TILE_QUERIES):
        packet.thresholds[unused] = NEVER

    nodes, stretch = leaves.partition.nodes, 1 + STRETCH_WORDS // leaves.packed.panels.shape[1]
    end = nodes[leaf, STOP] // PANEL_ROWS
    packet.tally[0] += n_visitors * (nodes[leaf, STOP] - nodes[leaf, START])
    hides = search.hides_many and n_visitors * leaves.packed.panels.shape[1] >= _MIN_HIDING_WORDS
    for start in range(nodes[leaf, START] // PANEL_ROWS, end, stretch):
        stop, first = min(start + stretch, end), 0
        if hides and not _hide(leaves, search, packet, start, stop):
            continue
        first_scores = (
            packet.first_scores[: stop - start] if hides else leaves.packed.first_scores[start:stop]
        )
        while first < n_visitors:
            if n_visitors >= _MIN_FETCHING:
                _fetch_share(leaves.packed.panels[stop : stop + stretch], first, n_visitors)
            alone, panel = 4 * (n_visitors - first) <= TILE_QUERIES or n_visitors == 1, start
            while panel < stop:
                panel, hits = _next_hit(
                    leaves, packet, first, alone, panel, first_scores[panel - start :]
                )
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
def sweep(leaves: Leaves, search: Search, order: Ints, homes: Ints, packet: Packet) -> int:
    size, space, indicators = len(packet.points), leaves.rows.space, leaves.grids.indicators
    for first in range(0, len(order), size):
        if first and search.patience[0] < 0:
            return first
        members = order[first : first + size]
        for member, query in enumerate(members):
            packet.queries[member] = query
            shortlist.clear(packet.lists, member, begin(search, query))
            for column in range(search.queries.shape[1]):
                packet.points[member, column] = search.queries[query, column]
            point, box = packet.points[member], leaves.partition.boxes[0]
            embed(space, indicators, point, packet.coordinates[member])
            packet.are_bounded[member] = keeps_distances(space, indicators, box, point)
        _visit_homes(leaves, search, packet, members, homes)
        _visit_others(leaves, search, packet, members, homes)
        for member in range(len(members)):
            _settle(leaves, search, packet, member, True)
    return len(order)
