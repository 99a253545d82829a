"""Fitting a preparation to numeric columns, in which NaN is a missing cell."""

import numpy as np

from vicinal.knn.compiled import Matrix, Vector
from vicinal.knn.threads import spread
from vicinal.terms import Scaling

_COLUMNS_AT_ONCE = 2


def fit(values: Matrix, scaling: Scaling) -> tuple[Vector, Vector, Vector]:
    """Each column's (median, shift, scale), from the cells that are present.

    A constant column is shifted to 0 and left unscaled.
    """
    n_rows, n_columns = values.shape
    fitted = np.empty((3, n_columns))

    def fit_columns(start: int, stop: int) -> None:
        for column, cells in enumerate(values[:, start:stop].T.copy(), start):
            fitted[:, column] = _fit_column(cells, scaling)

    spread(fit_columns, n_columns, max(_COLUMNS_AT_ONCE, 500_000 // n_rows))
    return fitted[0], fitted[1], fitted[2]


def _fit_column(cells: Vector, scaling: Scaling) -> tuple[float, float, float]:
    """Reorders the cells."""
    if np.isnan(cells.min()):
        cells = cells[~np.isnan(cells)]
    if not len(cells):
        return 0.0, 0.0, 1.0
    shift, scale = 0.0, 1.0
    if scaling != "none":
        shift, scale = cells.min(), cells.max() - cells.min()
        # A constant's computed deviation can be a rounding error instead of 0, so ask its range.
        if scaling == "standard" and scale:
            shift, scale = cells.mean(), cells.std()
    middle = len(cells) // 2
    cells.partition(middle)
    median = cells[middle] if len(cells) % 2 else (cells[:middle].max() + cells[middle]) / 2
    return median, shift, scale or 1.0
