"""Rows that no subset can get right."""

from vicinal.knn.compiled import Ints
from vicinal.knn.progress import Progress
from vicinal.knn.training import TrainingSet


def earliest_duplicates(training: TrainingSet, progress: Progress) -> Ints:
    """The earliest row at distance 0 from each row. A row with another label is a conflict."""
    return training.index.nearest(training.index.points(), 1, progress).indices[:, 0]
