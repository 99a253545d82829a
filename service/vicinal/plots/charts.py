"""Charts of the error: against k, and against the distance to another class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import Matrix, Vector
from vicinal.knn.geometry.polygons import Box
from vicinal.plots import layers, svg
from vicinal.plots.figure import Axis, Entry, Frame, Heading, dash, dot, figure, swatch
from vicinal.plots.layers import Paint
from vicinal.plots.palette import COLOURS, GREY, Look, look, tint

_N_BINS = 16
_TESTS_A_BIN = 20
_GUIDE: Paint = {"stroke": svg.FAINT_INK, "stroke_dasharray": "5 4"}


class Curve(NamedTuple):
    name: str
    points: Matrix  # (k, error), by k


def error_against_k(
    heading: Heading,
    curves: Sequence[Curve],
    intervals: Matrix,
    best_k: int,
    bayes_bounds: tuple[float, float] | None,
) -> bytes:
    """The intervals, each (lower, upper), and the best k belong to the first curve."""
    ks, errors = curves[0].points.T
    everything = np.vstack([curve.points for curve in curves])
    top = 1.1 * max(everything[:, 1].max(), intervals.max(), *bayes_bounds or (), 0.001)
    margin = max(0.04 * np.ptp(ks), 0.5)
    box = Box(ks[0] - margin, 0, ks[-1] + margin, top)
    across = Axis("k, the number of neighbors", marked=_spaced(ks))
    frame = Frame(box, across, Axis("Error", percent=True))

    whiskers = frame.pixels(np.stack(np.broadcast_arrays(ks[:, None], intervals), axis=-1))
    whisker: Paint = {"stroke": COLOURS[0], "stroke_opacity": 0.3, "stroke_width": 5}
    ring: Paint = {"fill": "none", "stroke": svg.INK, "stroke_width": 1.5}
    traced = [_trace(frame, curve.points, look(curve.name, n)) for n, curve in enumerate(curves)]
    drawn = [
        svg.path(svg.segments(whiskers), **whisker),
        *(layer for layer, _ in reversed(traced)),
        layers.marks(frame, np.column_stack([ks, errors])[ks == best_k], "circle", 8, ring),
    ]
    legend = [
        *(entry for _, entry in traced),
        Entry("95% interval", svg.path("M0,-8v16", **whisker)),
        Entry(f"best k = {best_k}", dot("circle", transform="scale(1.6)", **ring)),
    ]
    if bayes_bounds:
        lower, upper = bayes_bounds
        band = [(box.xmin, lower), (box.xmax, lower), (box.xmax, upper), (box.xmin, upper)]
        drawn.insert(0, svg.path(svg.line(frame.pixels(np.array(band))), fill=GREY, opacity=0.15))
        legend.append(Entry("Bayes error, in the limit", swatch(tint(GREY, 0.15))))
    return figure(heading, frame, drawn, legend)


def error_against_distance(
    heading: Heading,
    axis: str,
    distances: Vector,
    estimates: Vector,
    tests: tuple[Vector, Vector],
    threshold: float,
) -> bytes:
    """A dot for each cell. `tests` holds each cell's number of test rows, and of errors."""
    reach = float(distances.max()) or 1.0
    box = Box(-0.02 * reach, -0.03, 1.02 * reach, 1.03)
    frame = Frame(box, Axis(axis), Axis("Error", percent=True))
    cell: Paint = {"fill": COLOURS[6], "fill_opacity": 0.75}
    radius = min(layers.radius_for(len(distances)), 3)
    rates, entry = _trace(frame, _binned(distances, *tests), Look("counted, in bins", COLOURS[5]))
    level = np.array([(box.xmin, threshold), (box.xmax, threshold)])
    drawn = [
        layers.marks(frame, np.column_stack([distances, estimates]), "circle", radius, cell),
        svg.path(svg.line(frame.pixels(level)), **_GUIDE),
        rates,
    ]
    legend = [
        Entry("estimated, for a cell", dot("circle", **cell)),
        entry,
        Entry(f"threshold, {100 * threshold:g}%", dash(**_GUIDE)),
    ]
    return figure(heading, frame, drawn, legend)


def _spaced(ks: Vector) -> tuple[int, ...]:
    """Those ks that are far enough apart to be written side by side."""
    chosen = [int(ks[0])]
    for k in ks[1:]:
        if k - chosen[-1] >= np.ptp(ks) / 16:
            chosen.append(int(k))
    return tuple(chosen)


def _binned(distances: Vector, counts: Vector, errors: Vector) -> Matrix:
    """(mean distance, error rate) of bins with about equally many test rows."""
    n_bins = int(np.clip(counts.sum() // _TESTS_A_BIN, 1, _N_BINS))
    shares = np.arange(1, n_bins) / n_bins
    limits = np.quantile(distances, shares, weights=counts, method="inverted_cdf")
    bins = np.searchsorted(limits, distances)
    sizes, *sums = (np.bincount(bins, weights) for weights in (counts, counts * distances, errors))
    return np.column_stack(sums)[sizes > 0] / sizes[sizes > 0, None]


def _trace(frame: Frame, points: Matrix, style: Look) -> tuple[str, Entry]:
    """A line through marked points, and its place in the legend."""
    stroke: Paint = {"stroke": style.colour, "stroke_width": 2}
    marked = layers.marks(frame, points, style.shape, 4, layers.outlined(style.colour, 4))
    symbol = dash(**stroke) + dot(style.shape, fill=style.colour)
    return svg.path(svg.line(frame.pixels(points)), **stroke) + marked, Entry(style.name, symbol)
