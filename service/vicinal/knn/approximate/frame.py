"""Points as a few coordinates in int16, which is all that the cells know of them.

Where leading principal components rank neighbors nearly as all do, they are the coordinates, and
one more holds the length of the rest, the tail. The rotation is the scan's product of int16.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import eigh

from vicinal.knn.approximate.offsets import MAX_LENGTH, in_blocks
from vicinal.knn.compiled import (
    Cube,
    IntCube,
    IntMatrix,
    Ints,
    Mask,
    Matrix,
    Out,
    Vector,
    frozen,
    inline,
    kernel,
)
from vicinal.knn.search import Space
from vicinal.knn.search.grid import Shorts, Words
from vicinal.knn.search.indicators import Indicators, embed
from vicinal.knn.search.lanes import LANES, lane_sum, load, padded, rounded, splat, store
from vicinal.knn.search.tile import PANEL_ROWS, TILE_QUERIES, short_tile

# The lengths of a rounded point and of an axis, whose product stays within the scan's scores.
_POINT_LENGTH, _AXIS_LENGTH = 32_000.0, 16_000.0
_USUAL_QUANTILE, _USUAL_LENGTH = 0.999, MAX_LENGTH / 2
_MIN_ROTATED, _MAX_ROTATED, _MOST_KEPT = 48, 4096, 0.8
# Enough components keep this share of the ten nearest among their own first sixteen.
_N_NEAREST, _N_FIRST, _SHARE_KEPT = 10, 16, 0.992


class Frame(NamedTuple):
    indicators: Indicators
    origin: Vector  # padded with zeros to whole lanes
    zoom: float
    axes: IntCube  # as the scan's panels; none if points are not rotated
    width: int  # of the coordinates, with the tail

    @classmethod
    def fit(cls, space: Space, sample: Matrix, queries: Matrix, neighbors: Cube) -> Self:
        """`neighbors` has the points of each query's nearest rows, in order."""
        # With one code to spare, so that a query's blank is no nearer to one category than another.
        high = sample.max(axis=0) + space.categorical / space.scale
        indicators = Indicators.of(space, sample.min(axis=0), high)
        n_coordinates = indicators.n_coordinates

        def embedded(points: Matrix) -> Matrix:
            found = np.zeros((len(points), padded(n_coordinates)))
            _embed_all(space, indicators, points, found)
            return found

        sample = embedded(sample)
        origin = sample.mean(axis=0)
        sample -= origin
        usual = np.quantile(np.linalg.norm(sample, axis=1), _USUAL_QUANTILE)
        zoom, axes = _USUAL_LENGTH / max(float(usual), 1e-140), np.empty((0, len(origin)))
        if _MIN_ROTATED <= n_coordinates <= _MAX_ROTATED:
            near = embedded(neighbors.reshape(-1, neighbors.shape[2]))
            offsets = near.reshape(*neighbors.shape[:2], -1) - embedded(queries)[:, None]
            axes = _leading_axes(_singles(sample * zoom), _singles(offsets * zoom))
        width = len(axes) + 1 if len(axes) else n_coordinates
        return cls(indicators, frozen(origin), zoom, frozen(_panels_of(axes)), width)

    def coordinates(self, space: Space, points: Matrix) -> tuple[Shorts, Mask]:
        """And which points lie too far out for them, and so were drawn in."""
        found = np.zeros((len(points), in_blocks(self.width)), np.int16)
        far = np.empty(len(points), bool)
        _place(space, self, points, _Room.make(len(self.origin)), found, far)
        return found, far


class _Room(NamedTuple):
    offset: Out[Vector]
    words: Words
    sizes: Out[Matrix]  # of a tile's points: a step of the rounded point, and its squared length
    starts: Out[Ints]
    thresholds: Out[Ints]
    scores: Out[IntMatrix]
    masks: Out[Ints]

    @classmethod
    def make(cls, width: int) -> Self:
        return cls(
            np.zeros(width),
            Words.make(TILE_QUERIES, width),
            np.zeros((TILE_QUERIES, 2)),
            np.zeros(PANEL_ROWS, np.int32),
            np.full(TILE_QUERIES, -(2**30), np.int32),
            np.empty((TILE_QUERIES, PANEL_ROWS), np.int32),
            np.empty(TILE_QUERIES, np.int32),
        )


def _singles(values: Matrix) -> Matrix:
    return np.clip(values, -MAX_LENGTH, MAX_LENGTH).astype(np.float32)


def _leading_axes(sample: Matrix, offsets: Cube) -> Matrix:
    """As few as will do, in rows. None if that would save little."""
    axes = eigh(sample.T @ sample, driver="evd")[1][:, ::-1]
    parts = np.square(offsets @ axes).cumsum(axis=2)
    for width in range(PANEL_ROWS // 2, int(_MOST_KEPT * len(axes)), PANEL_ROWS // 2):
        kept = parts[:, :, width - 2]
        last = np.sort(kept, axis=1)[:, :_N_FIRST][:, -1:]
        # Rows that the components cannot tell apart would all have to be measured.
        are_told = np.mean(kept <= last) * kept.shape[1] <= 2 * _N_FIRST
        if are_told and np.mean(kept[:, :_N_NEAREST] <= last) >= _SHARE_KEPT:
            return np.asarray(axes[:, : width - 1].T)
    return np.empty((0, len(axes)))


def _panels_of(axes: Matrix) -> IntCube:
    whole = np.zeros((-(-len(axes) // PANEL_ROWS) * PANEL_ROWS, axes.shape[1]), np.int16)
    whole[: len(axes)] = np.rint(axes * _AXIS_LENGTH)
    words = whole.view(np.int32).reshape(-1, PANEL_ROWS, axes.shape[1] // 2)
    return np.ascontiguousarray(words.swapaxes(1, 2))


@kernel
def _embed_all(space: Space, indicators: Indicators, points: Matrix, found: Out[Matrix]) -> None:
    for row in range(len(points)):
        embed(space, indicators, points[row], found[row])


@inline
def _center(space: Space, frame: Frame, point: Vector, offset: Out[Vector]) -> float:
    """Returns the offset's length."""
    embed(space, frame.indicators, point, offset)
    squares = splat(0.0)
    for at in range(0, len(offset), LANES):
        cells = load(offset, (at,)) - load(frame.origin, (at,))
        store(offset, (at,), cells)
        squares += cells * cells
    return float(np.sqrt(lane_sum(squares)))


@inline
def _scale(offset: Vector, zoom: float, shorts: Out[Shorts], row: int) -> None:
    for at in range(0, len(offset), LANES):
        store(shorts, (row, at), rounded(load(offset, (at,)) * zoom))


@inline
def _rotate(frame: Frame, room: _Room, found: Out[Shorts]) -> None:
    """The points of one tile, or fewer."""
    for panel in range(len(frame.axes)):
        rows, words = frame.axes[panel], room.words.words
        short_tile((rows, room.starts, words, room.thresholds, room.scores, room.masks))
        for row in range(len(found)):
            squares = splat(0.0)
            for lane in range(0, PANEL_ROWS, LANES):
                cells = load(room.scores, (row, lane)) * room.sizes[row, 0]
                store(found, (row, panel * PANEL_ROWS + lane), rounded(cells))
                squares += cells * cells
            room.sizes[row, 1] -= lane_sum(squares)
    for row in range(len(found)):
        found[row, frame.width - 1] = np.rint(np.sqrt(max(room.sizes[row, 1], 0.0)))


@kernel
def _place(
    space: Space, frame: Frame, points: Matrix, room: _Room, found: Out[Shorts], far: Out[Mask]
) -> None:
    for first in range(0, len(points), TILE_QUERIES):
        stop = min(first + TILE_QUERIES, len(points))
        for row in range(first, stop):
            length = max(_center(space, frame, points[row], room.offset), 1e-290)
            zoom = min(frame.zoom, MAX_LENGTH / length)
            far[row] = zoom < frame.zoom
            if not len(frame.axes):
                _scale(room.offset, zoom, found, row)
                continue
            _scale(room.offset, _POINT_LENGTH / length, room.words.shorts, row - first)
            room.sizes[row - first, 0] = length * zoom / (_POINT_LENGTH * _AXIS_LENGTH)
            room.sizes[row - first, 1] = (length * zoom) ** 2
        if len(frame.axes):
            _rotate(frame, room, found[first:stop])
