"""What an import says about how it read a file."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import polars as pl

from vicinal.dataset.metadata import types_of
from vicinal.dataset.table import Column
from vicinal.files import looks
from vicinal.files.faults import show_all
from vicinal.files.features import Feature
from vicinal.files.grid import Context, Grid
from vicinal.files.places import Roles
from vicinal.files.stacking import Gaps
from vicinal.schemas.base import Notice
from vicinal.schemas.reading import (
    MAX_LISTED,
    FileDefaults,
    FileLayout,
    IgnoredColumn,
    MetadataColumn,
    Reading,
    SkippedLine,
)

_MIN_COUNTED_ROWS = 10
_SKIPPED = {
    "title": "as titles above the table (skip_rows= overrides this)",
    "units": "as units below the header",
    "missing_label": "for having no label",
    "blank": "as blank, so they have no answer",
}


def notices_of(grid: Grid, roles: Roles, features: list[Feature], context: Context) -> list[Notice]:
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


def row_counter(grid: Grid, roles: Roles, first: Feature) -> list[Notice]:
    """A bare array is all coordinates, even if its first column looks like an index."""
    if looks.is_table(grid) or roles.features[0] != 0 or len(grid) < _MIN_COUNTED_ROWS:
        return []
    is_number = first.column.type == "numeric" and first.column.vector is None
    values = first.values if first.in_matrix is None else grid.read(0).series.cast(pl.Float64)
    if not is_number or not (np.diff(values.to_numpy()) == 1).all():
        return []
    message = "Column 0 counts the rows, and is read as a feature. Pass id=0 if it is an index."
    return [Notice(code="row_counter", message=message)]


def changed_columns(before: Sequence[Column], after: Sequence[Column]) -> list[Notice]:
    if [(each.name, each.type) for each in before] == [(each.name, each.type) for each in after]:
        return []
    names = show_all(dict.fromkeys(column.title for column in after))
    message = f"The columns or their types differ from the version before. They are now {names}."
    return [Notice(code="columns_changed", message=message)]


def empty_columns(reading: Reading) -> list[Notice]:
    empty = [name for name, count in reading.missing_cells.items() if count == reading.n_rows]
    message = f"These columns have no value in any row: {show_all(empty)}."
    return [Notice(code="empty_column", message=message)] if empty else []


def file_defaults(grid: Grid, roles: Roles, context: Context, reading: Reading) -> FileDefaults:
    assert roles.label is not None
    layout = FileLayout(
        label_index=roles.label,
        id_index=roles.id,
        ignored_columns=_ignored(grid, roles),
        metadata_columns=reading.metadata_columns,
    )
    # A point between commas says nothing of the sender's habits, as there is no other choice.
    is_telling = grid.detected.get("separator") not in (None, ",")
    decimal = context.options.decimal or (grid.decimal if is_telling else None)
    return FileDefaults.of(context.options).model_copy(
        update={"decimal": decimal, "layout": layout}
    )


def _ignored(grid: Grid, roles: Roles) -> list[IgnoredColumn]:
    return [
        IgnoredColumn(index=at, name=grid.columns[at].name or None, reason=why)
        for at, why in sorted(roles.ignored.items())
    ]


def describe(
    grid: Grid,
    roles: Roles,
    features: list[Feature],
    missing: Gaps,
    metadata: pl.DataFrame,
) -> Reading:
    def name_of(position: int | None) -> str | None:
        return None if position is None else grid.columns[position].name or None

    counts = missing.by_column
    columns = (column for feature in features for column in feature.run)
    gaps = ((each.name, n) for each, n in zip(columns, counts, strict=False) if n)
    skipped = [(int(line), reason) for reason, lines in grid.skipped for line in lines[:MAX_LISTED]]
    ignored = _ignored(grid, roles)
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
        feature_indices=list(roles.features),
        metadata_columns=[
            MetadataColumn(
                index=at, header=name_of(at), name=name, type=kind, reason=roles.metadata[at]
            )
            for at, (name, kind) in zip(
                sorted(roles.metadata), types_of(metadata).items(), strict=True
            )
        ],
        ignored_columns=ignored[:MAX_LISTED],
        n_ignored_columns=len(ignored),
        skipped_lines=[
            SkippedLine(line=line, reason=why) for line, why in sorted(skipped)[:MAX_LISTED]
        ],
        n_skipped_lines=sum(len(lines) for _, lines in grid.skipped),
        missing_cells=dict(islice(gaps, MAX_LISTED)),
        n_missing_cells=sum(counts),
        n_rows_with_missing=missing.n_rows,
    )
