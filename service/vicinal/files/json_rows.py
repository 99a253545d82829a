"""Rows as JSON holds them. Values are taken as typed: text is never trimmed or read as a number."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, cast

import numpy as np

from vicinal import admission
from vicinal.dataset.signature import (
    Run,
    Signature,
    all_numeric,
    generated_name,
    has_vector,
    runs_of,
)
from vicinal.dataset.table import Column, Labels, Queries, Table, vector_columns
from vicinal.errors import Fault, pointer_step
from vicinal.files import categories, checks, json_cells
from vicinal.files.dates import format_date
from vicinal.files.faults import Locate, refusal, show, show_all
from vicinal.files.json_cells import plain_matrix
from vicinal.files.json_metadata import metadata_from_json
from vicinal.knn.compiled import Matrix
from vicinal.schemas.base import Notice
from vicinal.schemas.reading import ColumnSpec
from vicinal.settings import Limits
from vicinal.terms import MAX_EXACT_INTEGER, FeatureValue, Label, RowId, Value

Row = Sequence[FeatureValue] | Mapping[str, FeatureValue]
Cells = dict[str, Sequence[Any]]
Encoded = tuple[tuple[Column, ...], Matrix, list[Notice]]

# A row that is an object may leave out nearly all of them.
_BYTES_A_CELL = 32


@dataclass(frozen=True)
class _Rows:
    """Rows of a request, and the JSON pointer to them."""

    rows: Sequence[Row]
    pointer: str
    limits: Limits
    queries: bool = False
    may_be_bare: bool = False
    """Whether a row may be the one vector itself."""

    def is_bare(self, row: Row) -> bool:
        return self.may_be_bare and isinstance(row, list) and not (row and isinstance(row[0], list))

    def in_column(self, position: int, name: str) -> Locate:
        def locate(row: int, detail: str) -> Fault:
            if self.is_bare(self.rows[row]):
                return Fault(detail, pointer=f"{self.pointer}/{row}", column=name)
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
        (found, values, notices), others = _fit(source, signature)
    else:
        (found, values, notices), others = _infer(source, columns, _items(f"{pointer}/columns"))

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
    table = Table(found, values, coded, row_ids)
    if others:
        objects = [
            dict(zip(others, row, strict=True)) for row in zip(*others.values(), strict=True)
        ]
        target = signature or Signature(found, None, None, False, False)
        about = metadata_from_json(objects, target, limits, source.pointer + "/{}")
        table = replace(table, metadata=about)
    return table, notices


def queries_from_json(
    rows: Sequence[Row], limits: Limits, signature: Signature
) -> tuple[Queries, list[Notice]]:
    checks.check_shape(len(rows), len(signature.columns), limits, queries=True)
    if signature.takes_matrix:
        plain = [_unwrapped(row, signature) for row in rows] if signature.has_vector else rows
        if (values := plain_matrix(plain, len(signature.columns))) is not None:
            return Queries(signature.columns, values), []
    source = _Rows(rows, "/queries", limits, queries=True)
    _check_not_empty(source)
    (columns, values, notices), _ = _fit(source, signature)
    checks.check_not_blank(values, _items(source.pointer))
    return Queries(columns, values), notices


def _unwrapped(row: Row, signature: Signature) -> object:
    """The one vector in a query, if it holds no more than that and metadata."""
    if isinstance(row, dict):
        name = signature.heads[0].name
        return row[name] if row.keys() - signature.metadata.keys() == {name} else row
    return row[0] if isinstance(row, list) and len(row) == 1 and isinstance(row[0], list) else row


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


def _fit(source: _Rows, signature: Signature) -> tuple[Encoded, Cells]:
    """The features, and the cells of any metadata among them."""
    source = replace(source, may_be_bare=signature.is_one_vector)
    names = [column.name for column in signature.heads]
    checks.check_shape(len(source.rows), len(signature.columns), source.limits, source.queries)
    others: list[str] = []
    if signature.has_vector or signature.metadata:
        keys, features = _keys_in(source), set(names)
        is_open = signature.has_vector and not source.queries
        others = [it for it in keys if it not in features and (is_open or it in signature.metadata)]
        checks.check_limit(len(others), "metadata columns", source.limits, "max_metadata_columns")
    cells = _transpose(source, names, others)
    return _encode_all(source, signature.runs, cells), _single_values(source, cells, others)


def _infer(
    source: _Rows, specs: Sequence[ColumnSpec] | None, locate_spec: Locate
) -> tuple[Encoded, Cells]:
    names = [spec.name for spec in specs] if specs else _names_in(source)
    if not names:
        raise refusal([Fault("the row is empty", f"{source.pointer}/0")], "A row needs a value.")
    checks.check_shape(len(source.rows), len(names), source.limits)
    checks.check_texts(names, source.limits, locate_spec)
    checks.check_names(names)
    types = [spec.type for spec in specs] if specs else [None] * len(names)
    if set(types) <= {None, "numeric"}:
        values = plain_matrix(source.rows, len(names))
        if values is not None:
            return (tuple(map(Column, names)), values, []), {}

    source = replace(source, may_be_bare=types == ["vector"])
    cells = _transpose(source, names, [])
    types = [
        kind or ("vector" if list in set(map(type, cells[name])) else None)
        for name, kind in zip(names, types, strict=True)
    ]
    is_named = bool(specs) or isinstance(source.rows[0], Mapping)
    has_metadata = is_named and "vector" in types
    runs, others, mixed, n_features = list[Run](), list[str](), list[Notice](), 0
    for at, (name, kind) in enumerate(zip(names, types, strict=True)):
        locate = source.in_column(at, name)
        if kind == "vector":
            width = json_cells.width_of(cells[name], None, locate)
            checks.check_shape(len(source.rows), n_features := n_features + width, source.limits)
            runs.append(vector_columns(name, width))
        elif kind is None and has_metadata:
            others.append(name)
        else:
            checks.check_shape(len(source.rows), n_features := n_features + 1, source.limits)
            guessed = kind or json_cells.guess_type(name, cells[name], mixed, locate)
            runs.append((Column(name, guessed),))
    found, values, notices = _encode_all(source, runs, cells)
    checks.check_names([column.name for column in found])
    return (found, values, mixed + notices), _single_values(source, cells, others)


def _single_values(source: _Rows, cells: Cells, names: list[str]) -> Cells:
    for name in names:
        json_cells.refuse_vectors(cells[name], source.in_column(0, name))
    return {name: cells[name] for name in names}


def _keys_in(source: _Rows) -> list[str]:
    objects = (row for row in source.rows if isinstance(row, Mapping))
    return list(dict.fromkeys(chain.from_iterable(objects)))


def _names_in(source: _Rows) -> list[str]:
    if isinstance(source.rows[0], Mapping):
        return _keys_in(source)
    checks.check_shape(1, len(source.rows[0]), source.limits)
    return [generated_name(at) for at in range(len(source.rows[0]))]


def _transpose(source: _Rows, names: list[str], optional: list[str]) -> Cells:
    """Only a row that is an object can have the optional columns."""
    keys, absent = names + optional, [None] * len(optional)
    checks.check_shape(len(source.rows), len(keys), source.limits, source.queries)
    admission.need("held", _BYTES_A_CELL * len(source.rows) * len(keys))
    known = set(keys)

    def listed(at: int, row: Row) -> Iterable[Any]:
        if isinstance(row, Mapping):
            if row.keys() <= known:
                return list(map(row.get, keys))
            key = next(key for key in row if key not in known)
            pointer = f"{source.pointer}/{at}/{pointer_step(key)}"
            fault = Fault(f"there is no column {show(key)}", pointer)
            raise refusal([fault], f"The columns are {show_all(names)}.")
        if source.is_bare(row):
            return [row, *absent]
        if len(row) != len(names):
            fault = Fault(f"the row has {len(row)} values", f"{source.pointer}/{at}")
            raise refusal([fault], f"Each needs {len(names)}, one for each column.")
        return [*row, *absent] if absent else row

    cells: dict[str, list[Any]] = {key: [] for key in keys}
    for run in json_cells.runs_in(len(source.rows), len(keys)):
        rows = (listed(at, row) for at, row in enumerate(source.rows[run], run.start))
        for column, more in zip(cells.values(), zip(*rows, strict=True), strict=True):
            column += more
    return dict(cells)


def _encode_all(source: _Rows, runs: Sequence[Run], named: Cells) -> Encoded:
    found, notices = list(chain.from_iterable(runs)), []
    values, end = np.empty((len(source.rows), len(found))), 0
    positions = {name: position for position, name in enumerate(named)}
    for run in runs:
        column, at, end = run[0], end, end + len(run)
        cells, locate = named[column.title], source.in_column(positions[column.title], column.title)
        if column.vector is not None:
            values[:, at:end] = json_cells.vectors_in(cells, len(run), locate)
        elif column.type == "categorical":
            json_cells.refuse_vectors(cells, locate)
            checks.check_texts(cells, source.limits, locate)
            checks.check_numbers(_floats_in(cells), locate)
            known, what = categories.vocabulary_of(column), f"Column {show(column.name)}"
            meant = known.respell(cells, source.queries) if column.categories else cells
            found[at], values[:, at] = categories.encode(column, meant)
            new = found[at].categories[len(column.categories) :]
            notices += categories.merged_notices(what, cells, meant)
            notices += categories.case_notices(what, new, known)
            notices += categories.unseen_notices(column, found[at]) if source.queries else []
        else:
            values[:, at] = json_cells.measure(column.type, cells, locate)
    return tuple(found), values, notices


def _floats_in(cells: Sequence[Value]) -> Iterable[tuple[int, float]]:
    return ((at, cell) for at, cell in enumerate(cells) if isinstance(cell, float))


def _check_not_empty(source: _Rows) -> None:
    if not source.rows:
        raise refusal([Fault("the list is empty", source.pointer)], "Send at least one row.")


def _items(pointer: str) -> Locate:
    return lambda at, detail: Fault(detail, f"{pointer}/{at}")
