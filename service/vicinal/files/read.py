"""From the bytes of a file to a table or to queries."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.dataset.description import Description
from vicinal.dataset.provenance import Provenance
from vicinal.dataset.signature import Signature, generated_name
from vicinal.dataset.table import Column, Queries, Table
from vicinal.errors import Fault, Invalid
from vicinal.files import checks, later, looks, naming, numbers, reports
from vicinal.files.faults import bad_option, show
from vicinal.files.features import Feature, read_feature
from vicinal.files.formats import arrays, read_grid
from vicinal.files.grid import Context, FileColumn, Grid
from vicinal.files.inference import infer_feature
from vicinal.files.keys import read_ids, read_labels
from vicinal.files.label_choice import refuse_measurements
from vicinal.files.places import Roles
from vicinal.files.roles import assign_roles
from vicinal.files.source import Source
from vicinal.schemas.base import Notice
from vicinal.schemas.reading import FileDefaults, FileOptions, Reading, ReadOptions
from vicinal.settings import Limits
from vicinal.terms import ColumnType


@dataclass(frozen=True)
class Imported:
    table: Table
    reading: Reading
    warnings: list[Notice]
    provenance: Provenance | None
    is_table: bool
    """False for a bare array, whose columns are coordinates."""
    file_defaults: FileDefaults
    """What a version that is made of this file keeps, for the files that follow."""


def read_table(
    data: bytes,
    options: ReadOptions,
    limits: Limits,
    signature: Signature | None = None,
    *,
    like: Description | None = None,
    charset: str | None = None,
) -> Imported:
    """Rows for a new dataset, to append to a `signature`, or to replace the version `like`."""
    context = Context(options, limits, signature, charset=charset)
    if like is None:
        return _import(_read_cells(data, context, signature), context, None)
    before = later.signature_of(like)
    grid = _read_cells(data, context, before)
    imported = None
    if grid.header:
        imported = _import(grid, context, None if grid.provenance else before)
    elif before.unnamed:
        # Only its width says that the file has the same columns, so its cells may disprove it.
        with suppress(Invalid):
            imported = _import(grid, context, before)
    imported = imported or _import(grid, context, None)
    changed = reports.changed_columns(before.columns, imported.table.columns)
    return replace(imported, warnings=imported.warnings + changed)


def _import(grid: Grid, context: Context, like: Signature | None) -> Imported:
    options, signature = cast("ReadOptions", context.options), context.signature
    roles = assign_roles(grid, context, like)
    assert roles.label is not None, "only queries may go without labels"
    grid, labels, notices = read_labels(grid, roles.label, context, options.skip_unlabeled, like)
    if signature is None:
        refuse_measurements(roles, grid, labels)
    ids = None if roles.id is None else read_ids(grid, roles.id, context)
    features = _read_features(grid, roles, context)
    columns = tuple(feature.column for feature in features)
    values, missing = _stack(features)

    reading = reports.describe(grid, roles, features, missing)
    warnings = reports.notices_of(grid, roles, features, context) + notices
    warnings += reports.empty_columns(reading)
    warnings += [] if signature else reports.row_counter(grid, roles, features[0])
    provenance = grid.provenance
    if provenance and columns != tuple(cells.stored for cells in grid.columns if cells.stored):
        provenance = None
        message = "The export's preparation is not used, as its columns are read in another way."
        warnings += [] if signature else [Notice(code="preparation_dropped", message=message)]
    table, defaults = (
        Table(columns, values, labels, ids),
        reports.file_defaults(grid, roles, context),
    )
    return Imported(table, reading, warnings, provenance, looks.is_table(grid), defaults)


def read_queries(
    data: bytes,
    options: FileOptions,
    limits: Limits,
    signature: Signature,
    *,
    charset: str | None = None,
) -> tuple[Queries, list[Notice]]:
    context = Context(options, limits, signature, queries=True, charset=charset)
    if (matrix := arrays.plain_queries(data, context, signature)) is not None:
        return Queries(signature.columns, matrix), []
    grid = _read_cells(data, context, signature)
    roles = assign_roles(grid, context)
    ids = None if roles.id is None else read_ids(grid, roles.id, context)
    features = _read_features(grid, roles, context)
    values, _ = _stack(features)
    checks.check_not_blank(values, grid.locate(None))
    if roles.label is not None:
        roles.tell(grid, [roles.label], "as labels")
    columns = tuple(feature.column for feature in features)
    return Queries(columns, values, ids), reports.notices_of(grid, roles, features, context)


def _read_cells(data: bytes, context: Context, dataset: Signature | None) -> Grid:
    def without_codes(cells: FileColumn) -> FileColumn:
        if cells.stored or cells.strings == "verbatim" or not cells.series.dtype.is_numeric():
            return cells
        return replace(cells, series=numbers.without_codes(cells.series, context.options.missing))

    grid = later.read_later(data, context, dataset) if dataset else read_grid(data, context)
    grid = replace(grid, notices=numbers.settle_grouping(grid.notices, grid.decimal))
    if any(context.options.missing):
        grid = replace(grid, columns=list(map(without_codes, grid.columns)))
    return looks.with_pins(grid)


def _read_features(grid: Grid, roles: Roles, context: Context) -> list[Feature]:
    checks.check_shape(len(grid), len(roles.features), context.limits, context.queries)
    names = [cells.name for cells in grid.columns]
    checks.check_texts(names, context.limits, lambda _, detail: Fault(detail, line=1))
    types = {naming.resolve(name, names, "type"): kind for name, kind in context.types.items()}
    if unused := types.keys() - set(roles.features):
        raise bad_option("type", f"`type`: {show(grid.title(min(unused)))} is not a feature.")

    features = []
    for order, at in enumerate(roles.features):
        cells = grid.columns[at]
        name = cells.name if cells.name or cells.stored else generated_name(order)
        wanted = roles.inherited.get(at)
        if at in types:
            wanted = Column(wanted.name if wanted else name, cast("ColumnType", types[at]))
        if context.signature:
            fixed = context.signature.columns[order]
            if wanted and wanted.type != fixed.type:
                raise bad_option("type", f"The dataset's column {show(name)} stays {fixed.type}.")
            wanted = fixed
        source = Source.of(grid, at, context)
        features.append(read_feature(source, wanted) if wanted else infer_feature(source, name))
    checks.check_names([feature.column.name for feature in features])
    return features


def _stack(features: list[Feature]) -> tuple[NDArray[np.float64], NDArray[np.bool_] | None]:
    """The values in C order, and where they are missing if any are."""
    frame = pl.DataFrame({str(at): feature.values for at, feature in enumerate(features)})
    values = np.ascontiguousarray(frame.to_numpy(order="c", writable=True))
    if not np.isnan(values.max()):
        return values, None
    missing = np.isnan(values)
    values[missing] = np.nan  # NaNs differ in their bits, and a fingerprint would see that.
    return values, missing
