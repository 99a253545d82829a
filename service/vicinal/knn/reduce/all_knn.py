"""All k-NN, from Tomek, "An experiment with the edited nearest-neighbor rule", IEEE Trans.
Systems, Man, and Cybernetics 6 (1976).
"""

from dataclasses import replace

from vicinal.knn.compiled import Mask
from vicinal.knn.progress import Progress
from vicinal.knn.reduce.verdicts import Verdicts
from vicinal.knn.reduce.wilson import electorates
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule


def all_knn(training: TrainingSet, rule: VoteRule, protected: Mask, progress: Progress) -> Verdicts:
    """Remove, all at once, each row that loses the vote of its 1, 2, … or k nearest other rows."""
    verdicts = Verdicts.agreed(len(training))
    for rows, voters in electorates(training, rule.k, progress):
        for k in range(1, rule.k + 1):
            verdicts.put_to_vote(training, rows, voters, replace(rule, k=k))
            progress((int(rows[-1]) + 1) / len(training))
    verdicts.spare(protected)
    return verdicts
