"""Errors class by class: which are taken for which, and what an overall error hides."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vicinal.knn.compiled import Ints, Vector

Counts = NDArray[np.intp]


@dataclass(frozen=True)
class ConfusionTable:
    """Counts for some classes. The last row and column stand for all others, and for abstaining."""

    codes: NDArray[np.intp]
    counts: Counts  # (n_listed + 1, n_listed + 1), by true and then by predicted class


def confusion_table(truth: Ints, winners: Ints, n_classes: int, limit: int) -> ConfusionTable:
    """The table of all classes or, past `limit`, of those with the most errors."""
    errors = np.bincount(truth[truth != winners], minlength=n_classes)
    codes = np.sort(np.argsort(-errors, kind="stable")[:limit])
    size = len(codes) + 1
    places = np.full(n_classes + 1, len(codes))  # ABSTAIN reads the last.
    places[codes] = np.arange(len(codes))
    counts = np.bincount(places[truth] * size + places[winners], minlength=size * size)
    return ConfusionTable(codes, counts.reshape(size, size))


def recalls(truth: Ints, winners: Ints, n_classes: int) -> Vector:
    """The share of each class's test rows that got their label. NaN for a class without any."""
    n_found = np.bincount(truth[truth == winners], minlength=n_classes)
    with np.errstate(invalid="ignore"):
        return np.asarray(n_found / np.bincount(truth, minlength=n_classes))


def balanced_error(recalls: Vector) -> float:
    """The error if all classes had equally many test rows."""
    return float(1 - np.nanmean(recalls))


def baseline_error(truth: Ints) -> float:
    """The error of giving every test row the commonest of their labels."""
    return int(len(truth) - np.bincount(truth).max()) / len(truth)
