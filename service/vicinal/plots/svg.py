"""Writing SVG: elements, text that stays text, and paths of many points."""

import unicodedata
from html import escape

import numpy as np
import polars as pl

from vicinal.knn.compiled import Matrix
from vicinal.knn.geometry.polygons import Positions

INK = "#1f2430"
FAINT_INK = "#5c6370"
PAPER = "#ffffff"

# Controls, direction marks, surrogates and the like, which XML forbids or which disturb a line.
_UNPRINTABLE = {"Cc", "Cf", "Cs", "Cn", "Zl", "Zp"}


def element(tag: str, *children: str, **attributes: str | float) -> str:
    """Children are markup. In an attribute's name, `_` stands for `-`."""
    written = "".join(
        f' {name.replace("_", "-")}="{escape(value) if isinstance(value, str) else f"{value:g}"}"'
        for name, value in attributes.items()
    )
    return f"<{tag}{written}>{''.join(children)}</{tag}>"


def shortened(words: str, room: int) -> str:
    """Anyone's text, made printable and cut to about the width of `room` ordinary letters."""
    shown, used = "", 0.0
    for letter in words:
        used += _letter_width(letter)
        if used > room:
            return shown[:-1] + "…"
        shown += "\ufffd" if unicodedata.category(letter) in _UNPRINTABLE else letter
    return shown


def width_of(words: str) -> float:
    """In ordinary letters. The font is the reader's, so this is a generous guess."""
    return sum(map(_letter_width, words))


def _letter_width(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF" or letter in "WMmw@%<>&":
        return 1.8
    return 1.3 if letter.isupper() else 1.0


def text(words: str, x: float, y: float, room: int = 100, **attributes: str | float) -> str:
    return element("text", escape(shortened(words, room)), x=x, y=y, **attributes)


def description(tag: str, words: str) -> str:
    """A `title` or `desc`, for screen readers."""
    return element(tag, escape(shortened(words, 400)))


def path(data: str, **attributes: str | float) -> str:
    return element("path", d=data, **attributes) if data else ""


def lines(points: Matrix, starts: Positions) -> str:
    """Path data that joins the points, and lifts the pen before each start."""
    lifted = np.zeros(len(points), bool)
    lifted[starts] = True
    return _joined(points, pl.when(pl.Series(lifted)).then(pl.lit("M")).otherwise(pl.lit(" ")), "")


def line(points: Matrix) -> str:
    return lines(points, np.arange(min(1, len(points))))


def segments(ends: Matrix) -> str:
    """Path data for separate segments, given as (n_segments, 2, 2)."""
    return lines(ends.reshape(-1, 2), np.arange(0, 2 * len(ends), 2))


def stamps(points: Matrix, shape: str) -> str:
    """Path data that repeats some relative path data at each point."""
    return _joined(points, pl.lit("M"), shape)


def _joined(points: Matrix, before: pl.Expr, after: str) -> str:
    x, y = points.round(1).T
    words = pl.concat_str(before, pl.col("x"), pl.lit(","), pl.col("y"), pl.lit(after))
    return str(pl.DataFrame({"x": x, "y": y}).select(words.str.join("")).item())
