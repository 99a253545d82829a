"""How classes and errors look, for readers with any kind of colour vision.

Few colours stay distinct, so further classes repeat them with another texture and marker.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from vicinal.knn.compiled import Ints
from vicinal.plots import svg
from vicinal.terms import Label

# Six of Okabe and Ito's colours, and Paul Tol's indigo.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#332288", "#d55e00", "#56b4e9")
GREY = "#8a8f98"
# From low to high, ever darker.
ERROR_SHADES = ("#fffdf0", "#fee9a8", "#fec45f", "#f58a2e", "#cc4c02", "#8c2d04")

SHAPES = ("circle", "square", "triangle", "diamond", "wedge")
_CORNERS = {
    "square": [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
    "triangle": [(0, -1.35), (1.2, 0.85), (-1.2, 0.85)],
    "diamond": [(0, -1.3), (1.3, 0), (0, 1.3), (-1.3, 0)],
    "wedge": [(0, 1.35), (1.2, -0.85), (-1.2, -0.85)],
}
_TEXTURES = ("", "M0,6L6,0M-1,1L1,-1M5,7L7,5", "M2,3h2M3,2v2", "M0,3h6", "M3,0v6")
_TINT = 0.3


def marker(shape: str, radius: float) -> str:
    """Relative path data for a shape around the pen."""
    if shape == "circle":
        arc = f"a{radius:g},{radius:g} 0 1,0 "
        return f"m{-radius:g},0{arc}{2 * radius:g},0{arc}{-2 * radius:g},0z"
    steps = np.diff(radius * np.array(_CORNERS[shape]), axis=0, prepend=0)
    return "m" + " ".join(f"{x:.2f},{y:.2f}" for x, y in steps) + "z"


def tint(colour: str, strength: float = _TINT) -> str:
    channels = (round(255 - strength * (255 - part)) for part in bytes.fromhex(colour[1:]))
    return "#" + bytes(channels).hex()


@dataclass(frozen=True)
class Look:
    name: str
    colour: str
    variant: int = 0

    @property
    def shape(self) -> str:
        return SHAPES[self.variant]

    @property
    def fill(self) -> str:
        return f"url(#{self._texture_id})" if self.variant else tint(self.colour)

    @property
    def _texture_id(self) -> str:
        return f"texture-{self.variant}-{self.colour[1:]}"

    def texture(self) -> str:
        """The definition that `fill` refers to, if any."""
        if not self.variant:
            return ""
        ground = svg.element("rect", width=6, height=6, fill=tint(self.colour))
        strokes = svg.path(_TEXTURES[self.variant], stroke=tint(self.colour, 0.7), fill="none")
        size = {"width": 6, "height": 6}
        return svg.element(
            "pattern", ground, strokes, id=self._texture_id, patternUnits="userSpaceOnUse", **size
        )


def look(name: str, number: int) -> Look:
    variant, colour = divmod(number, len(COLOURS))
    return Look(name, COLOURS[colour], variant)


@dataclass(frozen=True)
class Palette:
    """The looks of a dataset's classes. If there are too many, the smallest share a grey one."""

    looks: list[Look]
    of_classes: Ints

    @classmethod
    def of(cls, classes: Sequence[Label], labels: Ints) -> Self:
        by_size = np.argsort(-np.bincount(labels, minlength=len(classes)), kind="stable")
        named = np.sort(by_size[: len(COLOURS) * len(SHAPES)])
        looks = [look(str(classes[code]), number) for number, code in enumerate(named)]
        of_classes = np.full(len(classes), len(named), np.int32)
        of_classes[named] = np.arange(len(named))
        if len(named) < len(classes):
            looks.append(Look(f"smaller classes ({len(classes) - len(named):,})", GREY))
        return cls(looks, of_classes)

    def textures(self) -> str:
        return svg.element("defs", *(look.texture() for look in self.looks))
