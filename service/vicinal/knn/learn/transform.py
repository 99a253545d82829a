"""A learned distance: how the user's values become points, which are measured by `sqeuclidean`.

Each column turns its cell into a line of numbers, and adds it to its run of the point's
coordinates, `starts[column]` onward for `widths[column]`. Columns are added in order, in float64.

- A number x uses the last knot i that is not above it, but never the column's final knot, and the
  first if all are above it. With t = (x − knots[i]) / (knots[i + 1] − knots[i]), held within
  ±`MAX_REACH`, its line is lines[i] + t · (lines[i + 1] − lines[i]).
- A category uses the line of the knot that equals its code, and `unseen[column]` if none does.
- A missing cell uses `missing[column]`.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from vicinal import scratch
from vicinal.errors import Invalid
from vicinal.knn.compiled import Ints, Mask, Matrix, Out, Vector, frozen, inline, kernel
from vicinal.knn.search import Space
from vicinal.knn.search.lanes import LANES, load, store
from vicinal.knn.threads import spread
from vicinal.terms import MAX_MAGNITUDE

# The user's values, as float64 or float32.
Values = NDArray[np.floating[Any]]

# Together these keep a sum over any allowed number of columns within MAX_MAGNITUDE.
MAX_REACH, _MAX_LINE = 1e100, 1e40
_MAX_WIDTH = 65_536
# Rows that take a column's lines in turn, while those are in the nearest cache.
_BLOCK_ROWS = 16


class Tables(NamedTuple):
    """A transform's arrays as kernels take them."""

    categorical: Mask
    offsets: Ints
    starts: Ints
    widths: Ints
    knots: Vector
    lines: Matrix
    missing: Matrix
    unseen: Matrix


_TYPES = {"categorical": "bool", "unit": "bool"} | dict.fromkeys(
    ("offsets", "starts", "widths"), "int32"
)


@dataclass(frozen=True, eq=False)
class Transform:
    categorical: Mask  # (n_columns,)
    offsets: Ints  # (n_columns + 1,): where each column's knots and lines begin
    starts: Ints  # (n_columns,)
    widths: Ints  # (n_columns,)
    knots: Vector  # (n_knots,), rising within a column
    lines: Matrix  # (n_knots, the widest run); a narrower run takes the first numbers
    missing: Matrix  # (n_columns, the widest run)
    unseen: Matrix  # (n_columns, the widest run)
    unit: Mask  # (): whether a row's numeric cells are first divided by their length

    @cached_property
    def width(self) -> int:
        """How many coordinates a point has."""
        return int((self.starts.astype(np.int64) + self.widths).max())

    @cached_property
    def space(self) -> Space:
        """The space in which the points are searched."""
        return Space.plain(self.width)

    @cached_property
    def by_column(self) -> bool:
        """Whether no two runs overlap, so that each column has its own part of the distance."""
        order = np.argsort(self.starts, kind="stable")
        return bool((np.diff(self.starts[order]) >= self.widths[order][:-1]).all())

    @cached_property
    def tables(self) -> Tables:
        return Tables(*(frozen(np.ascontiguousarray(getattr(self, n))) for n in Tables._fields))

    def apply(self, values: Values, noun: str = "Query") -> Matrix:
        """The points of these values: (n_rows, width)."""
        n_rows, n_columns = values.shape
        if n_columns != len(self.starts):
            raise Invalid(f"The model measures {len(self.starts)} columns, not {n_columns}.")
        points, faults = scratch.zeros((n_rows, self.width)), []

        def fill(start: int, stop: int) -> None:
            cells = np.ascontiguousarray(values[start:stop], np.float64)
            if self.unit:
                cells, zero = unit_rows(cells, self.categorical)
                if zero >= 0:
                    faults.append(start + zero)
            _add_lines(self.tables, cells, points[start:stop])

        spread(fill, n_rows, _BLOCK_ROWS + 500_000 // (n_columns * (8 + self.lines.shape[1])))
        if faults:
            raise Invalid(f"{noun} {min(faults)} is a zero vector, which has no cosine distance.")
        return points

    def parts(self, query: Vector, points: Matrix) -> Matrix:
        """Each column's part of the distance from a query's point to each of these."""
        if not self.by_column:
            raise Invalid("This model mixes its columns, so none has its own part of a distance.")
        squares, parts = (query - points) ** 2, np.zeros((len(points), len(self.starts)))
        for place in range(self.lines.shape[1]):
            columns = np.flatnonzero(self.widths > place)
            parts[:, columns] += squares[:, self.starts[columns] + place]
        return parts

    def weighted(self, column_weights: Vector) -> Self:
        """With each column's lines times the root of its weight, which multiplies its part."""
        weights = np.asarray(column_weights, np.float64)
        if weights.shape != self.starts.shape or not (np.isfinite(weights) & (weights >= 0)).all():
            raise Invalid("Each column needs one weight, which is finite and not negative.")
        roots = np.sqrt(weights)[:, None]
        weighted = replace(
            self,
            lines=self.lines * np.repeat(roots, np.diff(self.offsets), axis=0),
            missing=self.missing * roots,
            unseen=self.unseen * roots,
        )
        weighted.check(len(weights))
        return weighted

    def recoded(self, column: int, kept_codes: NDArray[np.integer[Any]]) -> Self:
        """For when the category `kept_codes[n]` takes the code n, and the others are dropped."""
        first, last = self.offsets[column : column + 2]
        codes = np.flatnonzero(np.isin(kept_codes, self.knots[first:last]))
        kept = first + np.searchsorted(self.knots[first:last], np.asarray(kept_codes)[codes])
        offsets = self.offsets.copy()
        offsets[column + 1 :] -= last - first - len(kept)
        return replace(
            self,
            offsets=offsets,
            knots=np.concatenate([self.knots[:first], codes, self.knots[last:]]),
            lines=np.vstack([self.lines[:first], self.lines[kept], self.lines[last:]]),
        )

    def check(self, n_columns: int) -> None:
        """Raise `Invalid` unless the arrays fit together. Kernels check no bounds."""
        for field in fields(self):
            array, dtype = getattr(self, field.name), _TYPES.get(field.name, "float64")
            _require(isinstance(array, np.ndarray) and array.dtype == dtype, field.name, dtype)
        _require(self.lines.ndim == 2 and n_columns > 0, "lines", "a matrix")
        n_knots, widest = self.lines.shape
        shapes: dict[str, tuple[int, ...]] = {
            **dict.fromkeys(("categorical", "starts", "widths"), (n_columns,)),
            **dict.fromkeys(("missing", "unseen"), (n_columns, widest)),
            "offsets": (n_columns + 1,),
            "knots": (n_knots,),
            "unit": (),
        }
        for name, shape in shapes.items():
            _require(getattr(self, name).shape == shape, name, f"of shape {shape}")
        counts = np.diff(self.offsets.astype(np.int64))
        whole = self.offsets[0] == 0 and self.offsets[-1] == n_knots
        enough = (counts >= np.where(self.categorical, 0, 2)).all()
        _require(whole and enough, "offsets", "such that each numeric column has two knots or more")
        _require(1 <= self.widths.min() <= self.widths.max() <= widest, "widths", f"1 to {widest}")
        room = min(_MAX_WIDTH, int(self.widths.sum()))
        _require(self.starts.min() >= 0 and self.width <= room, "starts", f"of runs within {room}")
        _require((abs(self.knots) <= 4 * MAX_MAGNITUDE).all(), "knots", "in the range of values")
        same_column = ~np.isin(np.arange(1, n_knots), self.offsets)
        _require((np.diff(self.knots)[same_column] > 0).all(), "knots", "rising in each column")
        for name in ("lines", "missing", "unseen"):
            _require((abs(getattr(self, name)) <= _MAX_LINE).all(), name, f"within ±{_MAX_LINE:g}")


def _require(holds: object, name: str, rule: str) -> None:
    if not holds:
        raise Invalid(f"The learned distance's `{name}` must be {rule}.")


def unit_rows(values: Matrix, categorical: Mask) -> tuple[Matrix, int]:
    """Rows whose numeric cells have length 1, and the first that cannot be made so, or −1."""
    divided = np.empty_like(values)
    return divided, _divide_by_length(values, categorical, divided)


@inline
def _length(cells: Vector, categorical: Mask, zoom: float) -> float:
    total = 0.0
    for column in range(len(cells)):
        value = cells[column] * zoom
        if value == value and not categorical[column]:
            total += value * value
    return float(np.sqrt(total)) / zoom


@kernel
def _divide_by_length(values: Matrix, categorical: Mask, divided: Out[Matrix]) -> int:
    zero = -1
    for row in range(len(values) - 1, -1, -1):
        length = _length(values[row], categorical, 1.0)
        if length < 1e-140:  # The squares may have underflowed.
            length = _length(values[row], categorical, 2.0**600)
        if length == 0:
            zero, length = row, 1.0
        for column in range(values.shape[1]):
            divided[row, column] = values[row, column] / (1.0 if categorical[column] else length)
    return zero


@inline
def _last_knot(knots: Vector, first: int, count: int, value: float) -> int:
    """The last of `count` knots that is not above the value, or else the first."""
    while count > 1:
        half = count // 2
        first += half * (knots[first + half] <= value)
        count -= half
    return first


@inline
def add_line(tables: Tables, column: int, value: float, points: Out[Matrix], row: int) -> None:
    """Add one cell's line to a point."""
    knots, lines = tables.knots, tables.lines
    first, count = tables.offsets[column], tables.offsets[column + 1] - tables.offsets[column]
    start, width = tables.starts[column], tables.widths[column]
    if value == value and not tables.categorical[column]:
        knot = _last_knot(knots, first, count - 1, value)
        t = (value - knots[knot]) / (knots[knot + 1] - knots[knot])
        t = min(max(t, -MAX_REACH), MAX_REACH)
        whole = width - width % LANES
        for place in range(0, whole, LANES):
            low, at = load(lines, (knot, place)), (row, start + place)
            store(points, at, load(points, at) + (low + t * (load(lines, (knot + 1, place)) - low)))
        for place in range(whole, width):
            low = lines[knot, place]
            points[row, start + place] += low + t * (lines[knot + 1, place] - low)
        return
    table, line = tables.missing, column
    if value == value:
        knot = _last_knot(knots, first, count, value)
        table, line = (lines, knot) if count and knots[knot] == value else (tables.unseen, column)
    whole = width - width % LANES
    for place in range(0, whole, LANES):
        at = (row, start + place)
        store(points, at, load(points, at) + load(table, (line, place)))
    for place in range(whole, width):
        points[row, start + place] += table[line, place]


@kernel
def _add_lines(tables: Tables, values: Matrix, points: Out[Matrix]) -> None:
    for first in range(0, len(values), _BLOCK_ROWS):
        for column in range(values.shape[1]):
            for row in range(first, min(first + _BLOCK_ROWS, len(values))):
                add_line(tables, column, values[row, column], points, row)
