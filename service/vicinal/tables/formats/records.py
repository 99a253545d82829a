"""Collecting rows of text into a grid, with the width of each one checked."""

import re
from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import polars as pl

from vicinal.errors import Fault, Invalid
from vicinal.tables.faults import bad_line, refusal, show
from vicinal.tables.formats.layout import Layout, Record
from vicinal.tables.grid import Cells, Context, Grid

_CELLS_PER_BATCH = 1 << 18
_TOTALS = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|average:?|gesamt:?", re.IGNORECASE)


def collect(records: Iterable[Record], layout: Layout, context: Context, advice: str = "") -> Grid:
    width = len(layout.names)
    blank = array("q")
    footer: deque[Record] = deque()

    def data_rows() -> Iterator[Record]:
        for record in records:
            if record.line < layout.sample[0].line:
                continue
            if not any(map(str.strip, record.cells)):
                blank.append(record.line)
                continue
            footer.append(record)
            if len(footer) > (context.options.skip_footer or 0):
                yield footer.popleft()

    rows = data_rows()
    schema = {str(at): pl.String for at in range(width)}
    frames, lines = [pl.DataFrame(schema=schema)], array("q")
    while batch := list(islice(rows, max(_CELLS_PER_BATCH // width, 1))):
        if not all(map(layout.fits, batch)):
            raise _ragged(chain(batch, islice(rows, 1000)), layout, advice)
        lines.extend(record.line for record in batch)
        context.check_size(len(lines), width)
        padded = [record.cells[:width] + [""] * (width - len(record.cells)) for record in batch]
        frames.append(pl.DataFrame(padded, schema, orient="row"))

    grid = laid_out(pl.concat(frames).get_columns(), np.array(lines, np.int64), layout)
    skipped = (*grid.skipped, ("blank", blank), ("option", [record.line for record in footer]))
    return replace(grid, skipped=skipped)


def laid_out(columns: list[pl.Series], lines: np.ndarray, layout: Layout) -> Grid:
    cells = [Cells(series, name) for series, name in zip(columns, layout.names, strict=True)]
    return Grid(cells, layout.header, lines, skipped=layout.skipped, notices=layout.notices)


def refuse_totals(grid: Grid, context: Context) -> None:
    """A last row that is headed "Total" would pass for data, as a class or an id of its own."""
    if context.options.skip_footer is not None or grid.lines is None or len(grid) < 2:
        return
    filled = (cells.series for cells in grid.columns if str(cells.series[-1] or "").strip())
    series = next(filled, None)
    if series is None or series.dtype != pl.String:
        return
    if _TOTALS.fullmatch(series[-1].strip()) and (series == series[-1]).sum() == 1:
        raise bad_line(
            int(grid.lines[-1]),
            f"the last row starts with {show(series[-1])}, like a row of totals",
            "Pass skip_footer=1 to leave it out, or skip_footer=0 if it is data.",
        )


def _ragged(records: Iterable[Record], layout: Layout, advice: str) -> Invalid:
    width = len(layout.names)
    faults = (
        Fault(f"the row has {len(record.cells)} cells, not {width}", line=record.line)
        for record in records
        if not layout.fits(record)
    )
    return refusal(
        faults,
        f"Each row needs one for each column. {advice}"
        "skip_rows= and skip_footer= leave out lines above and below the table.",
    )
