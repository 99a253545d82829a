"""A stored index, and how the rows of later versions relate to its own."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vicinal.dataset.change import Positions
from vicinal.knn.approximate import InvertedFile, Promise
from vicinal.knn.approximate.building import Cells
from vicinal.knn.compiled import IntMatrix


class StoredIndex(NamedTuple):
    """What the database holds, under these names. The file is packed from this and the rows."""

    cells: Cells
    of_rows: IntMatrix
    promise: Promise
    gone: Positions  # as `Version.gone` was


@dataclass(frozen=True, eq=False)
class Filed:
    """An index that is ready to be searched."""

    file: InvertedFile
    promise: Promise
    gone: Positions

    def lost_by(self, gone: Positions) -> Positions:
        """Its rows that a later version lacks, given that one's `gone`."""
        since = np.setdiff1d(gone, self.gone, assume_unique=True)
        lost = since - self.gone.searchsorted(since)
        return lost[lost < self.promise.n_rows]

    def memory(self) -> dict[int, int]:
        return {id(self): self.file.nbytes + 2 * self.promise.neighbors.nbytes}
