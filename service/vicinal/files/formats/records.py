"""Collecting rows of text into a grid, with the width of each one checked."""

from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import polars as pl

from vicinal.errors import Fault, Invalid
from vicinal.files.faults import refusal
from vicinal.files.formats.declarations import declare
from vicinal.files.formats.head import Record
from vicinal.files.formats.layout import Layout
from vicinal.files.grid import Context, FileColumn, Grid

_CELLS_PER_BATCH = 1 << 18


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

    grid = laid_out(pl.concat(frames).get_columns(), np.array(lines, np.int64), layout, context)
    skipped = (*grid.skipped, ("blank", blank), ("option", [record.line for record in footer]))
    return replace(grid, skipped=skipped)


def laid_out(columns: list[pl.Series], lines: np.ndarray, layout: Layout, context: Context) -> Grid:
    cells = [FileColumn(series, name) for series, name in zip(columns, layout.names, strict=True)]
    grid = Grid(cells, layout.header, lines, skipped=layout.skipped, notices=layout.notices)
    return declare(grid, layout.declarations, context)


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
