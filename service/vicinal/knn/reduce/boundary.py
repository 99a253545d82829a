"""Condensing that keeps the decision boundary (Toussaint, Bhattacharya and Poulsen 1985)."""

import numpy as np

from vicinal.knn.compiled import Mask
from vicinal.knn.geometry.contact import touching
from vicinal.knn.geometry.polytope import MAX_DIMENSIONS
from vicinal.knn.progress import Progress
from vicinal.knn.search import Space
from vicinal.knn.search.duplicates import find_duplicates
from vicinal.knn.training import TrainingSet

MAX_COLUMNS: int = MAX_DIMENSIONS


def boundary(training: TrainingSet, progress: Progress) -> Mask:
    """Keep the rows whose cell touches another class's, so that no query changes its answer.

    The rows must be numeric and measured by `sqeuclidean`. A later duplicate has no cell.
    """
    points = training.index.points()
    distinct, _ = find_duplicates(Space.plain(points.shape[1]).rows(points))
    labels = training.labels[distinct]
    kept = np.zeros(len(training), bool)
    if (labels == labels[0]).all():
        kept[0] = True
    else:
        kept[distinct] = touching(points[distinct], labels, progress)
    return kept
