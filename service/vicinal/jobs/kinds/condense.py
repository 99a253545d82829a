"""The `condense` job."""

import numpy as np

from vicinal.dataset.description import Description
from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.jobs.kinds.base import Footprint, JobKind, Outcome
from vicinal.jobs.kinds.holdout import Holdout
from vicinal.jobs.kinds.reduction_report import (
    kept_rows,
    lost_class_warnings,
    summary,
    verdict_frame,
)
from vicinal.knn.progress import Progress, stage
from vicinal.knn.reduce import Condensed, Reason, condense
from vicinal.knn.reduce.boundary import MAX_COLUMNS
from vicinal.knn.reduce.condensing import EDIT_RULE, outvoted_shares
from vicinal.knn.reduce.editing import check_voters
from vicinal.knn.training import TrainingSet
from vicinal.schemas.base import Notice
from vicinal.schemas.reductions import CondenseOptions, CondenseRequest, CondenseResult
from vicinal.settings import Limits

_NOISY_SHARE = 0.05
# Fewer outvoted rows than this say nothing about noise.
_NOISY_ROWS = 5
_ALTERNATIVES = "Use hart or fcnn, which keep the label of every row though not of every query."


def check(options: CondenseOptions, dataset: Description, limits: Limits) -> None:
    if options.edit_first:
        check_voters(EDIT_RULE.k, dataset.n_rows)
    if options.method == "boundary" and (obstacle := _boundary_obstacle(options, dataset)):
        raise Invalid(f"{obstacle} {_ALTERNATIVES}")


def apply(options: CondenseOptions, training: TrainingSet, progress: Progress) -> Condensed:
    return condense(
        training,
        options.method,
        progress,
        prune=options.prune,
        edit_first=options.edit_first,
        seed=options.seed,
    )


def run(
    request: CondenseRequest,
    source: Version,
    test: Holdout | None,
    limits: Limits,
    progress: Progress,
) -> Outcome:
    warnings = [] if request.edit_first else _noise_warnings(source, stage(progress, 0, 0.05))
    condensed = apply(request, source.training, stage(progress, 0.05, 0.9))
    verdicts, derived = condensed.verdicts, kept_rows(source, condensed.verdicts)
    result = CondenseResult(
        **summary(request, source, derived, test, stage(progress, 0.9, 1)),
        consistent=condensed.consistent,
        n_conflicts=int(np.count_nonzero(verdicts.reasons == Reason.CONFLICT)),
        n_edited=int(np.count_nonzero(verdicts.reasons == Reason.OUTVOTED)),
    )
    warnings += lost_class_warnings(source, derived)
    return Outcome(result, warnings, verdict_frame(source, verdicts), derived)


def _boundary_obstacle(options: CondenseOptions, dataset: Description) -> str | None:
    if options.prune:
        return "boundary promises that no query changes its label, and prune would break that."
    if (width := dataset.n_coordinates) is not None:
        too_wide = (
            f"boundary works in at most {MAX_COLUMNS} dimensions, but the learned distance has"
        )
        return f"{too_wide} {width}." if width > MAX_COLUMNS else None
    if dataset.metric != "sqeuclidean":
        return f"boundary needs the sqeuclidean metric, but this dataset has {dataset.metric}."
    for column in dataset.columns:
        if column.type == "categorical":
            return f"boundary needs numeric columns, but {column.name!r} is categorical."
    if dataset.n_features > MAX_COLUMNS:
        return (
            f"boundary works on at most {MAX_COLUMNS} columns, "
            f"but this dataset has {dataset.n_features}."
        )
    return None


def _noise_warnings(source: Version, progress: Progress) -> list[Notice]:
    share, worst_share = outvoted_shares(source.training, progress)
    if share < _NOISY_SHARE or share * len(source) < _NOISY_ROWS:
        return []
    advice = "Consider edit_first."
    if worst_share > 0.5:
        advice = "Editing would remove most of a class, so prototypes are the safer choice."
    message = (
        f"About {share:.0%} of the rows are outvoted by their {EDIT_RULE.k} nearest neighbors. "
        "Condensing keeps such rows and those around them, so the outcome is larger and often "
        f"less accurate. {advice}"
    )
    return [Notice(code="noisy_labels", message=message)]


KIND = JobKind(
    "condense",
    CondenseRequest,
    check,
    run,
    "Keep only the rows that 1-NN needs.",
    footprint=Footprint(copies=1, whole_copies=2),
)
