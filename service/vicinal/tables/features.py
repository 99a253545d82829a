"""Giving a file's feature column its type, and its cells their float64 values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from vicinal.schemas.base import Notice
from vicinal.schemas.reading import DecimalMark
from vicinal.table import Category, Column
from vicinal.tables import categories, checks, dates, numbers
from vicinal.tables.faults import Locate, refusal, show
from vicinal.tables.grid import Cells, Context
from vicinal.tables.json_rows import decoder_of
from vicinal.tables.text import Distinct, as_text, distinct, missing_words, plain_integer, spell
from vicinal.terms import ColumnType

_TRUTH = {"true": True, "false": False}
_TRUTH_WHEN_TOLD = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], 1.0),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], 0.0),
}
_MIN_ROWS_OF_NAMES = 20


@dataclass(frozen=True)
class Feature:
    column: Column
    values: pl.Series
    """Float64. A missing cell is null or NaN."""
    notices: Sequence[Notice] = ()
    decimal_comma: bool = False


@dataclass(frozen=True)
class Source:
    """A column of a file, and what is needed to read it and to complain about it."""

    cells: Cells
    title: str
    locate: Locate
    decimal: DecimalMark | None
    context: Context


def read_feature(source: Source, name: str, wanted: Column | None) -> Feature:
    """Read the cells as the `wanted` column, or else as the type that they have."""
    cells = source.cells
    if stored := cells.stored:
        if wanted is None or (wanted.type == stored.type and not wanted.categories):
            return Feature(replace(stored, name=name), cells.series)
        return _convert_stored(source, stored, wanted)
    if wanted is None and cells.declared:
        wanted = Column(name, cells.declared)
    if wanted is None:
        return _infer(source, name)
    if wanted.type == "numeric":
        return _numeric(source, wanted)
    found = distinct(cells, source.context.options)
    if wanted.type == "categorical":
        return _categorical(source, wanted, found)
    if wanted.type == "date":
        return _dated(source, wanted, found)
    return _converted(source, wanted, found, lambda text: _TRUTH_WHEN_TOLD.get(text.lower()))


def _infer(source: Source, name: str) -> Feature:
    if source.cells.series.dtype.is_numeric():
        return _numeric(source, Column(name))
    text = _trimmed(source)
    parsed = _parse(source, text)
    n_numbers, others = parsed.count, text.filter(parsed.numbers.is_null())
    if source.cells.strings == "written" and checks.are_strays(others.count(), n_numbers):
        return _accept_numbers(source, Column(name), text, parsed)

    found = distinct(source.cells, source.context.options)
    present = [cell for cell in found.texts if cell is not None]
    if not present:
        return Feature(Column(name), parsed.numbers)
    if all(cell.lower() in _TRUTH for cell in present):
        return _converted(source, Column(name, "boolean"), found, lambda cell: _TRUTH[cell.lower()])
    n_dates = _count_dates(text, found)
    if checks.are_strays(text.count() - n_dates, n_dates):
        return _dated(source, Column(name, "date"), found)

    feature = _categorical(source, Column(name, "categorical"), found)
    doubts = _doubts(source, feature.column, text, others, n_dates)
    return replace(feature, notices=[*doubts, *feature.notices])


def _doubts(
    source: Source, column: Column, text: pl.Series, others: pl.Series, n_dates: int
) -> list[Notice]:
    """Why a column that was read as categorical may have been meant as something else."""
    if 0 < others.count() < text.count():
        return [checks.mixed_column(source.title, "numbers", others.drop_nulls()[0])]
    if n_dates:
        odd = (cell for cell in map(str, column.categories) if not _is_date(cell))
        return [checks.mixed_column(source.title, "dates", next(odd, ""))]
    if not others.count() or numbers.without_unit(text) is not None:
        code, problem = "numbers_as_text", "holds numbers as text, or with a unit"
        remedy = f"type={source.title}:numeric to measure them"
    elif len(column.categories) == len(text) >= _MIN_ROWS_OF_NAMES:
        code, problem = "all_different", "is different in every row"
        remedy = f"id={source.title} or ignore={source.title} if it only names the rows"
    else:
        return []
    message = f"Column {show(source.title)} {problem}, and is read as categorical. Pass {remedy}."
    return [Notice(code=code, message=message)]


def _trimmed(source: Source) -> pl.Series:
    """The cells, null where they would be missing in a column of numbers."""
    options = source.context.options
    words = [word.lower() for word in missing_words(options)] + ["none"] * (not options.missing)
    cell = pl.first().str.strip_chars()
    present = pl.when(~cell.str.to_lowercase().is_in(words)).then(cell)
    return as_text(source.cells.series).to_frame().select(present).to_series()


def _parse(source: Source, text: pl.Series) -> numbers.Parsed:
    # The option does not apply where the format has a mark of its own.
    forced = source.context.options.decimal == source.decimal
    return numbers.parse_numbers(text, source.decimal, forced)


def _numeric(source: Source, column: Column) -> Feature:
    series = source.cells.series
    if series.dtype.is_numeric():
        values = series.cast(pl.Float64)
        if codes := [word for word in source.context.options.missing if word]:
            values = values.set(as_text(series).is_in(codes).fill_null(False), None)
        numbers.check_sizes(values, series if series.dtype.is_integer() else values, source.locate)
        return Feature(column, values)
    text = _trimmed(source)
    parsed = _parse(source, text)
    if not parsed.count and (bare := numbers.without_unit(text)) is not None:
        text, parsed = bare, _parse(source, bare)
    return _accept_numbers(source, column, text, parsed)


def _accept_numbers(
    source: Source, column: Column, text: pl.Series, parsed: numbers.Parsed
) -> Feature:
    strays = (text.is_not_null() & parsed.numbers.is_null()).arg_true()
    if len(strays):
        faults = (source.locate(row, f"{show(text[row])} is not a number") for row in strays)
        raise refusal(faults, _advice(source, column.type, first_row=strays[0] == 0))
    numbers.refuse_ambiguous(text, parsed, source.locate)
    numbers.check_sizes(parsed.numbers, parsed.plain, source.locate)
    return Feature(column, parsed.numbers, decimal_comma=parsed.decimal == ",")


def _is_date(text: str) -> bool:
    return dates.parse_date(text, "dmy") is not None or dates.parse_date(text, "mdy") is not None


def _count_dates(text: pl.Series, found: Distinct) -> int:
    if not text.str.contains(dates.DATE_START).any():
        return 0
    return int(found.rows_where([_is_date(cell or "") for cell in found.texts]).sum())


def _dated(source: Source, column: Column, found: Distinct) -> Feature:
    order = source.context.options.date_order or dates.guess_order(filter(None, found.texts))
    if order is None:
        faults = (
            found.locate_first(source.locate)(at, f"{show(text)} may have day or month first")
            for at, text in enumerate(found.texts)
            if text and dates.guess_order([text]) is None
        )
        raise refusal(faults, "Say which with date_order=dmy or date_order=mdy.")
    return _converted(source, column, found, lambda text: dates.parse_date(text, order))


def _converted(
    source: Source, column: Column, found: Distinct, convert: Callable[[str], float | None]
) -> Feature:
    values = [np.nan if text is None else convert(text) for text in found.texts]
    if None in values:
        rows = np.flatnonzero(found.rows_where([value is None for value in values])).tolist()
        faults = (
            source.locate(row, f"{show(found.texts[found.codes[row]])} is not a {column.type}")
            for row in rows
        )
        raise refusal(faults, _advice(source, column.type, first_row=rows[0] == 0))
    return Feature(column, pl.Series(np.array(values, np.float64)[found.codes]))


def _categorical(source: Source, column: Column, found: Distinct) -> Feature:
    context, known = source.context, categories.vocabulary_of(column)
    checks.check_texts(found.texts, context.limits, found.locate_first(source.locate))
    cells: Sequence[Category | None]
    if column.categories:
        cells = [None if text is None else _as_known(text, known) for text in found.texts]
    else:
        cells = found.integers() or found.texts
    if context.options.letter_case == "merge":
        cells = categories.merge_case(cells, known)
    return _coded(source, column, cells, found.codes)


def _as_known(text: str, known: categories.Vocabulary) -> Category:
    """A file cannot tell 1 from "1", so the dataset's own categories decide."""
    if text in known:
        return text
    typed = _TRUTH.get(text.lower(), plain_integer(text))
    if typed is not None and (typed in known or not isinstance(known.categories[0], str)):
        return typed
    try:
        return float(text) if float(text) in known else text
    except ValueError:
        return text


def _coded(
    source: Source, column: Column, cells: Sequence[Category | None], rows: np.ndarray
) -> Feature:
    grown, codes = categories.encode(column, cells)
    warn_of_case = source.context.options.letter_case is None
    notices = categories.growth_notices(column, grown, source.context.queries, warn_of_case)
    return Feature(grown, pl.Series(codes[rows]), notices)


def _convert_stored(source: Source, stored: Column, wanted: Column) -> Feature:
    """An export's column, for a dataset or an option that holds it in another way."""
    unique, rows = np.unique(source.cells.series.to_numpy(), return_inverse=True)
    own = list(map(decoder_of(stored), unique.tolist()))
    if wanted.type == "categorical":
        return _coded(source, wanted, own, rows)
    spelled = pl.Series([None if cell is None else spell(cell) for cell in own], dtype=pl.String)
    return read_feature(replace(source, cells=Cells(spelled.gather(rows))), wanted.name, wanted)


def _advice(source: Source, kind: ColumnType, first_row: bool) -> str:
    if source.context.target:
        advice = f"The dataset's column is {kind}: correct the cell, or leave it empty."
    else:
        advice = f"Correct the cell, or pass type={source.title}:categorical if it is meant."
    if first_row and not source.cells.name:
        advice += " If the line names the columns, pass header=true."
    return advice
