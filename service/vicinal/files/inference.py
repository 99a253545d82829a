"""Guessing the type of a file's column.

Measurements that were read as categories would all be equally far apart, so a column that looks
like them is read as numbers or refused, and never falls back to being categorical.
"""

from dataclasses import replace

import polars as pl

from vicinal.dataset.signature import is_vector_head, vector_head
from vicinal.dataset.table import Column
from vicinal.errors import Invalid
from vicinal.files import checks, dates, features, looks, naming, numbers
from vicinal.files.faults import refusal, show
from vicinal.files.features import Feature, read_feature
from vicinal.files.source import Source
from vicinal.files.text import Distinct, distinct
from vicinal.schemas.base import Notice

_FROM_SPREADSHEETS = ("csv", "xlsx", "xls", "ods")
_MIN_UNNAMED_SERIALS = 4


def infer_feature(source: Source, name: str) -> Feature:
    cells = source.cells
    is_vector = is_vector_head(cells.stored) if cells.stored else looks.is_vector(cells)
    if is_vector or cells.declared == "vector":
        return read_feature(source, vector_head(name))
    if kind := cells.stored.type if cells.stored else cells.declared:
        return read_feature(source, Column(name, kind))
    if cells.series.dtype.is_numeric():
        return _numbers_or_serials(source, read_feature(source, Column(name)))
    text = features.trimmed(source)
    parsed = features.parse(source, text)
    others = text.filter(parsed.numbers.is_null()).drop_nulls()
    is_pinned = looks.is_settled(cells)
    if cells.strings == "written" and checks.are_strays(len(others), parsed.count):
        feature = features.accept_numbers(source, Column(name), text, parsed)
        return _numbers_or_serials(source, feature)

    found = distinct(cells, source.context.options)
    present = [cell for cell in found.texts if cell is not None]
    if not present:
        return Feature(Column(name), parsed.numbers)
    if all(cell.lower() in ("true", "false") for cell in present):
        return read_feature(source, Column(name, "boolean"))
    is_date = _which_are_dates(text, found)
    n_dates = int(found.rows_where(is_date).sum()) if any(is_date) else 0
    are_most = 2 * n_dates > text.count() or 3 * sum(is_date) > 2 * len(present)
    if checks.are_strays(text.count() - n_dates, n_dates) or (are_most and not is_pinned):
        return features.dated(source, Column(name, "date"), found)
    measured = None if is_pinned else _measurements(source, name, text, parsed, others)
    if measured is not None:
        return measured

    feature = features.categorical(source, Column(name, "categorical"), found)
    doubts = [] if is_pinned else _doubts(source, feature.column, text, others, n_dates)
    return replace(feature, notices=[*doubts, *feature.notices])


def _measurements(
    source: Source, name: str, text: pl.Series, parsed: numbers.Parsed, others: pl.Series
) -> Feature | None:
    """The column as numbers, if it holds measurements among words, as text or with a unit."""
    values = parsed.numbers.drop_nulls().to_numpy()
    if naming.is_code_name(name) or text.head(looks.SAMPLE_ROWS).str.contains(r"^0\d+$").any():
        return None
    if len(values) and len(others):
        is_spoiled = checks.are_spoiled(values, len(others), others.n_unique())
        return features.accept_numbers(source, Column(name), text, parsed) if is_spoiled else None
    if not len(values):
        if not others.head(looks.SAMPLE_ROWS).str.contains(numbers.QUANTITY).all():
            return None
        if (bare := numbers.without_unit(text)) is None:
            if others.n_unique() > looks.FEW_CLASSES / 2:
                raise _ambiguous(source, text, "has a unit that other cells do not", "categorical")
            return None
        values = features.parse(source, bare).numbers.drop_nulls().to_numpy()
    if not checks.are_measured(values):
        return None
    if not len(others) and (values == values.round()).all():
        raise _ambiguous(source, text, "is a number stored as text", "numeric", "categorical")
    message = (
        f"Column {show(source.title)} holds numbers as text, or with a unit, and is read as "
        f"numeric. Pass type={source.title}:categorical if they are codes."
    )
    notice = Notice(code="numbers_as_text", message=message)
    return replace(read_feature(source, Column(name)), notices=[notice])


def _numbers_or_serials(source: Source, feature: Feature) -> Feature:
    """A date whose cell has lost its format is a number of days."""
    values, name = feature.values, source.cells.name
    first = values[0] if values[0] is not None else values.max()
    if not (isinstance(first, float) and dates.SERIALS[0] <= first < dates.SERIALS[1]):
        return feature
    if looks.is_settled(source.cells):
        return feature
    days = values.drop_nulls().drop_nans()
    if naming.is_date_name(name) and days.is_between(*dates.SERIALS, closed="left").all():
        return read_feature(source, Column(feature.column.name, "date"))
    if (
        source.format in _FROM_SPREADSHEETS
        and days.is_between(*dates.RECENT_SERIALS).all()
        and days.n_unique() >= _MIN_UNNAMED_SERIALS
        and (days % 10 != 0).any()
        and not naming.is_amount_name(name)
    ):
        date = dates.format_date(dates.parse_serial(str(days[0])) or 0)
        detail = f"may be a number, or the date {date} as a spreadsheet counts days"
        raise _ambiguous(source, features.trimmed(source), detail, "date", "numeric")
    return feature


def _ambiguous(source: Source, text: pl.Series, problem: str, *types: str) -> Invalid:
    row = int(text.is_not_null().arg_true()[0])
    options = " or ".join(f"type={source.title}:{kind}" for kind in types)
    fault = source.locate(row, f"{show(text[row])} {problem}")
    return refusal([fault], f"Correct the column, or say what it holds with {options}.")


def _doubts(
    source: Source, column: Column, text: pl.Series, others: pl.Series, n_dates: int
) -> list[Notice]:
    """Why a column that was read as categorical may have been meant as something else."""
    if 0 < len(others) < text.count():
        return [checks.mixed_column(source.title, "numbers", others[0])]
    if n_dates:
        odd = (cell for cell in map(str, column.categories) if not _is_date(cell))
        return [checks.mixed_column(source.title, "dates", next(odd, ""))]
    if len(others) and numbers.without_unit(text) is None:
        return []
    message = (
        f"Column {show(source.title)} holds numbers as text, or with a unit, and is read as "
        f"categorical. Pass type={source.title}:numeric to measure them."
    )
    return [Notice(code="numbers_as_text", message=message)]


def _is_date(text: str) -> bool:
    return dates.parse_date(text, "dmy") is not None or dates.parse_date(text, "mdy") is not None


def _which_are_dates(text: pl.Series, found: Distinct) -> list[bool]:
    """Beside real dates, serial numbers count as dates too."""
    if not text.str.contains(dates.DATE_START).any():
        return []
    cells = [cell or "" for cell in found.texts]
    is_date = list(map(_is_date, cells))
    if not any(is_date):
        return []
    return [is_date[at] or dates.parse_serial(cell) is not None for at, cell in enumerate(cells)]
