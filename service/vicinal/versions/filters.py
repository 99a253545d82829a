"""From `where` to the rows that pass. A filter's values are only ever compared."""

import operator
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from vicinal.dataset.version import Version
from vicinal.errors import Fault, Invalid, pointer_step
from vicinal.files.dates import parse_iso
from vicinal.files.faults import bad_option, show, show_all
from vicinal.knn.compiled import Mask
from vicinal.schemas.filters import Clauses, Condition, Where
from vicinal.terms import MetadataType, Value

Conditions = dict[str, dict[str, Any]]  # by column, and then by operator

_ORDERS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
_SIGNS = {"=": "in", "!=": "not_in", "<": "lt", "<=": "lte", ">": "gt", ">=": "gte"}
_IN_URL = re.compile(r"(.*?)(!=|<=|>=|=|<|>)(.*)", re.DOTALL)
_WHERE: TypeAdapter[Where] = TypeAdapter(Where)
_WANTED = {
    "text": "text",
    "integer": "numbers",
    "number": "numbers",
    "boolean": "true or false",
    "date": "ISO 8601 dates",
}


def conditions_of(where: Where | Clauses | None, source: Version) -> Conditions:
    """One form for a body's filter and for a URL's, as a trace states it."""
    found: Conditions = {}
    for name, sign, value in _in_url(where, source) if isinstance(where, list) else _in_body(where):
        own = found.setdefault(name, {})
        if sign in own:
            _joining(own, sign, value, name)
        else:
            own[sign] = value
    return found


def _joining(own: dict[str, Any], sign: str, value: Any, name: str) -> None:
    if sign == "not_in":
        own[sign] = own[sign] + value
    elif sign == "in":
        own[sign] = [each for each in own[sign] if each in value]
    elif own[sign] != value:
        raise bad_option("where", f"where has {sign} twice for {show(name)}. One is enough.")


def _in_body(where: Where | None) -> Iterator[tuple[str, str, Any]]:
    for name, condition in (where or {}).items():
        if not isinstance(condition, Condition):
            yield name, "eq", condition
        elif not (given := condition.model_dump(exclude_unset=True)):
            raise _refusal(name, f"The condition on {show(name)} is empty.")
        else:
            yield from ((name, sign, value) for sign, value in given.items())


def _in_url(texts: list[str], source: Version) -> Iterator[tuple[str, str, Any]]:
    for text in texts:
        if text.startswith("{") or not (found := _IN_URL.fullmatch(text)):
            try:
                yield from _in_body(_WHERE.validate_json(text, strict=True))
            except ValidationError as error:
                problem = error.errors()[0]["msg"]
                raise bad_option(
                    "where", f"where is no JSON object of conditions: {problem}."
                ) from None
            continue
        name, sign, word = found.groups()
        value = _read(word, _column(source, name)[1])
        yield name, _SIGNS[sign], [value] if sign in ("=", "!=") else value


def _read(word: str, kind: MetadataType) -> Value:
    """A word that is not of its column's type stays text, and so is refused."""
    if kind in ("text", "date"):
        return word
    try:
        value = orjson.loads(word.lower())
    except orjson.JSONDecodeError:
        return word
    return word if isinstance(value, list | dict) else value


def passing(source: Version, conditions: Conditions) -> Mask:
    passed = np.ones(len(source), bool)
    for name, own in conditions.items():
        series, kind, codes = _column(source, name)
        for sign, given in own.items():
            values = [
                _checked(name, kind, it) for it in (given if sign.endswith("in") else [given])
            ]
            if sign in _ORDERS and values[0] is None:
                raise _refusal(name, f"{sign} on {show(name)} needs a value, and not null.")
            found = _unpacked(_compared(series, sign, values).fill_null(False))
            passed &= found if codes is None else found[codes]
    return passed


def narrowed(
    source: Version, where: Where | Clauses | None
) -> tuple[Version, NDArray[np.intp] | None]:
    """The rows that a job works on, and their indices in the source if they are not all."""
    if not (conditions := conditions_of(where, source)):
        return source, None
    if not (kept := passing(source, conditions)).any():
        raise Invalid("No row passes where, so the job has nothing to work on.")
    return source.only(kept), np.flatnonzero(kept)


def singles_out(where: Where | Clauses | None, some: Version, others: Version | None) -> bool:
    """Whether a filter states a value that some rows have in its column, and the others do not."""
    with suppress(Invalid):  # It was made for other columns.
        for name, own in conditions_of(where, some).items():
            lists = (given if sign.endswith("in") else [given] for sign, given in own.items())
            stated = [value for values in lists for value in values if value is not None]
            if (named := passing(some, {name: {"in": stated}})).any() and (
                set(_cells(some, name).filter(named)) - set(_cells(others, name).unique())
            ):
                return True
    return False


def _cells(source: Version | None, name: str) -> pl.Series:
    with suppress(Invalid):
        if source:
            series, _, codes = _column(source, name)
            return series if codes is None else series.gather(codes)
    return pl.Series()


def _compared(series: pl.Series, sign: str, values: Sequence[Any]) -> pl.Series:
    if sign in _ORDERS:
        is_integer = series.dtype.is_integer() and _is_int64(values[0])
        is_number = series.dtype.is_numeric() and not is_integer
        left, right = (series.cast(float), float(values[0])) if is_number else (series, values[0])
        ordered: pl.Series = _ORDERS[sign](left, int(right) if is_integer else right)
        return ordered
    present = [value for value in values if value is not None]
    if series.dtype.is_integer():
        present = [int(value) for value in present if _is_int64(value)]
    elif series.dtype.is_float():
        present = list(map(float, present))
    wanted = pl.Series(present, dtype=series.dtype)
    found = series == wanted if len(wanted) == 1 else series.is_in(wanted.implode())
    found = found.fill_null(None in values)
    return found if sign in ("eq", "in") else ~found


def _unpacked(flags: pl.Series) -> Mask:
    """Many times faster than `to_numpy`."""
    array = flags.rechunk().to_arrow()
    bits = np.unpackbits(np.frombuffer(array.buffers()[1], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(bool)


def _is_int64(value: float) -> bool:
    return value % 1 == 0 and -(2**63) <= value < 2**63


def _column(source: Version, name: str) -> tuple[pl.Series, MetadataType, Any]:
    """Its values, with dates in microseconds. If codes follow, they say which each row has."""
    about = source.description
    if name in about.metadata_columns and name not in ("label", "id"):
        return source.metadata[name].to_physical(), about.metadata_columns[name], None
    at = next((at for at, column in enumerate(source.columns) if column.name == name), None)
    if name == "label" or (at is None and name == about.label_column):
        return *_typed(source.classes), source.labels.codes
    if name == "id" or (at is None and name == about.id_column):
        ids = source.segments.ids()
        return (
            (pl.Series(ids.tolist()), "text", None)
            if ids.dtype == object
            else (pl.Series(ids), "integer", None)
        )
    if at is None:
        names = ["id", "label", *about.metadata_columns]
        names += [column.name for column in about.columns if column.type != "vector"]
        raise _refusal(name, f"where names {show(name)}, but it can name {show_all(names)}.")
    column, cells = source.columns[at], source.segments.column(at)
    if column.type == "categorical":
        return *_typed([*column.categories, None]), np.nan_to_num(cells, nan=-1).astype(np.intp)
    series = pl.Series(cells, nan_to_null=True)
    if column.type == "date":
        return (series * 1e6).round().cast(pl.Int64), "date", None
    return (
        (series.cast(bool), "boolean", None)
        if column.type == "boolean"
        else (series, "number", None)
    )


def _typed(values: Sequence[Value]) -> tuple[pl.Series, MetadataType]:
    """Categories of several types are compared as their text."""
    kinds = {type(value) for value in values if value is not None}
    if kinds == {int}:
        return pl.Series(values, dtype=pl.Int64), "integer"
    if kinds == {bool}:
        return pl.Series(values, dtype=pl.Boolean), "boolean"
    if kinds and kinds <= {int, float}:
        return pl.Series(values, dtype=pl.Float64, strict=False), "number"
    texts = [
        it if it is None or isinstance(it, str) else orjson.dumps(it).decode() for it in values
    ]
    return pl.Series(texts, dtype=pl.String), "text"


def _checked(name: str, kind: MetadataType, value: Value) -> Any:
    if kind == "date" and isinstance(value, str) and (seconds := parse_iso(value)) is not None:
        return round(seconds * 1e6)
    is_number = isinstance(value, int | float) and abs(value) <= sys.float_info.max
    given = "boolean" if isinstance(value, bool) else "number" if is_number else "text"
    is_text = isinstance(value, str)
    if value is None or (
        given == kind.replace("integer", "number") and is_text == (given == "text")
    ):
        return value
    raise _refusal(
        name, f"where compares {show(name)} with {show(value)}, but it holds {_WANTED[kind]}."
    )


def _refusal(name: str, detail: str) -> Invalid:
    return Invalid(detail, [Fault(detail, f"/where/{pointer_step(name)}")])
