"""The transition matrix: the chance that a row of each true class carries each label.

It is counted on anchor rows, and held sparsely. Fitting it together with the neighbors' votes
would explain noise away as overlap, and then nothing would be flagged.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, triu

from vicinal.knn.assess.overlap import Ambiguity
from vicinal.knn.compiled import Ints, Matrix

# As if this many more rows had been seen, at this rate, so that no count of 0 rules noise out.
_PRIOR_ROWS = 10
_PRIOR_RATE = 0.05
# Nearer to a half, the labels no longer say which class is the true one.
_MAX_RATE = 0.4
_POOLINGS = 4.0 ** np.arange(1, 10)
# Too small to flag anything, but enough to rank by.
_LEAST_CHANCE = 1e-6


@dataclass(frozen=True)
class TransitionMatrix:
    """Counts, pooled with noise that is even over all classes."""

    rate: float  # of the even noise
    counts: csr_array  # (n_classes, n_classes), by true class and then by label
    pooling: float  # how many rows of even noise are added to each class's counts
    ambiguity: Ambiguity
    # The least chance of any one wrong label that the other pairs show. An ambiguous pair is
    # taken to have this much noise and no more.
    background: float

    @classmethod
    def assumed(cls, n_classes: int) -> Self:
        counts = csr_array((n_classes, n_classes))
        return cls(_PRIOR_RATE, counts, 1.0, Ambiguity.none(n_classes), 0.0)

    @classmethod
    def counted(cls, classes: Ints, labels: Ints, ambiguity: Ambiguity) -> Self:
        """From anchor rows. The pooling is the best at predicting each of them from the rest."""
        n_classes = ambiguity.n_classes
        labels = np.where(ambiguity.between(classes, labels), classes, labels)
        n_wrong = np.count_nonzero(classes != labels)
        # A row counts in part if only some of the labels that it could have been given would show.
        n_rows = ambiguity.n_distinct()[classes].sum() / (n_classes - 1)
        rate = min(float(n_wrong + _PRIOR_RATE * _PRIOR_ROWS) / (n_rows + _PRIOR_ROWS), _MAX_RATE)
        counts = csr_array((np.ones(len(labels)), (classes, labels)), (n_classes, n_classes))
        matrix = cls(rate, counts, 1.0, ambiguity, _background(counts, ambiguity))
        options = [replace(matrix, pooling=pooling) for pooling in _POOLINGS]
        return max(options, key=cls._left_out_likelihood)

    @property
    def stray(self) -> float:
        """The chance of any one wrong label under the even noise."""
        return self.rate / max(1, self.counts.shape[0] - 1)

    def chance(self, classes: NDArray[Any], labels: NDArray[Any]) -> Matrix:
        """That a row of each class carries each label. The two are broadcast together."""
        classes, labels = np.broadcast_arrays(classes, labels)
        shape, classes, labels = classes.shape, classes.ravel(), labels.ravel()
        chances = self._pooled(classes, labels, self.counts[classes, labels], 0)
        # The counts take the labels of ambiguous pairs to be right, background noise and all.
        n_ambiguous = self.ambiguity.n_classes - 1 - self.ambiguity.n_distinct()
        hidden = np.minimum(self.background * n_ambiguous, _MAX_RATE)
        chances *= np.where(classes == labels, 1 - hidden[classes], 1)
        chances[self.ambiguity.between(classes, labels)] = max(self.background, _LEAST_CHANCE)
        return chances.reshape(shape)

    def _pooled(self, classes: Ints, labels: Ints, seen: Matrix, left_out: int) -> Matrix:
        even = np.where(classes == labels, 1 - self.rate, self.stray)
        totals = self.counts.sum(axis=1)[classes] - left_out
        return np.asarray((seen - left_out + self.pooling * even) / (totals + self.pooling))

    def _left_out_likelihood(self) -> float:
        cells = self.counts.tocoo()
        return float(cells.data @ np.log(self._pooled(cells.row, cells.col, cells.data, 1)))


def _background(counts: csr_array, ambiguity: Ambiguity) -> float:
    """What a single pair shows says nothing about the others, so the noisiest is left out."""
    wrong, n_anchors = triu(counts + counts.T, 1, "coo"), counts.sum(axis=1)
    if not wrong.nnz:
        return 0.0
    n_chances = n_anchors[wrong.row] + n_anchors[wrong.col]
    noisiest = np.argmax(at_least(wrong.data) / n_chances)
    n_other_chances = n_anchors @ ambiguity.n_distinct() - n_chances[noisiest]
    return float(at_least(wrong.sum() - wrong.data[noisiest]) / max(1, n_other_chances))


def at_least(counts: Any) -> Any:
    """Counts of chance events, less two standard deviations."""
    return np.maximum(counts - 2 * np.sqrt(counts), 0)
