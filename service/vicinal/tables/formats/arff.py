"""Weka's ARFF files, dense and sparse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from vicinal.tables.faults import bad_line, show
from vicinal.tables.formats.layout import Layout, Record
from vicinal.tables.formats.lines import numbered_lines
from vicinal.tables.formats.records import collect
from vicinal.tables.grid import Context, Grid, no_rows
from vicinal.terms import ColumnType

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.+)", re.IGNORECASE)
_CELL = re.compile(rf"\s*+((?:\d++\s++)?(?:{_QUOTED})|[^,]*+)\s*+(?:,|$)|[^,]*+,?")
_TYPES: dict[str, ColumnType] = {
    "numeric": "numeric",
    "real": "numeric",
    "integer": "numeric",
    "string": "categorical",
    "date": "date",
}


@dataclass(frozen=True)
class _Attribute:
    name: str
    type: ColumnType
    zero: str
    """What a sparse row means by leaving the attribute out."""


def is_arff(head: bytes) -> bool:
    return re.match(rb"(?i)(?:\s*+%[^\r\n]*+)*+\s*+@(relation|attribute)\s", head) is not None


def read(data: bytes, context: Context) -> Grid:
    stripped = ((number, line.strip()) for number, line in numbered_lines(data, context))
    lines = ((number, line) for number, line in stripped if line and not line.startswith("%"))
    attributes = _read_header(lines, context)
    names = [attribute.name for attribute in attributes]
    # Counted first, because a few bytes of a sparse row stand for a whole dense one.
    context.check_size(data.count(b"{") - 2 * len(names), len(names))
    records = (Record(number, _cells(number, line, attributes)) for number, line in lines)
    layout = Layout(names, True, len(names), [Record(0, [])], (), ())
    grid = collect(records, layout, context)
    columns = [
        replace(cells, declared=attribute.type)
        for cells, attribute in zip(grid.columns, attributes, strict=True)
    ]
    return replace(grid, columns=columns, decimal=".")


def _read_header(lines: Iterator[tuple[int, str]], context: Context) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes
        if found := _ATTRIBUTE.fullmatch(line):
            attributes.append(_attribute(number, _unquote(found[1]), found[2]))
            context.check_size(0, len(attributes))
        elif not line.lower().startswith(("@relation", "@input", "@output")):
            rule = "An ARFF header has @relation, an @attribute for each column, and @data."
            raise bad_line(number, f"{show(line)} is not understood", rule)
    raise no_rows()


def _attribute(line: int, name: str, declared: str) -> _Attribute:
    if declared.startswith("{"):
        return _Attribute(name, "categorical", _unquote(_split(declared[1:].partition("}")[0])[0]))
    kind = _TYPES.get(re.split(r"\W", declared.lower(), maxsplit=1)[0])
    if kind is None:
        rule = "An attribute is numeric, string, date or a list of values."
        raise bad_line(line, f"the type {show(declared)} cannot be read", rule)
    return _Attribute(name, kind, "0" if kind == "numeric" else "")


def _cells(number: int, line: str, attributes: list[_Attribute]) -> list[str]:
    if not (line.startswith("{") and line.endswith("}")):
        return [_unquote(cell) for cell in _split(line)]
    cells = [attribute.zero for attribute in attributes]
    for entry in filter(None, _split(line[1:-1])):
        found = re.fullmatch(r"([0-9]{1,9})\s+(.+)", entry)
        if not found or int(found[1]) >= len(cells):
            rule = f"A sparse row lists an index below {len(cells)} and a value."
            raise bad_line(number, f"{show(entry)} is not understood", rule)
        cells[int(found[1])] = _unquote(found[2])
    return cells


def _split(text: str) -> list[str]:
    if "'" not in text and '"' not in text:
        return [cell.strip() for cell in text.split(",")]
    cells = (found for found in _CELL.finditer(text) if found[0])
    return [
        (found[0].removesuffix(",") if found[1] is None else found[1]).strip() for found in cells
    ]


def _unquote(cell: str) -> str:
    return re.sub(r"\\(['\"\\%])", r"\1", cell[1:-1]) if re.fullmatch(_QUOTED, cell) else cell
