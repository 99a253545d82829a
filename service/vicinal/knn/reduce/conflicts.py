"""Rows that no subset can get right."""

import numpy as np

from vicinal.knn.compiled import Ints, Matrix, kernel
from vicinal.knn.progress import Progress
from vicinal.knn.search.duplicates import find_duplicates, pass_on
from vicinal.knn.training import TrainingSet

# Only between cells below this can the square of a difference underflow to 0.
_TINY = 1e-140


def earliest_duplicates(training: TrainingSet, progress: Progress) -> Ints:
    """The earliest row at distance 0 from each row. A row with another label is a conflict."""
    points = training.index.points()
    if _has_tiny(points):
        return training.index.nearest(points, 1, progress).indices[:, 0]
    earliest = np.arange(len(points), dtype=np.int32)
    pass_on(find_duplicates(training.space.of_points().rows(points))[1], earliest)
    return earliest


@kernel
def _has_tiny(points: Matrix) -> bool:
    found = False
    for cell in points.flat:
        found |= (cell != 0) & (abs(cell) < _TINY)
    return found
