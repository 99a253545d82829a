"""The error of each row's Voronoi cell: counted, estimated and explained."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from vicinal.knn.assess.audit import audit
from vicinal.knn.assess.evidence import N_NEIGHBORS, gather_evidence
from vicinal.knn.assess.intervals import wilson_interval
from vicinal.knn.assess.split import BATCH_ITEMS, Split
from vicinal.knn.compiled import Ints, Mask, Matrix, Vector
from vicinal.knn.progress import Progress, batches_of, stage
from vicinal.knn.search import Neighbors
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
class CellErrors:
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


@dataclass(frozen=True)
class _Neighborhoods:
    """What the rows of `voters` say about each training row."""

    voters: TrainingSet
    nearest: Neighbors
    expected_error: Vector
    excess_disagreement: Vector  # the share of other labels, beyond what noise explains
    flagged: Mask


def diagnose(split: Split, is_reduced: bool, progress: Progress) -> CellErrors:
    """The rows that a reduction keeps are no fair sample, so test rows judge them if they can."""
    training = split.training
    if split.points is not None and (is_reduced or len(training) == 1):
        around = _among_test_rows(split, stage(progress, 0, 0.6))
    else:
        around = _among_own_rows(training, stage(progress, 0, 0.6))

    owners, estimated = around.nearest.indices[:, 0], around.expected_error
    if split.points is not None:
        owners = training.index.nearest(split.points, 1, stage(progress, 0.6, 0.75)).indices[:, 0]
    counts = np.bincount(owners, minlength=len(training))
    errors = np.bincount(owners[training.labels[owners] != split.truth], minlength=len(training))
    if split.points is not None:  # Left out, a cell's test rows are in its neighborhood already.
        estimated = (errors + _NEIGHBORHOOD_ROWS * estimated) / (counts + _NEIGHBORHOOD_ROWS)

    contested = around.excess_disagreement > _CONTESTED_SHARE
    causes = np.select(
        [around.flagged, _sparse(training.labels, around), contested | (errors >= FEW_TEST_ROWS)],
        [Cause.WRONG_LABEL, Cause.SPARSE, Cause.BOUNDARY],
        Cause.NOISE,
    )
    distances = _other_class_distances(training, stage(progress, 0.75, 1))
    return CellErrors(counts, errors, estimated, distances, causes, owners)


def _among_own_rows(training: TrainingSet, progress: Progress) -> _Neighborhoods:
    findings = audit(training, progress)
    verdicts = findings.verdicts
    excess = findings.disagreement[:, 0].astype(float) - verdicts.noise_rate
    flagged = verdicts.flagged(training.labels)
    return _Neighborhoods(training, findings.nearest, verdicts.expected_error, excess, flagged)


def _among_test_rows(split: Split, progress: Progress) -> _Neighborhoods:
    """No row is flagged, since only an audit may advise a relabelling and it has no test rows."""
    assert split.points is not None
    training = split.training
    labels = np.minimum(split.truth, training.n_classes)  # All unknown labels become one class.
    voters = TrainingSet.of_points(split.points, labels, training.n_classes + 1, training.space)
    reverse = Split(voters, training.labels, training.index.points())
    evidence, _, nearest = gather_evidence(reverse, progress)
    shares, flagged = evidence.disagreement.astype(float), np.zeros(len(training), bool)
    return _Neighborhoods(voters, nearest, shares.mean(axis=1), shares[:, 0], flagged)


def _sparse(labels: Ints, around: _Neighborhoods) -> Mask:
    """The rows of a tiny class, and those whose neighbors are far enough to pass Tukey's fence."""
    voters = around.voters
    reach = voters.space.true_distance(around.nearest.distances[:, -1])
    lower, upper = np.quantile(reach, [0.25, 0.75])
    class_rows = np.bincount(voters.labels, minlength=voters.n_classes)[labels]
    return np.asarray((reach > upper + 1.5 * (upper - lower)) | (class_rows < _MIN_CLASS_ROWS))


def _other_class_distances(training: TrainingSet, progress: Progress) -> Vector:
    """An index that is quick but not exact is asked first, and settles the rows near a border."""
    index, labels = training.index, training.labels
    distances = np.full(len(training), np.inf)
    if not index.is_exact(N_NEIGHBORS):
        for batch, near, _ in Split.leaving_one_out(training).search(N_NEIGHBORS, progress):
            is_other = labels[near.indices] != labels[batch, None]
            distances[batch] = np.where(is_other, near.distances, np.inf).min(axis=1)
    unsettled = np.flatnonzero(np.isinf(distances)).astype(np.int32)
    size = 1 + BATCH_ITEMS // len(index.space.fill)
    for start, stop, part in batches_of(len(unsettled), size, progress):
        rows = unsettled[start:stop]
        found = training.labelled.nearest_outside(index.points(rows), labels[rows], 1, part)
        distances[rows] = found.distances[:, 0]
    return distances
