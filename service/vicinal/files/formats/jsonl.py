"""JSON Lines of objects or of lists, and a JSON array of either."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import orjson
import polars as pl

from vicinal.errors import Fault
from vicinal.files.checks import check_limit, check_storable
from vicinal.files.faults import bad_line, refusal, show
from vicinal.files.formats.lines import numbered_lines, skipped_by_option
from vicinal.files.grid import Context, FileColumn, Grid
from vicinal.files.text import spell

_REMARKS = ("#", "//", "```")
_RULE = "Each row is a JSON object, or a list as long as the others, of single values and vectors."


@dataclass
class _SparseColumn:
    """The cells that a key has, kept sparse until the size of the whole table is known."""

    rows: list[int] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    all_text: bool = True
    has_lists: bool = False

    def add(self, row: int, value: object) -> None:
        self.rows.append(row)
        self.texts.append(_spell_list(value) if isinstance(value, list) else spell(value))
        self.has_lists |= isinstance(value, list)
        self.all_text &= isinstance(value, str)

    def dense(self, name: str, n_rows: int) -> FileColumn:
        places = np.full(n_rows, len(self.texts))
        places[self.rows] = np.arange(len(self.texts))
        series = pl.Series([*self.texts, None], dtype=pl.String).gather(places)
        cells = FileColumn(series, name.strip(), "text" if self.all_text else "written")
        return replace(cells, declared="vector") if self.has_lists else cells


def _spell_list(numbers: list[Any]) -> str:
    """As text, a vector takes less memory than as a list, and is read like any other."""
    try:
        return orjson.dumps(numbers).decode()
    except TypeError:  # An integer past 64 bits, or something that is no number.
        return json.dumps(numbers)


def is_json(head: bytes) -> bool:
    """Whether the text starts with an object or a list, and not with a header like `[mm],[g]`."""
    lines = (line.strip() for line in head.decode(errors="replace").splitlines())
    text = "\n".join(line for line in lines if line and not line.startswith(_REMARKS))
    return re.match(r'(\[\s*+)?\{\s*+"|\[\s*+\[|\[[-\d" tfn][^\n]*\](\n\[|$)', text) is not None


def read(data: bytes, context: Context) -> Grid:
    columns: dict[str | int, _SparseColumn] = {}
    lines: list[int] = []
    shape: int | None = None  # The width of a list, or -1 for an object.
    for line, row in _rows(data, context):
        if not isinstance(row, dict | list):
            raise bad_line(line, f"{show(row)} is not a row", _RULE)
        row_shape = len(row) if isinstance(row, list) else -1
        if shape not in (None, row_shape):
            raise bad_line(line, "the row has another shape than the first", _RULE)
        shape = row_shape
        context.check_size(len(lines) + 1, max(len(columns), len(row)))
        for key, value in enumerate(row) if isinstance(row, list) else row.items():
            column = columns.get(key) or columns.setdefault(key, _SparseColumn())
            if value is not None and str(key) not in context.options.ignore:
                if not isinstance(value, int | float):
                    _check_value(value, line, key)
                column.add(len(lines), value)
        lines.append(line)
    context.check_size(len(lines), len(columns))
    cells = [
        column.dense(key if isinstance(key, str) else "", len(lines))
        for key, column in columns.items()
    ]
    skipped = skipped_by_option(context)
    return Grid(cells, shape == -1, np.array(lines, np.int64), decimal=".", skipped=skipped)


def _rows(data: bytes, context: Context) -> Iterator[tuple[int, object]]:
    # Lines may start with a vector. In one document, a comma would stand between the lists.
    if re.match(rb"\s*+\[\s*+[\[{]", data) and not re.search(rb"\][ \r]*+\n\s*+\[", data):
        check_limit(len(data), "bytes of one JSON document", context.limits, "max_json_bytes")
        yield from enumerate(_parse(1, data.decode()), 1)
        return
    for number, line in numbered_lines(data, context):
        if line.strip() and not line.startswith(_REMARKS):
            check_limit(len(line), "bytes of one JSON document", context.limits, "max_json_bytes")
            yield number, _parse(number, line.rstrip())


def _parse(first_line: int, text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        detail = f"this is not JSON ({error.msg} at character {error.colno})"
        raise bad_line(first_line + error.lineno - 1, detail, _RULE) from error


def _check_value(value: object, line: int, key: str | int) -> None:
    def locate(_: int, detail: str) -> Fault:
        return Fault(detail, line=line, column=str(key).encode(errors="replace").decode())

    if isinstance(value, str):
        check_storable(value, 0, locate)
    elif not isinstance(value, list) or (value and isinstance(value[0], str | list | dict)):
        rule = f"{_RULE} Flatten this one, or leave it out with ignore=."
        raise refusal([locate(0, f"{show(value)} is not a single value")], rule)
