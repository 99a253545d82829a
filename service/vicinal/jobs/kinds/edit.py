"""The `edit` job."""

from vicinal.dataset.description import Description
from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.jobs.kinds.base import JobKind, Outcome
from vicinal.jobs.kinds.holdout import Holdout
from vicinal.jobs.kinds.reduction_report import (
    kept_rows,
    lost_class_warnings,
    summary,
    verdict_frame,
)
from vicinal.knn.progress import Progress, stage
from vicinal.knn.reduce import Verdicts, edit
from vicinal.knn.reduce.editing import check_voters
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule
from vicinal.schemas.reductions import EditOptions, EditRequest, EditResult
from vicinal.schemas.vote import VoteOptions
from vicinal.settings import Limits
from vicinal.versions.rule import resolve


def check(options: EditOptions, dataset: Description, limits: Limits) -> None:
    check_voters(1 if options.method == "tomek" else options.k, dataset.n_rows)
    _rule(options, dataset, limits)
    _protected_codes(options, dataset)


def apply(
    options: EditOptions,
    training: TrainingSet,
    progress: Progress,
    dataset: Description,
    limits: Limits,
) -> Verdicts:
    protect = _protected_codes(options, dataset)
    return edit(training, options.method, _rule(options, dataset, limits), progress, protect)


def run(
    request: EditRequest, source: Version, test: Holdout | None, limits: Limits, progress: Progress
) -> Outcome:
    verdicts = apply(request, source.training, stage(progress, 0, 0.9), source.description, limits)
    derived = kept_rows(source, verdicts)
    result = EditResult(**summary(request, source, derived, test, stage(progress, 0.9, 1)))
    warnings = lost_class_warnings(source, derived)
    return Outcome(result, warnings, verdict_frame(source, verdicts), derived)


def _rule(options: EditOptions, dataset: Description, limits: Limits) -> VoteRule:
    k = 1 if options.method == "tomek" else options.k
    return resolve(k, VoteOptions(tie_break=options.tie_break), dataset, limits)


def _protected_codes(options: EditOptions, dataset: Description) -> list[int]:
    code_of = {str(known.label): code for code, known in enumerate(dataset.classes)}
    for label in options.protect:
        if str(label) not in code_of:
            raise Invalid(f"protect names {label!r}, but the dataset has no such class.")
    return [code_of[str(label)] for label in options.protect]


KIND = JobKind("edit", EditRequest, check, run, "Remove the rows that their neighbors contradict.")
