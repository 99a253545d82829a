"""A column of a file, and what is needed to read it and to complain about it."""

from dataclasses import dataclass, replace
from typing import Self

from vicinal.files.faults import Locate
from vicinal.files.grid import Context, FileColumn, Grid
from vicinal.schemas.reading import DecimalMark


@dataclass(frozen=True)
class Source:
    cells: FileColumn
    title: str
    locate: Locate
    decimal: DecimalMark | None
    context: Context
    format: str

    @classmethod
    def of(cls, grid: Grid, position: int, context: Context) -> Self:
        cells, title, locate = grid.read(position), grid.title(position), grid.locate(position)
        return cls(cells, title, locate, grid.decimal, context, grid.detected["format"])

    def head(self, n_rows: int) -> Self:
        return replace(self, cells=replace(self.cells, series=self.cells.series.head(n_rows)))
