"""The `cell-errors` job."""

import numpy as np
import polars as pl

from vicinal.dataset.description import Description
from vicinal.dataset.frames import label_series, row_frame
from vicinal.dataset.version import Version
from vicinal.jobs.kinds import scoring
from vicinal.jobs.kinds.base import Footprint, JobKind, Outcome
from vicinal.jobs.kinds.holdout import Holdout
from vicinal.knn.assess.cells import FEW_TEST_ROWS, Cause, CellErrors, diagnose
from vicinal.knn.assess.intervals import wilson_interval
from vicinal.knn.progress import Progress
from vicinal.schemas.base import Notice
from vicinal.schemas.cells import CauseCounts, CellErrorsRequest, CellErrorsResult
from vicinal.settings import Limits

_CAUSE_NAMES = [cause.name.lower() for cause in Cause]
_FITTED = Notice(
    code="fitted_rows",
    message="The distance was learned from these rows, so this error is lower than that of new "
    "ones. evaluate measures that, and so does a test dataset.",
)


def check(request: CellErrorsRequest, dataset: Description, limits: Limits) -> None:
    if request.test is None:
        scoring.check_leaving_one_out(dataset)
        scoring.check_fair_sample(dataset, "Name a test dataset, or look at its source.")


def run(
    request: CellErrorsRequest,
    source: Version,
    test: Holdout | None,
    limits: Limits,
    progress: Progress,
) -> Outcome:
    truth = scoring.true_labels(source, test)
    split = scoring.split_of(source, test, truth)
    cells = diagnose(split, source.description.derived_from is not None, progress)
    rows = _rows(source, cells, request.threshold)
    n_errors = int(cells.errors.sum())
    winners = source.training.labels[cells.owners]
    if test is None:
        taken = label_series("taken_for", source, winners)
        mistaken = pl.Series(winners != split.truth)
        rows = rows.with_columns(taken, neighbor=cells.owners.astype(np.int64), mistaken=mistaken)
    classes = scoring.by_class(truth, winners)[0]
    result = CellErrorsResult(
        **scoring.balance(truth, winners),
        classes=classes,
        error=n_errors / len(split),
        interval=wilson_interval(n_errors, len(split)).tolist(),
        n_test=len(split),
        n_cells=len(source),
        n_empty=int((cells.counts == 0).sum()),
        n_high_error=int(rows["high_error"].sum()),
        threshold=request.threshold,
        causes=CauseCounts(**{name: int((rows["cause"] == name).sum()) for name in _CAUSE_NAMES}),
    )
    warnings = [
        *scoring.truth_warnings(source, test, truth),
        *scoring.balance_warnings(result.error, truth, classes),
        *_thin_warnings(cells),
        *([_FITTED] if source.model.learned and not test else []),
    ]
    return Outcome(result, warnings, rows)


def _rows(source: Version, cells: CellErrors, threshold: float) -> pl.DataFrame:
    occupied = pl.Series(cells.counts > 0)
    high_error = cells.rates > threshold
    bad = pl.Series(high_error | (cells.estimated > threshold))
    distances = pl.Series(cells.other_class_distances)
    return row_frame(source, np.arange(len(source))).with_columns(
        count=cells.counts,
        errors=cells.errors,
        mass=cells.counts / cells.counts.sum(),
        error_rate=pl.when(occupied).then(pl.Series(cells.rates)),
        interval=pl.when(occupied).then(pl.Series(cells.intervals).arr.to_list()),
        high_error=high_error,
        estimated_error=cells.estimated,
        error_share=cells.errors / max(1, int(cells.errors.sum())),
        other_class_distance=pl.when(distances.is_finite()).then(distances),
        cause=pl.when(bad).then(pl.Series(_CAUSE_NAMES).gather(cells.causes)),
    )


def _thin_warnings(cells: CellErrors) -> list[Notice]:
    n_thin = int((cells.counts < FEW_TEST_ROWS).sum())
    if 2 * n_thin <= len(cells.counts):
        return []
    message = (
        f"{n_thin} of the {len(cells.counts)} cells hold fewer than {FEW_TEST_ROWS} test rows, so "
        "their counted rates say little. Go by estimated_error."
    )
    return [Notice(code="few_test_rows", message=message)]


KIND = JobKind(
    "cell-errors",
    CellErrorsRequest,
    check,
    run,
    "Find which Voronoi cells make the errors, and why.",
    footprint=Footprint(1100, k=33),
)
