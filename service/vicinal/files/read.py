"""From the bytes of a file to a table or to queries."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from vicinal.dataset.description import Description
from vicinal.dataset.provenance import Provenance
from vicinal.dataset.signature import Signature, generated_name, is_vector_head, vector_head
from vicinal.dataset.table import Column, Queries, Table
from vicinal.errors import Fault, Invalid
from vicinal.files import checks, later, looks, numbers, reports, vectors
from vicinal.files.content import Content
from vicinal.files.faults import bad_option, show
from vicinal.files.features import Feature, read_feature
from vicinal.files.formats import arrays, read_grid
from vicinal.files.grid import Context, FileColumn, Grid
from vicinal.files.inference import infer_feature
from vicinal.files.keys import read_ids, read_labels
from vicinal.files.label_choice import refuse_measurements
from vicinal.files.metadata_cells import read_metadata
from vicinal.files.places import Roles
from vicinal.files.roles import assign_roles
from vicinal.files.source import Source
from vicinal.files.stacking import stacked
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
    data: Content,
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
        grid = _read_cells(data, context, signature)
        return _import(data, grid, _laid_out(context, grid), None)
    before = later.signature_of(like)
    grid = _read_cells(data, context, before)
    laid_out = before if context.types else later.as_laid_out(before, grid)
    imported = None
    if grid.header:
        imported = _import(data, grid, context, None if grid.provenance else before)
    elif laid_out.unnamed or laid_out.has_vector:
        # Only its width says that the file has the same columns, so its cells may disprove it.
        with suppress(Invalid):
            imported = _import(data, grid, context, laid_out)
    imported = imported or _import(data, grid, context, None)
    changed = reports.changed_columns(before.columns, imported.table.columns)
    return replace(imported, warnings=imported.warnings + changed)


def _import(data: Content, grid: Grid, context: Context, like: Signature | None) -> Imported:
    options, signature = cast("ReadOptions", context.options), context.signature
    roles = assign_roles(grid, context, like)
    assert roles.label is not None, "only queries may go without labels"
    grid = grid.with_read([roles.label, roles.id, *roles.metadata])
    grid = _with_spelling(data, grid, roles, context, signature or like)
    grid, labels, notices = read_labels(grid, roles.label, context, options.skip_unlabeled, like)
    if signature is None:
        refuse_measurements(roles, grid, labels)
    ids = None if roles.id is None else read_ids(grid, roles.id, context)
    features = _read_features(grid, roles, context)
    columns = _columns_of(features)
    values, gaps = stacked(features, grid)
    metadata = read_metadata(grid, roles, context, like)

    reading = reports.describe(grid, roles, features, gaps, metadata)
    warnings = reports.notices_of(grid, roles, features, context) + notices
    warnings += reports.empty_columns(reading)
    warnings += [] if signature else reports.row_counter(grid, roles, features[0])
    provenance = grid.provenance
    stored = [cells.stored for cells in grid.columns if cells.stored]
    if provenance and [feature.column for feature in features] != stored:
        provenance = None
        message = "The export's preparation is not used, as its columns are read in another way."
        warnings += [] if signature else [Notice(code="preparation_dropped", message=message)]
    table = Table(columns, values, labels, ids, metadata=metadata)
    defaults = reports.file_defaults(grid, roles, context, reading)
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
    context = _laid_out(context, grid)
    roles = assign_roles(grid, context)
    grid = grid.with_read([roles.id])
    ids = None if roles.id is None else read_ids(grid, roles.id, context)
    features = _read_features(grid, roles, context)
    values = np.asarray(stacked(features, grid)[0], np.float64)
    checks.check_not_blank(values, grid.locate(None))
    if roles.label is not None:
        roles.tell(grid, [roles.label], "as labels")
    notices = reports.notices_of(grid, roles, features, context)
    return Queries(_columns_of(features), values, ids), notices


def _laid_out(context: Context, grid: Grid) -> Context:
    dataset = context.signature
    return replace(context, signature=dataset and later.as_laid_out(dataset, grid))


def _with_spelling(
    data: Content, grid: Grid, roles: Roles, context: Context, dataset: Signature | None
) -> Grid:
    """Parse separated text again if some numbers turn out to be metadata, where 007 is not 7."""
    parsed = frozenset(at for at in roles.metadata if grid.columns[at].series.dtype.is_float())
    if not parsed or grid.detected["format"] != "csv":
        return grid
    again = _read_cells(data, replace(context, spelled=parsed), dataset)
    return again if again.header == grid.header and len(again) == len(grid) else grid


def _read_cells(data: Content, context: Context, dataset: Signature | None) -> Grid:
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
    checks.check_shape(len(grid), len(roles.features), context.limits, context.queries, True)
    names = [cells.name for cells in grid.columns]
    checks.check_texts(names, context.limits, lambda _, detail: Fault(detail, line=1))
    types = context.types_at(names)
    if unused := types.keys() - set(roles.features):
        raise bad_option("type", f"`type`: {show(grid.title(min(unused)))} is not a feature.")

    features, n_features = [], 0
    for order, at in enumerate(roles.features):
        cells = grid.columns[at]
        name = cells.name if cells.name or cells.stored else generated_name(order)
        wanted, width = roles.inherited.get(at), None
        if at in types:
            name = wanted.name if wanted else name
            is_vector = types[at] == "vector"
            wanted = vector_head(name) if is_vector else Column(name, cast("ColumnType", types[at]))
        if signature := context.signature:
            fixed, width = signature.heads[order], len(signature.runs[order])
            kind = "vector" if is_vector_head(fixed) else fixed.type
            if types.get(at, kind) != kind:
                raise bad_option("type", f"The dataset's column {show(name)} stays {kind}.")
            wanted = fixed
        column = wanted or (cells.stored and replace(cells.stored, name=name)) or Column(name)
        if cells.in_matrix is not None and column.type == "numeric" and not is_vector_head(column):
            feature = Feature(column, cells.series, in_matrix=cells.in_matrix)
        else:
            source = Source.of(grid, at, context)
            feature = read_feature(source, wanted, width) if wanted else infer_feature(source, name)
        features.append(feature)
        n_features += vectors.width_of(feature.values) or 1
        checks.check_shape(len(grid), n_features, context.limits, context.queries, True)
    checks.check_names([feature.column.name for feature in features])
    return features


def _columns_of(features: list[Feature]) -> tuple[Column, ...]:
    columns = tuple(column for feature in features for column in feature.run)
    checks.check_names([column.name for column in columns])
    return columns
