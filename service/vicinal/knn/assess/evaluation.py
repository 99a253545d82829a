"""Scoring many rules from one search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vicinal.knn.assess.split import Split
from vicinal.knn.compiled import Ints, Mask
from vicinal.knn.progress import Progress
from vicinal.knn.vote import ABSTAIN, VoteRule


@dataclass(frozen=True)
class Predictions:
    """What each rule gave each test row."""

    rules: Sequence[VoteRule]
    winners: NDArray[np.signedinteger[Any]]  # (n_rules, n_test), as narrow as the codes allow
    truth: Ints
    nearest: Ints  # the label that 1-NN gives
    duplicate: Mask  # whether the nearest row is at distance 0

    @classmethod
    def join(cls, folds: Sequence[Self]) -> Self:
        return cls(
            folds[0].rules,
            np.hstack([fold.winners for fold in folds]),
            np.hstack([fold.truth for fold in folds]),
            np.hstack([fold.nearest for fold in folds]),
            np.hstack([fold.duplicate for fold in folds]),
        )

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def nn_errors(self) -> int:
        return int(np.count_nonzero(self.nearest != self.truth))

    def errors(self, among: Mask | bool = True) -> list[int]:
        """How many test rows each rule does not give their label."""
        return [int(np.count_nonzero((line != self.truth) & among)) for line in self.winners]

    def abstentions(self) -> list[int]:
        return [int(np.count_nonzero(line == ABSTAIN)) for line in self.winners]


def predict(split: Split, rules: Sequence[VoteRule], progress: Progress) -> Predictions:
    """The nearest k rows begin the nearest k + 1, so the largest k serves every rule."""
    training = split.training
    winners = np.empty((len(rules), len(split)), np.min_scalar_type(-training.n_classes))
    nearest, duplicate = np.empty(len(split), np.int32), np.empty(len(split), bool)
    for batch, neighbors, voting in split.search(max(rule.k for rule in rules), progress):
        nearest[batch] = training.labels[neighbors.indices[:, 0]]
        duplicate[batch] = neighbors.distances[:, 0] == 0
        for position, rule in enumerate(rules):
            voting(position / len(rules))
            winners[position, batch] = training.vote(neighbors, rule).winners
    return Predictions(rules, winners, split.truth, nearest, duplicate)
