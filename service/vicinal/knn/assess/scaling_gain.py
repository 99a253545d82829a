"""Whether one way of measuring classifies clearly better than another, judged on a sample."""

import numpy as np

from vicinal.knn.compiled import Ints, Matrix, Vector
from vicinal.knn.search import Index, Space

_MAX_ROWS, _MIN_ROWS, _MAX_CELLS = 2000, 400, 200_000
# So many rows of a class are sampled together, or none would have its like among the neighbors.
_ROWS_A_CLASS = 20
_NEIGHBORS = 3
_MIN_GAIN = 0.01
_STANDARD_ERRORS = 2.0


def balanced_sample(labels: Ints, n_columns: int) -> Ints:
    """Rows in which a rare class has its say. Their number does not grow with the dataset."""
    size = min(max(_MAX_CELLS // n_columns, _MIN_ROWS), _MAX_ROWS)
    if len(labels) <= size:
        return np.arange(len(labels), dtype=np.int32)
    random, counts = np.random.default_rng(0), np.bincount(labels)
    chosen = random.permutation(len(counts))[: size // _ROWS_A_CLASS]
    chances = np.zeros(len(counts), np.float32)
    chances[chosen] = size / len(chosen) / counts[chosen]
    drawn = random.random(len(labels), np.float32) < chances[labels]
    return np.flatnonzero(drawn).astype(np.int32)


def is_clearly_better(values: Matrix, labels: Ints, space: Space, than: Space) -> bool:
    """A paired test of how many of each row's nearest others share its label, class by class."""
    if len(values) <= _NEIGHBORS:
        return False
    gains = _agreement(values, labels, space) - _agreement(values, labels, than)
    counts = np.bincount(labels)[labels]
    # Classes count alike, but a class of a few rows cannot outweigh the evidence of the rest.
    weights = 1 / np.maximum(counts, _ROWS_A_CLASS)
    weights /= weights.sum()
    gain = weights @ gains
    error = np.linalg.norm(weights * (gains - gain))
    return bool(gain > max(_MIN_GAIN, _STANDARD_ERRORS * error))


def _agreement(values: Matrix, labels: Ints, space: Space) -> Vector:
    others = Index.build(values, space).nearest_others(_NEIGHBORS).indices
    return np.asarray((labels[others] == labels[:, None]).mean(axis=1))
