"""A query file written again with a column of labels, at the rows that the reader finds in it."""

import csv
import io
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, cast

import pyarrow as pa
import pyarrow.parquet as pq

from vicinal import admission
from vicinal.column_names import unused_name
from vicinal.dataset.signature import Signature, generated_name
from vicinal.errors import Invalid
from vicinal.files.checks import check_expansion
from vicinal.files.faults import bad_option, damage_reported
from vicinal.files.formats import read_grid
from vicinal.files.formats.archives import unpack
from vicinal.files.formats.dialect import SPACES, Dialect, guess_dialect
from vicinal.files.grid import Context, FileColumn, Grid
from vicinal.files.json_rows import decoder_of
from vicinal.files.later import read_later
from vicinal.files.text import mark, spell
from vicinal.schemas.classifying import ClassifyFileQuery
from vicinal.terms import Label

Labels = Sequence[Label | None]

_SIGNED_NUMBER = re.compile(r"[-+][\d.,]+(e[-+]?\d+)?")
_HEAD_LINES = 200
_BYTES_A_CELL = 64
# Proxies commonly allow 4 KiB for all of an answer's headers.
_MAX_WARNING_BYTES = 3000


@dataclass(frozen=True)
class LabelledFile:
    content: bytes
    format: str
    headers: dict[str, str]


def labelled(data: bytes, context: Context, answer: dict[str, Any]) -> LabelledFile:
    """`answer` is the classification of the file's rows."""
    options, signature = (
        cast(ClassifyFileQuery, context.options),
        cast(Signature, context.signature),
    )
    if options.include:
        raise bad_option("include", f"`include` adds to JSON, not to answer={options.answer}.")
    grid, content = read_later(data, context, signature), bytes(unpack(data, context)[0])
    admission.need(
        "labelled file", 4 * len(content) + _BYTES_A_CELL * len(grid) * len(grid.columns)
    )
    labels = answer["labels"] if isinstance(answer["labels"], list) else answer["labels"].tolist()
    name = unused_name(options.column, (cells.name for cells in grid.columns))
    format, encoding, warnings = grid.detected["format"], "utf-8", answer["warnings"]

    if format == "csv":
        encoding = grid.detected["encoding"]
        text = _separated(_lines(content, grid), grid, context, labels, name)
        try:
            content = text.encode(encoding)
        except UnicodeEncodeError:
            message = f"The labels do not fit the encoding {encoding}, so the output is UTF-8."
            warnings = [{"code": "encoding_changed", "message": message}, *warnings]
            content = text.removeprefix("\ufeff").encode(encoding := "utf-8-sig")
    elif format == "jsonl" and options.answer == "file":
        text = _json_rows(_lines(content, grid), grid, labels, name)
        content = text.encode(errors="backslashreplace")  # As JSON spells half a surrogate pair.
    else:
        grid = _with_ignored(grid, data, context)
        if format == "parquet" and options.answer == "file":
            column = pa.array(labels, pa.string() if signature.text_labels else pa.int64())
            content, encoding = _parquet(content, context, column, name), ""
        else:
            content, format = _as_csv(grid, labels, options.column).encode(), "csv"

    report = {"version": answer["version"], "format": format, "encoding": encoding or None}
    report |= {"n_rows": len(labels), "n_abstained": labels.count(None), "exact": answer["exact"]}
    report["warnings"] = _fitting_a_header(warnings)
    return LabelledFile(content, format, {"Vicinal-Report": json.dumps(report)})


def _fitting_a_header(warnings: list[Any]) -> list[Any]:
    n_bytes = 0
    for at, warning in enumerate(warnings):
        if (n_bytes := n_bytes + len(json.dumps(warning))) > _MAX_WARNING_BYTES:
            message = f"The JSON answer has {len(warnings) - at:,} more warnings."
            return [*warnings[:at], {"code": "more_warnings", "message": message}]
    return warnings


def _lines(content: bytes, grid: Grid) -> list[str]:
    """Each with its own ending."""
    return list(io.StringIO(content.decode(grid.detected["encoding"]), newline=""))


def _with_ignored(grid: Grid, data: bytes, context: Context) -> Grid:
    """Some readers leave an ignored column empty. Reading it also holds it to the limits."""
    if any(cells.series.null_count() == len(grid) for cells in grid.columns):
        options = context.options.model_copy(update={"ignore": []})
        with suppress(Invalid):
            whole = read_grid(data, replace(context, options=options))
            return whole if len(whole) == len(grid) else grid
    return grid


def _separated(lines: list[str], grid: Grid, context: Context, labels: Labels, name: str) -> str:
    """Adds a cell to each row, and leaves every other character as it is."""
    texts = (line.removeprefix("\ufeff").rstrip("\r\n") + "\n" for line in lines)
    numbered = list(enumerate(texts, 1))[context.options.skip_rows or 0 :]
    dialect = guess_dialect(numbered[:_HEAD_LINES], context, grid.detected["separator"])
    widths = {it.line: len(it.cells) for it in dialect.split(numbered, context, strict=False)}
    next_records = dict(pairwise([*widths, len(lines) + 1]))

    cells = {label: _quoted(_as_cell(label), dialect) for label in set(labels)}
    added = {grid.line(row): cells[label] for row, label in enumerate(labels)}
    width = max(len(grid.columns), *map(widths.__getitem__, added))
    if grid.header:
        skipped = {int(line) for _, numbers in grid.skipped for line in numbers}
        header = next(line for line in widths if line not in skipped)
        added[header] = _quoted(_as_cell(name), dialect)
        # R writes nothing above the row names, not even a separator.
        widths[header] = max(widths[header], len(grid.columns))

    is_padded = dialect.separator != SPACES and not grid.detected.get("collapsed_separators")
    for line, cell in added.items():
        last = next_records[line] - 2
        text, n_absent = lines[last].rstrip("\r\n"), is_padded * (width - widths[line])
        lines[last] = text + dialect.separator * (1 + n_absent) + cell + lines[last][len(text) :]
    return "".join(lines)


def _quoted(text: str, dialect: Dialect) -> str:
    # A spreadsheet may split at its own separator, whichever the file has.
    is_bare = {dialect.separator, dialect.quote, *',;\t"\r\n'}.isdisjoint(text)
    if is_bare and (text or dialect.separator != SPACES):
        return text
    return dialect.quote + text.replace(dialect.quote, 2 * dialect.quote) + dialect.quote


def _json_rows(lines: list[str], grid: Grid, labels: Labels, name: str) -> str:
    def extended(row: Any, label: Label | None) -> str:
        whole = [*row, label] if isinstance(row, list) else {**row, name: label}
        return json.dumps(whole, ensure_ascii=False)

    lines[0] = lines[0].removeprefix("\ufeff")
    if re.match(r"\s*+\[\s*+[\[{]", text := "".join(lines), re.ASCII):
        return "[\n" + ",\n".join(map(extended, json.loads(text), labels, strict=True)) + "\n]\n"
    for row, label in enumerate(labels):
        at = grid.line(row) - 1
        lines[at] = extended(json.loads(lines[at].rstrip()), label) + "\n"
    return "".join(lines)


def _parquet(content: bytes, context: Context, labels: Any, name: str) -> bytes:
    with damage_reported("parquet"):
        file = pq.ParquetFile(pa.BufferReader(content))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = (group.column(at) for group in groups for at in range(group.num_columns))
        # An ignored column of lists has not been measured yet.
        check_expansion(8 * sum(chunk.num_values for chunk in chunks), context.limits)
        pq.write_table(file.read().append_column(name, labels), sink := io.BytesIO())
    return sink.getvalue()


def _as_csv(grid: Grid, labels: Labels, column: str) -> str:
    names = [cells.name for cells in grid.columns]
    if not grid.header:
        names = [name or generated_name(at) for at, name in enumerate(names)]
    header = map(_as_cell, [*names, unused_name(column, names)])
    columns = map(grid.read, range(len(grid.columns)))
    rows = zip(*map(_texts, columns), map(_as_cell, labels), strict=True)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(chain([header], rows))
    return text.getvalue()


def _texts(cells: FileColumn) -> list[str]:
    values = cells.series.to_list()
    if cells.stored:
        decode = decoder_of(cells.stored)
        values = [None if cell is None else decode(cell) for cell in values]
    texts = ("" if cell is None or cell != cell else spell(cell) for cell in values)
    return [text if _SIGNED_NUMBER.fullmatch(text) else _as_cell(text) for text in texts]


def _as_cell(value: Label | None) -> str:
    """As text that no spreadsheet runs as a formula."""
    if not isinstance(value, str) or not value or value[0].isalnum():
        return "" if value is None else str(value)
    return mark(value, even_if_typed=False)
