"""The text of a cell: when it is missing, how it is tidied, and how it is marked as plain text.

An apostrophe marks text that would be taken for something else, as it does in a spreadsheet.
Exports write the mark and imports remove it, so the rules for both are here.
"""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
import pyarrow.compute as pc
from numpy.typing import NDArray

from vicinal.errors import Fault
from vicinal.files.checks import INT64
from vicinal.files.dates import DATE_START
from vicinal.files.faults import Locate
from vicinal.files.grid import FileColumn
from vicinal.schemas.reading import FileOptions
from vicinal.terms import MAX_EXACT_INTEGER

MISSING_WORDS = frozenset(
    [
        "",
        "NA",
        "N/A",
        "n/a",
        *("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"),
        "<NA>",
        "?",
        "nan",
        "NaN",
        "NAN",
        "null",
        "Null",
        "NULL",
        r"\N",
    ]
)
# Python and polars both understand these two.
FORMULA = r"^'*\s*[=+\-@]|^'*[\t\r]"
LOOKS_TYPED = (
    rf"(?i)^[-+−(]?[.,]?\d[\d.,\s/:etz+\-−)]*$|^(true|false|[-+]?inf(inity)?)$|{DATE_START}"
)

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


@dataclass(frozen=True)
class Distinct:
    """A column as the different ways its cells are written, tidied. None is a missing cell."""

    texts: list[str | None]
    codes: NDArray[np.uint32]
    """Each row's position in `texts`."""
    is_text: bool
    """Whether the file says that these are text, whatever they look like."""

    def rows_where(self, chosen: list[bool]) -> NDArray[np.bool_]:
        return np.array(chosen, bool)[self.codes]

    def locate_first(self, locate: Locate) -> Locate:
        def fault(at: int, detail: str) -> Fault:
            return locate(int(np.argmax(self.codes == at)), detail)

        return fault

    def integers(self) -> list[int | None] | None:
        """The cells as integers, if every one is a plainly written integer."""
        if self.is_text or any(plain_integer(text) is None for text in self.texts if text):
            return None
        return [None if text is None else int(text) for text in self.texts]


def distinct(cells: FileColumn, options: FileOptions) -> Distinct:
    # Not as string views, among which pyarrow takes a null for an empty text.
    strings = as_text(cells.series).to_arrow(compat_level=pl.CompatLevel.oldest())
    encoded = pc.dictionary_encode(strings, null_encoding="encode")
    codes = encoded.indices.to_numpy().view(np.uint32)
    written: list[str | None] = encoded.dictionary.to_pylist()
    if cells.strings == "verbatim":
        return Distinct(written, codes, is_text=cells.series.dtype == pl.String)
    missing = missing_words(options)
    texts = [text and (text[1:] if _is_marked(text) else _tidy(text, missing)) for text in written]
    is_text = cells.strings == "text" or any(map(_is_marked, filter(None, written)))
    return Distinct(
        [text if raw else None for text, raw in zip(texts, written, strict=True)], codes, is_text
    )


def missing_words(options: FileOptions) -> Collection[str]:
    return {"", *options.missing} if options.missing else MISSING_WORDS


def plain_integer(text: str) -> int | None:
    return int(text) if _PLAIN_INTEGER.fullmatch(text) and int(text) in INT64 else None


def looks_typed(text: str) -> bool:
    """Whether the text looks like a number, a date or a truth value."""
    return re.match(LOOKS_TYPED, text) is not None


def as_text(series: pl.Series) -> pl.Series:
    """Typed cells as a text file would spell them, whole numbers without a point."""
    if isinstance(series.dtype, pl.Array):
        numbers = pl.first().cast(pl.List(pl.Float64)).cast(pl.List(pl.String)).list.join(", ")
        return series.to_frame().select(pl.format("[{}]", numbers)).to_series()
    if not series.dtype.is_float():
        return series.cast(pl.String)
    cell = pl.first().cast(pl.Float64).fill_nan(None)
    whole = (cell == cell.floor()) & (cell.abs() <= MAX_EXACT_INTEGER)
    integer = cell.cast(pl.Int64, strict=False).cast(pl.String)
    spelled = pl.when(whole).then(integer).otherwise(cell.cast(pl.String))
    return series.to_frame().select(spelled).to_series()


def spell(value: object) -> str:
    """One typed cell, as `as_text` spells a column of them."""
    if isinstance(value, float) and value.is_integer() and abs(value) <= MAX_EXACT_INTEGER:
        return str(int(value))
    if isinstance(value, date):
        return value.isoformat()
    return str(value).lower() if isinstance(value, bool) else str(value)


def mark(text: str, even_if_typed: bool) -> str:
    """The text as a CSV file must hold it, for it to be read back unchanged."""
    needed = _is_fragile(text) or _is_marked(text) or (even_if_typed and looks_typed(text))
    return f"'{text}" if needed else text


def unmark(text: str) -> str:
    return text[1:] if _is_marked(text) else text.strip()


def _tidy(text: str, missing: Collection[str]) -> str | None:
    text = text.strip()
    return None if text in missing else unicodedata.normalize("NFC", text)


def _is_fragile(text: str) -> bool:
    return _tidy(text, MISSING_WORDS) != text or re.match(FORMULA, text) is not None


def _is_marked(text: str) -> bool:
    bare = text.lstrip("'")
    return bare != text and (_is_fragile(bare) or looks_typed(bare))
