"""From the bytes of a file to a table or to queries."""

from dataclasses import dataclass
from itertools import islice
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.errors import Fault
from vicinal.schemas.base import Notice
from vicinal.schemas.lineage import Provenance
from vicinal.schemas.reading import (
    MAX_LISTED,
    FileOptions,
    IgnoredColumn,
    Reading,
    ReadOptions,
    SkippedLine,
)
from vicinal.settings import Limits
from vicinal.table import Column, Labels, Queries, Table
from vicinal.tables import checks, naming
from vicinal.tables.faults import bad_option, show, show_all
from vicinal.tables.features import Feature, Source, read_feature
from vicinal.tables.formats import arrays, read_grid
from vicinal.tables.grid import Context, Grid
from vicinal.tables.keys import read_ids, read_labels
from vicinal.tables.roles import Roles, assign_roles
from vicinal.target import Target, generated_name
from vicinal.terms import ColumnType

_MIN_COUNTED_ROWS = 10
_SKIPPED = {
    "title": "as titles above the table (skip_rows= overrides this)",
    "units": "as units below the header",
    "missing_label": "for having no label",
    "blank": "as blank, so they have no answer",
}


@dataclass(frozen=True)
class Imported:
    table: Table
    reading: Reading
    warnings: list[Notice]
    provenance: Provenance | None


def read_table(
    data: bytes,
    options: ReadOptions,
    limits: Limits,
    target: Target | None = None,
    *,
    charset: str | None = None,
) -> Imported:
    context = Context(options, limits, target, charset=charset)
    grid = read_grid(data, context)
    roles = assign_roles(grid, context)
    assert roles.label is not None, "only queries may go without labels"
    grid, labels, label_notices = read_labels(grid, roles.label, context, options.skip_unlabeled)
    ids = None if roles.id is None else read_ids(grid, roles.id, context)
    features = _read_features(grid, roles, context)
    columns = tuple(feature.column for feature in features)
    values, missing = _stack(features)

    reading = _describe(grid, roles, features, missing)
    warnings = [*_notices(grid, roles, features, context), *label_notices, *_gaps(reading)]
    if target is None:
        warnings += _lone_class(grid, roles, labels)
        warnings += _counter(grid, roles, values) if columns[0].type == "numeric" else []
    provenance = grid.provenance
    if provenance and columns != tuple(cells.stored for cells in grid.columns if cells.stored):
        provenance = None
        message = "The export's preparation is not used, as its columns are read in another way."
        warnings += [] if target else [Notice(code="preparation_dropped", message=message)]
    return Imported(Table(columns, values, labels, ids), reading, warnings, provenance)


def read_queries(
    data: bytes, options: FileOptions, limits: Limits, target: Target, *, charset: str | None = None
) -> tuple[Queries, list[Notice]]:
    context = Context(options, limits, target, queries=True, charset=charset)
    if (matrix := arrays.plain_queries(data, context, target)) is not None:
        return Queries(target.columns, matrix), []
    grid = read_grid(data, context)
    roles = assign_roles(grid, context)
    ids = None if roles.id is None else read_ids(grid, roles.id, context)
    features = _read_features(grid, roles, context)
    values, _ = _stack(features)
    checks.check_not_blank(values, grid.locate(None))
    if roles.label is not None:
        roles.tell(grid, [roles.label], "as labels")
    columns = tuple(feature.column for feature in features)
    return Queries(columns, values, ids), _notices(grid, roles, features, context)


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
        wanted = Column(name, cast("ColumnType", types[at])) if at in types else None
        if context.target:
            fixed = context.target.columns[order]
            if wanted and wanted.type != fixed.type:
                raise bad_option("type", f"The dataset's column {show(name)} stays {fixed.type}.")
            name, wanted = fixed.name, fixed
        source = Source(cells, grid.title(at), grid.locate(at), grid.decimal, context)
        features.append(read_feature(source, name, wanted))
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


def _notices(grid: Grid, roles: Roles, features: list[Feature], context: Context) -> list[Notice]:
    notices = [*grid.notices, *roles.notices]
    for reason, lines in grid.skipped:
        if reason == "blank":
            # Only between queries do blank lines matter: they shift the answers.
            inside = range(grid.line(0), grid.line(len(grid) - 1)) if context.queries else ()
            lines = [line for line in map(int, lines[:MAX_LISTED]) if line in inside]
        if len(lines) and reason in _SKIPPED:
            message = f"Skipped {_SKIPPED[reason]}: lines {show_all(map(int, lines))}."
            notices.append(Notice(code="skipped_lines", message=message))
    notices += [notice for feature in features for notice in feature.notices]
    return notices[:MAX_LISTED]


def _lone_class(grid: Grid, roles: Roles, labels: Labels) -> list[Notice]:
    if roles.label_reason != "last_column" or len(labels.classes) > 1:
        return []
    message = (
        f"The last column was taken for the labels, but all {len(grid):,} rows have "
        f"{show(labels.classes[0])} in it. Pass label= if they are in another column."
    )
    return [Notice(code="label_guessed", message=message)]


def _counter(grid: Grid, roles: Roles, values: NDArray[np.float64]) -> list[Notice]:
    """Without a header, a row index has no name to give it away."""
    if grid.header or roles.features[0] != 0 or len(values) < _MIN_COUNTED_ROWS:
        return []
    if not (np.diff(values[:, 0]) == 1).all():
        return []
    message = "Column 0 counts the rows, and is read as a feature. Pass id=0 if it is an index."
    return [Notice(code="row_counter", message=message)]


def _gaps(reading: Reading) -> list[Notice]:
    empty = [name for name, count in reading.missing_cells.items() if count == reading.n_rows]
    message = f"These columns have no value in any row: {show_all(empty)}."
    return [Notice(code="empty_column", message=message)] if empty else []


def _describe(
    grid: Grid, roles: Roles, features: list[Feature], missing: NDArray[np.bool_] | None
) -> Reading:
    def name_of(position: int | None) -> str | None:
        return None if position is None else grid.columns[position].name or None

    counts = [] if missing is None else missing.sum(axis=0).tolist()
    gaps = ((each.column.name, n) for each, n in zip(features, counts, strict=False) if n)
    skipped = [(int(line), reason) for reason, lines in grid.skipped for line in lines[:MAX_LISTED]]
    ignored = sorted(roles.ignored.items())
    detected = dict(grid.detected)
    if "separator" in detected:
        late_comma = any(feature.decimal_comma for feature in features)
        detected["decimal"] = grid.decimal or ("," if late_comma else ".")
    return Reading(
        **detected,
        header=grid.header,
        n_rows=len(grid),
        label_column=name_of(roles.label),
        label_index=roles.label,
        label_reason=roles.label_reason,
        id_column=name_of(roles.id),
        id_index=roles.id,
        ignored_columns=[
            IgnoredColumn(index=at, name=name_of(at), reason=why)
            for at, why in ignored[:MAX_LISTED]
        ],
        n_ignored_columns=len(ignored),
        skipped_lines=[
            SkippedLine(line=line, reason=why) for line, why in sorted(skipped)[:MAX_LISTED]
        ],
        n_skipped_lines=sum(len(lines) for _, lines in grid.skipped),
        missing_cells=dict(islice(gaps, MAX_LISTED)),
        n_missing_cells=sum(counts),
        n_rows_with_missing=0 if missing is None else int(missing.any(axis=1).sum()),
    )
