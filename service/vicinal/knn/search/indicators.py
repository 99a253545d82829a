"""Points as coordinates, in which a categorical column becomes indicators.

Categories past MAX_INDICATORS share them, which can only shorten a distance.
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
        # Two indicators differ in a mismatch.
        spacings, heights = code_spacing(caps), caps / 2 if space.manhattan else np.sqrt(caps / 2)
        n_codes = np.clip((high - low) / spacings + 2, 2, MAX_INDICATORS)
        widths = np.where(categorical, n_codes, 1).astype(np.int32)
        firsts = np.append(np.int32(0), np.cumsum(widths, dtype=np.int32))
        marks = np.column_stack([spacings, heights])
        return cls(frozen(firsts), bool(categorical.any()), frozen(marks))

    @property
    def n_coordinates(self) -> int:
        return int(self.first_coordinates[-1])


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
            for coordinate in range(first, stop):
                coordinates[coordinate] = 0.0
            spacing, height = indicators.marks[column, 0], indicators.marks[column, 1]
            coordinates[first + int(point[column] / spacing) % (stop - first)] = height
