"""Hart, "The condensed nearest neighbor rule", IEEE Trans. Information Theory 14 (1968).

The rows are cut into parts, and those into blocks. Before its turn, each searches the rows that
were kept since its last. Within a block, a row is measured against those just kept before it.
"""

import numpy as np

from vicinal.knn.compiled import Ints, Mask, Matrix, Out, Vector, kernel
from vicinal.knn.progress import Progress, batches_of, stage
from vicinal.knn.reduce.newcomers import Newcomers, enter, nearer
from vicinal.knn.reduce.owners import Claims, Owners
from vicinal.knn.reduce.rounds import rounds
from vicinal.knn.search import Space
from vicinal.knn.training import TrainingSet

_N_PARTS = 12
_BLOCK_CELLS, _MIN_BLOCK_ROWS, _MAX_BLOCK_ROWS = 32_768, 256, 2048


def hart(training: TrainingSet, rows: Ints, seed: int | None, progress: Progress) -> Mask:
    """Keep each of `rows` that those kept so far misclassify, until a pass keeps none."""
    labels, owners = training.labels, Owners.of(training, rows)
    in_turn = _one_of_each_class(labels, rows, seed)
    owners.kept[in_turn] = True
    n_told: dict[int, int] = {}
    claims = None
    for number, part in enumerate(rounds(progress)):
        n_kept = np.count_nonzero(owners.kept)
        # Not in the first pass: if the rows are sorted, each that is kept claims all later ones.
        if number and owners.suits_claims:
            claims = claims or Claims.of(owners, stage(part, 0, 0.3))
            claims.add_misclassified(labels, owners.kept, stage(part, 0.3, 1))
        else:
            in_turn = _pass(owners, labels, in_turn, n_told, part)
        if np.count_nonzero(owners.kept) == n_kept:
            break
    return owners.kept


def _one_of_each_class(labels: Ints, rows: Ints, seed: int | None) -> Ints:
    if seed is not None:
        rows = np.random.default_rng(seed).permutation(rows)
    return rows[np.unique(labels[rows], return_index=True)[1]]


def _pass(
    owners: Owners, labels: Ints, in_turn: Ints, n_told: dict[int, int], progress: Progress
) -> Ints:
    """Returns `in_turn` and the rows that it keeps. Each part knows `n_told` of them."""
    n_rows, n_columns = len(owners.rows), owners.points.shape[1]
    block = min(max(_BLOCK_CELLS // n_columns, _MIN_BLOCK_ROWS), _MAX_BLOCK_ROWS)
    for start, stop, report in batches_of(n_rows, max(block, 1 + n_rows // _N_PARTS), progress):
        part = owners.part(start, stop)
        part.add(in_turn[n_told.get(start, 0) :], stage(report, 0, 0.7))
        n_told[start] = len(in_turn)
        if (part.kept[part.rows] | (labels[part.owners] == labels[part.rows])).all():
            continue
        if stop - start <= block:
            added = _block(part, labels)
        else:
            added = _pass(part, labels, in_turn[:0], {}, stage(report, 0.7, 1))
        in_turn = np.append(in_turn, added)
    return in_turn


def _block(block: Owners, labels: Ints) -> Ints:
    new = Newcomers.make(len(block.rows), block.points.shape[1])
    state = block.rows, block.owners, block.distances, block.kept
    return new.rows[: _keep_in_order(block.space, block.points, labels, *state, new)]


@kernel
def _keep_in_order(
    space: Space,
    points: Matrix,
    labels: Ints,
    rows: Ints,
    owners: Ints,
    distances: Vector,
    kept: Out[Mask],
    new: Newcomers,
) -> int:
    n_new = 0
    for at, row in enumerate(rows):
        if not kept[row]:
            owner, _ = nearer(space, new, n_new, points[row], owners[at], distances[at])
            if labels[owner] != labels[row]:
                enter(new, n_new, points, row)
                kept[row], n_new = True, n_new + 1
    return n_new
