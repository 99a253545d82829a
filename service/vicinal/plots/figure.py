"""What surrounds every picture: its title, axes and legend."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import Matrix, Vector
from vicinal.knn.geometry.polygons import Box
from vicinal.plots import svg
from vicinal.plots.palette import marker

WIDTH = 720

_LEFT, _TOP, _BOTTOM = 84, 76, 60
_LEGEND_LINE = 22
# In letters.
_LEGEND_ROOM = 34
_GRID = "#e6e8ec"
_FONT = "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif"


class Heading(NamedTuple):
    title: str
    note: str


class Entry(NamedTuple):
    """A line of the legend. Its symbol is markup around the origin; without one it is a caption."""

    name: str
    symbol: str = ""


@dataclass(frozen=True)
class Axis:
    name: str
    percent: bool = False
    marked: tuple[int, ...] | None = None  # where to put the ticks, if not at round values

    def ticks(self, low: float, high: float, pixels: int) -> tuple[str, Vector, list[str]]:
        """The axis's caption, and round values with their texts."""
        name = svg.shortened(self.name, pixels // 8)
        if self.marked is not None:
            return name, np.array(self.marked, float), [str(value) for value in self.marked]
        rough = (high - low) / max(2, pixels // 75)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * m for m in (1, 2, 5, 10) if power * m >= 0.9 * rough)
        values = np.arange(math.ceil(low / step - 1e-9), high / step + 1e-9) * step
        if self.percent:
            return name, values, [f"{100 * value:.6g}%" for value in values]
        if max(-low, high) < 1e5 * step or not len(values):
            return name, values, [f"{value:.6g}".replace("-", "−") for value in values]
        # Ticks that differ only in a late digit are written as steps from the first.
        offset = f" {'−' if low > 0 else '+'} {abs(values[0]):.15g}"
        caption = svg.shortened(name, pixels // 8 - len(offset)) + offset
        return caption, values, [f"{n * step:.6g}" for n in range(len(values))]


@dataclass(frozen=True)
class Frame:
    """The plotting area, and the box of values that it shows."""

    box: Box
    x: Axis
    y: Axis
    height: int = 440
    width: int = WIDTH

    def pixels(self, points: Matrix) -> Matrix:
        low, high = self.box.corners
        shares = (points - low) / (high - low)
        return np.asarray(shares * [self.width, -self.height] + [0, self.height])


def swatch(fill: str) -> str:
    return svg.path("M-14,-8h28v16h-28z", fill=fill, stroke=svg.FAINT_INK, stroke_width=0.5)


def dot(shape: str, **paint: str | float) -> str:
    return svg.path("M0,0" + marker(shape, 3.8), **paint)


def dash(**paint: str | float) -> str:
    return svg.path("M-14,0h28", **paint)


def figure(heading: Heading, frame: Frame, layers: Sequence[str], legend: Sequence[Entry]) -> bytes:
    """A whole document. The layers are in the frame's pixels, lowest first."""
    per_column = max(frame.height // _LEGEND_LINE, 20)
    widest = max(svg.width_of(svg.shortened(entry.name, _LEGEND_ROOM)) for entry in legend)
    column_width = 48 + round(7.5 * widest)
    width = _LEFT + frame.width + 20 + column_width * math.ceil(len(legend) / per_column)
    height = _TOP + max(frame.height + _BOTTOM, _LEGEND_LINE * (min(len(legend), per_column) + 1))
    size = {"width": frame.width, "height": frame.height}
    plot = svg.element(
        "g",
        _axes(frame),
        svg.element("svg", *layers, fill="none", stroke_linejoin="round", **size),
        svg.element("rect", fill="none", stroke=svg.FAINT_INK, **size),
        _legend(legend, frame.width + 36, per_column, column_width),
        transform=f"translate({_LEFT},{_TOP})",
    )
    document = svg.element(
        "svg",
        svg.description("title", heading.title),
        svg.description("desc", heading.note),
        svg.element("rect", width=width, height=height, fill=svg.PAPER),
        svg.text(heading.title, _LEFT, 34, (width - _LEFT) // 11, font_size=19, font_weight=600),
        svg.text(heading.note, _LEFT, 57, (width - _LEFT) // 7, fill=svg.FAINT_INK),
        plot,
        xmlns="http://www.w3.org/2000/svg",
        role="img",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        font_family=_FONT,
        font_size=13,
        fill=svg.INK,
    )
    return document.encode()


def _axes(frame: Frame) -> str:
    box, width, height = frame.box, frame.width, frame.height
    x_caption, xs, x_texts = frame.x.ticks(box.xmin, box.xmax, width)
    y_caption, ys, y_texts = frame.y.ticks(box.ymin, box.ymax, height)
    across = frame.pixels(np.column_stack([xs, np.full_like(xs, box.ymin)]))
    up = frame.pixels(np.column_stack([np.full_like(ys, box.xmin), ys]))
    ticks = [
        *(
            svg.text(words, x, y + 20, text_anchor="middle")
            for words, (x, y) in zip(x_texts, across, strict=True)
        ),
        *(
            svg.text(words, x - 9, y + 4, text_anchor="end")
            for words, (x, y) in zip(y_texts, up, strict=True)
        ),
    ]
    return svg.element(
        "g",
        svg.path(svg.stamps(across, f"v{-height}") + svg.stamps(up, f"h{width}"), stroke=_GRID),
        svg.path(svg.stamps(across, "v5") + svg.stamps(up, "h-5"), stroke=svg.FAINT_INK),
        svg.element("g", *ticks, font_size=12, fill=svg.FAINT_INK),
        svg.text(x_caption, width / 2, height + 44, text_anchor="middle"),
        svg.text(y_caption, -height / 2, -64, text_anchor="middle", transform="rotate(-90)"),
    )


def _legend(entries: Sequence[Entry], left: int, per_column: int, column_width: int) -> str:
    lines = []
    for number, (name, symbol) in enumerate(entries):
        column, line = divmod(number, per_column)
        words = (
            svg.text(name, 22, 4.5, _LEGEND_ROOM)
            if symbol
            else svg.text(name, -14, 4.5, font_weight=600)
        )
        place = f"translate({left + column * column_width},{9 + line * _LEGEND_LINE})"
        lines.append(svg.element("g", symbol, words, transform=place))
    return "".join(lines)
