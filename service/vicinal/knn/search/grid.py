"""Rows rounded to small integers, on a grid of its own for each leaf, and what that proves.

With x̂ and q̂ the rounded row and query, in steps of the grid, the triangle inequality puts the
true distance within the two rounding residuals of the exact integer distance between x̂ and q̂.
A query too far beyond the grid is first moved toward it, and the gap is accounted for apart.

Rounding in float64 adds a relative error far below SLACK, and an absolute one far below MARGIN
steps. No step is finer than MIN_STEP, so MARGIN also covers squares that underflow.

Indicators can shorten a distance, so with them lower bounds hold, and upper bounds are not used.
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
from vicinal.knn.search.tile import BYTE_LEVELS, BYTE_WORDS, PANEL_ROWS, QUERY_BIAS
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
    levels: float  # the largest integer
    origins: Matrix  # (n_nodes, padded coordinates)
    steps: Vector


class Packed(NamedTuple):
    panels: IntCube  # (n_panels, n_words, 32)
    first_scores: IntMatrix  # (n_panels, 32). With these, a score is q̂·x̂ − ⌊x̂·x̂ / 2⌋.
    residuals: Vector  # the largest in each leaf, in steps


class Words(NamedTuple):
    """One buffer of rounded points, seen in three ways."""

    words: Out[IntMatrix]
    octets: Out[Bytes]
    shorts: Out[Shorts]

    @classmethod
    def make(cls, n_points: int, n_coordinates: int) -> "Words":
        words = np.zeros((n_points, padded(n_coordinates) // 2), np.int32)
        return cls(words, words.view(np.uint8), words.view(np.int16))


def lay_grids(space: Space, part: Partition, in_bytes: bool) -> Grids:
    """Center a grid on each box, with the finest step that still covers it."""
    categorical = space.categorical
    low, high = (part.boxes[:, side, : len(categorical)] for side in (0, 1))
    indicators = Indicators.of(space, low[0], high[0])
    n_coordinates, heights = indicators.n_coordinates, indicators.marks[:, 1]

    middles = np.where(categorical, 0.0, low + (high - low) / 2)
    reach = np.where(categorical, heights, np.maximum(high - middles, middles - low)).max(axis=1)
    origins = np.zeros((len(middles), padded(n_coordinates)))
    origins[:, indicators.first_coordinates[:-1]] = middles
    room = SCORE_RANGE / 2 / n_coordinates
    levels = min(
        BYTE_LEVELS if in_bytes else 16_000, int(room / 2 if space.manhattan else room**0.5)
    )
    steps = np.maximum(reach / levels * (1 + SLACK), MIN_STEP)
    return Grids(indicators, in_bytes, float(levels), frozen(origins), frozen(steps))


def pack(rows: Rows, part: Partition, grids: Grids) -> Packed:
    n_coordinates = grids.indicators.n_coordinates
    per_word, depth = (4, BYTE_WORDS) if grids.in_bytes else (2, 1)
    n_words = -(-n_coordinates // (per_word * depth)) * depth
    n_panels = len(part.slots) // PANEL_ROWS
    panels = scratch.aligned_zeros((n_panels, n_words, PANEL_ROWS), np.int32)
    first_scores = scratch.aligned_zeros((n_panels, PANEL_ROWS), np.int32)
    residuals, leaves = np.zeros(len(part.nodes)), part.leaves()

    def pack_leaves(start: int, stop: int) -> None:
        points, words = np.zeros((2, padded(n_coordinates))), Words.make(1, n_coordinates)
        _pack(rows, part, grids, leaves[start:stop], points, words, panels, first_scores, residuals)

    spread(pack_leaves, len(leaves), 1 + 64 // n_words)
    return Packed(frozen(panels), frozen(first_scores), frozen(residuals))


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
    point: Vector,
    words: Words,
    place: int,
    levels: float,
    bias: float,
) -> tuple[float, float, float, float]:
    """Round onto a leaf's grid. Returns the gap, the residual, p̂·p̂ and the sum of p̂."""
    edge, zoom = levels * grids.steps[leaf], 1 / grids.steps[leaf]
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
def round_query(
    space: Space, grids: Grids, leaf: int, point: Vector, words: Words, place: int
) -> tuple[float, float, float]:
    """Returns the gap, the residual and q̂·q̂.

    A gap blunts the bounds of a squared distance. So in int16 a few coordinates may lie far beyond
    the grid, as long as the query is no longer than the grid's corner, for which scores have room.
    """
    longest = grids.levels**2 * grids.indicators.first_coordinates[-1]
    levels = grids.levels if grids.in_bytes or space.manhattan else np.floor(np.sqrt(longest))
    while True:
        gap, residual, norm, _ = _round_within(
            space, grids, leaf, point, words, place, levels, QUERY_BIAS
        )
        if norm <= longest or levels <= grids.levels:
            return gap, residual, norm
        levels = greater(np.floor(levels / 3), grids.levels)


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


@kernel
def _pack(
    rows: Rows,
    part: Partition,
    grids: Grids,
    leaves: Ints,
    points: Out[Matrix],
    words: Words,
    panels: Out[IntCube],
    first_scores: Out[IntMatrix],
    residuals: Out[Vector],
) -> None:
    space = rows.space
    for leaf in leaves:
        for slot in range(part.nodes[leaf, START], part.nodes[leaf, STOP]):
            panel, lane = slot // PANEL_ROWS, slot % PANEL_ROWS
            if part.slots[slot] < 0:
                first_scores[panel, lane] = _PADDING_SCORE
                continue
            look_ahead(rows, part.slots, slot)
            read_point(rows, part.slots[slot], points[0])
            embed(space, grids.indicators, points[0], points[1])
            _, residual, square, total = _round_within(
                space, grids, leaf, points[1], words, 0, grids.levels, 0.0
            )
            residuals[leaf] = greater(residuals[leaf], residual)
            for word in range(panels.shape[1]):
                panels[panel, word, lane] = words.words[0, word]
            if not space.manhattan:
                excess = grids.in_bytes * QUERY_BIAS * int(total)  # of every query's product
                first_scores[panel, lane] = -(int(square) // 2) - excess
