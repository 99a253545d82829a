"""Hart, "The condensed nearest neighbor rule", IEEE Trans. Information Theory 14 (1968)."""

import numpy as np

from vicinal.knn.compiled import Ints, Mask
from vicinal.knn.progress import Progress, batches_of, stage
from vicinal.knn.reduce.owners import Claims, Owners
from vicinal.knn.reduce.rounds import rounds
from vicinal.knn.training import TrainingSet

_N_PARTS = 12
_BLOCK_CELLS = 32_768
_MIN_BLOCK_ROWS = 256


def hart(training: TrainingSet, rows: Ints, seed: int | None, progress: Progress) -> Mask:
    """Keep each of `rows` that those kept so far misclassify, until a pass keeps none."""
    labels, owners = training.labels, Owners.of(training, rows)
    kept = np.zeros(len(training), bool)
    added = _one_of_each_class(labels, rows, seed)
    kept[added] = True
    claims = None
    for number, part in enumerate(rounds(progress)):
        n_kept = np.count_nonzero(kept)
        owners.add(added, stage(part, 0, 0.3))
        # Not in the first pass: if the rows are sorted, each that is kept claims all later ones.
        if number and owners.suits_claims:
            claims = claims or Claims.of(owners)
            claims.add_misclassified(labels, kept, stage(part, 0.3, 1))
            added = rows[:0]
        else:
            added = _scan(owners, labels, kept, stage(part, 0.3, 1))
        if np.count_nonzero(kept) == n_kept:
            break
    return kept


def _one_of_each_class(labels: Ints, rows: Ints, seed: int | None) -> Ints:
    if seed is not None:
        rows = np.random.default_rng(seed).permutation(rows)
    return rows[np.unique(labels[rows], return_index=True)[1]]


def _scan(owners: Owners, labels: Ints, kept: Mask, progress: Progress) -> Ints:
    """One pass, which returns what it added. Each part first learns what those before it kept."""
    rows = owners.rows
    open_rows = rows[~kept[rows]]
    if (kept[rows] | (labels[owners.owners] == labels[rows])).all():
        return rows[:0]
    block = max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // owners.points.shape[1])
    if len(rows) <= block:
        Claims.of(owners).add_misclassified(labels, kept, progress)
        return open_rows[kept[open_rows]]
    added = rows[:0]
    for start, stop, part in batches_of(len(rows), max(block, 1 + len(rows) // _N_PARTS), progress):
        later = owners.part(start, stop)
        later.add(added, stage(part, 0, 0.5))
        added = np.append(added, _scan(later, labels, kept, stage(part, 0.5, 1)))
    return added
