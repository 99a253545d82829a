"""What a column's cells look like. A sample answers where it can, as files may be large."""

import math
from dataclasses import dataclass, replace

import polars as pl

from vicinal.files import naming
from vicinal.files.checks import VECTOR
from vicinal.files.grid import Context, FileColumn, Grid
from vicinal.files.text import as_text, distinct, looks_typed

FEW_CLASSES = 30
SAMPLE_ROWS = 1000

_FRACTION = r"^\s*[-+]?\d*[.,]\d*[1-9]\d*([eE]-\d+)?\s*$|^\s*[-+]?[1-9][.,]\d+[eE]-0*[1-9]\d*\s*$"


@dataclass(frozen=True)
class Pinned(FileColumn):
    """A column that is meant as it stands, whatever it looks like."""


def with_pins(grid: Grid) -> Grid:
    """An apostrophe before a name pins a column, which is how a CSV export defends one.

    So does a name like `x0` in Parquet or Arrow, which is how a program sends a mixed matrix.
    """
    format = grid.detected["format"]

    def pinned(cells: FileColumn) -> FileColumn:
        if format == "csv" and naming.is_pinned(cells.name):
            return Pinned(**vars(replace(cells, name=cells.name[1:])))
        is_matrix = format in ("parquet", "feather") and naming.is_generated(cells.name)
        return Pinned(**vars(cells)) if is_matrix else cells

    return replace(grid, columns=list(map(pinned, grid.columns)))


def is_settled(cells: FileColumn) -> bool:
    return isinstance(cells, Pinned) or cells.stored is not None or cells.strings == "verbatim"


def is_table(grid: Grid) -> bool:
    """Whether the file has columns, each with its own meaning, and is no bare array."""
    return grid.header or grid.detected["format"] not in ("npy", "npz", "libsvm", "jsonl")


def n_filled(cells: FileColumn) -> int:
    series = cells.series
    return (
        int((series.str.strip_chars() != "").sum()) if series.dtype == pl.String else series.count()
    )


def sample(cells: FileColumn) -> pl.Series:
    text = as_text(cells.series.drop_nulls().head(SAMPLE_ROWS)).str.strip_chars()
    return text.filter(text != "")


def has_fractions(cells: FileColumn) -> bool:
    return sample(cells).str.contains(_FRACTION).any()


def holds_vectors(cells: FileColumn) -> bool:
    if cells.declared == "vector" or cells.series.dtype == pl.Array:
        return True
    if cells.series.dtype != pl.String or cells.strings == "verbatim":
        return False
    text = sample(cells)
    return 2 * text.str.contains(VECTOR).sum() > len(text)


def is_vector(cells: FileColumn) -> bool:
    """Whether the column is read as a vector unless an option says otherwise."""
    is_pinned_text = isinstance(cells, Pinned) and cells.series.dtype == pl.String
    return not (cells.role or is_pinned_text) and holds_vectors(cells)


def is_unique(cells: FileColumn, context: Context) -> bool:
    texts = distinct(cells, context.options).texts
    return len(set(texts) - {None}) == len(cells.series)


def classes_in(cells: FileColumn, context: Context) -> set[str]:
    """The column's values if they could be classes, and else none."""
    if holds_vectors(cells) or has_fractions(cells):
        return set()
    classes = set(filter(None, distinct(cells, context.options).texts))
    n_rows = len(cells.series)
    if all(map(looks_typed, classes)):
        most = max(2.0, min(n_rows / 2, max(FEW_CLASSES, math.sqrt(n_rows))))
    else:
        most = max(3.0, n_rows / 2, min(n_rows - 1, FEW_CLASSES))
    return classes if len(classes) <= most else set()
