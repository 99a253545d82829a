"""Features side by side, as the matrix of a table. What is laid out so already is not copied."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal import scratch
from vicinal.files import checks
from vicinal.files.features import Feature
from vicinal.files.grid import Grid
from vicinal.files.vectors import width_of
from vicinal.knn.compiled import Values


class Gaps(NamedTuple):
    """The missing cells."""

    by_column: list[int]
    n_rows: int


def stacked(features: Sequence[Feature], grid: Grid) -> tuple[Values, Gaps]:
    """The values in C order, as float32 if all are."""
    blocks = [feature.values for feature in features]
    is_single = all(pl.Float32 in (it.dtype, getattr(it.dtype, "inner", None)) for it in blocks)
    values = _side_by_side(features, grid, np.float32 if is_single else np.float64)
    counts, n_rows = np.zeros(values.shape[1], int), 0
    in_vector = [column.vector is not None for feature in features for column in feature.run]
    for rows in scratch.blocks_of(values):
        if np.isnan(values[rows].max()):
            missing = np.isnan(values[rows])
            checks.check_whole_vectors(missing[:, in_vector], grid.locate(None), rows.start)
            counts, n_rows = counts + missing.sum(axis=0), n_rows + int(missing.any(axis=1).sum())
            values = values if values.flags.writeable else scratch.copied(values, values.dtype)
            values[rows][missing] = np.nan  # NaNs differ in their bits, as a fingerprint would see.
    return values, Gaps(counts.tolist(), n_rows)


def _side_by_side(features: Sequence[Feature], grid: Grid, dtype: Any) -> NDArray[Any]:
    places, matrix = [feature.in_matrix for feature in features], grid.matrix
    if matrix is not None and places == list(range(matrix.shape[1])):
        return scratch.converted(matrix, dtype)
    widths = [width_of(feature.values) or 1 for feature in features]
    if len(features) == 1 and width_of(features[0].values):
        return scratch.converted(features[0].values.to_numpy(), dtype)
    starts, is_plain = np.cumsum([0, *widths]), not any(width_of(it.values) for it in features)
    own = {str(at): it.values for at, it in enumerate(features) if it.in_matrix is None}
    if is_plain and matrix is None and not scratch.is_large(8 * len(grid) * len(features)):
        return np.ascontiguousarray(pl.DataFrame(own).to_numpy(order="c", writable=True))
    values = scratch.empty((len(grid), int(starts[-1])), dtype)
    vectors = {int(at): own.pop(at) for at in list(own) if width_of(own[at])}
    plain, taken = pl.DataFrame(own), [at for at, place in enumerate(places) if place is not None]
    for rows in scratch.blocks_of(values):
        if matrix is not None and taken:
            values[rows, starts[taken]] = matrix[rows, [it for it in places if it is not None]]
        if own:
            values[rows, starts[list(map(int, own))]] = plain[rows].to_numpy()
        for at, series in vectors.items():
            values[rows, starts[at] : starts[at + 1]] = series[rows].to_numpy()
    return values
