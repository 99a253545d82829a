"""The layers that pictures are stacked from. Each takes values and gives markup in pixels."""

from collections.abc import Sequence

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Matrix
from vicinal.knn.geometry.diagram import decision_boundary
from vicinal.knn.geometry.polygons import Polygons, Positions
from vicinal.plots import svg
from vicinal.plots.figure import Frame
from vicinal.plots.palette import marker

Paint = dict[str, str | float]

# Past this many cells their walls would be a grey haze.
MAX_WALLED_CELLS = 12_000


def radius_for(n_marks: int) -> float:
    """Marks shrink as they crowd."""
    return round(float(np.clip(90 / np.sqrt(n_marks or 1), 0.6, 4.0)), 1)


def outlined(colour: str, radius: float, outline: str = svg.PAPER) -> Paint:
    return {"fill": colour, "stroke": outline, "stroke_width": 0.7 if radius >= 2 else 0}


def visible(frame: Frame, points: Matrix) -> Positions:
    """A random one of the points in each pixel. That bounds a picture's size, fairly."""
    inside = np.random.default_rng(0).permutation(np.flatnonzero(frame.box.holds(points)))
    pixels = frame.pixels(points[inside]).astype(np.int64) @ [frame.height + 1, 1]
    return inside[np.unique(pixels, return_index=True)[1]]


def marks(frame: Frame, points: Matrix, shape: str, radius: float, paint: Paint) -> str:
    pixels = frame.pixels(points[visible(frame, points)])
    return svg.path(svg.stamps(pixels, marker(shape if radius > 1 else "square", radius)), **paint)


def regions(frame: Frame, cells: Polygons, groups: Ints, fills: Sequence[str]) -> str:
    """The union of each group's cells, as one shape so that no seams show."""
    outlines, of_outlines = cells.merged(groups)
    shapes = []
    for group, fill in enumerate(fills):
        own = outlines.only(of_outlines[outlines.owners] == group)
        shapes.append(svg.path(svg.lines(frame.pixels(own.points), own.starts), fill=fill))
    return "".join(shapes)


def walls(frame: Frame, cells: Polygons) -> str:
    if len(cells.starts) > MAX_WALLED_CELLS:
        return ""
    ends = frame.pixels(cells.segments(np.flatnonzero(cells.twins > np.arange(len(cells.twins)))))
    return svg.path(svg.segments(ends), stroke=svg.INK, stroke_opacity=0.3, stroke_width=0.6)


def boundary(frame: Frame, cells: Polygons, labels: Ints, paint: Paint) -> str:
    """The decision boundary, thinner the more of it there is."""
    ends = frame.pixels(cells.segments(decision_boundary(cells, labels)))
    width = round(float(np.clip(45 / np.sqrt(len(ends) or 1), 0.3, 1.5)), 2)
    return svg.path(svg.segments(ends), stroke_width=width, stroke_linecap="round", **paint)


def tiles(frame: Frame, grid: IntMatrix, fills: Sequence[str]) -> str:
    """A grid of groups that fills the frame, with its lowest line first."""
    lines, starts, stops = _runs(grid)
    corners = [(starts, lines), (stops, lines), (stops, lines + 1), (starts, lines + 1)]
    rectangles = _grid_pixels(frame, grid, np.transpose(corners, (2, 0, 1)))
    shapes = []
    for group, fill in enumerate(fills):
        points = rectangles[grid[lines, starts] == group].reshape(-1, 2)
        shapes.append(svg.path(svg.lines(points, np.arange(0, len(points), 4)), fill=fill))
    return svg.element("g", *shapes, shape_rendering="crispEdges")


def tile_borders(frame: Frame, grid: IntMatrix) -> str:
    """The lines between tiles that differ."""
    upright = np.argwhere(np.diff(grid, axis=1))[:, None, ::-1] + [(1, 0), (1, 1)]
    level = np.argwhere(np.diff(grid, axis=0))[:, None, ::-1] + [(0, 1), (1, 1)]
    ends = _grid_pixels(frame, grid, np.concatenate([upright, level]))
    return svg.path(svg.segments(ends), stroke=svg.INK, stroke_width=0.9, stroke_linecap="round")


def _runs(grid: IntMatrix) -> tuple[Positions, Positions, Positions]:
    """The line, start and stop of each run of equal tiles."""
    lines, starts = np.nonzero(np.diff(grid, axis=1, prepend=grid[:, :1] - 1))
    stops = np.roll(starts, -1)
    return lines, starts, np.where(stops, stops, grid.shape[1])


def _grid_pixels(frame: Frame, grid: IntMatrix, corners: Matrix) -> Matrix:
    return corners / grid.shape[::-1] * [frame.width, -frame.height] + [0, frame.height]
