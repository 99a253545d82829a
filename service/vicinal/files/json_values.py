"""Stored cells as the user's own values."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from vicinal.dataset.signature import all_numeric, has_vector, runs_of
from vicinal.dataset.table import Column
from vicinal.files.dates import format_date
from vicinal.knn.compiled import Matrix
from vicinal.terms import MAX_EXACT_INTEGER, Value


def to_json_rows(columns: Sequence[Column], values: Matrix) -> list[list[Any]]:
    """Null if missing, whole numbers as integers, dates in ISO 8601, and a vector as one list."""
    rows = values.tolist()
    if all_numeric(tuple(columns)):
        rows = [list(map(_number, row)) for row in rows]
    else:
        decoders = [decoder_of(column) for column in columns]
        rows = [[decode(cell) for decode, cell in zip(decoders, row, strict=True)] for row in rows]
    if not has_vector(columns):
        return rows
    places, start = list[int | slice](), 0
    for run in runs_of(columns):
        places.append(start if run[0].vector is None else slice(start, start + len(run)))
        start += len(run)
    return [[row[place] for place in places] for row in rows]


def decoder_of(column: Column) -> Callable[[float], Value]:
    """The function from a stored cell of this column to the user's own value."""
    match column.type:
        case "numeric":
            return _number
        case "boolean":
            return lambda cell: bool(cell) if cell in (0, 1) else _number(cell)
        case "date":
            return lambda cell: None if math.isnan(cell) else format_date(cell)
        case "categorical":
            return lambda cell: None if math.isnan(cell) else column.categories[int(cell)]


def _number(cell: float) -> Value:
    if cell.is_integer():
        return int(cell) if abs(cell) <= MAX_EXACT_INTEGER else cell
    return None if cell != cell else cell
