"""The learned distances that are tried, and the sample that they are fitted to."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from vicinal.knn.compiled import Ints, Mask, Vector
from vicinal.knn.learn.basis import Basis
from vicinal.knn.learn.nca import fit
from vicinal.knn.learn.transform import Transform, Values, unit_rows
from vicinal.knn.progress import Progress, stage

Learn = Literal["anything", "columns", "nothing"]

# Simplest first: whether each bends its columns, and whether it keeps them apart.
_KINDS = {
    "weights": (False, True),
    "curves": (True, True),
    "map": (False, False),
    "curves_and_map": (True, False),
}
_MAX_ROWS, _MAX_CELLS = 100_000, 32_000_000
# Curves on more numeric columns than this cost much and add little.
_MAX_CURVED_COLUMNS = 256
_MAX_RAMPS = 1024


@dataclass(frozen=True)
class Learner:
    rows: Ints  # of the sample
    labels: Ints
    row_weights: Vector
    bases: dict[str, Basis]  # by candidate, simplest first

    @classmethod
    def of(
        cls,
        values: Values,
        labels: Ints,
        class_weights: Vector,
        categorical: Mask,
        unit: bool,
        learn: Learn,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Self:
        size = 0 if learn == "nothing" else min(_MAX_ROWS, _MAX_CELLS // len(categorical))
        rows = rng.permutation(len(values))[:size].astype(np.int32)
        bases: dict[str, Basis] = {}
        if size:
            sample = values[rows]
            if unit:
                sample = unit_rows(np.asarray(sample, np.float64), categorical)[0]
            found = {False: Basis.of(sample, categorical, unit, 1, stage(progress, 0, 0.5))}
            if 0 < (n_numeric := int(np.sum(~categorical))) <= _MAX_CURVED_COLUMNS:
                n_pieces = int(min(np.clip(len(rows) ** 0.5 / 3.5, 4, 32), _MAX_RAMPS / n_numeric))
                curved = Basis.of(sample, categorical, unit, n_pieces, stage(progress, 0.5, 1))
                found |= {True: curved} if curved.bends.any() else {}
            may_mix = learn == "anything" and len(categorical) > 1
            for name, (bends, by_column) in _KINDS.items():
                if bends in found and (by_column or may_mix):
                    bases[name] = found[bends]
        return cls(rows, labels[rows], class_weights[labels[rows]], bases)

    def fit(self, name: str, held: Ints, seed: int, progress: Progress) -> Transform:
        """Fit a candidate without the labels of the held rows."""
        rows = np.flatnonzero(~np.isin(self.rows, held)).astype(np.int32)
        rng, by_column = np.random.default_rng(seed), _KINDS[name][1]
        return fit(self.bases[name], by_column, rows, self.labels, self.row_weights, rng, progress)
