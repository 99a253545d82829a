"""The error of each row's Voronoi cell: counted, estimated and explained."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from vicinal.knn.assess.audit import Findings, audit
from vicinal.knn.assess.intervals import wilson_interval
from vicinal.knn.assess.trial import Trial
from vicinal.knn.compiled import Mask, Matrix, Vector
from vicinal.knn.progress import Progress, stage
from vicinal.knn.training import TrainingSet

# Fewer test rows than this say little about a cell.
FEW_TEST_ROWS = 5
# Beside a cell's own test rows, its neighborhood counts as this many.
_NEIGHBORHOOD_ROWS = 4
# Where other labels hold this much more of a neighborhood than noise explains, classes meet.
_CONTESTED_SHARE = 0.15
_MIN_CLASS_ROWS = 3


class Cause(IntEnum):
    WRONG_LABEL = 0
    SPARSE = 1
    BOUNDARY = 2
    NOISE = 3


@dataclass(frozen=True)
class Cells:
    """One entry for each training row."""

    counts: NDArray[np.intp]
    errors: NDArray[np.intp]
    estimated: Vector
    other_class_distances: Vector  # infinite if there is no other class
    causes: NDArray[np.intp]  # the likeliest `Cause`, should the cell be bad
    owners: NDArray[np.int32]  # for each test row instead: the cell that it falls in

    @property
    def rates(self) -> Vector:
        """0 for an empty cell."""
        return self.errors / np.maximum(self.counts, 1)

    @property
    def intervals(self) -> Matrix:
        return wilson_interval(self.errors, self.counts)


def diagnose(trial: Trial, is_reduced: bool, progress: Progress) -> Cells:
    """The rows that a reduction keeps are no fair sample, so test rows judge them if they can."""
    training = trial.training
    by_test_rows = trial.points is not None and (is_reduced or len(training) == 1)
    hearing = _reversed(trial) if by_test_rows else Trial.leaving_one_out(training)
    findings = audit(hearing, stage(progress, 0, 0.6))
    estimated = findings.dissent.mean(axis=1, dtype=float) if by_test_rows else findings.surprise

    owners = findings.witnesses.indices[:, 0]
    if trial.points is not None:
        owners = training.index.nearest(trial.points, 1, stage(progress, 0.6, 0.75)).indices[:, 0]
    counts = np.bincount(owners, minlength=len(training))
    errors = np.bincount(owners[training.labels[owners] != trial.truth], minlength=len(training))
    if trial.points is not None:  # Left out, a cell's test rows are in its neighborhood already.
        estimated = (errors + _NEIGHBORHOOD_ROWS * estimated) / (counts + _NEIGHBORHOOD_ROWS)

    contested = findings.dissent[:, 0] > findings.noise_rate + _CONTESTED_SHARE
    causes = np.select(
        [findings.doubt > 0.5, _sparse(hearing, findings), contested | (errors >= FEW_TEST_ROWS)],
        [Cause.WRONG_LABEL, Cause.SPARSE, Cause.BOUNDARY],
        Cause.NOISE,
    )
    distances = _other_class_distances(training, stage(progress, 0.75, 1))
    return Cells(counts, errors, estimated, distances, causes, owners)


def _reversed(trial: Trial) -> Trial:
    """The training rows, put to the test rows. All labels that they lack become one class."""
    assert trial.points is not None
    training = trial.training
    labels = np.minimum(trial.truth, training.n_classes)
    judges = TrainingSet.of_points(trial.points, labels, training.n_classes + 1, training.space)
    return Trial(judges, training.labels, training.index.points())


def _sparse(hearing: Trial, findings: Findings) -> Mask:
    """The rows of a tiny class, and those whose neighbors are far enough to pass Tukey's fence."""
    judges = hearing.training
    reach = judges.space.true_distance(findings.witnesses.distances[:, -1])
    lower, upper = np.quantile(reach, [0.25, 0.75])
    class_rows = np.bincount(judges.labels, minlength=judges.n_classes)[hearing.truth]
    return np.asarray((reach > upper + 1.5 * (upper - lower)) | (class_rows < _MIN_CLASS_ROWS))


def _other_class_distances(training: TrainingSet, progress: Progress) -> Vector:
    found = training.labelled.nearest_outside(training.index.points(), training.labels, 1, progress)
    return found.distances[:, 0]
