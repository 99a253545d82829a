"""The pairs of classes between which wrong labels cannot be told from overlap.

Anchor rows measure noise only if they are truly of one class. Two things show that they are not.
The classes may still mix once the measured noise is allowed for. Or the measured noise may make up
so much of a label that it is likelier to be a class with no region of its own.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from vicinal.knn.compiled import Ints, Mask, Vector

# A class overlaps if this share of it lies where another is likelier. Between two normal classes
# that mix so much, about half of the flags would be false.
_OVERLAP_SHARE = 0.16
# In a tiny class, one wrong label alone puts this many rows in doubt.
_FEW_ROWS = 2
# A class overlaps with each other that takes this share of it.
_PARTNER_SHARE = _OVERLAP_SHARE / 4
# Near enough to a half that sampling alone could carry it over.
_SCATTERED_SHARE = 0.4


@dataclass(frozen=True)
class Ambiguity:
    overlapping: csr_array  # (n_classes, n_classes), symmetric, true for the pairs that overlap
    scattered: Mask  # the labels that lie largely among other classes: ambiguous with all of them

    @classmethod
    def none(cls, n_classes: int) -> Self:
        return cls(csr_array((n_classes, n_classes), dtype=bool), np.zeros(n_classes, bool))

    @classmethod
    def found(cls, confusion: csr_array, labels: Ints, scores: Vector) -> Self:
        """`confusion` has the expected rows by predicted and then true class, noise set aside."""
        n_classes = confusion.shape[0]
        wrong = np.maximum(*(np.bincount(labels, it, n_classes) for it in (scores, scores > 0.5)))
        scattered = wrong > _SCATTERED_SHARE * np.bincount(labels, minlength=n_classes)
        cells, sizes = confusion.tocoo(), confusion.sum(axis=0)
        mixed = (cells.row != cells.col) & (cells.data > _PARTNER_SHARE * sizes[cells.col])
        overlaps = sizes - confusion.diagonal() > np.maximum(_OVERLAP_SHARE * sizes, _FEW_ROWS)
        # In a chain of grades, a class that meets an overlapping one has no purer anchors than it.
        overlaps[cells.row[mixed & overlaps[cells.col]]] = True
        mixed &= overlaps[cells.col] & ~scattered[cells.row] & ~scattered[cells.col]
        pairs = csr_array((mixed[mixed], (cells.row[mixed], cells.col[mixed])), confusion.shape)
        return cls(pairs + pairs.T, scattered)

    def __bool__(self) -> bool:
        return bool(self.overlapping.nnz or self.scattered.any())

    @property
    def n_classes(self) -> int:
        return len(self.scattered)

    def between(self, classes: Ints, others: Ints) -> Mask:
        """Whether each pair is ambiguous."""
        ambiguous = (self.scattered[classes] | self.scattered[others]) & (classes != others)
        if self.overlapping.nnz:
            ambiguous |= self.overlapping[classes, others]
        return np.asarray(ambiguous)

    def n_distinct(self) -> NDArray[np.intp]:
        """For each class, how many others it is not ambiguous with."""
        n_others = np.count_nonzero(~self.scattered) - 1
        return np.where(self.scattered, 0, n_others - np.diff(self.overlapping.indptr))
