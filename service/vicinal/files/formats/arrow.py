"""Arrow's columns as cells, whether they come from Parquet or from Feather."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from uuid import UUID

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from vicinal import scratch
from vicinal.errors import Invalid
from vicinal.files import naming, vectors
from vicinal.files.categories import fold
from vicinal.files.checks import INT64, check_expansion, check_widths
from vicinal.files.faults import show
from vicinal.files.grid import Context, FileColumn, Grid, no_rows

_CELLS_PER_BATCH = 1 << 22


def wanted_names(schema: Any, context: Context) -> list[str]:
    """The columns to load: all that are not ignored."""
    ignored = {at for name in context.options.ignore for at in naming.matches(name, schema.names)}
    wanted = [field for at, field in enumerate(schema) if at not in ignored]
    for field in wanted:
        is_special = isinstance(field.type, pa.BaseExtensionType) and field.type != pa.uuid()
        if (pa.types.is_nested(field.type) and not is_vector(field.type)) or is_special:
            raise Invalid(
                f"Column {show(field.name)} holds {show(str(field.type))}, but a cell must be a "
                "single value or a list of numbers. Spread it over columns, or leave it out with "
                "ignore=."
            )
    names = [field.name for field in wanted]
    if len(set(names)) < len(names):
        raise Invalid("Columns need different names, but this file repeats one.")
    return names


def is_vector(kind: Any) -> bool:
    is_list = isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    return is_list and (
        pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type)
    )


def rows_per_batch(width: int) -> int:
    return max(_CELLS_PER_BATCH // max(width, 1), 1)


def is_streamed(kind: Any) -> bool:
    return is_vector(kind) or kind in (pa.float32(), pa.float64())


def load(
    batches: Iterable[Any], n_rows: int, schema: Any, names: list[str], context: Context
) -> dict[str, pl.Series]:
    """Every column of the schema, null unless it is in `names`. `n_rows` is what the file says.

    Vectors go into one matrix each, and so do all plain floats if they are many. Other sizes are
    checked batch by batch, as metadata may understate them.
    """
    if not n_rows or not names:
        raise no_rows()
    kinds = {name: schema.field(name).type for name in names}
    lists = [name for name in names if is_vector(kinds[name])]
    floats = _room_for_floats(kinds, n_rows)
    pieces: dict[str, list[pl.Series]] = {it: [] for it in names if it not in {*lists, *floats}}
    context.check_size(n_rows, len(pieces))
    matrices: dict[str, NDArray[Any]] = {}
    with_nulls, n_bytes, rows = set[str](), 0, slice(0, 0)
    for batch in filter(len, batches):
        if (rows := slice(rows.stop, rows.stop + batch.num_rows)).stop > n_rows:
            raise ValueError("it has more rows than it says")
        batch.validate(full=True)
        for name in lists:
            array, locate = batch.column(name), vectors.in_rows(name, rows.start)
            lengths = pc.list_value_length(array).fill_null(0).to_numpy()
            width = check_widths(lengths, matrices[name].shape[1] if rows.start else None, locate)
            numbers = array.flatten().to_numpy(zero_copy_only=False).reshape(len(array), -1)
            if not rows.start:
                n_others = len(names) - 1 + sum(it.shape[1] - 1 for it in matrices.values())
                context.check_size(n_rows, n_others + width, streamed=True)
                matrices[name] = scratch.empty((n_rows, width), vectors.type_for(numbers))
            vectors.check(numbers, locate)
            matrices[name][rows] = numbers
        for name, cells in floats.items():
            cells[rows] = (array := batch.column(name)).to_numpy(zero_copy_only=False)
            with_nulls |= {name} if array.null_count else set()
        for name, found in pieces.items():
            found.append(series := _series(batch.column(name)))
            if series.dtype == pl.String:
                n_bytes += int(series.str.len_bytes().cast(pl.Int64).sum())
        check_expansion(n_bytes, context.limits)
    if rows.stop < n_rows:
        raise ValueError("it has fewer rows than it says")
    columns = {name: pl.concat(found) for name, found in pieces.items()}
    columns |= {name: vectors.wrapped(matrix) for name, matrix in matrices.items()}
    for name, cells in floats.items():
        columns[name] = pl.Series(cells, nan_to_null=name in with_nulls)
    absent = pl.repeat(None, n_rows, dtype=pl.Float64, eager=True)
    return {name: columns.get(name, absent) for name in schema.names}


def _room_for_floats(kinds: dict[str, Any], n_rows: int) -> dict[str, NDArray[Any]]:
    found: dict[str, NDArray[Any]] = {}
    for kind, dtype in ((pa.float32(), np.float32), (pa.float64(), np.float64)):
        names = [name for name in kinds if kinds[name] == kind]
        if scratch.is_large(kind.byte_width * len(names) * n_rows):
            found |= dict(zip(names, scratch.empty((len(names), n_rows), dtype), strict=True))
    return found


def grid_of(columns: dict[str, pl.Series], schema: Any, context: Context) -> Grid:
    """A pandas index is no feature. It holds the ids if it can, and so may a column of UUIDs."""
    index, counted = _pandas_index(schema, len(next(iter(columns.values()))))
    columns = columns | {name: each for name, each in counted.items() if name not in columns}
    names = [*schema.names, *(name for name in columns if name not in schema.names)]
    index = [name for name in index if name in columns and fold(name) not in naming.LABEL_NAMES]
    cells = [_cells(name, columns[name]) for name in names]
    for at in map(names.index, index):
        cells[at] = replace(cells[at], role="ignore")

    # A column that is named as the ids comes first, and is found by its name later.
    uuids = [field.name for field in schema if field.type == pa.uuid()]
    candidates = [*(index if len(index) == 1 else []), *uuids]
    target_id = context.signature.id_column if context.signature else None
    named = [name for name in names if naming.is_id_name(name) or name == target_id]
    usable = (
        name
        for name in (named + candidates if candidates else [])
        if not context.is_feature(name) and _can_be_ids(columns[name])
    )
    chosen = next(usable, None)
    return Grid(cells, header=True, id=names.index(chosen) if chosen in candidates else None)


def _pandas_index(schema: Any, n_rows: int) -> tuple[list[str], dict[str, pl.Series]]:
    """The names of the index's levels, and the values of a named range, which has no column."""
    try:
        levels = list(json.loads(schema.metadata[b"pandas"])["index_columns"])
    except TypeError, KeyError, ValueError:
        return [], {}
    match levels:
        case [{"name": str(name), "start": int(start), "stop": int(stop), "step": int(step)}]:
            numbers = range(start, stop, step or 1)[: n_rows + 1]
            # A program that drops rows may keep the metadata.
            fits = len(numbers) == n_rows and start in INT64 and stop in INT64
            return [name], {name: pl.Series(numbers, dtype=pl.Int64)} if fits else {}
    return [level for level in levels if isinstance(level, str)], {}


def _can_be_ids(series: pl.Series) -> bool:
    if series.dtype == pl.Array:
        return False
    if series.dtype.is_float() and not (series.is_finite() & (series == series.floor())).all():
        return False
    return not series.has_nulls() and series.n_unique() == len(series)


def _series(array: Any) -> pl.Series:
    if pa.types.is_dictionary(array.type):
        return _series(array.dictionary).gather(pl.Series(array.indices))
    if array.type == pa.uuid():
        spelled = [each and str(UUID(bytes=each)) for each in array.storage.to_pylist()]
        return pl.Series(spelled, dtype=pl.String)
    if pa.types.is_decimal(array.type):
        # Through text, which rounds correctly.
        return pl.Series(array.cast(pa.string())).cast(
            pl.Float64 if array.type.scale else pl.Int128
        )
    if pa.types.is_timestamp(array.type):
        # The instants are stored in UTC, and polars does not know every zone, such as +05:30.
        array = array.view(pa.timestamp(array.type.unit, "UTC"))
    series = pl.Series(array)
    if series.dtype == pl.Duration:
        return series.dt.total_microseconds() / 1e6
    if series.dtype == pl.Float16:
        return series.cast(pl.Float32)
    return series.cast(pl.String) if series.dtype in (pl.Binary, pl.Null, pl.Time) else series


def _cells(name: str, series: pl.Series) -> FileColumn:
    if series.dtype.is_temporal():
        return FileColumn(series.cast(pl.String), name.strip(), declared="date")
    return FileColumn(series, name.strip(), "text" if series.dtype == pl.String else "written")
