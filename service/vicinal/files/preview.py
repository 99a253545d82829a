"""A look at a file's first rows, which needs no more of it to be right than its layout."""

import polars as pl

from vicinal.files.content import Content
from vicinal.files.formats import read_grid
from vicinal.files.grid import Context, FileColumn, Grid
from vicinal.files.json_rows import decoder_of
from vicinal.files.text import spell
from vicinal.schemas.reading import FileOptions, Preview, PreviewColumn
from vicinal.settings import Limits

_N_ROWS, _MAX_LENGTH = 5, 100


def preview(data: Content, options: FileOptions, limits: Limits, charset: str | None) -> Preview:
    grid = read_grid(data, Context(options, limits, None, charset=charset))
    columns = [PreviewColumn(name=it.name or None, cells=_head(grid, it)) for it in grid.columns]
    return Preview(
        format=grid.detected["format"], header=grid.header, n_rows=len(grid), columns=columns
    )


def _head(grid: Grid, cells: FileColumn) -> list[str | None]:
    series = cells.series.head(_N_ROWS)
    if cells.in_matrix is not None and grid.matrix is not None:
        series = pl.Series(grid.matrix[:_N_ROWS, cells.in_matrix])
    values = series.to_list()
    if cells.stored and not series.dtype.is_nested():
        values = [None if it is None else decoder_of(cells.stored)(it) for it in values]
    return [None if it is None or it != it else spell(it)[:_MAX_LENGTH] for it in values]
