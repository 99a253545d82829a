"""Points as coordinates, in which a categorical column becomes indicators.

Two categories need only one. Categories past MAX_INDICATORS, and those that no row has, share
them, which can only shorten a distance.
"""

from typing import NamedTuple, Self

import numpy as np

from vicinal.knn.compiled import Ints, Matrix, Out, Vector, frozen, inline
from vicinal.knn.search.space import Space
from vicinal.knn.search.weights import code_spacing

MAX_INDICATORS = 24


class Indicators(NamedTuple):
    first_coordinates: Ints  # of each column, and then the number of coordinates
    in_use: bool  # whether any column is categorical
    marks: Matrix  # for each such column, the spacing of its codes and its indicators' height

    @classmethod
    def of(cls, space: Space, low: Vector, high: Vector) -> Self:
        """For points that lie between `low` and `high`."""
        categorical = space.categorical
        caps = np.where(categorical, space.caps[: len(categorical)], 0.0)
        spacings = code_spacing(caps)
        n_codes = np.minimum((high - low) / spacings + 1, MAX_INDICATORS)
        widths = np.where(categorical & (n_codes > 2), n_codes, 1).astype(np.int32)
        terms = caps / np.minimum(widths, 2)  # of each indicator that differs in a mismatch
        heights = terms if space.manhattan else np.sqrt(terms)
        firsts = np.append(np.int32(0), np.cumsum(widths, dtype=np.int32))
        marks = np.column_stack([spacings, heights])
        return cls(frozen(firsts), bool(categorical.any()), frozen(marks))

    @property
    def n_coordinates(self) -> int:
        return int(self.first_coordinates[-1])


@inline
def _n_told_apart(indicators: Indicators, column: int) -> int:
    firsts = indicators.first_coordinates
    return int(max(firsts[column + 1] - firsts[column], 2))


@inline
def embed(space: Space, indicators: Indicators, point: Vector, coordinates: Out[Vector]) -> None:
    if not indicators.in_use:
        for column in range(len(space.fill)):
            coordinates[column] = point[column]
        return
    for column in range(len(space.fill)):
        first, stop = indicators.first_coordinates[column], indicators.first_coordinates[column + 1]
        if space.caps[column] == np.inf:
            coordinates[first] = point[column]
        else:
            spacing, height = indicators.marks[column, 0], indicators.marks[column, 1]
            own = first + int(point[column] / spacing) % _n_told_apart(indicators, column)
            for coordinate in range(first, stop):
                coordinates[coordinate] = height * (coordinate == own)


@inline
def keeps_distances(space: Space, indicators: Indicators, box: Matrix, point: Vector) -> bool:
    """Whether no category of a point shares its indicator with another that lies in the box."""
    is_kept = True
    for column in range(len(space.fill) if indicators.in_use else 0):
        span = max(box[1, column] - point[column], point[column] - box[0, column])
        period = _n_told_apart(indicators, column) * indicators.marks[column, 0]
        is_kept &= (span < period) | (space.caps[column] == np.inf)
    return is_kept
