"""Condensing from start to finish: edit, set conflicts aside, choose rows, prune, and check."""

from dataclasses import dataclass

import numpy as np

from vicinal.knn.compiled import Ints, Mask
from vicinal.knn.progress import Progress, stage
from vicinal.knn.reduce.boundary import boundary
from vicinal.knn.reduce.conflicts import earliest_duplicates
from vicinal.knn.reduce.editing import edit
from vicinal.knn.reduce.fcnn import fcnn
from vicinal.knn.reduce.hart import hart
from vicinal.knn.reduce.prune import prune as pruned
from vicinal.knn.reduce.survivors import Survivors
from vicinal.knn.reduce.verdicts import Reason, Verdicts
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule
from vicinal.terms import CondenseMethod

EDIT_RULE = VoteRule(k=3)

_SAMPLED_ROWS = 2000


@dataclass(frozen=True)
class Condensed:
    verdicts: Verdicts
    consistent: bool


def condense(
    training: TrainingSet,
    method: CondenseMethod,
    progress: Progress,
    *,
    prune: bool = False,
    edit_first: bool = False,
    seed: int | None = None,
) -> Condensed:
    if not edit_first:
        return _condense(training, method, prune, seed, progress)
    verdicts = edit(training, "wilson", EDIT_RULE, stage(progress, 0, 0.3))
    rows = np.flatnonzero(verdicts.kept).astype(np.int32)
    inner = _condense(training.take(rows), method, prune, seed, stage(progress, 0.3, 1))
    neighbors = inner.verdicts.neighbors
    verdicts.reasons[rows] = inner.verdicts.reasons
    verdicts.neighbors[rows] = np.where(neighbors < 0, neighbors, rows[neighbors])
    return Condensed(verdicts, inner.consistent)


def outvoted_shares(training: TrainingSet, progress: Progress) -> tuple[float, float]:
    """What `edit_first` would remove of all rows, and of the class that loses most. On a sample."""
    if len(training) <= EDIT_RULE.k:
        return 0.0, 0.0
    size = min(len(training), _SAMPLED_ROWS)
    rows = np.random.default_rng(0).choice(len(training), size, replace=False).astype(np.int32)
    votes = training.vote(training.index.nearest_others(EDIT_RULE.k, progress, rows), EDIT_RULE)
    labels = training.labels[rows]
    outvoted = votes.winners != labels
    by_class = np.bincount(labels, outvoted) / np.maximum(np.bincount(labels), 1)
    return float(outvoted.mean()), float(by_class.max())


def _condense(
    training: TrainingSet, method: CondenseMethod, prune: bool, seed: int | None, progress: Progress
) -> Condensed:
    labels, verdicts = training.labels, Verdicts.agreed(len(training))
    earliest = earliest_duplicates(training, stage(progress, 0, 0.1))
    conflicts = labels[earliest] != labels
    rows = np.flatnonzero(~conflicts).astype(np.int32)

    chosen = _choose(training, rows, method, seed, stage(progress, 0.1, 0.7)) & ~conflicts
    kept = pruned(training, rows, chosen, stage(progress, 0.7, 0.85)) if prune else chosen
    owners = Survivors(training, kept).nearest(rows, 1, stage(progress, 0.85, 1))[:, 0]

    verdicts.record(rows, Reason.REDUNDANT, owners)
    verdicts.reasons[chosen] = Reason.PRUNED
    verdicts.record(kept, Reason.NEEDED)
    verdicts.record(conflicts, Reason.CONFLICT, earliest[conflicts])
    return Condensed(verdicts, np.array_equal(labels[owners], labels[rows]))


def _choose(
    training: TrainingSet, rows: Ints, method: CondenseMethod, seed: int | None, progress: Progress
) -> Mask:
    match method:
        case "hart":
            return hart(training, rows, seed, progress)
        case "fcnn":
            return fcnn(training, rows, progress)
        case "boundary":
            return boundary(training, progress)
