"""How likely each label is to be wrong.

Bayes' rule weighs what the neighbors make of a row (`belief.py`) against the chance that each
class would have been given the row's label (`noise.py`).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vicinal.knn.assess.belief import beliefs, fit_weights, label_chances
from vicinal.knn.assess.evidence import NO_CLASS, Evidence, gather_evidence
from vicinal.knn.assess.noise import Noise
from vicinal.knn.assess.trial import Trial
from vicinal.knn.compiled import Ints, Vector
from vicinal.knn.progress import Progress, batches_of, stage
from vicinal.knn.search import Neighbors

NO_CONFLICT = -1

_FITTED_ROWS = 20_000
# Noise is counted on this share of the rows: those whose neighbors are surest of one class.
_SURE_SHARE = 0.4
_BATCH_ROWS = 50_000


@dataclass(frozen=True)
class Findings:
    """One entry for each audited row."""

    doubt: Vector  # the probability that its label is wrong
    rivals: Ints  # the likeliest other label nearby, or its own if there is none
    surprise: Vector  # the probability that a new row there has another label, noise included
    dissent: NDArray[np.float32]  # the share that other labels get of each vote, widest first
    witnesses: Neighbors
    noise_rate: float


def audit(trial: Trial, progress: Progress) -> Findings:
    """Judge the label of each test row by the training rows around it."""
    evidence, witnesses = gather_evidence(trial, stage(progress, 0, 0.8))
    dissent = np.maximum(1 - evidence.shares[:, 0], 0)
    doubt, surprise, rivals = np.zeros(len(trial)), np.zeros(len(trial)), trial.truth.copy()
    if evidence.n_classes == 1:
        return Findings(doubt, rivals, surprise, dissent, witnesses, 0.0)
    weights, noise = _fit(evidence, stage(progress, 0.8, 0.95))
    for start, stop, part in batches_of(len(trial), _BATCH_ROWS, stage(progress, 0.95, 1)):
        batch = evidence[start:stop]
        joint = beliefs(batch, weights) * label_chances(batch, noise)
        right, wrong = joint[:, 0], joint[:, 1:].sum(axis=1)
        doubt[start:stop] = wrong / (right + wrong)
        surprise[start:stop] = 1 - (right + wrong)
        rival = batch.candidates[np.arange(len(batch)), 1 + joint[:, 1:-1].argmax(axis=1)]
        np.copyto(rivals[start:stop], rival, where=rival != NO_CLASS)
        part(1.0)
    return Findings(doubt, rivals, surprise, dissent, witnesses, noise.rate)


def _fit(evidence: Evidence, progress: Progress) -> tuple[Vector, Noise]:
    """A first fit finds the sure rows, they give the noise, and a second fit allows for it."""
    sample = evidence[np.random.default_rng(0).permutation(len(evidence))[:_FITTED_ROWS]]
    weights = fit_weights(sample, Noise.assumed(sample.n_classes), stage(progress, 0, 0.5))
    believed = beliefs(sample, weights)[:, :-1]
    classes = sample.candidates[np.arange(len(sample)), believed.argmax(axis=1)]
    sureness = believed.max(axis=1)
    sure = sureness >= np.quantile(sureness, 1 - _SURE_SHARE)
    noise = Noise.counted(classes[sure], sample.candidates[sure, 0], sample.n_classes)
    return fit_weights(sample, noise, stage(progress, 0.5, 1)), noise


def find_conflicts(labels: Ints, others: Neighbors) -> Ints:
    """For each row at a point that has several labels, the first row there; else NO_CONFLICT."""
    rows = np.arange(len(labels), dtype=np.int32)
    first = np.where(others.distances[:, 0] == 0, np.minimum(rows, others.indices[:, 0]), rows)
    disputed = np.zeros(len(labels), bool)
    disputed[first[labels != labels[first]]] = True
    return np.where(disputed[first], first, NO_CONFLICT)
