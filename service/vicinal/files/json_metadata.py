"""Metadata that is sent as JSON objects."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from vicinal.dataset import metadata
from vicinal.dataset.signature import Signature
from vicinal.dataset.table import Table
from vicinal.errors import Fault, Invalid, pointer_step
from vicinal.files import checks
from vicinal.files.dates import parse_iso
from vicinal.files.faults import show
from vicinal.settings import Limits
from vicinal.terms import MAX_EXACT_INTEGER, MAX_MAGNITUDE, MetadataType, Value

Objects = Sequence[Mapping[str, Value]]

_TYPES: dict[type, MetadataType] = {str: "text", int: "integer", float: "number", bool: "boolean"}


def with_metadata(
    table: Table, objects: Objects | None, signature: Signature | None, limits: Limits, pointer: str
) -> Table:
    if objects is None:
        return table
    if len(objects) != len(table):
        detail = f"metadata has {len(objects)} objects, but there are {len(table)} rows."
        raise Invalid(detail, [Fault(detail, f"{pointer}/metadata")])
    signature = signature or Signature(table.columns, None, None, False, False)
    given = metadata_from_json(objects, signature, limits, pointer + "/metadata/{}")
    if twice := [name for name in given.columns if name in table.metadata]:
        detail = f"The metadata {show(twice[0])} is also in the rows. Send it in one place."
        raise Invalid(detail, [Fault(detail, f"{pointer}/metadata")])
    columns = [*table.metadata, *given]
    checks.check_limit(len(columns), "metadata columns", limits, "max_metadata_columns")
    return replace(table, metadata=pl.DataFrame(columns))


def metadata_from_json(
    objects: Objects, signature: Signature, limits: Limits, pointer: str
) -> pl.DataFrame:
    """`pointer` has a place for a row's position. A column takes the type of its first value."""
    names = list(dict.fromkeys(name for each in objects for name in each))
    checks.check_limit(len(names), "metadata columns", limits, "max_metadata_columns")
    checks.check_held(16 * len(objects) * len(names), limits)
    checks.check_texts(names, limits, lambda _, detail: Fault(detail, pointer.format(0)))
    taken = {"", "id", "label", *(column.title for column in signature.columns)}
    columns = []
    for name in names:
        cells = [each.get(name) for each in objects]
        if name in taken and name not in signature.metadata:
            detail = f"Metadata cannot be called {show(name)}, since that names something else."
            row = next(row for row, each in enumerate(objects) if name in each)
            raise Invalid(detail, [Fault(detail, f"{pointer.format(row)}/{pointer_step(name)}")])
        kinds = list(dict.fromkeys(_TYPES[type(cell)] for cell in cells if cell is not None))
        if kind := signature.metadata.get(name) or next(iter(kinds), None):
            kind = "number" if kind == "integer" and "number" in kinds else kind
            columns.append(_column(name, kind, cells, limits, pointer))
    return pl.DataFrame(columns)


def _column(
    name: str, kind: MetadataType, cells: list[Value], limits: Limits, pointer: str
) -> pl.Series:
    values: list[Any] = list(cells)
    for row, cell in enumerate(cells):
        values[row] = None if cell is None else _value(cell, kind, limits)
        if values[row] is None and cell is not None:
            longest = f" of up to {limits.max_metadata_length:,} characters" * (kind == "text")
            detail = f"Metadata {show(name)} holds {kind} values{longest}, and not {show(cell)}."
            raise Invalid(detail, [Fault(detail, f"{pointer.format(row)}/{pointer_step(name)}")])
    dtype = metadata.DTYPES[kind]
    return pl.Series(name, values, pl.Int64 if kind == "date" else dtype).cast(dtype)


def _value(cell: bool | float | str, kind: MetadataType, limits: Limits) -> Value:
    """None if the column cannot hold it."""
    if isinstance(cell, str):
        if kind == "date":
            return None if (seconds := parse_iso(cell)) is None else round(seconds * 1e6)
        return cell if kind == "text" and len(cell) <= limits.max_metadata_length else None
    if isinstance(cell, bool):
        return cell if kind == "boolean" else None
    if kind == "number":
        return (
            float(cell)
            if abs(cell) <= (MAX_EXACT_INTEGER if type(cell) is int else MAX_MAGNITUDE)
            else None
        )
    return cell if kind == "integer" and cell in checks.INT64 else None
