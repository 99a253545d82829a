"""A reduction of any kind as a step of another job, such as each fold of a cross-validation."""

import numpy as np

from vicinal.dataset.description import Description
from vicinal.jobs.kinds import condense, edit, prototypes
from vicinal.knn.progress import Progress
from vicinal.knn.training import TrainingSet
from vicinal.schemas.reductions import ReductionSpec
from vicinal.settings import Limits


def check_reduction(spec: ReductionSpec, dataset: Description, limits: Limits) -> None:
    """Refuse what the job of that kind would refuse."""
    match spec.kind:
        case "condense":
            condense.check(spec, dataset, limits)
        case "edit":
            edit.check(spec, dataset, limits)
        case "prototypes":
            prototypes.check(spec, dataset, limits)


def reduce(
    spec: ReductionSpec,
    training: TrainingSet,
    progress: Progress,
    dataset: Description,
    limits: Limits,
) -> TrainingSet:
    """Reduce some rows of `dataset`, which names their classes. The label codes stay the same."""
    match spec.kind:
        case "condense":
            kept = condense.apply(spec, training, progress).verdicts.kept
        case "edit":
            kept = edit.apply(spec, training, progress, dataset, limits).kept
        case "prototypes":
            points, labels = prototypes.apply(spec, training, progress, dataset)
            return TrainingSet.of_points(points, labels, training.n_classes, training.space)
    return training.take(np.flatnonzero(kept).astype(np.int32))
