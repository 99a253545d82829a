"""Gates, "The reduced nearest neighbor rule", IEEE Trans. Information Theory 18 (1972)."""

from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Mask, Out, frozen, inline, kernel
from vicinal.knn.progress import Progress
from vicinal.knn.reduce.rounds import rounds
from vicinal.knn.reduce.survivors import Survivors
from vicinal.knn.training import TrainingSet

_N_LISTED = 4
_END = -1


class _Cells(NamedTuple):
    """The rows in each kept row's cell, as linked lists, and where each would go next."""

    labels: Ints
    kept: Out[Mask]
    nearest: Out[IntMatrix]  # a few of each row's nearest kept rows, some of them dropped since
    firsts: Out[Ints]
    nexts: Out[Ints]
    run_out: Out[Mask]  # the rows whose `nearest` was too short to decide on their owner


def prune(training: TrainingSet, rows: Ints, kept: Mask, progress: Progress) -> Mask:
    """Drop kept rows one by one, while 1-NN still gets all of `rows` right, until none can go."""
    n_rows, survivors = len(training), Survivors(training, kept.copy())
    cells = _Cells(
        frozen(training.labels),
        survivors.alive,
        nearest=np.empty((n_rows, _N_LISTED), np.int32),
        firsts=np.full(n_rows, _END, np.int32),
        nexts=np.empty(n_rows, np.int32),
        run_out=np.zeros(n_rows, bool),
    )
    unlisted = unplaced = rows
    for part in rounds(progress):
        n_kept = len(survivors)
        found = survivors.nearest(unlisted, min(_N_LISTED, n_kept), part)
        cells.nearest[unlisted] = np.pad(found, [(0, 0), (0, _N_LISTED - found.shape[1])], "edge")
        cells.run_out[unlisted] = False
        _drop_needless(cells, unplaced)
        unlisted, unplaced = np.flatnonzero(cells.run_out).astype(np.int32), rows[:0]
        if len(survivors) == 1 or (len(survivors) == n_kept and not len(unlisted)):
            break
    return cells.kept


@inline
def _heir(cells: _Cells, row: int, owner: int) -> int:
    """Who would own a row without its owner, if the list says."""
    for other in cells.nearest[row]:
        if other != owner and cells.kept[other]:
            return int(other)
    return _END


@inline
def _place(cells: _Cells, row: int, owner: int) -> None:
    cells.nexts[row], cells.firsts[owner] = cells.firsts[owner], row


@inline
def _is_needless(cells: _Cells, owner: int) -> bool:
    row, decided = cells.firsts[owner], True
    while row != _END:
        heir = _heir(cells, row, owner)
        if heir == _END:
            cells.run_out[row], decided = True, False
        elif cells.labels[heir] != cells.labels[row]:
            return False
        row = cells.nexts[row]
    return decided


@kernel
def _drop_needless(cells: _Cells, unplaced: Ints) -> None:
    for row in unplaced:
        _place(cells, row, cells.nearest[row, 0])
    for owner in range(len(cells.kept)):
        if cells.kept[owner] and _is_needless(cells, owner):
            cells.kept[owner] = False
            row = cells.firsts[owner]
            while row != _END:
                following = cells.nexts[row]
                _place(cells, row, _heir(cells, row, owner))
                row = following
