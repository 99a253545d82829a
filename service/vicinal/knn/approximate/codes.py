"""Offsets from a centroid, rounded to bytes with a step of their own.

No code is longer than its bound, so by Cauchy and Schwarz the product of two fits in int16.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vicinal import scratch
from vicinal.knn.approximate.estimates import (
    SLACK,
    SQUARE,
    STEP,
    estimate_line,
    estimate_tile,
)
from vicinal.knn.approximate.offsets import ONE, squared_offset, write_code
from vicinal.knn.compiled import (
    IntCube,
    IntMatrix,
    Ints,
    Longs,
    Out,
    SingleCube,
    Singles,
    frozen,
    inline,
    kernel,
    unsigned,
)
from vicinal.knn.search.grid import Bytes, Shorts
from vicinal.knn.search.tile import PANEL_ROWS, QUERY_BIAS, TILE_QUERIES

Point = Annotated[NDArray[np.int16], "int16", 1]

# The sum of two products of bytes must not saturate, though a query's have their bias.
_QUERY_LENGTH, _ROW_LEVELS = 126.0, 63.0


class Codes(NamedTuple):
    """Points in panels. A slot without one has the square NaN, and so never hits."""

    panels: IntCube  # (n_panels, n_words, 32)
    starts: IntMatrix  # (n_panels, 32): what cancels the bias of a query's bytes
    terms: SingleCube  # (n_panels, 2, 32): each offset's squared length, and its step

    @classmethod
    def room(cls, n_panels: int, width: int) -> Codes:
        """Writable, for `encode`."""
        terms = scratch.aligned_zeros((n_panels, 2, PANEL_ROWS), np.float32)
        terms[:, SQUARE] = np.nan
        panels = scratch.aligned_zeros((n_panels, -(-width // 4), PANEL_ROWS), np.int32)
        return cls(panels, scratch.aligned_zeros((n_panels, PANEL_ROWS), np.int32), terms)

    def encode(self, slots: Longs, points: Shorts, centroids: Shorts, cells: Ints) -> None:
        """Put each point, as its offset from the centroid of its cell, in its slot, if any."""
        code = np.empty((1, points.shape[1]), np.uint8)
        room = np.empty(1, np.int32), code, code.view(np.int32)
        _encode(points, centroids, cells, slots, *room, *self)

    def frozen(self) -> Codes:
        return Codes(frozen(self.panels), frozen(self.starts), frozen(self.terms))


class Visitors(NamedTuple):
    """Work space for the queries that meet the same panels."""

    words: Out[IntMatrix]
    zooms: Out[Ints]
    terms: Out[Singles]
    estimates: Out[Singles]  # of one tile
    masks: Out[Ints]


@inline
def arrive(
    visitors: Visitors, chosen: Ints, queries: Shorts, centroid: Point, slack: float
) -> None:
    """Round the chosen queries. Estimates will be less by `slack`, in units of a product.

    Three short loops overlap their latencies, as one long one would not.
    """
    terms, zooms = visitors.terms, visitors.zooms
    for place, query in enumerate(chosen):
        terms[place, SQUARE] = squared_offset((queries[unsigned(query)], centroid))
    for place in range(len(chosen)):
        zoom = np.float32(ONE * _QUERY_LENGTH) / np.sqrt(terms[place, SQUARE] + np.float32(1))
        zooms[place] = min(zoom, np.float32(ONE - 1))
        terms[place, STEP], terms[place, SLACK] = (
            np.float32(2 * ONE) / np.float32(zooms[place]),
            slack,
        )
    for place, query in enumerate(chosen):
        write_code(
            (queries[unsigned(query)], centroid, zooms[place:], QUERY_BIAS, visitors.words[place])
        )


@inline
def estimate(
    codes: Codes, panel: int, visitors: Visitors, first: int, count: int
) -> tuple[int, int]:
    """For some of `count` visitors from `first` on: how many, and a bit for each with a hit."""
    rows, starts, terms = codes.panels[panel], codes.starts[panel], codes.terms[panel]
    words, own = visitors.words[first:], visitors.terms[first:]
    arrays = (rows, starts, words, terms, own, visitors.estimates, visitors.masks)
    if count == 1 or 4 * count <= TILE_QUERIES:
        return 1, estimate_line(arrays)
    n_done = min(count, TILE_QUERIES)
    return n_done, estimate_tile(arrays) & ((1 << n_done) - 1)


@inline
def _largest_offset(point: Point, centroid: Point) -> int:
    largest = np.int32(0)
    for at in range(len(point)):
        largest = max(largest, np.int32(abs(np.int32(point[at] - centroid[at]))))
    return int(largest)


@inline
def _sums(code: Bytes) -> tuple[int, int]:
    total = squares = np.int32(0)
    for at in range(code.shape[1]):
        value = np.int32(np.int8(code[0, at]))
        total, squares = np.int32(total + value), np.int32(squares + value * value)
    return int(total), int(squares)


@kernel
def _encode(
    points: Shorts,
    centroids: Shorts,
    cells: Ints,
    slots: Longs,
    zoom: Out[Ints],
    code: Bytes,
    words: Out[IntMatrix],
    panels: Out[IntCube],
    starts: Out[IntMatrix],
    terms: Out[SingleCube],
) -> None:
    # Rounding lengthens a query's code by at most half a step in each coordinate.
    longest = (2**15 - 1) / (_QUERY_LENGTH + np.sqrt(points.shape[1]) / 2)
    for row, slot in enumerate(slots):
        if slot < 0:
            continue
        point, centroid = points[row], centroids[cells[row]]
        square = squared_offset((point, centroid))
        by_cell = _ROW_LEVELS / (_largest_offset(point, centroid) + 1)
        zoom[0] = min(ONE - 1, ONE * min(by_cell, 0.97 * longest / np.sqrt(square + 1.0)))
        while True:
            write_code((point, centroid, zoom, 0, words[0]))
            total, squares = _sums(code)
            if squares <= longest * longest:
                break
            zoom[0] -= zoom[0] // 8
        panel, lane = slot // PANEL_ROWS, slot % PANEL_ROWS
        terms[panel, SQUARE, lane], terms[panel, STEP, lane] = square, ONE / zoom[0]
        starts[panel, lane] = -QUERY_BIAS * total & 0xFFFF
        for word in range(panels.shape[1]):
            panels[panel, word, lane] = words[0, word]
