"""Quoted cells that run over several lines. Two stray quotes look just like one of them."""

import numpy as np
import polars as pl

from vicinal.files.faults import bad_line, show_all
from vicinal.files.formats.dialect import Dialect
from vicinal.files.grid import Grid
from vicinal.files.looks import holds_vectors
from vicinal.files.text import MISSING_WORDS, looks_typed, spell
from vicinal.schemas.base import Notice

_MAX_JUDGED_ROWS = 1000


def count_line_breaks(frame: pl.DataFrame) -> np.ndarray:
    counts = pl.sum_horizontal(pl.col(pl.String).str.count_matches("\n", literal=True))
    return frame.select(counts.cast(pl.Int64)).to_series().to_numpy()


def line_break_notices(grid: Grid, data: bytes, dialect: Dialect) -> list[Notice]:
    """Tell of such cells, and refuse one that has swallowed rows."""
    if dialect.quote.encode() not in data:
        return []
    # numpy breaks the lines of a long vector.
    strings = (cells for cells in grid.columns if cells.series.dtype == pl.String)
    if not (texts := [cells.series for cells in strings if not holds_vectors(cells)]):
        return []
    frame = pl.DataFrame({str(at): series for at, series in enumerate(texts)})
    rows = np.flatnonzero(count_line_breaks(frame)).tolist()
    for row in rows[:_MAX_JUDGED_ROWS]:
        if _is_several_rows([spell(cells.series[row]) for cells in grid.columns], dialect):
            raise bad_line(
                grid.line(row),
                "a quote opens a cell that takes in the rows below it",
                f"Remove the stray {dialect.quote}, or quote its cell and double it.",
            )
    message = f"Quoted cells run over several lines, from lines {show_all(map(grid.line, rows))}."
    return [Notice(code="multiline_cells", message=message)] if rows else []


def _is_several_rows(cells: list[str], dialect: Dialect) -> bool:
    """Whether, without its quotes, each line is as wide as a row and has numbers where it has."""
    lines = [line.split(dialect.separator) for line in dialect.separator.join(cells).splitlines()]
    numbers = [at for at, cell in enumerate(cells) if "\n" not in cell and looks_typed(cell)]
    if not numbers or any(len(line) != len(cells) for line in lines):
        return False
    found = (line[at].strip() for line in lines for at in numbers)
    return all(looks_typed(cell) or cell in MISSING_WORDS for cell in found)
