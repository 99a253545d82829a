"""Anchor rows: those so deep inside a class that another label on them must be noise.

They are chosen within each class, or a noisy class would have none.
"""

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Mask, Vector

# At least this share of each class counts as deep. Rows that tie with the last do too, so a class
# that stands apart is used whole.
_DEEP_SHARE = 0.4
_MAX_HALVINGS = 3
_STANDARD_ERRORS = 3.0


def find_anchors(labels: Ints, predicted: Ints, confidence: Vector, neighbors: IntMatrix) -> Mask:
    """The deep rows of each class, narrowed to where the share of other labels stops falling.

    Noise is as common in the surest rows as in the rest, while overlap thins out towards them.
    """
    rows = np.flatnonzero(_deep(predicted, neighbors))
    rows = rows[np.lexsort((confidence[rows], predicted[rows]))]
    for _ in range(_MAX_HALVINGS):
        classes = predicted[rows]
        rows = rows[~_overlapped_half(classes, confidence[rows], labels[rows] != classes)]
    anchors = np.zeros(len(labels), bool)
    anchors[rows] = True
    return anchors


def _deep(predicted: Ints, neighbors: IntMatrix) -> Mask:
    """The rows with the most neighbors that are predicted to be of the same class.

    Going by the neighbors' labels would pick the spots that the noise happened to miss.
    """
    depths = np.zeros(len(predicted), np.int32)
    for column in neighbors.T:
        depths += predicted[column] == predicted
    sizes, n_depths = np.bincount(predicted), neighbors.shape[1] + 1
    counts = np.bincount(predicted * np.int64(n_depths) + depths, minlength=len(sizes) * n_depths)
    no_deeper = counts.reshape(len(sizes), n_depths).cumsum(axis=1)
    least = (no_deeper > (1 - _DEEP_SHARE) * sizes[:, None]).argmax(axis=1)
    return np.asarray(depths >= least[predicted])


def _overlapped_half(classes: Ints, confidence: Vector, differs: Mask) -> Mask:
    """The less sure half of each class, if it has significantly more rows of other labels.

    The rows come sorted by class, and then by confidence.
    """
    _, starts, groups, sizes = np.unique(classes, True, True, True)
    lower = confidence < confidence[starts + sizes // 2][groups]
    rates, n_lower = np.bincount(groups, differs) / sizes, np.bincount(groups, lower)
    excess = np.bincount(groups, differs & lower) - rates * n_lower
    variance = rates * (1 - rates) * n_lower * (1 - n_lower / sizes)
    return np.asarray(lower & (excess > _STANDARD_ERRORS * np.sqrt(variance))[groups])
