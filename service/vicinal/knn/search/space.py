"""The distance formula, and how the user's values become the points that it measures.

The distance is the sum, in column order and in float64, of `term(q − x)`. A categorical column
holds whole-number codes and caps its term, so that every mismatch costs the same.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from vicinal.errors import Invalid
from vicinal.knn.compiled import Ints, Mask, Matrix, Out, Vector, frozen, inline, kernel
from vicinal.knn.search.lanes import (
    LANES,
    Lanes,
    gather,
    lesser,
    magnitude,
    or_else,
    padded,
    prefetch,
    splat,
)
from vicinal.knn.threads import spread
from vicinal.terms import MAX_MAGNITUDE, Metric

Numbers = Sequence[float] | Vector


class Space(NamedTuple):
    """A metric and a preparation. A point's cell is (value − shift) / scale."""

    fill: Vector  # stands in for NaN
    shift: Vector
    scale: Vector
    caps: Vector  # the most that a column adds; padded to whole lanes
    manhattan: bool
    scaled: bool  # whether any shift or scale changes a value
    unit: bool  # whether the numeric cells of a point are then divided by their length
    factor: float  # of the finished sum

    @classmethod
    def of(
        cls, metric: Metric, categorical: Mask, fill: Numbers, shift: Numbers, scale: Numbers
    ) -> Self:
        cosine = metric == "cosine"
        caps = np.full(padded(len(categorical)), np.inf)
        # Cosine halves its sum, so there a mismatch counts 2, and codes lie 2 apart to reach it.
        caps[: len(categorical)][categorical] = 2.0 if cosine else 1.0
        shifts = np.where(categorical, 0.0, shift)
        scales = np.where(categorical, 0.5 if cosine else 1.0, scale)
        return cls(
            fill=frozen(np.where(categorical, -1.0, fill)),
            shift=frozen(shifts),
            scale=frozen(scales),
            caps=frozen(caps),
            manhattan=metric == "manhattan",
            scaled=bool(shifts.any() or (scales != 1).any()),
            unit=cosine,
            factor=0.5 if cosine else 1.0,
        )

    @classmethod
    def plain(cls, n_columns: int, metric: Metric = "sqeuclidean") -> Self:
        """Numeric columns, measured as they are."""
        zeros = np.zeros(n_columns)
        return cls.of(metric, np.zeros(n_columns, bool), zeros, zeros, np.ones(n_columns))

    @property
    def categorical(self) -> Mask:
        return np.isfinite(self.caps[: len(self.fill)])

    @property
    def is_squared(self) -> bool:
        """Whether the metric is `sqeuclidean`."""
        return not self.manhattan and self.factor == 1

    def of_points(self) -> Self:
        """The space in which points that are already prepared have the same distances."""
        zeros = frozen(np.zeros_like(self.shift))
        return self._replace(shift=zeros, scale=frozen(zeros + 1), scaled=False, unit=False)

    def rows(self, values: Matrix, noun: str = "Row") -> "Rows":
        """Values that are ready to be prepared, or `Invalid` for the first that is not."""
        lengths = np.empty((len(values) if self.unit else 0, 1))
        faults: list[int] = []

        def check(start: int, stop: int) -> None:
            found = _measure(self, values[start:stop], lengths[start:stop])
            if found >= 0:
                faults.append(start + found)

        if self.unit or self.scaled:
            spread(check, len(values), _grain(values))
        if faults:
            row = min(faults)
            if self.unit and lengths[row, 0] == 0:
                raise Invalid(f"{noun} {row} is a zero vector, which has no cosine distance.")
            raise Invalid(
                f"{noun} {row} is beyond {MAX_MAGNITUDE:g} once scaled, "
                "so its distances could overflow."
            )
        return Rows(self, frozen(values), frozen(lengths))

    def prepare(self, values: Matrix, noun: str = "Query") -> Matrix:
        """The points of these values. May be `values` itself, so do not write to it."""
        if not (self.unit or self.scaled or _has_gaps(values)):
            return values
        return self.rows(values, noun).points()

    def terms(self, query: Vector, points: Matrix) -> Matrix:
        """Each column's part of the distance from a query to each point."""
        terms = np.empty_like(points)
        _fill_terms(self, query, points, terms)
        return terms * self.factor

    def true_distance(self, distances: Vector) -> Vector:
        """Distances on the scale where the triangle inequality holds."""
        return distances if self.manhattan else np.sqrt(distances)


class Rows(NamedTuple):
    """The user's values, prepared as they are read, so that memory holds only one copy."""

    space: Space
    values: Matrix
    lengths: Matrix  # (n_rows, 1) under cosine, and otherwise empty

    def points(self) -> Matrix:
        points = np.empty(self.values.shape)
        spread(lambda a, b: _fill_points(self, a, b, points), len(points), _grain(points))
        return points


def _grain(values: Matrix) -> int:
    return 1 + 200_000 // int(values.shape[1])


@inline
def term(space: Space, difference: Lanes, cap: Lanes) -> Lanes:
    return lesser(magnitude(difference) if space.manhattan else difference * difference, cap)


@inline
def _rescaled(space: Space, value: Lanes, column: int) -> Lanes:
    value = or_else(value, space.fill[column])
    return (value - space.shift[column]) / space.scale[column] if space.scaled else value


@inline
def cell(rows: Rows, row: int, column: int) -> float:
    """One coordinate of a row's point."""
    value: float = _rescaled(rows.space, rows.values[row, column], column)
    if rows.space.unit and rows.space.caps[column] == np.inf:
        value /= rows.lengths[row, 0]
    return value


@inline
def read_point(rows: Rows, row: int, point: Out[Vector]) -> None:
    for column in range(rows.values.shape[1]):
        point[column] = cell(rows, row, column)


@inline
def eight_distances(rows: Rows, chosen: Ints | Vector, query: Vector) -> Lanes:
    """The sum of terms for the first eight chosen rows, side by side and each in column order."""
    space = rows.space
    lengths = gather(rows.lengths, chosen, 0) if space.unit else splat(1.0)
    total = splat(0.0)
    for column in range(rows.values.shape[1]):
        # Eight streams at once are more than the CPU foresees by itself.
        prefetch(rows.values, (int(chosen[column % LANES]), column + 8 * LANES))
        cells = _rescaled(space, gather(rows.values, chosen, column), column)
        if space.unit and space.caps[column] == np.inf:
            cells = cells / lengths
        total += term(space, query[column] - cells, space.caps[column])
    return total


@inline
def distance(space: Space, a: Vector, b: Vector) -> float:
    """The distance between two points."""
    total = 0.0
    for column in range(len(space.fill)):
        total += term(space, a[column] - b[column], space.caps[column])
    return total * space.factor


@inline
def _length(space: Space, values: Vector, zoom: float) -> float:
    total = 0.0
    for column in range(len(values)):
        if space.caps[column] == np.inf:
            value = _rescaled(space, values[column], column) * zoom
            total += value * value
    return float(np.sqrt(total)) / zoom


@kernel
def _measure(space: Space, values: Matrix, lengths: Out[Matrix]) -> int:
    """Fill in the lengths, and return the first row that has no usable point, or −1."""
    for row in range(len(values)):
        if space.unit:
            lengths[row, 0] = _length(space, values[row], 1.0)
            if lengths[row, 0] < 1e-140:  # The squares may have underflowed.
                lengths[row, 0] = _length(space, values[row], 2.0**600)
            if lengths[row, 0] == 0:
                return row
        too_large = False
        for column in range(values.shape[1]):
            too_large |= abs(_rescaled(space, values[row, column], column)) > MAX_MAGNITUDE
        if too_large:
            return row
    return -1


@kernel
def _has_gaps(values: Matrix) -> bool:
    found = False
    for value in values.flat:
        found |= value != value
    return found


@kernel
def _fill_points(rows: Rows, start: int, stop: int, points: Out[Matrix]) -> None:
    for row in range(start, stop):
        read_point(rows, row, points[row])


@kernel
def _fill_terms(space: Space, query: Vector, points: Matrix, terms: Out[Matrix]) -> None:
    for row in range(len(points)):
        for column in range(len(query)):
            difference = query[column] - points[row, column]
            terms[row, column] = term(space, difference, space.caps[column])
