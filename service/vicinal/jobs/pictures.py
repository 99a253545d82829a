"""Pictures of what a job found."""

import numpy as np
import polars as pl

from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.files.faults import bad_option
from vicinal.geometry.pictures import frame_of, place_of, sites_of
from vicinal.geometry.window import Window, window_on
from vicinal.knn.compiled import Mask
from vicinal.knn.progress import Progress, unwatched
from vicinal.plots import charts, maps
from vicinal.plots.figure import Heading
from vicinal.plots.palette import Palette
from vicinal.schemas.base import Answer
from vicinal.schemas.cells import CellErrorsResult
from vicinal.schemas.evaluation import Comparison, EvaluateResult, Score
from vicinal.schemas.geometry import JobPictureQuery, View
from vicinal.schemas.layout import LayoutResult
from vicinal.settings import Limits

# The first is the default.
_VIEWS: dict[str, tuple[View, ...]] = {
    "cell-errors": ("cells", "distance"),
    "condense": ("kept",),
    "edit": ("kept",),
    "evaluate": ("k",),
    "layout": ("rows",),
}
_CAUSES = {
    "wrong_label": "wrong label",
    "boundary": "cut by the boundary",
    "sparse": "too few rows",
    "noise": "stray test rows",
}
_METHODS = {
    "leave_one_out": "Leaving one out",
    "test": "On the test dataset",
    "cross_validation": "Cross-validated",
}


def job_picture(
    name: str,
    source: Version,
    kind: str,
    result: Answer | None,
    rows: pl.DataFrame,
    query: JobPictureQuery,
    limits: Limits,
    progress: Progress = unwatched,
) -> bytes:
    view = _view(kind, query.view)
    if isinstance(result, EvaluateResult):
        return _error_against_k(name, result)
    rows = rows.sort("index")
    if isinstance(result, LayoutResult):
        return _laid_out(name, source, rows)
    if not isinstance(result, CellErrorsResult):
        kept = rows["kept"].to_numpy()
        return _kept_and_removed(name, window_on(source, query, progress), kind, kept, limits)
    if view == "distance":
        return _error_against_distance(name, source, result, rows)
    return _cells_by_error(name, window_on(source, query, progress), result, rows, limits)


def _view(kind: str, asked: View | None) -> View:
    if kind not in _VIEWS:
        raise Invalid(f"Only {', '.join(_VIEWS)} jobs have pictures, but this one is {kind}.")
    if asked not in (None, *_VIEWS[kind]):
        views = " or ".join(_VIEWS[kind])
        raise bad_option("view", f"The view of this {kind} job is {views}, not {asked}.")
    return asked or _VIEWS[kind][0]


def _laid_out(name: str, source: Version, rows: pl.DataFrame) -> bytes:
    places, labels = rows.select("x", "y").to_numpy(), source.labels.codes
    note = f"{len(rows):,} rows. Neighbors lie together. The axes and the gaps mean nothing."
    sites = maps.Sites(places, labels, Palette.of(source.classes, labels))
    return maps.laid_out(Heading(f"The rows of {name}", note), sites)


def _cells_by_error(
    name: str, window: Window, result: CellErrorsResult, rows: pl.DataFrame, limits: Limits
) -> bytes:
    cells = window.cells(limits)
    owners = cells.owners[cells.starts]
    places = cells.middles() if window.is_slice else window.plane.positions[owners]
    causes = rows["cause"].gather(owners)
    bad = {words: places[causes.eq_missing(cause).to_numpy()] for cause, words in _CAUSES.items()}
    note = f"1-NN error {_errors(result)}. A cell is bad above {100 * result.threshold:g}%."
    heading = Heading(f"Cell errors of {name}", f"{note} {place_of(window)}")
    labels, errors = window.source.training.labels, rows["estimated_error"].to_numpy()
    return maps.cells_by_error(heading, frame_of(window), labels, cells, errors, bad)


def _kept_and_removed(name: str, window: Window, kind: str, kept: Mask, limits: Limits) -> bytes:
    note, cells = f"{kept.sum():,} of {len(kept):,} rows kept ({kept.mean():.1%}).", None
    if window.is_slice:
        note += f" Rows are projected onto 2 of their {len(window.source.columns)} columns."
    elif window.source.model.point_metric == "sqeuclidean" and kept.any():
        cells = window.cells(limits), window.cells(limits, kept)
    heading = Heading(f"{'Editing' if kind == 'edit' else 'Condensing'} {name}", note)
    return maps.kept_and_removed(heading, frame_of(window), sites_of(window), kept, cells)


def _error_against_distance(
    name: str, source: Version, result: CellErrorsResult, rows: pl.DataFrame
) -> bytes:
    if rows["other_class_distance"].has_nulls():
        raise Invalid("The distance view needs two classes, but the dataset has one.")
    distances, metric = rows["other_class_distance"].to_numpy(), source.model.point_metric
    if metric == "sqeuclidean":
        distances = np.sqrt(distances)
    words = "Euclidean" if metric == "sqeuclidean" else metric.capitalize()
    note = f"{len(rows):,} cells and {result.n_test:,} test rows."
    return charts.error_against_distance(
        Heading(f"Error by distance in {name}", f"{note} 1-NN error {_errors(result)}."),
        f"{words} distance from a cell's row to the nearest of another class",
        distances,
        rows["estimated_error"].to_numpy(),
        (rows["count"].to_numpy(), rows["errors"].to_numpy()),
        result.threshold,
    )


def _error_against_k(name: str, result: EvaluateResult) -> bytes:
    scores = sorted(result.scores, key=lambda score: score.k)
    best = next(score for score in scores if score.k == result.best_k)
    note = (
        f"{_METHODS[result.method]}, {best.n_test:,} test rows. "
        f"The lowest error is {_errors(best, 2)}, at k = {best.k}."
    )
    intervals = np.array([score.interval for score in scores])
    bayes = result.bayes_error
    bounds = (bayes.lower, bayes.upper) if bayes else None
    heading = Heading(f"Error against k for {name}", note)
    return charts.error_against_k(heading, _curves(result), intervals, best.k, bounds)


def _errors(score: Score | CellErrorsResult, decimals: int = 1) -> str:
    error, balanced, baseline = score.error, score.balanced_error, score.baseline_error
    beside = "" if balanced is None else f" (balanced {balanced:.1%}, guessing {baseline:.1%})"
    return f"{error:.{decimals}%}{beside}"


def _curves(result: EvaluateResult) -> list[charts.Curve]:
    """First the job's own scores, then whatever it compared them with."""
    scores, others = result.scores, _compared(result.comparisons)
    if result.reduction:
        before = _curve("not reduced", result.reduction.scores_before)
        return [_curve("reduced", scores), before, *others]
    own = _curve("as requested" if others else "error", scores)
    # A comparison usually includes the job's own options, and has a better name for them.
    own = next((other for other in others if np.array_equal(other.points, own.points)), own)
    return [own, *(other for other in others if other is not own)]


def _compared(comparisons: list[Comparison]) -> list[charts.Curve]:
    """Each is named by the options in which they differ."""
    options = ("metric", "scaling", "weights")
    varied = [
        option for option in options if len({getattr(each, option) for each in comparisons}) > 1
    ]
    return [
        _curve(", ".join(getattr(each, option) for option in varied or options), each.scores)
        for each in comparisons
    ]


def _curve(name: str, scores: list[Score]) -> charts.Curve:
    return charts.Curve(name, np.array(sorted((score.k, score.error) for score in scores)))
