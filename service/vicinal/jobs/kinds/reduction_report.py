"""What every reduction reports about the rows that it leaves."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from vicinal.dataset.frames import label_series, row_frame
from vicinal.dataset.table import Table
from vicinal.dataset.version import Version
from vicinal.jobs.kinds.holdout import Holdout
from vicinal.jobs.kinds.scoring import nullable, true_labels
from vicinal.knn.assess.confusion import balanced_error, baseline_error, recalls
from vicinal.knn.compiled import Ints
from vicinal.knn.progress import Progress, stage
from vicinal.knn.reduce import Reason, Verdicts
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule
from vicinal.schemas.analyses import ReductionRequest
from vicinal.schemas.base import Notice
from vicinal.schemas.reductions import ClassChange, ErrorChange

_MAX_NAMED = 20


def summary(
    request: ReductionRequest,
    source: Version,
    derived: Table,
    test: Holdout | None,
    progress: Progress,
) -> dict[str, Any]:
    """The fields of a `ReductionResult`."""
    after = np.bincount(derived.labels.codes_in(source.classes), minlength=len(source.classes))
    classes = [
        ClassChange(label=label, n_before=a, n_after=b)
        for label, a, b in zip(source.classes, source.labels.counts, after, strict=True)
    ]
    return {
        "n_before": len(source),
        "n_after": len(derived),
        "classes": classes,
        "into": request.into,
        "test": test and _error_change(source, derived, test, classes, progress),
    }


def lost_class_warnings(source: Version, derived: Table) -> list[Notice]:
    lost = sorted(set(source.classes) - set(derived.labels.classes))
    if not lost:
        return []
    names = ", ".join(map(repr, lost[:_MAX_NAMED]))
    if len(lost) > _MAX_NAMED:
        names += f" and {len(lost) - _MAX_NAMED} more"
    message = f"No row is left of these classes, so they will never be predicted: {names}."
    return [Notice(code="class_vanished", message=message)]


def kept_rows(source: Version, verdicts: Verdicts) -> Table:
    return replace(
        source.take(np.flatnonzero(verdicts.kept)), preaudit_labels=source.preaudit_labels
    )


def verdict_frame(source: Version, verdicts: Verdicts) -> pl.DataFrame:
    """A `ReductionRow` for each source row."""
    reasons = pl.Series("reason", [reason.name.lower() for reason in Reason])
    return row_frame(source, np.arange(len(source))).with_columns(
        pl.Series("kept", verdicts.kept),
        reasons.gather(verdicts.reasons),
        label_series("vote", source, verdicts.votes),
        _null_below("n_votes", verdicts.n_votes, 1),
        _null_below("n_voters", verdicts.n_voters, 1),
        _null_below("neighbor", verdicts.neighbors, 0),
    )


def _null_below(name: str, numbers: Ints, least: int) -> pl.Expr:
    series = pl.Series(name, numbers).cast(pl.Int64)
    return pl.when(series >= least).then(series).alias(name)


def _error_change(
    source: Version, derived: Table, test: Holdout, classes: list[ClassChange], progress: Progress
) -> ErrorChange:
    """Also fills in the recalls of `classes`."""
    index = source.distance.index(derived.values)
    stored = TrainingSet(index, derived.labels.codes_in(source.classes), len(source.classes))
    before = source.training.classify(test.points, VoteRule(), stage(progress, 0, 0.7)).winners
    after = stored.classify(test.points, VoteRule(), stage(progress, 0.7, 1)).winners
    truth = true_labels(source, test)
    found = [recalls(truth.codes, winners, len(truth.classes)) for winners in (before, after)]
    for each, *pair in zip(classes, *map(nullable, found), strict=False):
        each.recall_before, each.recall_after = pair
    return ErrorChange(
        n_test=len(truth.codes),
        error_before=np.mean(before != truth.codes),
        error_after=np.mean(after != truth.codes),
        baseline_error=baseline_error(truth.codes),
        balanced_error_before=balanced_error(found[0]),
        balanced_error_after=balanced_error(found[1]),
    )
