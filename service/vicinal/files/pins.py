"""The columns of a CSV export that an import would take for something else.

They are found by asking the import's own rules, so the two cannot drift apart.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress

import polars as pl

from vicinal.dataset.table import Table
from vicinal.errors import VicinalError
from vicinal.files import asides, label_choice, naming
from vicinal.files.grid import Context, FileColumn, Grid
from vicinal.files.inference import infer_feature
from vicinal.files.keys import read_labels
from vicinal.files.places import Roles
from vicinal.files.source import Source
from vicinal.schemas.reading import ReadOptions
from vicinal.settings import Limits
from vicinal.terms import ColumnType

Writer = Callable[[pl.Series], pl.Series]


def names_to_pin(
    table: Table, writers: Sequence[Writer], classes: pl.Series, label_name: str
) -> set[str]:
    context = Context(ReadOptions(), Limits.model_construct(), None)

    def cells(at: int, step: int = 1) -> FileColumn:
        values, column = pl.Series(table.values[::step, at], nan_to_null=True), table.columns[at]
        return FileColumn(values if column.type == "numeric" else writers[at](values), column.name)

    labels = FileColumn(classes.gather(table.labels.codes), label_name)
    pinned = {
        column.name
        for at, column in enumerate(table.columns)
        if not _reads_back(cells(at), column.type, labels, context)
    }
    step = label_choice.spread_step(len(table))
    spread = [cells(at, step) for at in range(len(table.columns))]
    if not _labels_read_back(table, labels, spread, context):
        pinned.add(label_name)
    names = [label_name, *(column.name for column in table.columns)]
    return {
        name
        for name in names
        if (name in pinned or naming.is_pinned(name)) and naming.is_pinned(f"'{name}")
    }


def _grid(*columns: FileColumn) -> Grid:
    return Grid(list(columns), header=True, decimal=".", detected={"format": "csv"})


def _reads_back(cells: FileColumn, kind: ColumnType, labels: FileColumn, context: Context) -> bool:
    grid = _grid(labels, cells)  # In the export, the ids come before it.
    if naming.is_id_name(cells.name) or asides.aside_of(grid, 1, context, labels):
        return False
    with suppress(VicinalError):
        read = infer_feature(Source.of(grid, 1, context), cells.name)
        if kind == "categorical" and read.column.type == kind:
            return len(read.column.categories) == cells.series.drop_nulls().n_unique()
        # Integer categories are written as the numbers they are, pinned or not.
        return read.column.type == kind or not read.notices
    return False


def _labels_read_back(
    table: Table, labels: FileColumn, spread: list[FileColumn], context: Context
) -> bool:
    step = label_choice.spread_step(len(table))
    grid = _grid(*spread, FileColumn(labels.series.gather_every(step), labels.name))
    roles = Roles(list(range(len(grid.columns))))
    with suppress(VicinalError):
        _, read, _ = read_labels(_grid(labels), 0, context, skip_unlabeled=False, like=None)
        if len(read.classes) != len(table.labels.classes) or label_choice.looks_measured(read):
            return False
        if any(labels.name == f"{cells.name}_2" for cells in spread):
            return True  # An import asks which of the two is meant.
        label_choice.find_label(roles, grid, context, set())
    return roles.label == len(spread)
