"""Rows that would pass for data: totals, and a header that comes again."""

import re

import polars as pl

from vicinal.files.faults import bad_line, show
from vicinal.files.grid import Context, Grid

_SUM = r"(grand |sub)?totals?:?|sum(me)?:?|gesamt:?"
# These are as often classes or categories, so they count only at the start of a row.
_STATISTIC = r"average:?|mean:?|median:?"
_SUBTOTAL = r"(?i)^\s*(sub-?total|.+ total):?\s*$"


def refuse_other_rows(grid: Grid, context: Context) -> None:
    if grid.lines is None or len(grid) < 2:
        return
    _refuse_second_header(grid)
    if context.options.skip_footer is None:
        _refuse_totals(grid)
    if context.options.skip_footer != 0:
        _refuse_subtotals(grid)


def _refuse_second_header(grid: Grid) -> None:
    """Files that were joined end to end keep their headers."""
    named = [cells for cells in grid.columns if cells.name]
    if len(named) < 2 or any(cells.series.dtype != pl.String for cells in named):
        return
    rows = pl.int_range(len(grid), eager=True)
    for cells in named:
        is_name = cells.series.gather(rows).str.strip_chars(" \t\ufeff") == cells.name
        rows = rows.filter(is_name)
        if rows.is_empty():
            return
    rule = "A table has one header. Remove the others, or send each part by itself."
    raise bad_line(grid.line(rows[0]), "the row repeats the header", rule)


def _refuse_totals(grid: Grid) -> None:
    last = ((cells.series, cells.series[-1]) for cells in grid.columns)
    filled = [(series, cell) for series, cell in last if str(cell or "").strip()]
    for at, (series, cell) in enumerate(filled):
        words = _SUM if at else f"{_SUM}|{_STATISTIC}"
        is_total = isinstance(cell, str) and re.fullmatch(words, cell.strip(), re.IGNORECASE)
        if is_total and (series == cell).sum() == 1:
            raise bad_line(
                grid.line(len(grid) - 1),
                f"the last row has {show(cell)}, like a row of totals",
                "Pass skip_footer=1 to leave it out, or skip_footer=0 if it is data.",
            )


def _refuse_subtotals(grid: Grid) -> None:
    """A spreadsheet ends each group with "Subtotal", or with the group's name and "Total"."""
    for series in (cells.series for cells in grid.columns if cells.series.dtype == pl.String):
        rows = series.str.contains(_SUBTOTAL).arg_true()
        for row in rows.head(100):
            cell = series[row].strip()
            group = cell.rpartition(" ")[0]
            is_single = row + 1 == len(series) or series[row + 1] != series[row]
            if row and is_single and group in ("", (series[row - 1] or "").strip()):
                if group and (series == series[row]).sum() > 1:
                    continue
                raise bad_line(
                    grid.line(row),
                    f"the row has {show(cell)}, like a row of subtotals",
                    "Remove such rows, or pass skip_footer=0 if they are data.",
                )
