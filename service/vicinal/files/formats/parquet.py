"""Parquet files, and how an export's columns appear in them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from vicinal.dataset.table import Column
from vicinal.files.checks import check_expansion
from vicinal.files.content import Content
from vicinal.files.formats import arrow
from vicinal.files.grid import Context, FileColumn, Grid
from vicinal.files.manifest import PARQUET_KEY, Manifest, damaged


def read(data: Content, context: Context) -> Grid:
    file = pq.ParquetFile(pa.BufferReader(data))
    schema, metadata = file.schema_arrow, file.metadata
    columns = _load(data, file, arrow.wanted_names(schema, context), context)
    if manifest := (metadata.metadata or {}).get(PARQUET_KEY.encode()):
        export = _as_export(columns, Manifest.read(manifest, context.limits))
        if export is not None:
            return export
    return arrow.grid_of(columns, schema, context)


def read_export_metadata(data: bytes, context: Context) -> dict[str, pl.Series]:
    file = pq.ParquetFile(pa.BufferReader(data))
    return _load(data, file, file.schema_arrow.names, context)


def _load(data: Content, file: Any, names: list[str], context: Context) -> dict[str, pl.Series]:
    schema, metadata = file.schema_arrow, file.metadata
    context.check_size(metadata.num_rows, len(schema), streamed=True)
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    check_expansion(sum(it.total_byte_size for it in groups), context.limits, streamed=True)
    floats = {name for name in names if arrow.is_streamed(schema.field(name).type)}
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
    held = (it for it in chunks if not {it.path_in_schema, _list_name(it)} & floats)
    check_expansion(sum(it.total_uncompressed_size for it in held), context.limits)
    lists = {name for name in names if arrow.is_vector(schema.field(name).type)}
    # A list of equal numbers takes almost no bytes, so its numbers are counted too.
    n_numbers = sum(it.num_values for it in chunks if _list_name(it) in lists)
    width = len(names) - len(lists) + n_numbers // max(metadata.num_rows, 1)
    context.check_size(metadata.num_rows, width, streamed=True)

    # Repeated text is not expanded.
    plain = [name for name in names if name not in lists]
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=plain, pre_buffer=False)
    batches = file.iter_batches(arrow.rows_per_batch(width), columns=names)
    return arrow.load(batches, metadata.num_rows, schema, names, context)


def _list_name(chunk: Any) -> str:
    return str(chunk.path_in_schema.rsplit(".", 2)[0])


def to_natural(column: Column, values: NDArray[np.float64]) -> Callable[[pl.Series], pl.Series]:
    """How to write a column: in Parquet's own type if that loses nothing, else as it is stored."""
    categories = _categories(column)

    def natural(cells: pl.Series) -> pl.Series:
        if column.type == "date":
            return (cells * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
        if column.type == "boolean":
            return cells.cast(pl.Boolean)
        return cells if categories is None else categories.gather(cells.cast(pl.UInt32))

    used = pl.Series(np.unique(values[~np.isnan(values)]))
    return natural if _from_natural(column, natural(used)).equals(used) else lambda cells: cells


def _categories(column: Column) -> pl.Series | None:
    """The categories as a Parquet column, if they are all text or all ordinary integers."""
    if all(isinstance(each, str) for each in column.categories):
        return pl.Series(column.categories, dtype=pl.String)
    if all(type(each) is int and abs(each) < 2**63 for each in column.categories):
        return pl.Series(column.categories, dtype=pl.Int64)
    return None


def _from_natural(column: Column, cells: pl.Series) -> pl.Series:
    if column.type == "numeric" and cells.dtype in (pl.Float32, pl.Array):
        return cells
    if cells.dtype == pl.Datetime:
        return pl.Series(cells.dt.epoch("us").to_numpy() / 1e6)
    categories = _categories(column) if column.type == "categorical" else None
    if categories is not None and cells.dtype != pl.Float64:
        codes = pl.int_range(len(categories), eager=True)
        return cells.replace_strict(categories, codes, return_dtype=pl.Float64).cast(pl.Float64)
    return cells.cast(pl.Float64)


def _as_export(columns: dict[str, pl.Series], manifest: Manifest) -> Grid | None:
    """None if the columns were changed by a program that kept the metadata."""
    stored = [each.column() for each in manifest.columns]
    ids = [] if manifest.id_column is None else [manifest.id_column]
    if list(columns) != [
        *ids,
        *(it.name for it in stored),
        *manifest.metadata,
        manifest.label_column,
    ]:
        return None
    try:
        features = [
            each.cells(_from_natural(column, columns[each.name]))
            for each, column in zip(manifest.columns, stored, strict=True)
        ]
    except pl.exceptions.PolarsError as error:
        raise damaged("the values do not fit the columns that it lists") from error
    *id_cells, labels = (
        FileColumn(columns[name], name, "verbatim") for name in (*ids, manifest.label_column)
    )
    return Grid(
        [*id_cells, *features, *manifest.metadata_cells(columns), labels],
        header=True,
        label=len(columns) - 1,
        id=0 if ids else None,
        metadata=tuple(range(len(ids) + len(features), len(columns) - 1)),
        provenance=manifest.provenance,
    )
