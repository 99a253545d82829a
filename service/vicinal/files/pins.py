"""The columns of a CSV export that an import would take for something else.

They are found by asking the import's own rules, so the two cannot drift apart.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import polars as pl

from vicinal.dataset.signature import has_vector, head_of, is_vector_head, runs_of
from vicinal.dataset.table import Column, Table
from vicinal.errors import VicinalError
from vicinal.files import asides, label_choice, naming
from vicinal.files.grid import Context, FileColumn, Grid
from vicinal.files.inference import infer_feature
from vicinal.files.keys import read_labels
from vicinal.files.metadata_cells import type_of
from vicinal.files.places import Roles
from vicinal.files.source import Source
from vicinal.schemas.reading import ReadOptions
from vicinal.settings import Limits
from vicinal.terms import ColumnType

Writer = Callable[[pl.Series], pl.Series]


def feature_cells(table: Table, rows: slice) -> Iterator[tuple[Column, pl.Series]]:
    """Each column as a user knows it, with its stored cells in these rows."""
    start = 0
    for run in runs_of(table.columns):
        block = table.values[rows, start : (start := start + len(run))]
        cells = pl.Series(block.ravel(), nan_to_null=True)
        if run[0].type != "numeric":
            cells = cells.cast(pl.Float64)
        yield head_of(run[0]), cells if run[0].vector is None else cells.reshape(block.shape)


def _context() -> Context:
    return Context(ReadOptions(), Limits.model_construct(), None)


def is_mistakable(text: pl.Series) -> bool:
    """Whether an import would take this metadata for something other than text."""
    return type_of(Source.of(_grid(FileColumn(text)), 0, _context())) != "text"


def names_to_pin(
    table: Table, writers: Mapping[str, Writer], classes: pl.Series, label_name: str
) -> set[str]:
    context, beside_vector = _context(), has_vector(table.columns)

    def columns(step: int) -> Iterator[tuple[Column, FileColumn]]:
        for head, values in feature_cells(table, slice(None, None, step)):
            written = values if head.type == "numeric" else writers[head.name](values)
            yield head, FileColumn(written, head.name)

    labels = FileColumn(classes.gather(table.labels.codes), label_name)
    pinned = {
        head.name
        for head, cells in columns(1)
        if not is_vector_head(head)
        and (beside_vector or not _reads_back(cells, head.type, labels, context))
    }
    step = label_choice.spread_step(len(table))
    spread = [cells for _, cells in columns(step)]
    spread += [FileColumn(it.gather_every(step).cast(pl.String), it.name) for it in table.metadata]
    if not _labels_read_back(table, labels, spread, context):
        pinned.add(label_name)
    names = [label_name, *writers, *table.metadata.columns]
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
        return not read.column.vector and (read.column.type == kind or not read.notices)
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
