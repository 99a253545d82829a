"""Which picture a request asks for, and what goes into it."""

from typing import Any

import numpy as np
import polars as pl

from vicinal.errors import Invalid
from vicinal.knn.compiled import Mask
from vicinal.knn.geometry.plane import decision_map
from vicinal.knn.progress import Progress, unwatched
from vicinal.knn.vote import VoteRule
from vicinal.plots import charts, maps
from vicinal.plots.figure import Frame, Heading
from vicinal.plots.palette import Palette
from vicinal.schemas.geometry import DecisionQuery, JobPictureQuery, View, VoronoiQuery
from vicinal.settings import Limits
from vicinal.snapshot import Snapshot
from vicinal.tables.checks import check_limit
from vicinal.tables.faults import bad_option
from vicinal.tables.json_rows import to_json_rows
from vicinal.workflows.geometry import Window, window_on
from vicinal.workflows.rules import check_work, tie_break_for

# The first is the default.
_VIEWS: dict[str, tuple[View, ...]] = {
    "cell-errors": ("cells", "distance"),
    "condense": ("kept",),
    "edit": ("kept",),
    "evaluate": ("k",),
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
_MAX_NAMED_COLUMNS = 3


def cells_picture(name: str, source: Snapshot, query: VoronoiQuery, limits: Limits) -> bytes:
    window = window_on(source, query)
    cells = window.cells(limits)
    shown = np.full(len(source), not window.is_slice)
    shown[cells.owners] = True
    note = f"{len(cells.starts):,} of {len(source):,} rows have a cell here. {_place(window)}"
    heading = Heading(f"Voronoi cells of {name}", note)
    return maps.cells_by_class(heading, _frame(window), _sites(window), cells, shown)


def decision_picture(
    name: str,
    source: Snapshot,
    query: DecisionQuery,
    limits: Limits,
    progress: Progress = unwatched,
) -> bytes:
    rule = VoteRule(
        k=query.k,
        weights=query.weights,
        tie_break=tie_break_for(query.k, query.weights, query.tie_break),
        gamma=query.gamma,
        max_distance=query.max_distance,
        min_share=query.min_share,
    )
    window = window_on(source, query)
    frame = _frame(window)
    tile = max(frame.width, frame.height) / query.resolution
    shape = (round(frame.height / tile), round(frame.width / tile))
    n_queries = shape[0] * shape[1]
    check_limit(rule.k, "neighbors", limits, "max_k")
    check_limit(n_queries, "queries", limits, "max_queries")
    check_work(source, n_queries, rule.k, limits)
    winners = decision_map(source.training, window.plane, window.box, shape, rule, progress)
    note = f"{len(source):,} rows, {source.preparation.metric}, {rule.weights} weights."
    heading = Heading(f"{rule.k}-NN decisions of {name}", f"{note} {_place(window)}")
    # Most rows lie far from a slice, so their dots would only mislead.
    shown = np.full(len(source), not window.is_slice)
    return maps.decisions(heading, frame, _sites(window), winners, shown)


def job_picture(
    name: str,
    source: Snapshot,
    kind: str,
    result: dict[str, Any],
    rows: pl.DataFrame | None,
    query: JobPictureQuery,
    limits: Limits,
) -> bytes:
    view = _view(kind, query.view)
    if view == "k":
        return _error_against_k(name, result)
    assert rows is not None
    rows = rows.sort("index")
    if view == "distance":
        return _error_against_distance(name, source, result, rows)
    window = window_on(source, query)
    if view == "cells":
        return _cells_by_error(name, window, result, rows, limits)
    return _kept_and_removed(name, window, kind, rows["kept"].to_numpy(), limits)


def _view(kind: str, asked: View | None) -> View:
    if kind not in _VIEWS:
        raise Invalid(f"Only {', '.join(_VIEWS)} jobs have pictures, but this one is {kind}.")
    if asked not in (None, *_VIEWS[kind]):
        views = " or ".join(_VIEWS[kind])
        raise bad_option("view", f"The view of this {kind} job is {views}, not {asked}.")
    return asked or _VIEWS[kind][0]


def _cells_by_error(
    name: str, window: Window, result: dict[str, Any], rows: pl.DataFrame, limits: Limits
) -> bytes:
    cells = window.cells(limits)
    owners = cells.owners[cells.starts]
    places = cells.middles() if window.is_slice else window.plane.positions[owners]
    causes = rows["cause"].gather(owners)
    bad = {words: places[causes.eq_missing(cause).to_numpy()] for cause, words in _CAUSES.items()}
    note = f"1-NN error {_errors(result)}. A cell is bad above {100 * result['threshold']:g}%."
    heading = Heading(f"Cell errors of {name}", f"{note} {_place(window)}")
    labels, errors = window.source.training.labels, rows["estimated_error"].to_numpy()
    return maps.cells_by_error(heading, _frame(window), labels, cells, errors, bad)


def _kept_and_removed(name: str, window: Window, kind: str, kept: Mask, limits: Limits) -> bytes:
    note, cells = f"{kept.sum():,} of {len(kept):,} rows kept ({kept.mean():.1%}).", None
    if window.is_slice:
        note += f" Rows are projected onto 2 of their {len(window.source.columns)} columns."
    elif window.source.preparation.metric == "sqeuclidean" and kept.any():
        cells = window.cells(limits), window.cells(limits, kept)
    heading = Heading(f"{'Editing' if kind == 'edit' else 'Condensing'} {name}", note)
    return maps.kept_and_removed(heading, _frame(window), _sites(window), kept, cells)


def _error_against_distance(
    name: str, source: Snapshot, result: dict[str, Any], rows: pl.DataFrame
) -> bytes:
    if rows["other_class_distance"].has_nulls():
        raise Invalid("The distance view needs two classes, but the dataset has one.")
    distances, metric = rows["other_class_distance"].to_numpy(), source.preparation.metric
    if metric == "sqeuclidean":
        distances = np.sqrt(distances)
    words = "Euclidean" if metric == "sqeuclidean" else metric.capitalize()
    note = f"{len(rows):,} cells and {result['n_test']:,} test rows."
    return charts.error_against_distance(
        Heading(f"Error by distance in {name}", f"{note} 1-NN error {_errors(result)}."),
        f"{words} distance from a cell's row to the nearest of another class",
        distances,
        rows["estimated_error"].to_numpy(),
        (rows["count"].to_numpy(), rows["errors"].to_numpy()),
        result["threshold"],
    )


def _error_against_k(name: str, result: dict[str, Any]) -> bytes:
    scores = sorted(result["scores"], key=lambda score: score["k"])
    best = next(score for score in scores if score["k"] == result["best_k"])
    note = (
        f"{_METHODS[result['method']]}, {best['n_test']:,} test rows. "
        f"The lowest error is {_errors(best, 2)}, at k = {best['k']}."
    )
    intervals = np.array([score["interval"] for score in scores])
    bayes = result["bayes_error"]
    bounds = (bayes["lower"], bayes["upper"]) if bayes else None
    heading = Heading(f"Error against k for {name}", note)
    return charts.error_against_k(heading, _curves(result), intervals, best["k"], bounds)


def _errors(score: dict[str, Any], decimals: int = 1) -> str:
    error, balanced, baseline = (score[f"{kind}error"] for kind in ("", "balanced_", "baseline_"))
    beside = "" if balanced is None else f" (balanced {balanced:.1%}, guessing {baseline:.1%})"
    return f"{error:.{decimals}%}{beside}"


def _curves(result: dict[str, Any]) -> list[charts.Curve]:
    """First the job's own scores, then whatever it compared them with."""
    scores, others = result["scores"], _compared(result["comparisons"])
    if result["reduction"]:
        before = _curve("not reduced", result["reduction"]["scores_before"])
        return [_curve("reduced", scores), before, *others]
    own = _curve("as requested" if others else "error", scores)
    # A comparison usually includes the job's own options, and has a better name for them.
    own = next((other for other in others if np.array_equal(other.points, own.points)), own)
    return [own, *(other for other in others if other is not own)]


def _compared(comparisons: list[dict[str, Any]]) -> list[charts.Curve]:
    """Each is named by the options in which they differ."""
    options = ("metric", "scaling", "weights")
    varied = [option for option in options if len({each[option] for each in comparisons}) > 1]
    return [
        _curve(", ".join(each[option] for option in varied or options), each["scores"])
        for each in comparisons
    ]


def _curve(name: str, scores: list[dict[str, Any]]) -> charts.Curve:
    return charts.Curve(name, np.array(sorted((score["k"], score["error"]) for score in scores)))


def _frame(window: Window) -> Frame:
    """Equal prepared distances look equal, so that a wall is at right angles to its two rows."""
    low, high = window.plane.prepared(window.box.corners)
    width, height = high - low
    return maps.map_frame(window.box, *window.axis_names, aspect=height / width)


def _sites(window: Window) -> maps.Sites:
    labels = window.source.training.labels
    return maps.Sites(window.plane.positions, labels, Palette.of(window.source.classes, labels))


def _place(window: Window) -> str:
    """Where a slice lies, in words."""
    columns, plane = window.source.columns, window.plane
    others = [position for position in range(len(columns)) if position not in plane.axes]
    if len(others) > _MAX_NAMED_COLUMNS:
        return f"A slice through {len(others):,} other columns."
    values = to_json_rows(columns, plane.through[None])[0]
    settings = ", ".join(f"{columns[other].name} = {_spoken(values[other])}" for other in others)
    return f"A slice at {settings}." if others else ""


def _spoken(value: object) -> str:
    return (
        "missing" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    )
