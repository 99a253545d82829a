"""How labels go wrong, counted on the rows whose neighbors leave no doubt about their class.

Elsewhere a wrong label cannot be told from classes that overlap. Fitting the noise together with
the neighbors' votes explains it away as overlap, and then nothing is flagged.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from vicinal.knn.compiled import Ints, Matrix, Vector

# As if this many more rows had been seen, at this rate, so that no count of 0 rules noise out.
_PRIOR_ROWS = 10
_PRIOR_RATE = 0.05
# Nearer to a half, the labels no longer say which class is the true one.
MAX_RATE = 0.4
_POOLINGS = 4.0 ** np.arange(1, 10)


@dataclass(frozen=True)
class Noise:
    """The chance of each label for each true class: counted, and pooled with even noise."""

    rate: float
    counts: csr_array  # (n_classes, n_classes), by true class and then by label
    pooling: float  # how many rows of even noise are added to each class's counts

    @classmethod
    def assumed(cls, n_classes: int) -> Self:
        return cls(_PRIOR_RATE, csr_array((n_classes, n_classes)), 1.0)

    @classmethod
    def counted(cls, classes: Ints, labels: Ints, n_classes: int) -> Self:
        """From rows of known class. The pooling is the best at predicting each from the rest."""
        n_wrong = np.count_nonzero(classes != labels) + _PRIOR_RATE * _PRIOR_ROWS
        rate = min(float(n_wrong / (len(labels) + _PRIOR_ROWS)), MAX_RATE)
        counts = csr_array((np.ones(len(labels)), (classes, labels)), (n_classes, n_classes))
        options = [cls(rate, counts, pooling) for pooling in _POOLINGS]
        return max(options, key=lambda noise: np.log(noise._chance(classes, labels, 1)).sum())

    @property
    def stray(self) -> float:
        """The chance of any one wrong label under even noise."""
        return self.rate / max(1, self.counts.shape[0] - 1)

    def chance(self, classes: NDArray[Any], labels: NDArray[Any]) -> Matrix:
        """That a row of each class carries each label. The two are broadcast together."""
        classes, labels = np.broadcast_arrays(classes, labels)
        return self._chance(classes.ravel(), labels.ravel(), 0).reshape(classes.shape)

    def _chance(self, classes: Ints, labels: Ints, left_out: int) -> Vector:
        even = np.where(classes == labels, 1 - self.rate, self.stray)
        seen = self.counts[classes, labels] - left_out
        totals = self.counts.sum(axis=1)[classes] - left_out
        return np.asarray((seen + self.pooling * even) / (totals + self.pooling))
