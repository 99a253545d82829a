"""Wilson, "Asymptotic properties of nearest neighbor rules using edited data", IEEE Trans.
Systems, Man, and Cybernetics 2 (1972).
"""

from collections.abc import Iterator

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Mask
from vicinal.knn.progress import Progress, batches_of
from vicinal.knn.reduce.verdicts import Verdicts
from vicinal.knn.training import MAX_NEIGHBORS, TrainingSet
from vicinal.knn.vote import VoteRule


def wilson(training: TrainingSet, rule: VoteRule, protected: Mask, progress: Progress) -> Verdicts:
    """Remove, all at once, each row that the vote of its k nearest other rows gets wrong."""
    verdicts = Verdicts.agreed(len(training))
    for rows, voters in electorates(training, rule.k, progress):
        verdicts.put_to_vote(training, rows, voters, rule)
    verdicts.spare(protected)
    return verdicts


def electorates(
    training: TrainingSet, k: int, progress: Progress
) -> Iterator[tuple[Ints, IntMatrix]]:
    """All rows and their k nearest others, in batches of a bounded size."""
    for start, stop, part in batches_of(len(training), 1 + MAX_NEIGHBORS // k, progress):
        rows = np.arange(start, stop, dtype=np.int32)
        yield rows, training.index.nearest_others(k, part, rows).indices
