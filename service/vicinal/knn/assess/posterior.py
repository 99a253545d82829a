"""Bayes' rule: what the neighbors make of a row, weighed against the chance of its label."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from vicinal.knn.assess.evidence import NO_CLASS, Evidence
from vicinal.knn.assess.softmax import Softmax, label_likelihoods
from vicinal.knn.assess.transitions import TransitionMatrix
from vicinal.knn.compiled import Ints, Vector
from vicinal.knn.progress import Progress, batches_of, stage

_FITTED_ROWS = 20_000
_BATCH_ROWS = 50_000
# Smaller probabilities are left out of the confusion matrix, to keep it sparse.
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True)
class Posterior:
    """One entry for each row, but for `confusion`."""

    predicted: Ints  # the likeliest class, from the neighbors alone
    confidence: Vector  # its probability
    wrong: Vector  # the probability that the label is wrong
    alternatives: Ints  # the likeliest other class nearby, or the label if there is none
    expected_error: Vector  # the probability that a new row there has another label
    confusion: csr_array  # the expected number of rows, by predicted and then by true class


def infer(evidence: Evidence, transitions: TransitionMatrix, progress: Progress) -> Posterior:
    """Fit the softmax on a sample, allowing for this noise, and apply it to every row."""
    n_rows, shape = len(evidence), (evidence.n_classes, evidence.n_classes)
    sample = evidence[np.random.default_rng(0).permutation(n_rows)[:_FITTED_ROWS]]
    softmax = Softmax.fitted(sample, transitions, stage(progress, 0, 0.7))
    predicted, alternatives = evidence.labels.copy(), evidence.labels.copy()
    confidence, wrong, expected_error = (np.empty(n_rows) for _ in range(3))
    cells = []
    for start, stop, part in batches_of(n_rows, _BATCH_ROWS, stage(progress, 0.7, 1)):
        batch, rows = evidence[start:stop], np.arange(stop - start)
        prior = softmax.probabilities(batch)
        joint = prior * label_likelihoods(batch, transitions)
        if_right, if_wrong = joint[:, 0], joint[:, 1:].sum(axis=1)
        wrong[start:stop] = if_wrong / (if_right + if_wrong)
        expected_error[start:stop] = 1 - (if_right + if_wrong)
        other = batch.candidates[rows, 1 + joint[:, 1:-1].argmax(axis=1)]
        np.copyto(alternatives[start:stop], other, where=other != NO_CLASS)
        predicted[start:stop] = batch.candidates[rows, prior[:, :-1].argmax(axis=1)]
        confidence[start:stop] = prior[:, :-1].max(axis=1)
        at = np.nonzero(prior[:, :-1] > _NEGLIGIBLE)
        cells.append((prior[at], predicted[start + at[0]], batch.candidates[at]))
        part(1.0)
    masses, taken_for, classes = (np.concatenate(arrays) for arrays in zip(*cells, strict=True))
    confusion = csr_array((masses, (taken_for, classes)), shape)
    return Posterior(predicted, confidence, wrong, alternatives, expected_error, confusion)
