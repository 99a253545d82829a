"""Tomek, "Two modifications of CNN", IEEE Trans. Systems, Man, and Cybernetics 6 (1976)."""

import numpy as np

from vicinal.knn.compiled import Mask
from vicinal.knn.progress import Progress
from vicinal.knn.reduce.verdicts import Reason, Verdicts
from vicinal.knn.training import TrainingSet


def tomek(training: TrainingSet, protected: Mask, progress: Progress) -> Verdicts:
    """Remove both rows of each link: two with different labels, each nearest to the other."""
    partners = training.index.nearest_others(1, progress).indices[:, 0]
    mutual = partners[partners] == np.arange(len(training))
    linked = mutual & (training.labels[partners] != training.labels)
    verdicts = Verdicts.agreed(len(training))
    verdicts.record(linked, Reason.TOMEK_LINK, partners[linked])
    verdicts.spare(protected)
    return verdicts
