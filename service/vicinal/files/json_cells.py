"""The cells of one column of JSON rows: their type, and their numbers."""

import math
import re
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from vicinal.files import categories, checks
from vicinal.files.dates import parse_iso
from vicinal.files.faults import Locate, refusal, show
from vicinal.knn.compiled import Matrix
from vicinal.schemas.base import Notice
from vicinal.terms import MAX_EXACT_INTEGER, MAX_MAGNITUDE, ColumnType, Value

_NUMBERS = {int, float}
_N_JUDGED, _CELLS_AT_ONCE = 1000, 2**16
_EXPECTED = {"numeric": "a number", "boolean": "true or false", "date": "an ISO 8601 date"}


def runs_in(n_rows: int, width: int) -> Iterator[slice]:
    """Few enough rows for one call into C, during which no other request gets the GIL."""
    step = 1 + _CELLS_AT_ONCE // (width + 1)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def plain_matrix(rows: Sequence[Any], width: int) -> Matrix | None:
    """The usual request, lists of ordinary numbers, without a Python step for each value."""
    if len(rows) * width <= _CELLS_AT_ONCE:
        return _plain_run(rows, width)
    values = np.empty((len(rows), width))
    for run in runs_in(len(rows), width):
        if (some := _plain_run(rows[run], width)) is None:
            return None
        values[run] = some
    return values


def _plain_run(rows: Sequence[Any], width: int) -> Matrix | None:
    if set(map(type, rows)) != {list} or set(map(len, rows)) != {width}:
        return None
    values = np.empty((len(rows), width))
    try:
        struct.pack_into(f"{values.size}d", values.data, 0, *chain.from_iterable(rows))
    except struct.error:
        return None
    may_hold_booleans = ((values == 0) | (values == 1)).any()
    if may_hold_booleans and bool in map(type, chain.from_iterable(rows)):
        return None
    return values if np.abs(values).max() < MAX_EXACT_INTEGER else None


def width_of(cells: Sequence[Any], width: int | None, locate: Locate) -> int:
    """That of a column of vectors. `width` is what the dataset's has."""
    for at, cell in enumerate(cells):
        if not isinstance(cell, list | None):
            raise refusal(
                [locate(at, f"{show(cell)} is not a vector")], "Send an array of numbers."
            )
    return checks.check_widths(np.array([len(cell or ()) for cell in cells]), width, locate)


def vectors_in(cells: Sequence[Any], width: int, locate: Locate) -> Matrix:
    if (values := plain_matrix(cells, width)) is not None:
        return values
    width_of(cells, width, locate)
    for at, vector in enumerate(cells):
        for cell in vector:
            if type(cell) not in _NUMBERS:
                fault = locate(at, f"{'null' if cell is None else show(cell)} is not a number")
                raise refusal([fault], "A vector holds only numbers.")
        checks.check_numbers(((at, cell) for cell in vector), locate)
    return np.array(cells, np.float64)


def refuse_vectors(cells: Sequence[Any], locate: Locate) -> None:
    if list in set(map(type, cells)):
        rows = (at for at, cell in enumerate(cells) if isinstance(cell, list))
        faults = (locate(at, "this is a list") for at in rows)
        raise refusal(faults, "The column is no vector, so its cells are single values.")


def guess_type(
    name: str, cells: Sequence[Value], notices: list[Notice], locate: Locate
) -> ColumnType:
    """Measurements with faults get their own type, so that the faults are refused."""
    present = [cell for cell in cells if cell is not None]
    others = [cell for cell in present if type(cell) not in _NUMBERS]
    if not others or checks.are_strays(len(others), len(present) - len(others)):
        return "numeric"
    if len(others) < len(present):
        if checks.are_spoiled(_measurable(present), len(others), len(set(others))):
            return "numeric"
        notices.append(checks.mixed_column(name, "numbers", others[0]))
    if all(isinstance(cell, bool) for cell in present):
        return "boolean"
    texts = [cell for cell in present if isinstance(cell, str)]
    if 2 * sum(parse_iso(text) is not None for text in texts) > len(present):
        return "date"
    head = texts[:_N_JUDGED]
    vectors = [text for text in head if re.match(checks.VECTOR, text)]
    if 2 * len(vectors) > len(head):
        fault = locate(cells.index(vectors[0]), f"{show(vectors[0])} is a list of numbers as text")
        raise refusal([fault], "Send a vector as an array, or give the type as categorical.")
    spelled = _measurable(map(categories.meaning_of, head))
    is_fractional = len(spelled) == len(head) and (spelled != spelled.round()).any()
    return "numeric" if is_fractional and checks.are_measured(spelled) else "categorical"


def _measurable(cells: Iterable[Any]) -> NDArray[np.float64]:
    numbers = (cell for cell in cells if type(cell) in _NUMBERS and abs(cell) <= MAX_MAGNITUDE)
    return np.fromiter(numbers, np.float64)


def measure(kind: ColumnType, cells: Sequence[Value], locate: Locate) -> list[float]:
    convert = _CONVERTERS[kind]
    numbers = [math.nan if cell is None else convert(cell) for cell in cells]
    if None in numbers:
        raise refusal(
            (
                locate(at, f"{show(cells[at])} is not {_EXPECTED[kind]}")
                for at, number in enumerate(numbers)
                if number is None
            ),
            f"The column is {kind}: send null for a missing value, "
            "or create the dataset with this column's type as categorical.",
        )
    measured = cast("list[float]", numbers)
    large = ((at, cell) for at, cell in enumerate(measured) if abs(cell) > MAX_EXACT_INTEGER)
    checks.check_numbers(large, locate)
    return measured


_CONVERTERS: dict[ColumnType, Callable[[Any], float | None]] = {
    "numeric": lambda cell: cell if type(cell) in _NUMBERS else None,
    "boolean": lambda cell: cell if cell in (0, 1) else None,
    "date": lambda cell: parse_iso(cell) if isinstance(cell, str) else None,
}
