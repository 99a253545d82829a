"""A kd-partition of the distinct rows. The tree and the scan differ in what its leaves hold."""

from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import (
    Cube,
    IntMatrix,
    Ints,
    Matrix,
    Out,
    Vector,
    allocating_kernel,
    frozen,
    inline,
    kernel,
)
from vicinal.knn.search.duplicates import find_duplicates
from vicinal.knn.search.gather import prefetch_cell
from vicinal.knn.search.lanes import (
    LANES,
    greater,
    lane_max,
    lane_sum,
    lesser,
    load,
    padded,
    splat,
)
from vicinal.knn.search.space import Rows, Space, cell, read_point, term
from vicinal.knn.threads import spread

# The fields of a node. Nodes are in preorder, so a left child comes right after its parent.
N_FIELDS = 4
COLUMN, RIGHT, START, STOP = range(N_FIELDS)
LEAF = -1  # as RIGHT
MAX_DEPTH = 64
# Far more than the relative rounding error of a sum over any allowed number of columns.
SLACK = 1e-9

_MAX_SAMPLE = 128
_STRAY_RADIUS = 4.0


class Partition(NamedTuple):
    nodes: IntMatrix  # (n_nodes, 4). A leaf owns the slots from START to STOP.
    splits: Vector  # Left of a node are the cells below this. NaN where strays were set apart.
    boxes: Cube  # (n_nodes, 2, padded columns): the lowest and highest cell under a node
    slots: Ints  # the row in each slot, or −1 where a leaf is padded to whole panels
    duplicates: Ints

    def leaves(self) -> Ints:
        return np.flatnonzero(self.nodes[:, RIGHT] == LEAF).astype(np.int32)


def partition(
    rows: Rows, leaf_rows: int, panel_rows: int, shed_strays: bool, among: Ints | None = None
) -> Partition:
    """Split until leaves hold at most `leaf_rows`, and pad each to whole panels."""
    order, duplicates = find_duplicates(rows, among)
    nodes, splits = _grow(rows, order, leaf_rows, shed_strays)
    leaves = np.flatnonzero(nodes[:, RIGHT] == LEAF).astype(np.int32)
    sizes = nodes[leaves, STOP] - nodes[leaves, START]
    stops = np.cumsum(-(-sizes // panel_rows) * panel_rows, dtype=np.int32)
    starts = np.append(np.int32(0), stops[:-1])
    slots = np.full(stops[-1], -1, np.int32)
    slots[np.arange(len(order)) + np.repeat(starts - nodes[leaves, START], sizes)] = order
    nodes[leaves, START], nodes[leaves, STOP] = starts, stops

    width = padded(rows.values.shape[1])
    boxes = np.zeros((len(nodes), 2, width))
    grain = 1 + 500_000 // (leaf_rows * width)

    def box_leaves(start: int, stop: int) -> None:
        _box_leaves(rows, nodes, slots, leaves[start:stop], np.zeros(width), boxes)

    spread(box_leaves, len(leaves), grain)
    _box_parents(nodes, boxes)
    return Partition(
        frozen(nodes), frozen(splits), frozen(boxes), frozen(slots), frozen(duplicates)
    )


@inline
def box_distance(space: Space, boxes: Cube, node: int, queries: Matrix, query: int) -> float:
    """No more than the distance from a padded query to any row under a node."""
    total = splat(0.0)
    for column in range(0, boxes.shape[2], LANES):
        cells = load(queries, (query, column))
        low, high = load(boxes, (node, 0, column)), load(boxes, (node, 1, column))
        total += term(space, cells - lesser(greater(cells, low), high), load(space.caps, (column,)))
    return float(lane_sum(total)) * (1 - SLACK)


@inline
def look_ahead(rows: Rows, members: Ints, position: int) -> None:
    """Start to fetch a row that a loop over `members` reaches soon."""
    row = max(members[min(position + 12, len(members) - 1)], 0)
    prefetch_cell(rows, row, 0)
    prefetch_cell(rows, row, len(rows.space.fill) - 1)


@inline
def _sort(values: Out[Vector]) -> None:
    for end in range(1, len(values)):
        value, place = values[end], end
        while place > 0 and values[place - 1] > value:
            values[place] = values[place - 1]
            place -= 1
        values[place] = value


@inline
def _choose_split(space: Space, sample: Matrix, keys: Out[Vector]) -> tuple[int, float]:
    """The column where distinct sampled points differ most, and a value near its median."""
    best, widest = 0, -1.0
    for column in range(len(space.fill)):
        width, cap = 0.0, space.caps[column]
        mismatch = cap if space.manhattan else np.sqrt(cap)
        for i in range(1, len(sample)):
            width += lesser(abs(sample[i, column] - sample[i - 1, column]), mismatch)
        if width > widest:
            best, widest = column, width
    for i in range(len(sample)):
        keys[i] = sample[i, best]
    _sort(keys[: len(sample)])
    cut = 0
    for i in range(1, len(sample)):
        if keys[i] > keys[i - 1] and abs(2 * i - len(sample)) < abs(2 * cut - len(sample)):
            cut = i
    return best, keys[cut]


@inline
def _stray_radius(rows: Rows, members: Ints, sample: Out[Matrix], keys: Out[Vector]) -> float:
    """Put each member's distance from the middle in `keys`, and say how far is too far.

    A leaf of the scan has one grid, which a few far rows would make too coarse for the rest.
    """
    n_sampled, n_columns = min(len(sample), 9), len(rows.space.fill)
    stride = len(sample) // n_sampled
    for column in range(n_columns):
        for i in range(n_sampled):
            keys[i] = sample[i * stride, column]
        _sort(keys[:n_sampled])
        sample[0, column] = keys[n_sampled // 2]
    for i in range(len(members)):
        look_ahead(rows, members, i)
        read_point(rows, members[i], sample[1])
        terms = splat(0.0)
        for column in range(0, n_columns, LANES):
            offsets = load(sample, (1, column)) - load(sample, (0, column))
            terms = greater(terms, term(rows.space, offsets, load(rows.space.caps, (column,))))
        radius = lane_max(terms)
        keys[i] = radius if rows.space.manhattan else np.sqrt(radius)
    radii = keys[len(members) : len(members) + len(sample)]
    for i in range(len(radii)):
        radii[i] = keys[i * len(members) // len(radii)]
    _sort(radii)
    return float(_STRAY_RADIUS * radii[len(radii) // 2])


@inline
def _divide(members: Out[Ints], keys: Vector, limit: float, spare: Out[Ints]) -> int:
    """Move the members whose key is below the limit to the front, in order, and count them."""
    n_below = 0
    for i in range(len(members)):
        spare[i - n_below] = members[n_below] = members[i]
        n_below += keys[i] < limit
    for i in range(n_below, len(members)):
        members[i] = spare[i - n_below]
    return n_below


@allocating_kernel
def _grow(
    rows: Rows, order: Out[Ints], leaf_rows: int, shed_strays: bool
) -> tuple[IntMatrix, Vector]:
    """Make the nodes, and arrange `order` so that each owns a run of it."""
    nodes, splits = np.empty((2 * len(order), N_FIELDS), np.int32), np.empty(2 * len(order))
    keys, spare = np.empty(len(order) + _MAX_SAMPLE), np.empty(len(order), np.int32)
    samples = np.zeros((_MAX_SAMPLE, len(rows.space.caps)))  # padded
    n_nodes = 0
    pending = [(0, len(order), 1, -1)]
    while pending:
        start, stop, depth, parent = pending.pop()
        node, members = n_nodes, order[start:stop]
        n_nodes += 1
        if parent >= 0:
            nodes[parent, RIGHT] = node
        full, column, split, n_left = len(members) > leaf_rows, 0, np.nan, len(members)
        if depth < MAX_DEPTH and (full or (shed_strays and len(members) > 2 * LANES)):
            sample = samples[: min(len(members), _MAX_SAMPLE, 9 + len(members) // 64)]
            for i in range(len(sample)):
                read_point(rows, members[i * len(members) // len(sample)], sample[i])
            if full:
                column, split = _choose_split(rows.space, sample, keys)
                for i in range(len(members)):
                    keys[i] = cell(rows, members[i], column)
            limit = split if full else _stray_radius(rows, members, sample, keys)
            n_left = _divide(members, keys, limit, spare)
        nodes[node, COLUMN], nodes[node, RIGHT], splits[node] = column, LEAF, split
        nodes[node, START], nodes[node, STOP] = start, stop
        if 0 < n_left < len(members):
            pending.append((start + n_left, stop, depth + 1, node))
            pending.append((start, start + n_left, depth + 1, -1))
    return nodes[:n_nodes].copy(), splits[:n_nodes].copy()


@kernel
def _box_leaves(
    rows: Rows, nodes: IntMatrix, slots: Ints, leaves: Ints, point: Out[Vector], boxes: Out[Cube]
) -> None:
    for leaf in leaves:
        low, high = boxes[leaf, 0], boxes[leaf, 1]
        for column in range(len(rows.space.fill)):
            low[column], high[column] = np.inf, -np.inf
        for slot in range(nodes[leaf, START], nodes[leaf, STOP]):
            look_ahead(rows, slots, slot)
            if slots[slot] >= 0:
                read_point(rows, slots[slot], point)
                for column in range(len(rows.space.fill)):
                    low[column] = lesser(low[column], point[column])
                    high[column] = greater(high[column], point[column])


@kernel
def _box_parents(nodes: IntMatrix, boxes: Out[Cube]) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        right = nodes[node, RIGHT]
        if right != LEAF:
            for column in range(boxes.shape[2]):
                low = lesser(boxes[node + 1, 0, column], boxes[right, 0, column])
                high = greater(boxes[node + 1, 1, column], boxes[right, 1, column])
                boxes[node, 0, column], boxes[node, 1, column] = low, high
