"""Adding labels to a file of any format, at the rows that the server's reader finds in it."""

import csv
import io
import json
import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from vicinal.cli.separated import Ending, Separated, as_cell
from vicinal.client.local import LocalFile
from vicinal.client.naming import unused_name
from vicinal.dataset.signature import generated_name
from vicinal.files.formats.dialect import SPACES
from vicinal.files.formats.head import Record
from vicinal.files.grid import FileColumn
from vicinal.files.json_rows import decoder_of
from vicinal.files.text import spell
from vicinal.terms import Label

Labels = Sequence[Label | None]

_SIGNED_NUMBER = re.compile(r"[-+][\d.,]+(e[-+]?\d+)?")


def separated(file: LocalFile) -> Separated:
    grid, records, dialect = file.grid, file.records, file.dialect
    next_lines = [record.line for record in records[1:]] + [len(file.lines) + 1]
    last_lines = {record.line: after - 2 for record, after in zip(records, next_lines, strict=True)}
    by_line = {record.line: record for record in records}
    rows = [by_line[grid.line(at)] for at in range(len(grid))]
    width = max(len(grid.columns), *(len(record.cells) for record in rows))
    is_counted = dialect.separator != SPACES and not grid.detected.get("collapsed_separators")

    def ending(record: Record, n_implied: int = 0) -> Ending:
        return Ending(last_lines[record.line], is_counted * (width - len(record.cells) - n_implied))

    header = None
    if file.header:
        # R writes nothing above the row names, not even a separator.
        header = ending(file.header, max(len(grid.columns) - len(file.header.cells), 0))
    endings = list(map(ending, rows))
    return Separated(
        file.lines, dialect.separator, _names(file), header, endings, dialect.quote, file.encoding
    )


def parquet(file: LocalFile, labels: Labels, column: str) -> bytes:
    table = pq.read_table(pa.BufferReader(file.content))
    table = table.append_column(unused_name(column, table.column_names), pa.array(labels))
    pq.write_table(table, sink := io.BytesIO())
    return sink.getvalue()


def json_rows(file: LocalFile, labels: Labels, column: str) -> bytes:
    name = unused_name(column, _names(file))

    def extended(row: Any, label: Label | None) -> str:
        whole = [*row, label] if isinstance(row, list) else {**row, name: label}
        return json.dumps(whole, ensure_ascii=False)

    lines = [line.removeprefix("\ufeff") for line in file.lines]
    if "".join("".join(lines[:100]).split()).startswith(("[[", "[{")):
        rows = map(extended, json.loads("".join(lines)), labels)
        return ("[\n" + ",\n".join(rows) + "\n]\n").encode()
    for row, label in enumerate(labels):
        at = file.grid.line(row) - 1
        lines[at] = extended(json.loads(lines[at]), label) + "\n"
    return "".join(lines).encode()


def as_csv(file: LocalFile, labels: Labels, column: str) -> bytes:
    names = _names(file)
    if not file.grid.header:
        names = [name or generated_name(at) for at, name in enumerate(names)]
    header = map(as_cell, [*names, unused_name(column, names)])
    rows = zip(*map(_texts, file.grid.columns), map(as_cell, labels), strict=True)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(chain([header], rows))
    return text.getvalue().encode()


def _names(file: LocalFile) -> list[str]:
    return [cells.name for cells in file.grid.columns]


def _texts(cells: FileColumn) -> list[str]:
    values = cells.series.to_list()
    if cells.stored:
        values = [None if cell is None else decoder_of(cells.stored)(cell) for cell in values]
    texts = ("" if cell is None or cell != cell else spell(cell) for cell in values)
    return [text if _SIGNED_NUMBER.fullmatch(text) else as_cell(text) for text in texts]
