"""Rows rounded to small integers, on a grid of its own for each leaf, and what that proves.

With x̂ and q̂ the rounded row and query, in steps of the grid, the triangle inequality puts the
true distance within the two rounding residuals of the exact integer distance between x̂ and q̂.
A query too far beyond the grid is first moved toward it, and the gap is accounted for apart.

Rounding in float64 adds a relative error far below SLACK, and an absolute one far below MARGIN
steps. No step is finer than MIN_STEP, so MARGIN also covers squares that underflow.

Shared indicators can shorten a distance, so for a query that has one only lower bounds hold.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vicinal import scratch
from vicinal.knn.compiled import (
    IntCube,
    IntMatrix,
    Ints,
    Matrix,
    Out,
    Vector,
    frozen,
    inline,
    kernel,
    unsigned,
)
from vicinal.knn.search.indicators import Indicators, embed
from vicinal.knn.search.lanes import (
    LANES,
    Lanes,
    greater,
    lane_sum,
    lesser,
    load,
    magnitude,
    padded,
    rounded,
    splat,
    square_root,
    store,
)
from vicinal.knn.search.partition import SLACK, START, STOP, Partition, look_ahead
from vicinal.knn.search.space import Rows, Space, read_point
from vicinal.knn.search.tile import BYTE_WORDS, PANEL_ROWS, QUERY_BIAS
from vicinal.knn.threads import spread

Bytes = Annotated[NDArray[np.uint8], "uint8", 2]
Shorts = Annotated[NDArray[np.int16], "int16", 2]

MARGIN = 1e-3
MIN_STEP = 1e-140
# Scores stay within ±SCORE_RANGE, so that a score minus a threshold fits in int32.
SCORE_RANGE = 2**29
NEVER = SCORE_RANGE + 1  # a threshold that no row reaches
ALWAYS = -SCORE_RANGE  # a threshold that every row reaches, but no padding
# Real scores lie between −3/4 and 1/4 of the range, so this takes any of them below ALWAYS.
HIDING_PENALTY = 3 * SCORE_RANGE // 2
_PADDING_SCORE = -2 * SCORE_RANGE + 2**20


class Grids(NamedTuple):
    """The coordinates that points are rounded in, and each leaf's grid."""

    indicators: Indicators
    in_bytes: bool  # or else in int16
    most_levels: float  # the largest integer on any grid
    origins: Matrix  # (n_nodes, padded coordinates)
    reaches: Vector  # from those


class Packed(NamedTuple):
    panels: IntCube  # (n_panels, n_words, 32)
    first_scores: IntMatrix  # (n_panels, 32). With these, a score is q̂·x̂ − ⌊x̂·x̂ / 2⌋.
    levels: Vector  # of each leaf
    steps: Vector
    residuals: Vector  # the largest in each leaf, in steps


class Words(NamedTuple):
    """One buffer of rounded points, seen in three ways."""

    words: Out[IntMatrix]
    octets: Out[Bytes]
    shorts: Out[Shorts]

    @classmethod
    def make(cls, n_points: int, n_coordinates: int) -> Words:
        words = np.zeros((n_points, padded(n_coordinates) // 2), np.int32)
        return cls(words, words.view(np.uint8), words.view(np.int16))


def lay_grids(space: Space, part: Partition, in_bytes: bool) -> Grids:
    """Center a grid on each box."""
    categorical = space.categorical
    low, high = (part.boxes[:, side, : len(categorical)] for side in (0, 1))
    indicators = Indicators.of(space, low[0], high[0])
    n_coordinates, heights = indicators.n_coordinates, indicators.marks[:, 1]

    middles = np.where(categorical, 0.0, low + (high - low) / 2)
    reach = np.where(categorical, heights, np.maximum(high - middles, middles - low)).max(axis=1)
    origins = np.zeros((len(middles), padded(n_coordinates)))
    origins[:, indicators.first_coordinates[:-1]] = middles
    room = SCORE_RANGE / 2 / n_coordinates
    levels = min(127 if in_bytes else 16_000, int(room / 2 if space.manhattan else room**0.5))
    return Grids(indicators, in_bytes, float(levels), frozen(origins), frozen(reach))


def pack(rows: Rows, part: Partition, grids: Grids) -> Packed:
    n_coordinates = grids.indicators.n_coordinates
    per_word, depth = (4, BYTE_WORDS) if grids.in_bytes else (2, 1)
    n_words = -(-n_coordinates // (per_word * depth)) * depth
    n_panels = len(part.slots) // PANEL_ROWS
    panels = scratch.aligned_zeros((n_panels, n_words, PANEL_ROWS), np.int32)
    first_scores = scratch.aligned_zeros((n_panels, PANEL_ROWS), np.int32)
    packing, leaves = Packed(panels, first_scores, *np.zeros((3, len(part.nodes)))), part.leaves()

    def pack_leaves(start: int, stop: int) -> None:
        points, words = np.zeros((2, padded(n_coordinates))), Words.make(1, n_coordinates)
        _pack(rows, part, grids, leaves[start:stop], points, words, packing)

    spread(pack_leaves, len(leaves), 1 + 64 // n_words)
    return Packed._make(frozen(np.asarray(array)) for array in packing)


@inline
def _size(space: Space, values: Lanes) -> Lanes:
    return magnitude(values) if space.manhattan else values * values


@inline
def _root(space: Space, total: float) -> float:
    return total if space.manhattan else float(np.sqrt(total))


@inline
def _power(space: Space, length: Lanes) -> Lanes:
    return length if space.manhattan else length * length


@inline
def _round_within(
    space: Space,
    grids: Grids,
    leaf: int,
    step: float,
    point: Vector,
    words: Words,
    place: int,
    levels: float,
    bias: float,
) -> tuple[float, float, float, float]:
    """Round onto a leaf's grid. Returns the gap, the residual, p̂·p̂ and the sum of p̂."""
    edge, zoom = levels * step, 1 / step
    gaps = residuals = squares = sums = splat(0.0)
    for coordinate in range(0, len(point), LANES):
        offset = load(point, (coordinate,)) - load(grids.origins, (leaf, coordinate))
        inside = lesser(greater(offset, -edge), edge)
        whole = rounded(inside * zoom)
        gaps += _size(space, offset - inside)
        residuals += _size(space, inside * zoom - whole)
        squares += whole * whole
        sums += whole
        if grids.in_bytes:
            store(words.octets, (place, coordinate), whole + bias)
        else:
            store(words.shorts, (place, coordinate), whole)
    return lane_sum(gaps), _root(space, lane_sum(residuals)), lane_sum(squares), lane_sum(sums)


@inline
def _bias(grids: Grids, levels: float) -> float:
    """No more than makes a query's bytes unsigned."""
    return float(lesser(levels + 1, QUERY_BIAS * grids.in_bytes))


@inline
def round_query(
    space: Space, grids: Grids, packed: Packed, leaf: int, point: Vector, words: Words, place: int
) -> tuple[float, float, float]:
    """Returns the gap, the residual and q̂·q̂.

    A gap blunts the bounds of a squared distance. So in int16 a few coordinates may lie far beyond
    the grid, as long as the query is no longer than the grid's corner, for which scores have room.
    """
    own, step = packed.levels[leaf], packed.steps[leaf]
    longest = own**2 * grids.indicators.first_coordinates[-1]
    levels = own if grids.in_bytes or space.manhattan else np.floor(np.sqrt(longest))
    while True:
        gap, residual, norm, _ = _round_within(
            space, grids, leaf, step, point, words, place, levels, _bias(grids, own)
        )
        if norm <= longest or levels <= own:
            return gap, residual, norm
        levels = greater(np.floor(levels / 3), own)


@inline
def threshold(space: Space, step: float, gap: float, blur: float, norm: float, limit: float) -> int:
    """The lowest score of a row that may lie within `limit`. `blur` is the sum of residuals."""
    left = limit * (1 + SLACK) - gap * (1 - SLACK) + _power(space, MARGIN * step)
    if left < 0:
        return NEVER
    reach = _power(space, _root(space, left) / step + blur + MARGIN)
    score = -reach if space.manhattan else (norm - reach) / 2
    return int(np.floor(greater(score, ALWAYS)))


@inline
def bounds(
    space: Space, step: float, gap: float, blur: float, norm: float, scores: Lanes
) -> tuple[Lanes, Lanes]:
    """What scores prove: the least and the most that each distance can be."""
    lengths = 0.0 - scores if space.manhattan else square_root(greater(norm - scores * 2.0, 0.0))
    # Halving x̂·x̂ dropped up to 1 from a square: at most 1 from its root, and 0.02 beyond 25.
    dropped = splat(0.0) if space.manhattan else greater(1.0 - lengths * 0.02, 0.02)
    least = _power(space, greater(lengths - (blur + MARGIN), 0.0) * step) + gap
    most = (lengths + dropped + (blur + MARGIN)) * step + _root(space, gap)
    return least * (1 - SLACK) - _power(space, MARGIN * step), _power(space, most) * (1 + SLACK)


@inline
def _may_overflow(words: Words, n_words: int, levels: float) -> bool:
    """Whether any query could take four of a row's products beyond the int16 that they share."""
    octets, most = words.octets[0], np.int32(0)
    for first in range(0, 4 * n_words, 8):
        for half in (first, first + 2):
            total = size = np.int32(0)
            for at in (half, half + 1, half + 4, half + 5):
                value = np.int32(np.int8(octets[unsigned(at)]))
                total, size = np.int32(total + value), np.int32(size + abs(value))
            most = max(most, np.int32(size + abs(total)))  # twice the sum of those of one sign
    return bool(most // 2 * (2 * levels + 1) >= 2**15)


@inline
def _pack_leaf(
    rows: Rows,
    part: Partition,
    grids: Grids,
    leaf: int,
    levels: float,
    points: Out[Matrix],
    words: Words,
    packing: Out[Packed],
) -> bool:
    """With the finest step that still covers the box. Says whether the levels suit its rows."""
    space, n_words = rows.space, packing.panels.shape[1]
    step = greater(grids.reaches[leaf] / levels * (1 + SLACK), MIN_STEP)
    packing.levels[leaf], packing.steps[leaf], packing.residuals[leaf] = levels, step, 0.0
    for slot in range(part.nodes[leaf, START], part.nodes[leaf, STOP]):
        panel, lane = slot // PANEL_ROWS, slot % PANEL_ROWS
        if part.slots[slot] < 0:
            packing.first_scores[panel, lane] = _PADDING_SCORE
            continue
        look_ahead(rows, part.slots, slot)
        read_point(rows, part.slots[slot], points[0])
        embed(space, grids.indicators, points[0], points[1])
        _, residual, square, total = _round_within(
            space, grids, leaf, step, points[1], words, 0, levels, 0.0
        )
        if grids.in_bytes and BYTE_WORDS > 1 and _may_overflow(words, n_words, levels):
            return False
        packing.residuals[leaf] = greater(packing.residuals[leaf], residual)
        for word in range(n_words):
            packing.panels[panel, word, lane] = words.words[0, word]
        if not space.manhattan:
            excess = int(_bias(grids, levels) * total)  # of every query's product
            packing.first_scores[panel, lane] = -(int(square) // 2) - excess
    return True


@kernel
def _pack(
    rows: Rows,
    part: Partition,
    grids: Grids,
    leaves: Ints,
    points: Out[Matrix],
    words: Words,
    packing: Out[Packed],
) -> None:
    for leaf in leaves:
        levels = grids.most_levels
        while not _pack_leaf(rows, part, grids, leaf, levels, points, words, packing):
            levels -= 8  # Any rows suit 63.
