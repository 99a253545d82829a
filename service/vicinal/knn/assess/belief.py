"""From the neighbors' votes to the probability of each class.

The probability is a softmax of the votes' shares and of their logarithms. Its weights are those
under which the dataset's own labels, noise included, are likeliest, so the data chooses how wide
a neighborhood counts and how sure a unanimous one makes us.

Arrays here have a place for each candidate and then one for all remaining classes together.
"""

import numpy as np
from scipy.optimize import minimize

from vicinal.knn.assess.evidence import N_VOTES, NO_CLASS, Evidence
from vicinal.knn.assess.noise import Noise
from vicinal.knn.compiled import Cube, Matrix, Vector
from vicinal.knn.progress import Progress

# Below about this share of a vote, a class counts as absent from it.
_FAINT_SHARE = 0.005
# A few rows cannot move the weights far from these, by which a unanimous vote gives odds of e¹⁰.
_PRIOR_WEIGHTS = np.full(2 * N_VOTES, 10 / (2 * N_VOTES))
_PRIOR_PULL = 0.02
_MAX_WEIGHT = 50.0
_MAX_STEPS = 40


def beliefs(evidence: Evidence, weights: Vector) -> Matrix:
    """The probability of each class, from the neighbors alone."""
    return _softmax(_features(evidence), _class_counts(evidence), weights)


def label_chances(evidence: Evidence, noise: Noise) -> Matrix:
    """The chance that each class would have led to the row's label."""
    chances = noise.chance(evidence.candidates, evidence.candidates[:, :1])
    return np.column_stack([chances, np.full(len(evidence), noise.stray)])


def fit_weights(evidence: Evidence, noise: Noise, progress: Progress) -> Vector:
    features, counts = _features(evidence), _class_counts(evidence)
    chances = label_chances(evidence, noise)
    n_steps = 0

    def loss(weights: Vector) -> tuple[float, Vector]:
        nonlocal n_steps
        n_steps += 1
        progress(min(1.0, n_steps / _MAX_STEPS))
        before = _softmax(features, counts, weights)
        joint = before * chances
        likelihood = joint.sum(axis=1, keepdims=True)
        slope = np.einsum("rc,rcf->f", (before - joint / likelihood)[:, :-1], features)
        offset = weights - _PRIOR_WEIGHTS
        value = _PRIOR_PULL * (offset @ offset) - np.log(likelihood).sum()
        return value, slope + 2 * _PRIOR_PULL * offset

    bounds = [(0.0, _MAX_WEIGHT)] * len(_PRIOR_WEIGHTS)
    # Large weights put every surprise down to noise, and there the loss is too flat to start from.
    fitted = minimize(
        loss,
        _PRIOR_WEIGHTS / 4,
        method="L-BFGS-B",
        jac=True,
        bounds=bounds,
        options={"maxiter": _MAX_STEPS},
    )
    return np.asarray(fitted.x)


def _features(evidence: Evidence) -> Cube:
    """Each runs from 0, for a class with no votes, to 1."""
    logarithms = np.log1p(evidence.shares / _FAINT_SHARE) / np.log1p(1 / _FAINT_SHARE)
    return np.concatenate([logarithms, evidence.shares], axis=2, dtype=np.float64)


def _class_counts(evidence: Evidence) -> Matrix:
    """How many classes each place stands for."""
    present = evidence.candidates != NO_CLASS
    return np.column_stack([present, evidence.n_classes - present.sum(axis=1)]).astype(float)


def _softmax(features: Cube, counts: Matrix, weights: Vector) -> Matrix:
    # Features and weights are bounded, so this cannot overflow.
    odds = counts.copy()
    odds[:, :-1] *= np.exp(np.einsum("rcf,f->rc", features, weights))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
