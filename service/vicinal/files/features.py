"""Reading a file's column as a feature of a given type, with the values that are stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from vicinal.dataset.signature import Run, is_vector_head
from vicinal.dataset.table import Category, Column, vector_columns
from vicinal.files import categories, checks, dates, numbers, spellings, vectors
from vicinal.files.faults import refusal, show
from vicinal.files.grid import FileColumn
from vicinal.files.json_rows import decoder_of
from vicinal.files.source import Source
from vicinal.files.text import Distinct, as_text, distinct, missing_words, spell
from vicinal.schemas.base import Notice
from vicinal.terms import ColumnType

_TRUTH_WHEN_TOLD = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], 1.0),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], 0.0),
}


@dataclass(frozen=True)
class Feature:
    column: Column
    values: pl.Series
    """Floats, or arrays of them for a vector. A missing cell is null or NaN."""
    notices: Sequence[Notice] = ()
    decimal_comma: bool = False
    in_matrix: int | None = None
    """As a `FileColumn`'s. `values` then says only whether float32 holds them."""

    @property
    def run(self) -> Run:
        width = vectors.width_of(self.values)
        return (self.column,) if width is None else vector_columns(self.column.name, width)


def read_feature(source: Source, wanted: Column, width: int | None = None) -> Feature:
    """`width` is what a vector must have."""
    cells = source.cells
    if is_vector_head(wanted):
        return Feature(wanted, vectors.read_vectors(source, width))
    if (stored := cells.stored) and not is_vector_head(stored):
        if wanted.type == stored.type and not wanted.categories:
            return Feature(replace(stored, name=wanted.name, vector=wanted.vector), cells.series)
        return _convert_stored(source, stored, wanted)
    if wanted.type == "numeric":
        return _numeric(source, wanted)
    found = distinct(cells, source.context.options)
    if wanted.type == "categorical":
        return categorical(source, wanted, found)
    if wanted.type == "date":
        return dated(source, wanted, found)
    return _converted(source, wanted, found, lambda text: _TRUTH_WHEN_TOLD.get(text.lower()))


def trimmed(source: Source) -> pl.Series:
    """The cells, null where they would be missing in a column of numbers."""
    options = source.context.options
    words = [word.lower() for word in missing_words(options)] + ["none"] * (not options.missing)
    cell = pl.first().str.strip_chars()
    present = pl.when(~cell.str.to_lowercase().is_in(words)).then(cell)
    return as_text(source.cells.series).to_frame().select(present).to_series()


def parse(source: Source, text: pl.Series) -> numbers.Parsed:
    # The option does not apply where the format has a mark of its own.
    forced = source.context.options.decimal == source.decimal
    return numbers.parse_numbers(text, source.decimal, forced)


def _numeric(source: Source, column: Column) -> Feature:
    series = source.cells.series
    if series.dtype.is_numeric():
        values = series if series.dtype == pl.Float32 else series.cast(pl.Float64)
        numbers.check_sizes(values, series if series.dtype.is_integer() else values, source.locate)
        return Feature(column, values)
    text = trimmed(source)
    parsed = parse(source, text)
    if not parsed.count and (bare := numbers.without_unit(text)) is not None:
        text, parsed = bare, parse(source, bare)
    return accept_numbers(source, column, text, parsed)


def accept_numbers(
    source: Source, column: Column, text: pl.Series, parsed: numbers.Parsed
) -> Feature:
    strays = (text.is_not_null() & parsed.numbers.is_null()).arg_true()
    if len(strays):
        faults = (source.locate(row, f"{show(text[row])} is not a number") for row in strays)
        raise refusal(faults, _advice(source, column.type, first_row=strays[0] == 0))
    numbers.refuse_ambiguous(text, parsed, source.locate)
    numbers.check_sizes(parsed.numbers, parsed.plain, source.locate)
    values = numbers.without_codes(parsed.numbers, source.context.options.missing)
    return Feature(column, values, decimal_comma=parsed.decimal == ",")


def dated(source: Source, column: Column, found: Distinct) -> Feature:
    order = source.context.options.date_order or dates.guess_order(filter(None, found.texts))
    if order is None:
        faults = (
            found.locate_first(source.locate)(at, f"{show(text)} may have day or month first")
            for at, text in enumerate(found.texts)
            if text and dates.guess_order([text]) is None
        )
        raise refusal(faults, "Say which with date_order=dmy or date_order=mdy.")

    def convert(text: str) -> float | None:
        seconds = dates.parse_date(text, order)
        return dates.parse_serial(text) if seconds is None else seconds

    feature = _converted(source, column, found, convert)
    for text in filter(None, found.texts):
        if (seconds := dates.parse_serial(text)) is not None:
            message = (
                f"Column {show(source.title)} holds dates as a spreadsheet's serial numbers: "
                f"{show(text)} is read as {dates.format_date(seconds)}."
            )
            return replace(feature, notices=[Notice(code="serial_dates", message=message)])
    return feature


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


def categorical(source: Source, column: Column, found: Distinct) -> Feature:
    checks.check_texts(found.texts, source.context.limits, found.locate_first(source.locate))
    cells, notices = spellings.unify(found, source, categories.vocabulary_of(column))
    return _coded(source, column, cells, found.codes, notices)


def _coded(
    source: Source,
    column: Column,
    cells: Sequence[Category | None],
    rows: np.ndarray,
    notices: list[Notice],
) -> Feature:
    grown, codes = categories.encode(column, cells)
    unseen = categories.unseen_notices(column, grown) if source.context.queries else []
    return Feature(grown, pl.Series(codes[rows]), notices + unseen)


def _convert_stored(source: Source, stored: Column, wanted: Column) -> Feature:
    """An export's column, for a dataset or an option that holds it in another way."""
    unique, rows = np.unique(source.cells.series.to_numpy(), return_inverse=True)
    own = list(map(decoder_of(stored), unique.tolist()))
    if wanted.type == "categorical":
        known, any_case = categories.vocabulary_of(wanted), source.context.queries
        meant = known.respell(own, any_case and source.context.options.letter_case != "keep")
        notices = categories.merged_notices(f"Column {show(source.title)}", own, meant)
        return _coded(source, wanted, meant, rows, notices)
    spelled = pl.Series([None if cell is None else spell(cell) for cell in own], dtype=pl.String)
    return read_feature(replace(source, cells=FileColumn(spelled.gather(rows))), wanted)


def _advice(source: Source, kind: ColumnType, first_row: bool) -> str:
    if source.context.signature:
        advice = f"The dataset's column is {kind}: correct the cell, or leave it empty."
    else:
        advice = (
            "Correct the cell, pass missing= with the words that mean a missing cell, "
            f"or pass type={source.title}:categorical if it is meant."
        )
    if first_row and not source.cells.name:
        advice += " If the line names the columns, pass header=true."
    return advice
