"""Reading a file's columns as metadata. What fits no other type is text, so nothing is lost."""

from contextlib import suppress

import numpy as np
import polars as pl

from vicinal.dataset.metadata import DTYPES
from vicinal.dataset.signature import Signature
from vicinal.dataset.table import Column
from vicinal.errors import Invalid
from vicinal.files import checks, dates, features, naming, numbers
from vicinal.files.faults import refusal, show
from vicinal.files.grid import Context, Grid
from vicinal.files.places import Roles
from vicinal.files.source import Source
from vicinal.files.spellings import whole_number
from vicinal.files.text import LOOKS_TYPED, Distinct, as_text, distinct, plain_integer
from vicinal.terms import MetadataType

# A zero or a plus in front makes a code, and so do more digits than float64 keeps.
_CODE = r"^\+|^-?0\d|^-?\d{16,}$"
_TYPED_FLOATS = ("parquet", "feather", "npy", "npz")
_N_JUDGED = 100


def read_metadata(
    grid: Grid, roles: Roles, context: Context, like: Signature | None
) -> pl.DataFrame:
    """An append must fit the dataset's types. A replacement keeps those that still fit."""
    checks.check_limit(
        len(roles.metadata), "metadata columns", context.limits, "max_metadata_columns"
    )
    fixed = context.signature.metadata if context.signature else {}
    columns = {}
    for at in sorted(roles.metadata):
        source, name = Source.of(grid, at, context), roles.metadata_names[at]
        if like and name in like.metadata:
            with suppress(Invalid):
                columns[name] = read_column(source, like.metadata[name])
        if name not in columns:
            columns[name] = read_column(source, fixed.get(name))
    return pl.DataFrame(columns)


def read_column(source: Source, kind: MetadataType | None) -> pl.Series:
    series = source.cells.series
    kind = kind or type_of(source)
    if kind == "text":
        return _text(source)
    if kind == "integer":
        return _integers(source)
    if kind == "date" and series.dtype == DTYPES["date"]:
        if not (series.dt.epoch("s").is_between(dates.EARLIEST, dates.LATEST)).all():
            raise Invalid(f"Column {show(source.title)} has dates outside the years 1 to 9999.")
        return series
    if kind == "date":
        seconds = features.read_feature(source, Column("", kind)).values.fill_nan(None)
        # Apart, since float64 cannot count the microseconds of distant years.
        fraction = ((seconds - seconds.floor()) * 1e6).round().cast(pl.Int64)
        return (seconds.floor().cast(pl.Int64) * 1_000_000 + fraction).cast(DTYPES[kind])
    column = Column("", "numeric" if kind == "number" else kind)
    return features.read_feature(source, column).values.fill_nan(None).cast(DTYPES[kind])


def type_of(source: Source) -> MetadataType:
    return _own_type(source) or _spelled_type(source)


def _own_type(source: Source) -> MetadataType | None:
    """The type that the file's format gives the column."""
    cells, dtype = source.cells, source.cells.series.dtype
    if cells.declared == "date" or dtype == pl.Datetime:
        return "date"
    if dtype == pl.Boolean:
        return "boolean"
    if dtype.is_integer():
        fits = cells.series.cast(pl.Int64, strict=False).count() == cells.series.count()
        return "integer" if fits else "text"
    if dtype.is_float() and source.format in _TYPED_FLOATS:
        return "text" if cells.series.is_infinite().any() else "number"
    return "text" if cells.strings == "verbatim" or dtype == pl.Array else None


def _spelled_type(source: Source) -> MetadataType:
    head = features.trimmed(source.head(_N_JUDGED))
    if not head.str.contains(LOOKS_TYPED).all():
        return "text"
    found = distinct(source.cells, source.context.options)
    present = [text for text in found.texts if text is not None]
    if not present or (found.is_text and source.cells.strings == "written"):
        return "text"
    if _are_dates(source, present):
        return "date"
    if found.is_text or naming.is_code_name(source.cells.name):
        return "text"
    if all(text.lower() in ("true", "false") for text in present):
        return "boolean"
    if all(plain_integer(text) is not None for text in present):
        return "integer"
    text = pl.Series(present)
    parsed = features.parse(source, text)
    if parsed.count < len(text) or not parsed.decimal or text.str.contains(_CODE).any():
        return "text"
    return "text" if numbers.has_large(parsed.numbers) else "number"


def _are_dates(source: Source, texts: list[str]) -> bool:
    order = source.context.options.date_order or dates.guess_order(texts)
    return order is not None and all(dates.parse_date(text, order) is not None for text in texts)


def _text(source: Source) -> pl.Series:
    cells, options = source.cells, source.context.options
    if cells.strings == "written" and cells.series.dtype == pl.String:
        found = distinct(cells, options)
        text = pl.Series(found.texts, dtype=pl.String).gather(found.codes)
    else:
        text = as_text(cells.series)
        if options.missing and cells.strings != "verbatim":
            text = text.set(text.is_in(options.missing).fill_null(False), None)
    limit, lengths = source.context.limits.max_metadata_length, text.str.len_chars()
    if len(rows := (lengths > limit).arg_true()):
        raise refusal(
            (source.locate(row, f"the text has {lengths[row]:,} characters") for row in rows),
            f"Metadata may have {limit:,} (VICINAL_MAX_METADATA_LENGTH).",
        )
    return text


def _integers(source: Source) -> pl.Series:
    """Fractions make the column one of numbers, as they do in JSON."""
    if _own_type(source) == "integer":
        return source.cells.series.cast(pl.Int64)
    found = distinct(source.cells, source.context.options)
    whole = [None if text is None else whole_number(text, source) for text in found.texts]
    if whole.count(None) == found.texts.count(None):
        return pl.Series(whole, dtype=pl.Int64).gather(found.codes)
    _refuse_codes(source, found)
    return read_column(source, "number")


def _refuse_codes(source: Source, found: Distinct) -> None:
    is_code = pl.Series(found.texts, dtype=pl.String).str.contains(_CODE).fill_null(False)
    faults = (
        source.locate(int(row), f"{show(found.texts[found.codes[row]])} is not a plain number")
        for row in np.flatnonzero(found.rows_where(is_code.to_list()))
    )
    if is_code.any():
        raise refusal(faults, "The dataset's metadata column holds integers.")
