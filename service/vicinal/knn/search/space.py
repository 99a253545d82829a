"""The distance formula, and how the user's values become the points that it measures.

The distance is the sum, in column order and in float64, of `term(q − x)`. A categorical column
holds whole-number codes and caps its term, so that every mismatch costs the same.
A column's weight multiplies its term: see `weights.py`.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self, cast

import numpy as np

from vicinal import scratch
from vicinal.errors import Invalid
from vicinal.knn.compiled import (
    Mask,
    Matrix,
    Out,
    Singles,
    Values,
    Vector,
    frozen,
    inline,
    kernel,
)
from vicinal.knn.search.lanes import (
    Lanes,
    lesser,
    magnitude,
    or_else,
    padded,
)
from vicinal.knn.search.weights import checked, code_spacing, weighted_scales
from vicinal.knn.threads import spread
from vicinal.terms import MAX_MAGNITUDE, Metric

Numbers = Sequence[float] | Vector


class Space(NamedTuple):
    """A metric and a preparation. A point's cell is (value − shift) / scale."""

    fill: Vector  # stands in for NaN
    shift: Vector
    scale: Vector  # with the column's weight folded in
    caps: Vector  # the most that a column adds; padded to whole lanes
    manhattan: bool
    capped: bool  # whether any column is categorical
    scaled: bool  # whether any shift or scale changes a value
    unit: bool  # whether the numeric cells of a point are then divided by their length
    factor: float  # of the finished sum

    @classmethod
    def of(
        cls,
        metric: Metric,
        categorical: Mask,
        fill: Numbers,
        shift: Numbers,
        scale: Numbers,
        weights: Numbers | None = None,
    ) -> Self:
        cosine = metric == "cosine"
        weights = np.ones(len(categorical)) if weights is None else checked(weights)
        caps = np.full(padded(len(categorical)), np.inf)
        # Cosine halves its sum, so there a mismatch counts twice.
        mismatches = weights * (2.0 if cosine else 1.0)
        caps[: len(categorical)][categorical] = mismatches[categorical]
        shifts = np.where(categorical, 0.0, shift)
        weighted = weighted_scales(np.where(categorical, 1.0, scale), weights, metric)
        scales = np.where(categorical & (weights > 0), 1 / code_spacing(mismatches), weighted)
        return cls(
            fill=frozen(np.where(categorical, -1.0, fill)),
            shift=frozen(shifts),
            scale=frozen(scales),
            caps=frozen(caps),
            manhattan=metric == "manhattan",
            capped=bool(categorical.any()),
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
    def left_out(self) -> Mask:
        """The columns whose weight is 0."""
        return np.isinf(self.scale)

    @property
    def is_squared(self) -> bool:
        """Whether the metric is `sqeuclidean`."""
        return not self.manhattan and self.factor == 1

    def of_points(self) -> Self:
        """The space in which points that are already prepared have the same distances."""
        zeros = frozen(np.zeros_like(self.shift))
        return self._replace(shift=zeros, scale=frozen(zeros + 1), scaled=False, unit=False)

    def rows(self, values: Values, noun: str = "Row") -> Rows:
        """Values that are ready to be prepared, or `Invalid` for the first that is not."""
        lengths = np.empty((len(values) if self.unit else 0, 1))
        rows = Rows.of(self, values, lengths)
        faults: list[int] = []

        def check(start: int, stop: int) -> None:
            found = _measure(rows, start, stop, np.empty(values.shape[1]), lengths)
            if found >= 0:
                faults.append(found)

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
        return rows

    def prepare(self, values: Values, noun: str = "Query") -> Matrix:
        """The points of these values. May be `values` itself, so do not write to it."""
        if values.dtype == np.float64 and not (self.unit or self.scaled):
            points = cast(Matrix, values)
            if not _has_gaps(points):
                return points
        return self.rows(values, noun).points()

    def restore(self, points: Matrix, columns: Sequence[int] | None = None) -> Matrix:
        """The values of points, or of some of their columns. Cosine's length is not put back.

        A column that is left out has lost its values, and takes its fill.
        """
        chosen = slice(None) if columns is None else list(columns)
        lost = self.left_out[chosen]
        values = points * np.where(lost, 0.0, self.scale[chosen]) + self.shift[chosen]
        return np.where(lost, self.fill[chosen], values)

    def terms(self, query: Vector, points: Matrix) -> Matrix:
        """Each column's part of the distance from a query to each point."""
        terms = np.empty_like(points)
        _fill_terms(self, query, points, terms)
        return terms * self.factor

    def true_distance(self, distances: Vector) -> Vector:
        """Distances on the scale where the triangle inequality holds."""
        return distances if self.manhattan else np.sqrt(distances)


class Rows(NamedTuple):
    """The user's values, prepared as they are read, so that memory holds only one copy.

    They are in `doubles` or in `singles`, and the other has no rows. So one compiled kernel serves
    both types, and widens a float32 cell, exactly, before anything else is done to it.
    """

    space: Space
    doubles: Matrix
    singles: Singles
    lengths: Matrix  # (n_rows, 1) under cosine, and otherwise empty

    @classmethod
    def of(cls, space: Space, values: Values, lengths: Matrix) -> Self:
        doubles, singles = (
            frozen(values if values.dtype == dtype else np.empty((0, values.shape[1]), dtype))
            for dtype in (np.float64, np.float32)
        )
        if values.dtype not in (np.float64, np.float32):
            raise TypeError(f"Values must be float64 or float32, and not {values.dtype}.")
        return cls(space, cast(Matrix, doubles), cast(Singles, singles), frozen(lengths))

    @property
    def values(self) -> Values:
        return self.singles if len(self.singles) else self.doubles

    def points(self) -> Matrix:
        points = scratch.empty(self.values.shape)
        spread(lambda a, b: _fill_points(self, a, b, points), len(points), _grain(points))
        return points


def _grain(values: Values) -> int:
    return 1 + 200_000 // int(values.shape[1])


@inline
def term(space: Space, difference: Lanes, cap: Lanes) -> Lanes:
    return lesser(magnitude(difference) if space.manhattan else difference * difference, cap)


@inline
def rescaled(space: Space, value: Lanes, column: int) -> Lanes:
    value = or_else(value, space.fill[column])
    return (value - space.shift[column]) / space.scale[column] if space.scaled else value


@inline
def _cell_of(rows: Rows, values: Values, row: int, column: int) -> float:
    value: float = rescaled(rows.space, values[row, column], column)
    if rows.space.unit and rows.space.caps[column] == np.inf:
        value /= rows.lengths[row, 0]
    return value


@inline
def cell(rows: Rows, row: int, column: int) -> float:
    """One coordinate of a row's point."""
    if len(rows.singles):
        return _cell_of(rows, rows.singles, row, column)
    return _cell_of(rows, rows.doubles, row, column)


@inline
def read_point(rows: Rows, row: int, point: Out[Vector]) -> None:
    if len(rows.singles):
        for column in range(rows.singles.shape[1]):
            point[column] = _cell_of(rows, rows.singles, row, column)
    else:
        for column in range(rows.doubles.shape[1]):
            point[column] = _cell_of(rows, rows.doubles, row, column)


@inline
def sum_of_terms(space: Space, a: Vector, b: Vector) -> float:
    total = 0.0
    for column in range(len(space.fill)):
        total += term(space, a[column] - b[column], space.caps[column])
    return total


@inline
def distance(space: Space, a: Vector, b: Vector) -> float:
    """The distance between two points."""
    return sum_of_terms(space, a, b) * space.factor


@inline
def _length(space: Space, cells: Vector, zoom: float) -> float:
    total = 0.0
    for column in range(len(cells)):
        if space.caps[column] == np.inf:
            value = cells[column] * zoom
            total += value * value
    return float(np.sqrt(total)) / zoom


@inline
def _rescale_row(space: Space, values: Vector, cells: Out[Vector]) -> bool:
    """Returns whether any cell is too large."""
    too_large = False
    for column in range(len(cells)):
        value = rescaled(space, values[column], column)
        cells[column] = value
        too_large |= abs(value) > MAX_MAGNITUDE
    return too_large


@kernel
def _measure(rows: Rows, start: int, stop: int, cells: Out[Vector], lengths: Out[Matrix]) -> int:
    """Fill in the lengths, and return the first row that has no usable point, or −1."""
    space = rows.space
    for row in range(start, stop):
        if len(rows.singles):
            too_large = _rescale_row(space, rows.singles[row], cells)
        else:
            too_large = _rescale_row(space, rows.doubles[row], cells)
        if space.unit:
            lengths[row, 0] = _length(space, cells, 1.0)
            if lengths[row, 0] < 1e-140:  # The squares may have underflowed.
                lengths[row, 0] = _length(space, cells, 2.0**600)
        if too_large or (space.unit and lengths[row, 0] == 0):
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
