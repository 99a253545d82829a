"""Fitting a preparation to numeric columns, in which NaN is a missing cell."""

from typing import cast

import numpy as np

from vicinal.knn.compiled import IntMatrix, Matrix, Out, Values, Vector, kernel
from vicinal.knn.threads import spread
from vicinal.terms import Scaling

_SAMPLE_ROWS = 4096
_WIDENED_ROWS = 2048
_FEW_COLUMNS, _MAX_RUN_CELLS = 4, 80_000_000
# A median is sought between these quantiles of a sample, which miss it about once in 10^6 times.
_BRACKET = (0.46, 0.54)
# Relative errors that a few dozen float64 steps, or a few float32 steps, can add up to.
_DOUBLE_ROUNDING, _SINGLE_ROUNDING = 2.0**-46, 2.0**-21
_FEW_PLACES = 2.0**-10
_PRESENT, _BELOW, _INSIDE = range(3)


def fit(values: Values, scaling: Scaling) -> tuple[Vector, Vector, Vector]:
    """Each column's (median, shift, scale), from the cells that are present.

    A column that is constant but for rounding is shifted to 0 and left unscaled.
    """
    n_rows, n_columns = values.shape
    medians, shifts, scales = np.empty(n_columns), np.zeros(n_columns), np.ones(n_columns)

    def fit_columns(start: int, stop: int) -> None:
        medians[start:stop] = _medians(values, start, _brackets(values[:, start:stop]))
        for first in range(start, start if scaling == "none" else stop, _FEW_COLUMNS):
            some = values[:, first : min(first + _FEW_COLUMNS, stop)]
            for column, cells in enumerate(some.T.copy(), first):
                present = np.asarray(cells[cells == cells], np.float64)
                shifts[column], scales[column] = _shift_and_scale(present, scaling)

    # Wide rows are read several cache lines at a time, as far as memory allows.
    run = min(n_columns // 8, _MAX_RUN_CELLS // n_rows)
    spread(fit_columns, n_columns, max(_FEW_COLUMNS, run, 200_000 // n_rows))
    return medians, shifts, scales


def _shift_and_scale(cells: Vector, scaling: Scaling) -> tuple[float, float]:
    if not len(cells):
        return 0.0, 1.0
    least, most = cells.min(), cells.max()
    if _differ_by_rounding(least, most):
        return least, 1.0
    shift, scale = (cells.mean(), cells.std()) if scaling == "standard" else (least, most - least)
    return shift, scale or 1.0


def _differ_by_rounding(least: float, most: float) -> bool:
    """Dividing by such a spread would let the last digits of a constant decide every distance."""
    size = max(abs(least), abs(most))
    # A number with many binary places that float32 holds exactly was rounded to float32.
    is_single = any(end % _FEW_PLACES and float(np.float32(end)) == end for end in (least, most))
    return most - least <= size * (_SINGLE_ROUNDING if is_single else _DOUBLE_ROUNDING)


def _brackets(values: Values) -> Matrix:
    """(n_columns, 2): the values between which each column's median very likely lies."""
    if len(values) < 4 * _SAMPLE_ROWS:
        return np.tile([-np.inf, np.inf], (values.shape[1], 1))
    rows = np.random.default_rng(0).integers(len(values), size=_SAMPLE_ROWS)
    sample = np.sort(values[rows].T.astype(np.float64, order="C"), axis=1)
    places = np.outer(np.count_nonzero(sample == sample, axis=1), _BRACKET).astype(int)
    return np.take_along_axis(sample, places, axis=1)


def _medians(values: Values, first: int, brackets: Matrix) -> list[float]:
    """Exact whatever the brackets are. Good ones leave little to sort."""
    inside = np.empty((len(brackets), len(values)))
    counts = np.zeros((len(brackets), 3), np.int32)
    if values.dtype == np.float64:
        _collect(cast(Matrix, values), first, brackets, inside, counts)
    else:
        for start in range(0, len(values), _WIDENED_ROWS):
            block = values[start : start + _WIDENED_ROWS, first : first + len(brackets)]
            _collect(block.astype(np.float64, order="C"), 0, brackets, inside, counts)
    medians = []
    for column, (n_present, n_below, n_inside) in enumerate(counts.tolist()):
        ranks = [(n_present - 1) // 2 - n_below, n_present // 2 - n_below]
        if not n_present:
            medians.append(0.0)
        elif ranks[0] < 0 or ranks[1] >= n_inside:
            medians += _medians(values, first + column, np.array([[-np.inf, np.inf]]))
        else:
            low, high = np.partition(inside[column, :n_inside], ranks)[ranks]
            medians.append((low + high) / 2)
    return medians


@kernel
def _collect(
    values: Matrix, first: int, brackets: Matrix, inside: Out[Matrix], counts: Out[IntMatrix]
) -> None:
    for start in range(0, len(values), 512):
        for column in range(len(brackets)):
            low, high = brackets[column, 0], brackets[column, 1]
            n_present, n_below, n_inside = 0, 0, counts[column, _INSIDE]
            for value in values[start : start + 512, first + column]:
                inside[column, n_inside] = value
                n_inside += (low <= value) & (value <= high)
                n_below += value < low
                n_present += value == value
            counts[column, _PRESENT] += n_present
            counts[column, _BELOW] += n_below
            counts[column, _INSIDE] = n_inside
