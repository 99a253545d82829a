"""How likely each label is to be wrong, and which may be flagged."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vicinal.knn.assess.anchors import find_anchors
from vicinal.knn.assess.evidence import Evidence, gather_evidence
from vicinal.knn.assess.overlap import Ambiguity
from vicinal.knn.assess.posterior import Posterior, infer
from vicinal.knn.assess.safeguard import spared_rows
from vicinal.knn.assess.split import Split
from vicinal.knn.assess.transitions import TransitionMatrix
from vicinal.knn.compiled import IntMatrix, Ints, Mask, Vector
from vicinal.knn.progress import Progress, stage
from vicinal.knn.search import Neighbors
from vicinal.knn.training import TrainingSet

NO_CONFLICT = -1
_EVEN_ODDS = 0.5


@dataclass(frozen=True)
class Verdicts:
    """One entry for each row, down to `expected_error`."""

    scores: Vector  # the probability that its label is wrong
    alternatives: Ints  # the likeliest other label nearby, or its own if there is none
    undecided: Mask  # noise and overlap explain it alike, so it is ranked and never flagged
    expected_error: Vector  # the probability that a new row there has another label
    noise_rate: float  # as far as it can be told from overlap
    overlapping: Mask  # of each class
    scattered: Mask  # of each class: its label lies largely among other classes

    def flagged(self, labels: Ints, threshold: float = _EVEN_ODDS) -> Mask:
        return np.asarray(
            (self.scores > threshold) & (self.alternatives != labels) & ~self.undecided
        )


@dataclass(frozen=True)
class Findings:
    verdicts: Verdicts
    disagreement: NDArray[np.float32]  # the share that other labels get of each vote, widest first
    nearest: Neighbors


def audit(training: TrainingSet, progress: Progress) -> Findings:
    """Judge the label of each row by the other rows around it."""
    split = Split.leaving_one_out(training)
    evidence, neighbors, nearest = gather_evidence(split, stage(progress, 0, 0.8))
    verdicts = judge(evidence, neighbors, stage(progress, 0.8, 1))
    return Findings(verdicts, evidence.disagreement, nearest)


def judge(evidence: Evidence, neighbors: IntMatrix, progress: Progress) -> Verdicts:
    """A first fit finds the anchor rows, and a second allows for the noise that they show.

    If that fit shows some of the noise to be ambiguous, a third does without it.
    """
    labels, n_classes = evidence.labels, evidence.n_classes
    if n_classes == 1:
        zeros, none = np.zeros(len(labels)), np.zeros(1, bool)
        return Verdicts(zeros, labels, zeros > 0, zeros, 0.0, none, none)
    anchored = _anchor_rows(evidence, neighbors, stage(progress, 0, 0.35))

    transitions = TransitionMatrix.counted(*anchored, Ambiguity.none(n_classes))
    as_noise = posterior = infer(evidence, transitions, stage(progress, 0.35, 0.7))
    if ambiguity := Ambiguity.found(as_noise.confusion, labels, as_noise.wrong):
        transitions = TransitionMatrix.counted(*anchored, ambiguity)
        posterior = infer(evidence, transitions, stage(progress, 0.7, 1))
    progress(1.0)
    return _verdicts(labels, as_noise, posterior, transitions)


def _anchor_rows(evidence: Evidence, neighbors: IntMatrix, progress: Progress) -> tuple[Ints, Ints]:
    """Their classes and their labels."""
    first = infer(evidence, TransitionMatrix.assumed(evidence.n_classes), progress)
    anchors = find_anchors(evidence.labels, first.predicted, first.confidence, neighbors)
    return first.predicted[anchors], evidence.labels[anchors]


def _verdicts(
    labels: Ints, as_noise: Posterior, posterior: Posterior, transitions: TransitionMatrix
) -> Verdicts:
    """`as_noise` took all that the anchors show for noise, and `posterior` what is unambiguous."""
    ambiguity, suspect = transitions.ambiguity, posterior.wrong > _EVEN_ODDS
    unmeasured = ambiguity.between(posterior.alternatives, labels) & (transitions.background == 0)
    flagged = suspect & ~unmeasured & (posterior.alternatives != labels)
    spared, withheld = spared_rows(labels, posterior.wrong, flagged, transitions)
    undecided = spared | unmeasured | (ambiguity.between(as_noise.alternatives, labels) & ~suspect)
    # Such a row is wrong if its disagreement is noise, which is no likelier than overlap.
    hedged = _EVEN_ODDS * np.maximum(as_noise.wrong, posterior.wrong)
    return Verdicts(
        scores=np.where(undecided, hedged, posterior.wrong),
        alternatives=np.where(undecided, as_noise.alternatives, posterior.alternatives),
        undecided=undecided,
        expected_error=posterior.expected_error,
        noise_rate=float(np.mean(posterior.wrong * ~(unmeasured | withheld[labels]))),
        overlapping=np.diff(ambiguity.overlapping.indptr) > 0,
        scattered=ambiguity.scattered | withheld,
    )


def find_conflicts(labels: Ints, others: Neighbors) -> Ints:
    """For each row at a point that has several labels, the first row there; else NO_CONFLICT."""
    rows = np.arange(len(labels), dtype=np.int32)
    first = np.where(others.distances[:, 0] == 0, np.minimum(rows, others.indices[:, 0]), rows)
    disputed = np.zeros(len(labels), bool)
    disputed[first[labels != labels[first]]] = True
    return np.where(disputed[first], first, NO_CONFLICT)
