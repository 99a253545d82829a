"""Rows as JSON holds them. Values are taken as typed: text is never trimmed or read as a number."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from vicinal.dataset.signature import Signature, all_numeric, generated_name
from vicinal.dataset.table import Column, Labels, Queries, Table
from vicinal.errors import Fault, pointer_step
from vicinal.files import categories, checks
from vicinal.files.dates import format_date, parse_iso
from vicinal.files.faults import Locate, refusal, show, show_all
from vicinal.schemas.base import Notice
from vicinal.schemas.reading import ColumnSpec
from vicinal.settings import Limits
from vicinal.terms import MAX_EXACT_INTEGER, MAX_MAGNITUDE, ColumnType, Label, RowId, Value

Row = Sequence[Value] | Mapping[str, Value]
Matrix = NDArray[np.float64]

_NUMBERS = {int, float}
_N_JUDGED = 1000
_EXPECTED = {"numeric": "a number", "boolean": "true or false", "date": "an ISO 8601 date"}


@dataclass(frozen=True)
class _Rows:
    """Rows of a request, and the JSON pointer to them."""

    rows: Sequence[Row]
    pointer: str
    limits: Limits
    queries: bool = False

    def in_column(self, position: int, name: str) -> Locate:
        def locate(row: int, detail: str) -> Fault:
            step = pointer_step(name) if isinstance(self.rows[row], Mapping) else position
            return Fault(detail, pointer=f"{self.pointer}/{row}/{step}", column=name)

        return locate


def table_from_json(
    rows: Sequence[Row],
    labels: Sequence[Label],
    ids: Sequence[RowId] | None,
    columns: Sequence[ColumnSpec] | None,
    limits: Limits,
    signature: Signature | None = None,
    pointer: str = "",
) -> tuple[Table, list[Notice]]:
    """`pointer` leads to the object that holds the rows. A target's columns replace `columns`."""
    source = _Rows(rows, f"{pointer}/rows", limits)
    _check_not_empty(source)
    for field, entries in (("labels", labels), ("ids", ids)):
        if entries is not None and len(entries) != len(rows):
            detail = f"there are {len(entries)} {field} for {len(rows)} rows"
            raise refusal([Fault(detail, f"{pointer}/{field}")], "Each row needs exactly one.")

    if signature:
        found, values, notices = _fit(source, signature)
    else:
        found, values, notices = _infer(source, columns, _items(f"{pointer}/columns"))

    text_labels, text_ids = (
        (signature.text_labels, signature.text_ids) if signature else (None, None)
    )
    known = categories.Vocabulary(signature.classes if signature else ())
    if signature:
        meant = {label: known.find(label) for label in set(labels)}
        labels = [
            cast("Label", label if meant[label] is None else meant[label]) for label in labels
        ]
    checks.check_keys(labels, "labels", text_labels, limits, _items(f"{pointer}/labels"))
    coded = Labels.of(labels)
    checks.check_limit(len(coded.classes), "classes", limits, "max_classes")
    notices += categories.case_notices("`labels`", coded.classes, known)
    row_ids = checks.unique_ids(ids, text_ids, limits, _items(f"{pointer}/ids")) if ids else None
    return Table(found, values, coded, row_ids), notices


def queries_from_json(
    rows: Sequence[Row], limits: Limits, signature: Signature
) -> tuple[Queries, list[Notice]]:
    checks.check_shape(len(rows), len(signature.columns), limits, queries=True)
    if (
        signature.all_numeric
        and (values := _plain_matrix(rows, len(signature.columns))) is not None
    ):
        return Queries(signature.columns, values), []
    source = _Rows(rows, "/queries", limits, queries=True)
    _check_not_empty(source)
    columns, values, notices = _fit(source, signature)
    checks.check_not_blank(values, _items(source.pointer))
    return Queries(columns, values), notices


def to_json_rows(columns: Sequence[Column], values: Matrix) -> list[list[Value]]:
    """The user's own values: null if missing, whole numbers as integers, dates in ISO 8601."""
    rows = values.tolist()
    if all_numeric(tuple(columns)):
        return [list(map(_number, row)) for row in rows]
    decoders = [decoder_of(column) for column in columns]
    return [[decode(cell) for decode, cell in zip(decoders, row, strict=True)] for row in rows]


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


def _plain_matrix(rows: Sequence[Any], width: int) -> Matrix | None:
    """The usual request, lists of ordinary numbers, without a Python step for each value."""
    if set(map(type, rows)) != {list} or set(map(len, rows)) != {width}:
        return None
    if not set(map(type, chain.from_iterable(rows))) <= _NUMBERS:
        return None
    try:
        values = np.array(rows, np.float64)
    except OverflowError:
        return None
    largest = max(map(abs, rows[0])) if len(rows) == 1 else np.abs(values).max()
    return values if largest < MAX_EXACT_INTEGER else None


def _fit(source: _Rows, signature: Signature) -> tuple[tuple[Column, ...], Matrix, list[Notice]]:
    cells = _transpose(source, [column.name for column in signature.columns])
    return _encode_all(source, signature.columns, cells)


def _infer(
    source: _Rows, specs: Sequence[ColumnSpec] | None, locate_spec: Locate
) -> tuple[tuple[Column, ...], Matrix, list[Notice]]:
    names = [spec.name for spec in specs] if specs else _names_in(source)
    if not names:
        raise refusal([Fault("the row is empty", f"{source.pointer}/0")], "A row needs a value.")
    checks.check_shape(len(source.rows), len(names), source.limits)
    checks.check_texts(names, source.limits, locate_spec)
    checks.check_names(names)
    types = [spec.type for spec in specs] if specs else [None] * len(names)
    if set(types) <= {None, "numeric"}:
        values = _plain_matrix(source.rows, len(names))
        if values is not None:
            return tuple(map(Column, names)), values, []

    cells = _transpose(source, names)
    mixed: list[Notice] = []
    columns = [
        Column(name, kind or _guess_type(name, column, mixed, source.in_column(at, name)))
        for at, (name, kind, column) in enumerate(zip(names, types, cells, strict=True))
    ]
    found, values, notices = _encode_all(source, columns, cells)
    return found, values, mixed + notices


def _names_in(source: _Rows) -> list[str]:
    if isinstance(source.rows[0], Mapping):
        objects = (row for row in source.rows if isinstance(row, Mapping))
        return list(dict.fromkeys(chain.from_iterable(objects)))
    checks.check_shape(1, len(source.rows[0]), source.limits)
    return [generated_name(at) for at in range(len(source.rows[0]))]


def _transpose(source: _Rows, names: list[str]) -> list[Sequence[Value]]:
    checks.check_shape(len(source.rows), len(names), source.limits, source.queries)
    known = set(names)

    def listed(at: int, row: Row) -> Iterable[Value]:
        if isinstance(row, Mapping):
            if row.keys() <= known:
                return list(map(row.get, names))
            key = next(key for key in row if key not in known)
            pointer = f"{source.pointer}/{at}/{pointer_step(key)}"
            fault = Fault(f"there is no column {show(key)}", pointer)
            raise refusal([fault], f"The columns are {show_all(names)}.")
        if len(row) != len(names):
            fault = Fault(f"the row has {len(row)} values", f"{source.pointer}/{at}")
            raise refusal([fault], f"Each needs {len(names)}, one for each column.")
        return row

    return list(zip(*(listed(at, row) for at, row in enumerate(source.rows)), strict=True))


def _guess_type(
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
        fault = locate(cells.index(vectors[0]), f"{show(vectors[0])} is a list of numbers")
        raise checks.vector_refusal(fault, "or give the column's type as categorical")
    spelled = _measurable(map(categories.meaning_of, head))
    is_fractional = len(spelled) == len(head) and (spelled != spelled.round()).any()
    return "numeric" if is_fractional and checks.are_measured(spelled) else "categorical"


def _measurable(cells: Iterable[Any]) -> NDArray[np.float64]:
    numbers = (cell for cell in cells if type(cell) in _NUMBERS and abs(cell) <= MAX_MAGNITUDE)
    return np.fromiter(numbers, np.float64)


def _encode_all(
    source: _Rows, columns: Sequence[Column], cells: list[Sequence[Value]]
) -> tuple[tuple[Column, ...], Matrix, list[Notice]]:
    values = np.empty((len(source.rows), len(columns)))
    found, notices = list(columns), []
    for at, column in enumerate(columns):
        locate = source.in_column(at, column.name)
        if column.type == "categorical":
            checks.check_texts(cells[at], source.limits, locate)
            checks.check_numbers(_floats_in(cells[at]), locate)
            known, what = categories.vocabulary_of(column), f"Column {show(column.name)}"
            meant = known.respell(cells[at], source.queries) if column.categories else cells[at]
            found[at], values[:, at] = categories.encode(column, meant)
            new = found[at].categories[len(column.categories) :]
            notices += categories.merged_notices(what, cells[at], meant)
            notices += categories.case_notices(what, new, known)
            notices += categories.unseen_notices(column, found[at]) if source.queries else []
        else:
            values[:, at] = _measure(column.type, cells[at], locate)
    return tuple(found), values, notices


def _floats_in(cells: Sequence[Value]) -> Iterable[tuple[int, float]]:
    return ((at, cell) for at, cell in enumerate(cells) if isinstance(cell, float))


def _measure(kind: ColumnType, cells: Sequence[Value], locate: Locate) -> list[float]:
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


def _check_not_empty(source: _Rows) -> None:
    if not source.rows:
        raise refusal([Fault("the list is empty", source.pointer)], "Send at least one row.")


def _items(pointer: str) -> Locate:
    return lambda at, detail: Fault(detail, f"{pointer}/{at}")
