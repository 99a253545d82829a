"""Weka's ARFF files, dense and sparse, and KEEL's, which add @inputs and @outputs.

Beyond what Weka reads, a row with a comma between all its cells may have empty ones, and spaces
inside unquoted ones. KEEL and many scripts write such rows.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import polars as pl

from vicinal.files import naming
from vicinal.files.faults import Locate, bad_line, refusal, show
from vicinal.files.formats import java_dates
from vicinal.files.formats.declarations import with_outputs
from vicinal.files.formats.head import Record
from vicinal.files.formats.layout import Layout
from vicinal.files.formats.lines import numbered_lines
from vicinal.files.formats.records import collect
from vicinal.files.grid import Context, FileColumn, Grid, Role, no_rows
from vicinal.files.text import MISSING_WORDS, missing_words
from vicinal.schemas.base import Notice
from vicinal.terms import ColumnType

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# An apostrophe inside a word opens no quote.
_WHOLE_QUOTED = rf"(?<![^\s,{{])(?:{_QUOTED})"
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.+)", re.IGNORECASE)
_VALUES = re.compile(rf"\{{((?:{_WHOLE_QUOTED}|[^}}])*+)")
_KEEL_LIST = re.compile(r"@(input|output)s?\b\s*+(.*)", re.IGNORECASE)
_CELL = re.compile(rf"\s*+((?:\d++\s++)?(?:{_QUOTED})|[^,]*+)\s*+(?:,|$)|[^,]*+,?")
_TOKEN = re.compile(rf"{_QUOTED}|[^\s,]++")
_BEFORE_COMMENT = re.compile(rf"(?:{_WHOLE_QUOTED}|[^%])*+")
_BEFORE_SPACED_COMMENT = re.compile(rf"(?:{_WHOLE_QUOTED}|[^%]|(?<=\S)%)*+")
_WEIGHT = re.compile(r"\{\s*+[-+]?[\d.]++(?:[eE][-+]?\d++)?\s*+\}")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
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
    values: tuple[str, ...] = ()
    """Those of a nominal attribute, as they are written."""
    pattern: str = ""
    """That of a date."""

    @property
    def is_string(self) -> bool:
        return self.type == "categorical" and not self.values

    @property
    def zero(self) -> str:
        """What a sparse row means by leaving the attribute out."""
        return self.values[0] if self.values else "0" if self.type == "numeric" else "?"


@dataclass
class _Header:
    attributes: list[_Attribute] = field(default_factory=list)
    inputs: list[int] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)


def is_arff(head: bytes) -> bool:
    return re.match(rb"(?i)(?:\s*+%[^\r\n]*+)*+\s*+@(relation|attribute)\s", head) is not None


def read(data: bytes, context: Context) -> Grid:
    stripped = ((number, line.strip()) for number, line in numbered_lines(data, context))
    lines = ((number, line) for number, line in stripped if line and not line.startswith("%"))
    header = _read_header(lines, context)
    attributes, weighted = header.attributes, list[int]()
    names = [attribute.name for attribute in attributes]
    # Counted first, because a few bytes of a sparse row stand for a whole dense one.
    n_sparse = data.count(b"\n{") + data.count(b"\r{")
    context.check_size(n_sparse, len(names))
    layout = Layout(names, True, len(names), [Record(0, [])], (), ())
    grid = collect(_records(lines, attributes, weighted), layout, context)

    others = set(range(len(names))) - set(header.inputs) if header.inputs else set()
    outputs = header.outputs or sorted(others)
    unused = others - set(outputs)
    columns = []
    for at, attribute in enumerate(attributes):
        cells = _column(grid.columns[at].series, attribute, context)
        if attribute.pattern and not context.is_overridden(at, names):
            cells = _dated(cells, attribute.pattern, grid.locate(at), context)
        columns.append(replace(cells, role="ignore") if at in unused else cells)
    message = "The rows have weights, which are not used: every row counts the same."
    notices = (Notice(code="unused_weights", message=message),) if weighted else ()
    grid = replace(grid, columns=columns, decimal=".", notices=notices)
    return with_outputs(grid, outputs, context)


def _read_header(lines: Iterator[tuple[int, str]], context: Context) -> _Header:
    header = _Header()
    for number, line in lines:
        if line.lower().startswith("@data") and header.attributes:
            return header
        if found := _ATTRIBUTE.fullmatch(line):
            header.attributes.append(_attribute(number, _unquote(found[1]), found[2]))
            context.check_size(0, len(header.attributes))
        elif found := _KEEL_LIST.fullmatch(line):
            listed = header.inputs if found[1].lower() == "input" else header.outputs
            listed += _positions(number, found[2], header.attributes)
        elif not line.lower().startswith("@relation"):
            rule = "An ARFF header has @relation, an @attribute for each column, and @data."
            raise bad_line(number, f"{show(line)} is not understood", rule)
    raise no_rows()


def _attribute(line: int, name: str, declared: str) -> _Attribute:
    if found := _VALUES.match(declared):
        return _Attribute(name, "categorical", tuple(_items(found[1])) or ("?",))
    word = re.split(r"\W", declared, maxsplit=1)[0]
    kind = _TYPES.get(word.lower())
    if kind is None:
        rule = "An attribute is numeric, string, date or a list of values."
        raise bad_line(line, f"the type {show(declared)} cannot be read", rule)
    pattern = _uncommented(declared[len(word) :], _BEFORE_COMMENT) if kind == "date" else ""
    return _Attribute(name, kind, pattern=_unquote(pattern))


def _positions(line: int, listed: str, attributes: list[_Attribute]) -> Iterator[int]:
    names = [attribute.name for attribute in attributes]
    exact = {name: at for at, name in enumerate(names)}
    for name in map(_unquote, _items(_uncommented(listed, _BEFORE_SPACED_COMMENT))):
        found = [exact[name]] if name in exact else naming.find(name, names)
        if len(found) != 1:
            rule = "@inputs and @outputs list attributes that are declared above them."
            raise bad_line(line, f"{show(name)} is not an attribute", rule)
        yield found[0]


def _records(
    lines: Iterator[tuple[int, str]], attributes: list[_Attribute], weighted: list[int]
) -> Iterator[Record]:
    """The cells with their quotes. The first line that has a weight is put in `weighted`."""
    # A file that declares a value such as 50% without quotes does not mean a comment by it.
    values = (value for attribute in attributes for value in attribute.values)
    has_percents = any("%" in value and _unquote(value) == value for value in values)
    before_comment = _BEFORE_SPACED_COMMENT if has_percents else _BEFORE_COMMENT
    zeros = [attribute.zero for attribute in attributes]
    for number, line in lines:
        if "%" in line:
            line = _uncommented(line, before_comment)
        if line.endswith("}") and (at := line.rfind("{")) > 0 and _WEIGHT.fullmatch(line, at):
            line = line[:at].rstrip().removesuffix(",").rstrip()
            weighted[:] = weighted or [number]
        if line.startswith("{") and line.endswith("}"):
            yield Record(number, _sparse(number, line[1:-1], zeros))
        elif len(cells := _split(line)) == len(zeros):
            yield Record(number, cells)
        else:
            # Weka would skip an empty cell, and so move the others to the wrong columns.
            is_gapless = all(cells[:-1]) or len(cells) > len(zeros)
            yield Record(number, _TOKEN.findall(line) if is_gapless else cells)


def _sparse(line: int, text: str, zeros: list[str]) -> list[str]:
    tokens = _TOKEN.findall(text)
    entries = [entry.split(maxsplit=1) for entry in _split(text) if entry]
    if len(tokens) % 2 == 0 and all(map(str.isdecimal, tokens[::2])):
        entries = [tokens[at : at + 2] for at in range(0, len(tokens), 2)]
    cells = zeros.copy()
    for index, *value in entries:
        if not (value and re.fullmatch("[0-9]{1,9}", index) and int(index) < len(cells)):
            rule = f"A sparse row lists an index below {len(cells)} and a value."
            raise bad_line(line, f"{show(' '.join([index, *value]))} is not understood", rule)
        cells[int(index)] = value[0]
    return cells


def _column(written: pl.Series, attribute: _Attribute, context: Context) -> FileColumn:
    """A bare ? is missing, and so is KEEL's <null>. NA or '?' is a value where it is declared."""
    marks = {"?", *{"<null>", "<NULL>", "<Null>"} - set(attribute.values)}
    series = written.set(written.is_in(marks), None)
    quoted = series.filter(series.str.contains("^['\"]")).unique().to_list()
    series = series.replace(quoted, list(map(_unquote, quoted))) if quoted else series
    declared = {_unquote(value) for value in attribute.values if value != "?"}
    if attribute.is_string:
        declared = set(map(_unquote, quoted))
    spared = (declared & MISSING_WORDS) - {"", *context.options.missing}
    role: Role | None = "meta" if attribute.is_string else None
    if not spared:
        return FileColumn(series, attribute.name, declared=attribute.type, role=role)
    series = series.str.strip_chars().str.normalize("NFC")
    series = series.set(series.is_in(set(missing_words(context.options)) - spared), None)
    return FileColumn(series, attribute.name, "verbatim", attribute.type, role)


def _dated(cells: FileColumn, pattern: str, locate: Locate, context: Context) -> FileColumn:
    missing, to_iso = missing_words(context.options), java_dates.reader(pattern)
    texts = [text for text in cells.series.unique(maintain_order=True) if text is not None]
    dates = {text: to_iso(text) for text in texts if text.strip() not in missing}
    if None in dates.values():
        faults = (
            locate(row, f"{show(text)} does not fit the declared pattern {show(pattern)}")
            for row, text in enumerate(cells.series)
            if dates.get(text, "") is None
        )
        raise refusal(faults, "Correct the cell or the pattern.")
    return replace(cells, series=cells.series.replace(dates)) if dates else cells


def _uncommented(text: str, before_comment: re.Pattern[str]) -> str:
    found = before_comment.match(text)
    return (found[0] if found else text).strip()


def _items(text: str) -> list[str]:
    """A list in the header, with commas or else with spaces."""
    items = list(filter(None, _split(text)))
    return items if len(items) > 1 else _TOKEN.findall(text)


def _split(text: str) -> list[str]:
    if "'" not in text and '"' not in text:
        return [cell.strip() for cell in text.split(",")]
    cells = (found for found in _CELL.finditer(text) if found[0])
    return [
        (found[0].removesuffix(",") if found[1] is None else found[1]).strip() for found in cells
    ]


def _unquote(cell: str) -> str:
    if not re.fullmatch(_QUOTED, cell):
        return cell
    return re.sub(r"\\(['\"\\%nrt])", lambda found: _ESCAPES.get(found[1], found[1]), cell[1:-1])
