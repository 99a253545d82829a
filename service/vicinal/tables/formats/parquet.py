"""Parquet files, and how an export's columns appear in them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from vicinal.errors import Invalid
from vicinal.table import Column
from vicinal.tables import naming
from vicinal.tables.checks import check_expansion
from vicinal.tables.faults import show
from vicinal.tables.grid import Cells, Context, Grid, no_rows
from vicinal.tables.manifest import PARQUET_KEY, Manifest, damaged, stored_cells

_CELLS_PER_BATCH = 1 << 20


def read(data: bytes, context: Context) -> Grid:
    file = pq.ParquetFile(pa.BufferReader(data))
    schema, metadata = file.schema_arrow, file.metadata
    context.check_size(metadata.num_rows, len(schema))
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    check_expansion(sum(group.total_byte_size for group in groups), context.limits)

    ignored = {at for name in context.options.ignore for at in naming.matches(name, schema.names)}
    wanted = [field for at, field in enumerate(schema) if at not in ignored]
    for field in wanted:
        if pa.types.is_nested(field.type) or isinstance(field.type, pa.BaseExtensionType):
            raise Invalid(
                f"Column {show(field.name)} holds {show(str(field.type))}, but a cell must be a "
                "single value. Spread it over columns, or leave it out with ignore=."
            )
    loaded = _load(data, wanted, context)
    absent = pl.repeat(None, len(next(iter(loaded.values()))), dtype=pl.Float64, eager=True)
    columns = {name: loaded.get(name, absent) for name in schema.names}
    if manifest := (metadata.metadata or {}).get(PARQUET_KEY.encode()):
        export = _as_export(columns, Manifest.read(manifest, context.limits))
        if export is not None:
            return export
    return Grid([_cells(name, columns[name]) for name in schema.names], header=True)


def to_natural(column: Column, values: NDArray[np.float64]) -> Callable[[pl.Series], pl.Series]:
    """How to write a column: in Parquet's own type if that loses nothing, else as it is stored."""
    if column.type == "numeric":
        return lambda cells: cells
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
    if cells.dtype == pl.Datetime:
        return pl.Series(cells.dt.epoch("us").to_numpy() / 1e6)
    categories = _categories(column) if column.type == "categorical" else None
    if categories is not None and cells.dtype != pl.Float64:
        codes = pl.int_range(len(categories), eager=True)
        return cells.replace_strict(categories, codes, return_dtype=pl.Float64).cast(pl.Float64)
    return cells.cast(pl.Float64)


def _load(data: bytes, fields: list[Any], context: Context) -> dict[str, pl.Series]:
    """Read in batches, as the metadata may understate the size. Repeated text is not expanded."""
    names = [field.name for field in fields]
    if len(set(names)) < len(names):
        raise Invalid("Columns need different names, but this file repeats one.")
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=names)
    pieces: dict[str, list[pl.Series]] = {name: [] for name in names}
    n_rows = n_bytes = 0
    for batch in file.iter_batches(max(_CELLS_PER_BATCH // max(len(names), 1), 1), columns=names):
        n_rows += batch.num_rows
        context.check_size(n_rows, len(names))
        batch.validate(full=True)
        for name in names:
            series = _series(batch.column(name))
            pieces[name].append(series)
            if series.dtype == pl.String:
                n_bytes += int(series.str.len_bytes().cast(pl.Int64).sum())
        check_expansion(n_bytes, context.limits)
    if not n_rows or not names:
        raise no_rows()
    return {name: pl.concat(parts) for name, parts in pieces.items()}


def _series(array: Any) -> pl.Series:
    if pa.types.is_dictionary(array.type):
        return _series(array.dictionary).gather(pl.Series(array.indices))
    if pa.types.is_decimal(array.type):
        # Through text, which rounds correctly.
        return pl.Series(array.cast(pa.string())).cast(
            pl.Float64 if array.type.scale else pl.Int128
        )
    series = pl.Series(array)
    if series.dtype == pl.Datetime:
        return series.dt.convert_time_zone("UTC")
    if series.dtype == pl.Duration:
        return series.dt.total_microseconds() / 1e6
    if series.dtype.is_float():
        return series.cast(pl.Float64)
    return series.cast(pl.String) if series.dtype in (pl.Binary, pl.Null, pl.Time) else series


def _cells(name: str, series: pl.Series) -> Cells:
    if series.dtype.is_temporal():
        return Cells(series.cast(pl.String), name.strip(), declared="date")
    return Cells(series, name.strip(), "text" if series.dtype == pl.String else "written")


def _as_export(columns: dict[str, pl.Series], manifest: Manifest) -> Grid | None:
    """None if the columns were changed by a program that kept the metadata."""
    stored = [each.column() for each in manifest.columns]
    ids = [] if manifest.id_column is None else [manifest.id_column]
    if list(columns) != [*ids, *(column.name for column in stored), manifest.label_column]:
        return None
    try:
        features = [stored_cells(each, _from_natural(each, columns[each.name])) for each in stored]
    except pl.exceptions.PolarsError as error:
        raise damaged("the values do not fit the columns that it lists") from error
    *id_cells, labels = (
        Cells(columns[name], name, "verbatim") for name in (*ids, manifest.label_column)
    )
    return Grid(
        [*id_cells, *features, labels],
        header=True,
        label=len(columns) - 1,
        id=0 if ids else None,
        provenance=manifest.provenance,
    )
