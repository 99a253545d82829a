"""What a fit may combine: ramps of each number, and a line for each category. No label is used.

A numeric cell has a position: the number of its knot, interpolated. Its column has one ramp over
all positions. To bend, it has many knots, at quantiles, and one more ramp between each two
(Gorishniy, Rubachev and Babenko, "On embeddings for numerical features", NeurIPS 2022).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vicinal.knn.compiled import Ints, Mask, Matrix, Vector, frozen
from vicinal.knn.learn.descent import Features
from vicinal.knn.learn.product import SingleMatrix
from vicinal.knn.learn.transform import Transform, Values
from vicinal.knn.progress import Progress

_KNOT_ROWS = 8192
# The share of cells at each end that a straight ramp takes no scale from.
_TAIL = 0.005
# How many spans of a straight ramp the fit follows an outlier beyond it.
_OVERSHOOT = 4.0
# In a column of many categories, those with few rows share a line: their own would memorize them.
_FEW_CATEGORIES, _MIN_CATEGORY_ROWS = 32, 4
_MAX_CATEGORY_LINES = 16_384
# The least that a point moves when a cell lies a whole range outside its column's range.
_STRANGE = 2.0
# The same for a constant column, which has no range, when a cell differs by the constant's size.
_STRANGE_CONSTANT = 1e-3


@dataclass(frozen=True)
class Basis:
    categorical: Mask
    unit: bool
    knots: list[Vector]  # by column; for a categorical one, the codes that have a line
    first_line: Ints  # by column
    last_line: Ints  # by column, exclusive
    blank: Mask  # by column: whether its last line is for missing cells
    bends: Mask  # by line: whether it is a ramp between two knots of a curve
    features: Features

    @classmethod
    def of(
        cls, sample: Values, categorical: Mask, unit: bool, n_pieces: int, progress: Progress
    ) -> Self:
        """With `n_pieces` of 1, columns cannot bend."""
        n_rows, n_columns = sample.shape
        blank = np.isnan(sample).any(axis=0) | categorical
        n_sources = int(np.sum(~categorical) + np.sum(blank & ~categorical))
        positions = np.empty((n_sources, n_rows), np.float32)
        categories = np.empty((n_rows, categorical.sum()), np.int32)
        knots, spans = [np.empty(0)] * n_columns, np.zeros((2, n_columns), np.int32)
        ramps: list[tuple[float, ...]] = []
        source = 0
        for column in np.flatnonzero(~categorical):
            progress(column / n_columns)
            cells, spans[0, column] = sample[:, column].astype(np.float64), len(ramps)
            knots[column] = _knots(cells[cells == cells], n_pieces)
            positions[source] = _positions(cells, knots[column])
            ramps += _ramps(positions[source], source, len(knots[column]))
            source += 1
            if blank[column]:
                positions[source] = cells != cells
                ramps.append((source, 0, 1, 0, 1, positions[source].var(), False))
                source += 1
            spans[1, column] = len(ramps)
        source_of, low, high, centre, gain, variance, bends = np.reshape(ramps, (-1, 7)).T
        variances, n_lines = [variance], len(ramps)
        for place, column in enumerate(np.flatnonzero(categorical)):
            progress(1.0)
            most = max(_FEW_CATEGORIES, _MAX_CATEGORY_LINES // categories.shape[1])
            knots[column], lines = _categories(sample[:, column].astype(np.float64), most)
            categories[:, place] = n_lines + lines
            variances.append(np.bincount(lines, minlength=len(knots[column]) + 2) / n_rows)
            spans[:, column] = n_lines, n_lines + len(variances[-1])
            n_lines += len(variances[-1])
        order = np.argsort(categorical, kind="stable").astype(np.int32)
        features = Features(
            frozen(np.ascontiguousarray(positions.T)),
            frozen(categories),
            frozen(source_of.astype(np.int32)),
            frozen(low.astype("f4")),
            frozen(high.astype("f4")),
            frozen(centre.astype("f4")),
            frozen(gain.astype("f4")),
            frozen(np.repeat(order, (spans[1] - spans[0])[order])),
            frozen(np.concatenate(variances).astype("f4")),
        )
        bent = np.pad(bends > 0, (0, n_lines - len(bends)))
        return cls(categorical, unit, knots, spans[0], spans[1], blank, bent, features)

    def transform(self, weights: Matrix, starts: Ints, widths: Ints) -> Transform:
        """The transform that gives the points which these weights give."""
        missing, unseen = np.zeros((2, len(starts), weights.shape[1]))
        knots, lines = list(self.knots), []
        for column, (first, last) in enumerate(zip(self.first_line, self.last_line, strict=True)):
            if self.blank[column]:
                last -= 1
                missing[column] = weights[last]
            if self.categorical[column]:
                lines.append(weights[first : last - 1])
                unseen[column] = weights[last - 1]
                continue
            ramps, at = slice(first, last), np.arange(len(knots[column]))[:, None]
            heights = np.clip(at, self.features.low[ramps], self.features.high[ramps])
            heights = (heights - self.features.centre[ramps]) * self.features.gain[ramps]
            knots[column], curve = _guarded(knots[column], heights @ weights[ramps])
            lines.append(curve)
        offsets = np.cumsum([0, *map(len, knots)], dtype=np.int32)
        return Transform(
            self.categorical.copy(),
            offsets,
            starts,
            widths,
            np.concatenate(knots),
            np.vstack(lines),
            missing,
            unseen,
            np.array(self.unit),
        )


def _knots(cells: Vector, n_pieces: int) -> Vector:
    """Distinct values of the column. A constant or empty column has one."""
    if not len(cells):
        return np.zeros(1)
    ends, some = [cells.min(), cells.max()], np.sort(cells[:_KNOT_ROWS])
    if n_pieces == 1:
        cut = int(_TAIL * len(some) + 0.9) if len(some) > 20 else 0
        return np.unique(some[[cut, -1 - cut]] if some[cut] < some[-1 - cut] else ends)
    distinct, counts = np.unique(some, return_counts=True)
    if len(distinct) > n_pieces:
        # A value that most rows share, often 0, must leave knots for the others.
        mass = np.cumsum(np.minimum(counts, max(1, (len(some) - int(counts.max())) // 4)))
        shares = [_TAIL, *np.arange(1, n_pieces) / n_pieces, 1 - _TAIL]
        distinct = distinct[np.searchsorted(mass, mass[-1] * np.array(shares))]
    return np.union1d(distinct, ends)


def _positions(cells: Vector, knots: Vector) -> Vector:
    if len(knots) == 1:
        return cells * 0
    piece = np.searchsorted(knots[1:-1], cells, "right")
    with np.errstate(over="ignore"):
        along = (cells - knots[piece]) / np.diff(knots)[piece]
    positions: Vector = np.clip(along, -_OVERSHOOT, 1 + _OVERSHOOT) + piece
    return positions


def _ramps(positions: SingleMatrix, source: int, n_knots: int) -> list[tuple[float, ...]]:
    """Each ramp's source, low, high, centre, gain and variance, and whether it is a bend."""
    present = positions[positions == positions]
    if n_knots == 1:
        return [(source, 0, 0, 0, 0, 0, False)]
    # The deviation alone would blow up a column that is nearly always the same.
    deviation = float(present.std())
    gain = 1 / max(deviation, (n_knots - 1) / 5)
    ramps = [(source, -np.inf, np.inf, float(present.mean()), gain, (deviation * gain) ** 2, False)]
    for low in range(n_knots - 1 if n_knots > 2 else 0):
        heights = np.clip(present[:_KNOT_ROWS], low, low + 1)
        ramps.append((source, low, low + 1, heights.mean(), 1, heights.var(), True))
    return list(ramps)


def _categories(cells: Vector, most: int) -> tuple[Vector, Ints]:
    """The codes that get a line, and each cell's line. Two more follow: the others, and missing."""
    codes, counts = np.unique(cells[cells == cells], return_counts=True)
    if len(codes) > _FEW_CATEGORIES:
        commonest = np.argsort(-counts, kind="stable")[:most]
        codes = np.sort(codes[commonest[counts[commonest] >= _MIN_CATEGORY_ROWS]])
    lines = np.where(np.isin(cells, codes), np.searchsorted(codes, cells), len(codes))
    return codes, (lines + (cells != cells)).astype(np.int32)


def _guarded(knots: Vector, lines: Matrix) -> tuple[Vector, Matrix]:
    """A curve that leaves for good outside its range, however flat its ends were fitted."""
    outward = np.eye(1, lines.shape[1])[0]
    if len(knots) == 1:
        beside = knots[0] + max(1.0, abs(knots[0]))
        return np.append(knots, beside), np.vstack([lines, lines + _STRANGE_CONSTANT * outward])
    rise = lines[-1] - lines[0]
    length = float(np.linalg.norm(rise))
    outward = rise / length if length > 1e-9 else outward
    if len(knots) == 2 and length >= _STRANGE / 10:
        return knots, lines
    step, span = outward * max(length, _STRANGE), knots[-1] - knots[0]
    low = min(knots[0] - span, np.nextafter(knots[0], -np.inf))
    high = max(knots[-1] + span, np.nextafter(knots[-1], np.inf))
    return np.array([low, *knots, high]), np.vstack([lines[0] - step, lines, lines[-1] + step])
