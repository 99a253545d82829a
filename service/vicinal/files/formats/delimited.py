"""CSV, TSV and space-aligned text.

The dialect and the layout are found on the head of the file. A regular body is then parsed once
by polars, numbers straight to Float64. polars pads short rows and cannot name a line, so whenever
it fails or may have padded, the `csv` module reads the body row by row instead.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from vicinal.errors import Invalid, TooLarge
from vicinal.files.formats.dialect import SPACES, Dialect, describe, guess_dialect
from vicinal.files.formats.head import Record
from vicinal.files.formats.layout import Layout, find_layout
from vicinal.files.formats.lines import numbered_lines, skipped_by_option
from vicinal.files.formats.quotes import count_line_breaks, line_break_notices
from vicinal.files.formats.records import collect, laid_out
from vicinal.files.formats.summaries import refuse_other_rows
from vicinal.files.grid import Context, Grid
from vicinal.files.numbers import grouping_notices, guess_decimal, has_large
from vicinal.files.roles import may_need_text
from vicinal.files.text import MISSING_WORDS
from vicinal.schemas.reading import DecimalMark

_HEAD_ROWS = 200
_MAX_HEAD_LINES = 100_000
_HEAD_CHARACTERS = 16_384
_MIN_HEAD_ROWS = 6
_MAX_SAMPLED_CELLS = 20_000
_CHUNK_BYTES = 1 << 18
_PLAIN_NUMBER = re.compile(r" *[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
# polars takes text that starts with one of these for a zlib stream, or drops the mark.
_SNIFFED_BY_POLARS = (b"x\x01", b"x^", b"x\xda", b"\x1f", b"\xef\xbb\xbf")


def read(data: bytes, context: Context) -> Grid:
    lines = _head(numbered_lines(data, context))
    announced = re.fullmatch(r'"?sep=([^\w"\'])"?\s*', lines[0][1], re.I) if lines else None
    dialect = guess_dialect(lines[bool(announced) :], context, announced[1] if announced else None)
    head = list(dialect.split(lines[bool(announced) :], context, strict=False))
    layout = find_layout(head, context)
    cells = [cell for record in layout.sample for cell in record.cells][:_MAX_SAMPLED_CELLS]
    decimal = context.options.decimal or guess_decimal(cells)

    grid = _read_regular(data, dialect, layout, decimal, context)
    if grid is None:
        grid = _read_row_by_row(data, dialect, head, layout, context)
    refuse_other_rows(grid, context)
    doubts = grouping_notices(cells) if dialect.separator == ";" and not decimal else []
    announcement = [lines[0][0]] if announced else []
    grid = replace(
        grid,
        decimal=decimal,
        skipped=(*skipped_by_option(context), ("option", announcement), *grid.skipped),
        notices=(*grid.notices, *doubts, *line_break_notices(grid, data, dialect)),
    )
    return grid.with_detected(separator=dialect.separator)


def _head(lines: Iterator[tuple[int, str]]) -> list[tuple[int, str]]:
    head, n_characters, n_filled = [], 0, 0
    for number, line in islice(lines, _MAX_HEAD_LINES):
        head.append((number, line))
        n_characters += len(line)
        n_filled += bool(line.strip(" \t\n,;"))
        if n_filled >= (_MIN_HEAD_ROWS if n_characters > _HEAD_CHARACTERS else _HEAD_ROWS):
            break
    return head


def _read_row_by_row(
    data: bytes, dialect: Dialect, head: list[Record], layout: Layout, context: Context
) -> Grid:
    def records() -> Iterator[Record]:
        first_line = head[0].line
        lines = (line for line in numbered_lines(data, context) if line[0] >= first_line)
        return dialect.split(lines, context)

    advice = f"The separator was taken to be {describe(dialect.separator)} (see separator=). "
    try:
        return collect(records(), layout, context, advice)
    except Invalid:
        with suppress(Invalid):
            collapsed = find_layout(list(_collapse(head)), context)
            grid = collect(_collapse(records()), collapsed, context)
            return grid.with_detected(collapsed_separators=True)
        raise


def _collapse(records: Iterable[Record]) -> Iterator[Record]:
    return (Record(line, [cell for cell in cells if cell.strip()]) for line, cells in records)


def _read_regular(
    data: bytes, dialect: Dialect, layout: Layout, decimal: DecimalMark | None, context: Context
) -> Grid | None:
    """The body as polars reads it, or None unless that is sure to be right."""
    if not _suits_polars(data, dialect, layout, context):
        return None
    floats = _float_columns(data, layout, decimal, context)
    frame = _parse(data, dialect, layout, floats, decimal) if floats else None
    if frame is None or _needs_spelling(frame, floats):
        frame = _parse(data, dialect, layout, {}, None)
    if frame is None:
        return None

    lines = np.arange(len(frame)) + layout.sample[0].line
    if dialect.quote.encode() in data and pl.String in frame.dtypes:
        breaks = count_line_breaks(frame)
        lines += np.cumsum(breaks) - breaks
    padding = [pl.repeat(None, len(frame), dtype=pl.String, eager=True)]
    columns = frame.get_columns() + padding * (len(layout.names) - frame.width)
    grid = laid_out(columns, lines, layout, context)

    blank = _blank_rows(frame)
    maybe_short = frame[:, layout.n_required - 1].is_null().to_numpy() & ~blank
    if maybe_short.any() and not _all_full_width(data, dialect, layout, frame, blank):
        return None
    return grid.without(blank, "blank")


def _suits_polars(data: bytes, dialect: Dialect, layout: Layout, context: Context) -> bool:
    first = layout.sample[0]
    quote = dialect.quote.encode()
    if (
        dialect.separator == SPACES
        or context.options.skip_footer
        or data.startswith(_SNIFFED_BY_POLARS)
        or not layout.n_required <= len(first.cells) <= len(layout.names)
        or (b"\r" in data and _count(data, b"\r") != data.count(b"\r\n"))
        or (quote in data and b" " + quote in data)
    ):
        return False
    n_lines = _count(data, b"\n") + 1 - first.line
    # Lines may be blank or inside quotes, so a file near the limit needs its rows counted.
    context.check_size(n_lines // 2 - 1000, len(layout.names))
    try:
        context.check_size(n_lines + (not data.endswith(b"\n")), len(layout.names))
    except TooLarge:
        return False
    return True


def _float_columns(
    data: bytes, layout: Layout, decimal: DecimalMark | None, context: Context
) -> dict[int, str]:
    """The features that start as plain numbers, each with the word it has for a missing cell."""
    # polars takes a point for a decimal mark even beside decimal commas, where it groups digits.
    if context.options.missing or (decimal == "," and b"." in data):
        return {}
    rows = [record.cells for record in layout.sample]
    width = len(rows[0])
    columns = [{cells[at] for cells in rows if at < len(cells)} - {""} for at in range(width)]
    filled = [at for at, cells in enumerate(columns) if cells]
    special = may_need_text(layout.names, filled, context) | context.spelled
    # A column that is declared as anything but numbers keeps its spelling.
    special |= {at for at, each in enumerate(layout.declarations) if not each.is_plain_number}
    floats = {}
    for at in filled:
        words, numbers = columns[at] & MISSING_WORDS, columns[at] - MISSING_WORDS
        if at not in special and numbers and all(map(_PLAIN_NUMBER.fullmatch, numbers)):
            floats[at] = min(words, default="")
    return floats


def _parse(
    data: bytes, dialect: Dialect, layout: Layout, floats: dict[int, str], mark: DecimalMark | None
) -> pl.DataFrame | None:
    first = layout.sample[0]
    schema = {str(at): pl.Float64 if at in floats else pl.String for at in range(len(first.cells))}
    try:
        return pl.read_csv(
            data,
            has_header=False,
            separator=dialect.separator,
            quote_char=dialect.quote,
            skip_lines=first.line - 1,
            schema=schema,
            null_values={str(at): word for at, word in floats.items() if word} or None,
            decimal_comma=mark == ",",
        )
    except pl.exceptions.PolarsError, pl.exceptions.PanicException:
        return None


def _needs_spelling(frame: pl.DataFrame, floats: dict[int, str]) -> bool:
    """A large number may have been rounded, and a row of missing-value words now looks blank."""
    if any(has_large(frame[:, at]) for at in floats):
        return True
    return any(floats.values()) and bool(_blank_rows(frame).any())


def _blank_rows(frame: pl.DataFrame) -> np.ndarray:
    if any(series.dtype != pl.String and not series.has_nulls() for series in frame):
        return np.zeros(len(frame), bool)
    text = pl.col(pl.String).str.strip_chars().fill_null("") == ""
    blank = frame.select(pl.all_horizontal(pl.col(pl.Float64).is_null(), text))
    return blank.to_series().to_numpy()


def _all_full_width(
    data: bytes, dialect: Dialect, layout: Layout, frame: pl.DataFrame, blank: np.ndarray
) -> bool:
    """No row is too long, so none is short if the separators add up."""
    if blank.any() or dialect.quote.encode() in data:
        return False
    start = 0
    for _ in range(layout.sample[0].line - 1):
        start = data.index(b"\n", start) + 1
    return _count(data, dialect.separator.encode(), start) == len(frame) * (frame.width - 1)


def _count(data: bytes, byte: bytes, start: int = 0) -> int:
    """`bytes.count`, with vector instructions."""
    array = np.frombuffer(data, np.uint8)
    chunks = (array[at : at + _CHUNK_BYTES] for at in range(start, len(data), _CHUNK_BYTES))
    return sum(int(np.count_nonzero(chunk == byte[0])) for chunk in chunks)
