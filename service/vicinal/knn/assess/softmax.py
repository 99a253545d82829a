"""From the neighbors' votes to the probability of each true class.

It is a softmax of the votes' shares and of their logarithms, with an intercept for each class. The
parameters are those under which the dataset's own labels, noise included, are likeliest, so the
data chooses how wide a neighborhood counts and how sure a unanimous one makes us. The intercepts
give back to a class the votes that it loses by being noisy or thinly spread.

Arrays here have a place for each candidate and then one for all remaining classes together.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from vicinal.knn.assess.evidence import N_VOTES, NO_CLASS, Evidence
from vicinal.knn.assess.transitions import TransitionMatrix
from vicinal.knn.compiled import Cube, IntMatrix, Matrix, Vector
from vicinal.knn.progress import Progress

# Below about this share of a vote, a class counts as absent from it.
_FAINT_SHARE = 0.005
_N_WEIGHTS = 2 * N_VOTES
# A few rows cannot move the weights far from these, by which a unanimous vote gives odds of e¹⁰.
_PRIOR_WEIGHTS = np.full(_N_WEIGHTS, 10 / _N_WEIGHTS)
_PRIOR_PULL = 0.02
_INTERCEPT_PULL = 1.0
# Only labels with this many rows get an intercept, which bounds the parameters by the rows.
_INTERCEPT_ROWS = 10
# With features of at most 1, these keep the odds from overflowing.
_MAX_WEIGHT = 50.0
_MAX_INTERCEPT = 10.0
_MAX_STEPS = 40


@dataclass(frozen=True)
class Softmax:
    weights: Vector
    intercepts: Vector  # (n_classes,)

    @classmethod
    def fitted(
        cls, evidence: Evidence, transitions: TransitionMatrix, progress: Progress
    ) -> Softmax:
        features, candidates = _features(evidence), evidence.candidates
        likelihoods = label_likelihoods(evidence, transitions)
        n_rows, n_classes = len(evidence), evidence.n_classes
        present = candidates != NO_CLASS
        sizes = np.bincount(evidence.labels, minlength=n_classes)
        free = np.flatnonzero(sizes >= _INTERCEPT_ROWS)
        # In these units a rare class's intercept converges as fast as the weights do.
        units = np.sqrt(n_rows / sizes[free])
        n_steps = 0

        def model_of(parameters: Vector) -> Softmax:
            intercepts = np.zeros(n_classes)
            intercepts[free] = parameters[_N_WEIGHTS:] * units
            return cls(parameters[:_N_WEIGHTS], intercepts)

        def loss(parameters: Vector) -> tuple[float, Vector]:
            nonlocal n_steps
            n_steps += 1
            progress(min(1.0, n_steps / _MAX_STEPS))
            model = model_of(parameters)
            base_odds = model._base_odds(candidates)
            prior = model._probabilities(features, base_odds)
            joint = prior * likelihoods
            marginal = joint.sum(axis=1, keepdims=True)
            residuals = prior - joint / marginal
            offsets, intercepts = model.weights - _PRIOR_WEIGHTS, model.intercepts
            penalty = _PRIOR_PULL * (offsets @ offsets) + _INTERCEPT_PULL * np.sum(intercepts**2)
            by_weight = np.einsum("rc,rcf->f", residuals[:, :-1], features)
            # The last place's residual is shared among all classes but the row's candidates.
            shared = residuals[:, -1:] / np.where(base_odds[:, -1:] > 0, base_odds[:, -1:], 1)
            own = residuals[:, :-1] - shared * base_odds[:, :-1]
            by_class = np.bincount(candidates[present], own[present], n_classes)
            by_class += shared.sum() * np.exp(intercepts) + 2 * _INTERCEPT_PULL * intercepts
            slope = np.concatenate([by_weight + 2 * _PRIOR_PULL * offsets, by_class[free] * units])
            # Per row, or the first step would leap to where the loss is too flat to return from.
            return (penalty - np.log(marginal).sum()) / n_rows, slope / n_rows

        limits = np.concatenate([np.full(_N_WEIGHTS, _MAX_WEIGHT), _MAX_INTERCEPT / units])
        floors = np.concatenate([np.zeros(_N_WEIGHTS), -limits[_N_WEIGHTS:]])
        fitted = minimize(
            loss,
            np.concatenate([_PRIOR_WEIGHTS / 4, np.zeros(len(free))]),
            method="L-BFGS-B",
            jac=True,
            bounds=Bounds(floors, limits),
            options={"maxiter": _MAX_STEPS},
        )
        return model_of(fitted.x)

    def probabilities(self, evidence: Evidence) -> Matrix:
        """Of each class, from the neighbors alone."""
        return self._probabilities(_features(evidence), self._base_odds(evidence.candidates))

    def _base_odds(self, candidates: IntMatrix) -> Matrix:
        """The odds of each place before any vote."""
        by_class, present = np.exp(self.intercepts), candidates != NO_CLASS
        odds = by_class[candidates] * present
        remaining = np.maximum(by_class.sum() - odds.sum(axis=1), 0)
        return np.column_stack([odds, remaining * (present.sum(axis=1) < len(by_class))])

    def _probabilities(self, features: Cube, base_odds: Matrix) -> Matrix:
        odds = base_odds.copy()
        odds[:, :-1] *= np.exp(np.einsum("rcf,f->rc", features, self.weights))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds


def label_likelihoods(evidence: Evidence, transitions: TransitionMatrix) -> Matrix:
    """The chance that each class would have led to the row's label."""
    chances = transitions.chance(evidence.candidates, evidence.candidates[:, :1])
    return np.column_stack([chances, np.full(len(evidence), transitions.stray)])


def _features(evidence: Evidence) -> Cube:
    """Each runs from 0, for a class with no votes, to 1."""
    logarithms = np.log1p(evidence.shares / _FAINT_SHARE) / np.log1p(1 / _FAINT_SHARE)
    return np.concatenate([logarithms, evidence.shares], axis=2, dtype=np.float64)
