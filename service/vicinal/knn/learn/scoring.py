"""How well each of many votes does on held-out rows, and the choice of one."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vicinal.knn.calibration import Evidence
from vicinal.knn.compiled import IntMatrix, Ints, Matrix, Out, Vector, kernel
from vicinal.knn.search import Space
from vicinal.knn.vote import VoteRule, neighbor_weights

MAX_K = 128
_KS = np.array([1, 3, 5, 8, 12, 16, 24, 32, 48, 64, 96, MAX_K], np.int32)
# Times the inverse of how far the tenth neighbor typically lies beyond the first.
_GAMMAS = 2.0 ** np.arange(-5, 3.1, 2 / 3)
_SMOOTHINGS = 10.0 ** np.arange(-2.5, 1, 0.25)
# A smaller k is taken if its Brier score is within this share of the best.
_TOLERANCE = 0.005


@dataclass(frozen=True)
class Scores:
    """A line for each rule, in rising order of k, and a column for each held-out row."""

    evidence: Evidence
    rules: list[VoteRule]
    brier: Matrix
    own: Matrix  # the total weight of the row's own class
    whole: Matrix

    @classmethod
    def of(
        cls, evidence: Evidence, space: Space, n_classes: int, class_weights: Vector | None
    ) -> Self:
        ks = np.unique(np.minimum(_KS, evidence.depth))
        plain = space.true_distance(evidence.distances)
        gaps = plain[:, min(9, evidence.depth - 1)] - plain[:, 0]
        gap = max(float(np.median(gaps[gaps > 0])), 1e-300) if gaps.any() else 1.0
        kinds = [VoteRule(class_weights=class_weights)]
        kinds += [replace(kinds[0], weights="exponential", gamma=_round(g / gap)) for g in _GAMMAS]
        factors = 1.0 if class_weights is None else class_weights[evidence.labels]
        found = np.empty((3, len(kinds), len(ks), len(gaps)))
        for place, kind in enumerate(kinds):
            weights = neighbor_weights(evidence.distances, kind, space) * factors
            sums = np.zeros(n_classes)
            _tally(evidence.labels, evidence.truth, weights, ks, sums, *found[:, place])
        rules = [replace(kind, k=int(k)) for k in ks for kind in kinds]
        return cls(evidence, rules, *found.swapaxes(1, 2).reshape(3, len(rules), -1))

    def best(self, row_weights: Vector) -> int:
        """The best of the rules with the fewest neighbors that do about as well as any."""
        losses = np.einsum("ij,j->i", self.brier, row_weights[: self.brier.shape[1]])
        k = self.rules[np.argmax(losses <= losses.min() * (1 + _TOLERANCE))].k
        return int(np.argmin(np.where([rule.k == k for rule in self.rules], losses, np.inf)))

    def smoothed(self, rule: int, n_classes: int, row_weights: Vector) -> tuple[VoteRule, float]:
        """The rule with the smoothing that gives it the least log loss, and that loss."""
        added = _SMOOTHINGS[:, None]
        shares = (self.own[rule] + added / n_classes) / (self.whole[rule] + added)
        losses = np.average(-np.log(shares), axis=1, weights=row_weights[: shares.shape[1]])
        smoothing = _round(_SMOOTHINGS[losses.argmin()])
        return replace(self.rules[rule], smoothing=smoothing), float(losses.min())


def excess(losses: Vector, others: Vector, row_weights: Vector) -> float:
    """By how many standard errors these rows' losses exceed the others'."""
    weights = row_weights[: len(losses)] / row_weights[: len(losses)].sum()
    differences = losses - others[: len(losses)]
    mean = float(np.sum(weights * differences))
    # Without the floor, losses that are all but 0 could differ clearly.
    return mean / (float(np.sqrt(np.sum((weights * (differences - mean)) ** 2))) + 1e-6)


def _round(value: float) -> float:
    return float(f"{value:.3g}")


@kernel
def _tally(
    labels: IntMatrix,
    truth: Ints,
    weights: Matrix,
    ks: Ints,
    sums: Out[Vector],
    brier: Out[Matrix],
    own: Out[Matrix],
    whole: Out[Matrix],
) -> None:
    """Score the vote at each k in one pass, at a cost that does not grow with the classes."""
    for row in range(len(labels)):
        total, squares, place = 0.0, 0.0, 0
        for rank in range(ks[-1]):
            label, weight = labels[row, rank], weights[row, rank]
            squares += weight * (2 * sums[label] + weight)
            sums[label] += weight
            total += weight
            if rank + 1 == ks[place]:
                right = sums[truth[row]]
                brier[place, row] = max(0.0, 1 - 2 * right / total + squares / total**2)
                own[place, row], whole[place, row] = right, total
                place += 1
        for label in labels[row]:
            sums[label] = 0.0
