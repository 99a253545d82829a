"""From neighbors to a label."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Mask, Matrix, Out, Vector, kernel
from vicinal.knn.search import Neighbors, Space
from vicinal.knn.threads import spread
from vicinal.terms import TieBreak, Weights

ABSTAIN = -1

_NO_WEIGHTS = np.empty((0, 0))
# Keeps a sum of weights finite when a Manhattan distance is subnormal.
_SHORTEST = 1e-200


@dataclass(frozen=True)
class VoteRule:
    k: int = 1
    weights: Weights = "uniform"
    tie_break: TieBreak = "nearest"
    gamma: float = 1.0
    class_weights: Vector | None = None
    max_distance: float | None = None
    min_share: float | None = None
    smoothing: float = 0.0  # a weight that `probabilities` shares evenly among the classes


class Votes(NamedTuple):
    winners: Ints  # a label code, or ABSTAIN
    tied: Mask
    totals: Matrix  # (n_queries, n_classes) when asked for, and otherwise empty


def neighbor_weights(distances: Matrix, rule: VoteRule, space: Space) -> Matrix:
    """Each neighbor's weight, before class weights."""
    if rule.weights == "uniform":
        return np.ones_like(distances)
    squared = space.is_squared
    if rule.weights == "distance":
        inverse = 1 / np.maximum(np.sqrt(distances) if squared else distances, _SHORTEST)
        return np.where(distances[:, :1] == 0, distances == 0, inverse)
    # Relative to the nearest neighbor, which so weighs 1 however far it is.
    nearest = distances[:, :1]
    with np.errstate(over="ignore"):
        if rule.weights == "exponential":
            plain = np.sqrt(distances) if squared else distances
            return np.exp(-rule.gamma * (plain - plain[:, :1]))
        excess = distances - nearest if squared else (distances - nearest) * (distances + nearest)
        return np.exp(-rule.gamma * excess)


def probabilities(totals: Matrix, rule: VoteRule) -> Matrix:
    """Each class's share of `Votes.totals`, after each is given an equal part of `smoothing`.

    So the classes keep their order, and a vote that few neighbors carry is the least sure.
    """
    whole = totals.sum(axis=1, keepdims=True) + rule.smoothing
    shares: Matrix = (totals + rule.smoothing / totals.shape[1]) / whole
    return shares


def vote(
    neighbors: Neighbors,
    labels: Ints,
    n_classes: int,
    rule: VoteRule,
    space: Space,
    with_totals: bool = False,
) -> Votes:
    """Let each query's first `rule.k` neighbors vote. Weights are added nearest first."""
    n_queries = len(neighbors.indices)
    votes = Votes(
        np.empty(n_queries, np.int32),
        np.empty(n_queries, bool),
        np.zeros((n_queries if with_totals else 0, n_classes)),
    )
    class_weights = np.ones(n_classes) if rule.class_weights is None else rule.class_weights

    def count(start: int, stop: int) -> None:
        weights = _NO_WEIGHTS
        if rule.weights != "uniform":
            weights = neighbor_weights(neighbors.distances[start:stop, : rule.k], rule, space)
        _count(
            neighbors.indices[start:stop],
            rule.k,
            labels,
            weights,
            class_weights,
            rule.tie_break == "lowest_label",
            rule.tie_break == "abstain",
            rule.min_share or 0.0,
            np.zeros(n_classes),
            np.empty(rule.k, np.int32),
            votes.winners[start:stop],
            votes.tied[start:stop],
            votes.totals[start:stop],
        )

    spread(count, n_queries, 1 + 100_000 // rule.k)
    if rule.max_distance is not None:
        votes.winners[neighbors.distances[:, 0] > rule.max_distance] = ABSTAIN
    return votes


@kernel
def _count(
    indices: IntMatrix,
    k: int,
    labels: Ints,
    weights: Matrix,
    class_weights: Vector,
    lowest_wins: bool,
    ties_abstain: bool,
    min_share: float,
    sums: Out[Vector],
    voters: Out[Ints],
    winners: Out[Ints],
    tied: Out[Mask],
    totals: Out[Matrix],
) -> None:
    for query in range(len(indices)):
        for rank in range(k):
            voters[rank] = labels[indices[query, rank]]
        for rank in range(k):
            sums[voters[rank]] += weights[query, rank] if len(weights) else 1.0
        winner, most, whole, is_tied = ABSTAIN, 0.0, 0.0, False
        for label in voters:
            total = sums[label] * class_weights[label]
            sums[label] = 0.0  # So each class is counted once, at its nearest voter.
            whole += total
            if len(totals):
                totals[query, label] += total
            if total > most:
                winner, most, is_tied = label, total, False
            elif total == most:
                winner, is_tied = min(winner, label) if lowest_wins else winner, True
        undecided = (is_tied and ties_abstain) or most / whole < min_share
        winners[query], tied[query] = ABSTAIN if undecided else winner, is_tied
