"""Pictures of a plane: cells by class or by error, the decision map, and what a reduction kept."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Mask, Matrix, Vector
from vicinal.knn.geometry.polygons import Box, Polygons
from vicinal.knn.vote import ABSTAIN
from vicinal.plots import layers, svg
from vicinal.plots.figure import WIDTH, Axis, Entry, Frame, Heading, dash, dot, figure, swatch
from vicinal.plots.layers import Paint
from vicinal.plots.palette import COLOURS, ERROR_SHADES, SHAPES, Palette, tint

_MIN_SIDE = 240
_MAX_HEIGHT = 640
_ERROR_STEPS = (0.05, 0.15, 0.3, 0.5, 0.75)

_BOUNDARY: Paint = {"stroke": svg.INK}
_OLD_BOUNDARY: Paint = {"stroke": svg.FAINT_INK, "stroke_opacity": 0.45}
_BOUNDARY_ENTRY = Entry("decision boundary", dash(stroke_width=1.5, **_BOUNDARY))


class Sites(NamedTuple):
    """The rows of a dataset, on two axes."""

    positions: Matrix
    labels: Ints
    palette: Palette

    @property
    def looks(self) -> Ints:
        return self.palette.of_classes[self.labels]


def map_frame(box: Box, x: str, y: str, aspect: float) -> Frame:
    """A frame whose height is `aspect` times its width, unless that would make it a sliver."""
    if not _MIN_SIDE / WIDTH <= aspect <= _MAX_HEIGHT / _MIN_SIDE:
        return Frame(box, Axis(x), Axis(y))
    height = min(WIDTH * aspect, _MAX_HEIGHT)
    return Frame(box, Axis(x), Axis(y), round(height), round(height / aspect))


def cells_by_class(
    heading: Heading, frame: Frame, sites: Sites, cells: Polygons, shown: Mask
) -> bytes:
    drawn = [
        sites.palette.textures(),
        layers.regions(frame, cells, sites.looks, [look.fill for look in sites.palette.looks]),
        layers.walls(frame, cells),
        layers.boundary(frame, cells, sites.labels, _BOUNDARY),
        _rows(frame, sites, shown),
    ]
    return figure(heading, frame, drawn, [*_classes(sites.palette), _BOUNDARY_ENTRY])


def cells_by_error(
    heading: Heading,
    frame: Frame,
    labels: Ints,
    cells: Polygons,
    errors: Vector,
    bad: Mapping[str, Matrix],
) -> bytes:
    """`bad` gives, for each cause, where to mark the cells that it is blamed for."""
    shades = np.searchsorted(_ERROR_STEPS, errors).astype(np.int32)
    drawn = [
        layers.regions(frame, cells, shades, ERROR_SHADES),
        layers.walls(frame, cells),
        layers.boundary(frame, cells, labels, _BOUNDARY),
    ]
    legend = [Entry("Estimated error")]
    for low, high, shade in zip((0, *_ERROR_STEPS), (*_ERROR_STEPS, 1), ERROR_SHADES, strict=True):
        legend.append(Entry(f"{100 * low:g}–{high:.0%}", swatch(shade)))
    legend += [_BOUNDARY_ENTRY, Entry("Bad cells, by cause")]
    radius = layers.radius_for(max(len(cells.starts) // 3, sum(map(len, bad.values()))))
    colours = (svg.PAPER, COLOURS[6], COLOURS[2], COLOURS[3])
    for (cause, points), shape, colour in zip(bad.items(), SHAPES, colours, strict=False):
        paint = layers.outlined(colour, radius, svg.INK)
        drawn.append(layers.marks(frame, points, shape, radius, paint))
        legend.append(Entry(cause, dot(shape, fill=colour, stroke=svg.INK, stroke_width=0.7)))
    return figure(heading, frame, drawn, legend)


def decisions(
    heading: Heading, frame: Frame, sites: Sites, winners: IntMatrix, shown: Mask
) -> bytes:
    """`winners` is a grid of label codes over the frame, with its lowest line first."""
    fills = [*(look.fill for look in sites.palette.looks), svg.PAPER]
    undecided = winners == ABSTAIN
    looks = np.where(undecided, len(fills) - 1, sites.palette.of_classes[winners])
    drawn = [
        sites.palette.textures(),
        layers.tiles(frame, looks, fills),
        layers.tile_borders(frame, winners),
        _rows(frame, sites, shown),
    ]
    abstained = [Entry("no answer", swatch(svg.PAPER))] if undecided.any() else []
    return figure(heading, frame, drawn, [*_classes(sites.palette), *abstained, _BOUNDARY_ENTRY])


def kept_and_removed(
    heading: Heading,
    frame: Frame,
    sites: Sites,
    kept: Mask,
    cells: tuple[Polygons, Polygons] | None,
) -> bytes:
    """`cells` are those of all rows and those of the kept rows, where they can be drawn."""
    drawn = [sites.palette.textures()]
    legend = [
        Entry("kept", dot("circle", fill=svg.INK)),
        Entry("removed", dot("circle", fill=svg.PAPER, stroke=svg.INK)),
    ]
    if cells:
        before, after = cells
        drawn += [
            layers.regions(frame, after, sites.looks, [look.fill for look in sites.palette.looks]),
            layers.boundary(frame, before, sites.labels, _OLD_BOUNDARY),
            layers.boundary(frame, after, sites.labels, _BOUNDARY),
        ]
        legend += [
            Entry("boundary before", dash(stroke_width=1.5, **_OLD_BOUNDARY)),
            Entry("boundary after", dash(stroke_width=1.5, **_BOUNDARY)),
        ]
    # The smaller part is the news, so it goes on top.
    parts = [_rows(frame, sites, ~kept, outline=None), _rows(frame, sites, kept, outline=svg.INK)]
    drawn += parts if 2 * kept.sum() <= len(kept) else parts[::-1]
    return figure(heading, frame, drawn, [*_classes(sites.palette), Entry("Rows"), *legend])


def laid_out(heading: Heading, sites: Sites) -> bytes:
    low, high = sites.positions.min(axis=0), sites.positions.max(axis=0)
    margin = 0.04 * (high - low).max() or 1.0
    box = Box(*(low - margin), *(high + margin))
    frame = map_frame(box, "", "", (box.ymax - box.ymin) / (box.xmax - box.xmin))
    frame = replace(frame, x=Axis("", marked=()), y=Axis("", marked=()))
    dots = (Entry(look.name, dot(look.shape, fill=look.colour)) for look in sites.palette.looks)
    drawn = _rows(frame, sites, np.ones(len(sites.labels), bool))
    return figure(heading, frame, [drawn], [Entry("Class"), *dots])


def _rows(frame: Frame, sites: Sites, shown: Mask, outline: str | None = svg.PAPER) -> str:
    """Solid marks with an outline, or else hollow ones."""
    rows = np.flatnonzero(shown)[layers.visible(frame, sites.positions[shown])]
    positions, looks = sites.positions[rows], sites.looks[rows]
    radius = layers.radius_for(len(rows))
    drawn = []
    for number, look in enumerate(sites.palette.looks):
        hollow: Paint = {
            "fill": tint(look.colour, 0.05),
            "stroke": look.colour,
            "stroke_width": radius / 3,
        }
        paint = layers.outlined(look.colour, radius, outline) if outline else hollow
        drawn.append(layers.marks(frame, positions[looks == number], look.shape, radius, paint))
    return "".join(drawn)


def _classes(palette: Palette) -> list[Entry]:
    return [Entry("Class")] + [
        Entry(look.name, swatch(look.fill) + dot(look.shape, fill=look.colour))
        for look in palette.looks
    ]
