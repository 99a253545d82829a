"""What a reduction decided about each source row, and on what evidence."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Mask
from vicinal.knn.search import Neighbors
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import ABSTAIN, VoteRule

NO_ROW = -1


class Reason(IntEnum):
    """The reasons to keep a row come first."""

    NEEDED = 0
    AGREED = 1
    PROTECTED = 2
    REDUNDANT = 3
    PRUNED = 4
    CONFLICT = 5
    OUTVOTED = 6
    TOMEK_LINK = 7


@dataclass(frozen=True)
class Verdicts:
    reasons: Ints
    neighbors: Ints  # the row behind the reason, or NO_ROW
    votes: Ints  # the label that won a vote against the row, or ABSTAIN
    n_votes: Ints
    n_voters: Ints  # 0 unless a vote went against the row

    @classmethod
    def agreed(cls, n_rows: int) -> Self:
        blanks = (Reason.AGREED, NO_ROW, ABSTAIN, 0, 0)
        return cls(*(np.full(n_rows, blank, np.int32) for blank in blanks))

    @property
    def kept(self) -> Mask:
        return self.reasons <= Reason.PROTECTED

    def record(self, rows: Ints | Mask, reason: Reason, neighbors: Ints | int = NO_ROW) -> None:
        self.reasons[rows], self.neighbors[rows] = reason, neighbors

    def put_to_vote(
        self, training: TrainingSet, rows: Ints, voters: IntMatrix, rule: VoteRule
    ) -> None:
        """Record as outvoted each row that its first `rule.k` voters get wrong, all equally."""
        winners = training.vote(Neighbors(voters, np.empty((len(rows), 0))), rule).winners
        lost = (winners != training.labels[rows]) & (self.reasons[rows] == Reason.AGREED)
        rows, voters, winners = rows[lost], voters[lost, : rule.k], winners[lost]
        self.record(rows, Reason.OUTVOTED, voters[:, 0])
        self.votes[rows], self.n_voters[rows] = winners, rule.k
        self.n_votes[rows] = (training.labels[voters] == winners[:, None]).sum(axis=1)

    def spare(self, protected: Mask) -> None:
        """Keep these rows after all."""
        self.reasons[protected & ~self.kept] = Reason.PROTECTED
