"""The `edit` job."""

from vicinal.errors import Invalid
from vicinal.knn.progress import Progress, stage
from vicinal.knn.reduce import Verdicts, edit
from vicinal.knn.reduce.editing import check_voters
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule
from vicinal.schemas.datasets import Contents
from vicinal.schemas.reductions import EditOptions, EditRequest, EditResult
from vicinal.snapshot import Snapshot
from vicinal.workflows.analyses.base import Analysis, Outcome, TestRows
from vicinal.workflows.analyses.reduced import (
    kept_rows,
    lost_class_warnings,
    summary,
    verdict_frame,
)
from vicinal.workflows.rules import tie_break_for


def check(options: EditOptions, dataset: Contents) -> None:
    check_voters(_rule(options).k, dataset.n_rows)
    _protected_codes(options, dataset)


def apply(
    options: EditOptions, training: TrainingSet, progress: Progress, dataset: Contents
) -> Verdicts:
    protect = _protected_codes(options, dataset)
    return edit(training, options.method, _rule(options), progress, protect)


def run(
    request: EditRequest, source: Snapshot, test: TestRows | None, progress: Progress
) -> Outcome:
    verdicts = apply(request, source.training, stage(progress, 0, 0.9), source.contents)
    derived = kept_rows(source, verdicts)
    result = EditResult(**summary(request, source, derived, test, stage(progress, 0.9, 1)))
    warnings = lost_class_warnings(source, derived)
    return Outcome(result, warnings, verdict_frame(source, verdicts), derived)


def _rule(options: EditOptions) -> VoteRule:
    if options.method == "tomek":
        return VoteRule(k=1)
    return VoteRule(options.k, tie_break=tie_break_for(options.k, "uniform", options.tie_break))


def _protected_codes(options: EditOptions, dataset: Contents) -> list[int]:
    code_of = {str(known.label): code for code, known in enumerate(dataset.classes)}
    for label in options.protect:
        if str(label) not in code_of:
            raise Invalid(f"protect names {label!r}, but the dataset has no such class.")
    return [code_of[str(label)] for label in options.protect]


ANALYSIS = Analysis("edit", EditRequest, check, run)
