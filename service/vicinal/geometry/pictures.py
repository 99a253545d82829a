"""Maps of a version's cells and decisions."""

import numpy as np

from vicinal.dataset.version import Version
from vicinal.files.checks import check_limit
from vicinal.files.json_rows import decoder_of
from vicinal.geometry.window import Window, window_on
from vicinal.knn.geometry.plane import decision_map
from vicinal.knn.progress import Progress, unwatched
from vicinal.plots import maps
from vicinal.plots.figure import Frame, Heading
from vicinal.plots.palette import Palette
from vicinal.schemas.geometry import DecisionQuery, VoronoiQuery
from vicinal.settings import Limits
from vicinal.versions.rule import check_work, resolve, with_defaults

_MAX_NAMED_COLUMNS = 3


def cells_picture(
    name: str, source: Version, query: VoronoiQuery, limits: Limits, progress: Progress = unwatched
) -> bytes:
    window = window_on(source, query, progress)
    cells = window.cells(limits)
    shown = np.full(len(source), not window.is_slice)
    shown[cells.owners] = True
    note = f"{len(cells.starts):,} of {len(source):,} rows have a cell here"
    note += f"{', on a grid' * window.is_sampled}. {place_of(window)}"
    heading = Heading(f"Voronoi cells of {name}", note)
    return maps.cells_by_class(heading, frame_of(window), sites_of(window), cells, shown)


def decision_picture(
    name: str,
    source: Version,
    query: DecisionQuery,
    limits: Limits,
    progress: Progress = unwatched,
) -> bytes:
    query = with_defaults(query, source.description)
    rule = resolve(query.k, query, source.description, limits)
    window = window_on(source, query, progress)
    frame = frame_of(window)
    tile = max(frame.width, frame.height) / query.resolution
    shape = (round(frame.height / tile), round(frame.width / tile))
    n_queries = shape[0] * shape[1]
    check_limit(n_queries, "queries", limits, "max_queries")
    check_work(source, n_queries, rule.k, limits)
    winners = decision_map(source.training, window.plane, window.box, shape, rule, progress)
    metric = "a learned distance" if source.model.learned else source.model.metric
    note = f"{len(source):,} rows, {metric}, {rule.weights} weights."
    heading = Heading(f"{rule.k}-NN decisions of {name}", f"{note} {place_of(window)}")
    # Most rows lie far from a slice, so their dots would only mislead.
    shown = np.full(len(source), not window.is_slice)
    return maps.decisions(heading, frame, sites_of(window), winners, shown)


def frame_of(window: Window) -> Frame:
    """Equal prepared distances look equal, so that a wall is at right angles to its two rows."""
    low, high = window.plane.prepared(window.box.corners)
    width, height = high - low
    return maps.map_frame(window.box, *window.axis_names, aspect=height / width)


def sites_of(window: Window) -> maps.Sites:
    labels = window.source.training.labels
    return maps.Sites(window.plane.positions, labels, Palette.of(window.source.classes, labels))


def place_of(window: Window) -> str:
    """Where a slice lies, in words."""
    columns, plane = window.source.columns, window.plane
    others = [position for position in range(len(columns)) if position not in plane.axes]
    if len(others) > _MAX_NAMED_COLUMNS:
        return f"A slice through {len(others):,} other columns."
    values = {at: decoder_of(columns[at])(float(plane.through[at])) for at in others}
    settings = ", ".join(f"{columns[at].name} = {_spoken(value)}" for at, value in values.items())
    return f"A slice at {settings}." if others else ""


def _spoken(value: object) -> str:
    return (
        "missing" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    )
