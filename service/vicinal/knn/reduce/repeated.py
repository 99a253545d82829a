"""Repeated editing, from Tomek, "An experiment with the edited nearest-neighbor rule", IEEE Trans.
Systems, Man, and Cybernetics 6 (1976).
"""

import numpy as np

from vicinal.knn.compiled import Mask
from vicinal.knn.progress import Progress, batches_of
from vicinal.knn.reduce.rounds import rounds
from vicinal.knn.reduce.survivors import Survivors
from vicinal.knn.reduce.verdicts import Reason, Verdicts
from vicinal.knn.training import MAX_NEIGHBORS, TrainingSet
from vicinal.knn.vote import VoteRule

_MAX_REMEMBERED = 8 * MAX_NEIGHBORS


def repeated(
    training: TrainingSet, rule: VoteRule, protected: Mask, progress: Progress
) -> Verdicts:
    """Apply Wilson's rule until it removes nothing, or too few rows are left to vote.

    Only a row that lost a voter is voted on again, unless k is too large to remember them all.
    """
    n_rows, verdicts = len(training), Verdicts.agreed(len(training))
    survivors = Survivors(training, np.ones(n_rows, bool))
    remembered = np.zeros((rule.k if rule.k * n_rows <= _MAX_REMEMBERED else 0, n_rows), np.int32)
    unsettled = np.arange(n_rows, dtype=np.int32)
    for this_round in rounds(progress):
        for start, stop, part in batches_of(
            len(unsettled), 1 + MAX_NEIGHBORS // rule.k, this_round
        ):
            rows = unsettled[start:stop]
            voters = survivors.nearest_others(rows, rule.k, part)
            verdicts.put_to_vote(training, rows, voters, rule)
            remembered[:, rows] = voters.T[: len(remembered)]
        verdicts.spare(protected)
        removed = survivors.alive & ~verdicts.kept
        survivors.alive &= ~removed
        if not removed.any() or len(survivors) <= rule.k:
            break
        bereft = removed.take(remembered).any(axis=0) if len(remembered) else True
        unsettled = np.flatnonzero(bereft & (verdicts.reasons == Reason.AGREED)).astype(np.int32)
    return verdicts
