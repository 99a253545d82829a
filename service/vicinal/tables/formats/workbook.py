"""Excel workbooks. python-calamine gives the cells, which are then read like those of a CSV."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from xml.parsers import expat

from python_calamine import CalamineSheet, CalamineWorkbook

from vicinal.schemas.base import Notice
from vicinal.schemas.reading import DecimalMark
from vicinal.tables import naming
from vicinal.tables.checks import check_expansion
from vicinal.tables.faults import show, show_all
from vicinal.tables.formats.layout import Record, find_layout
from vicinal.tables.formats.lines import skipped_by_option
from vicinal.tables.formats.records import collect, refuse_totals
from vicinal.tables.grid import Context, Grid, no_rows
from vicinal.tables.numbers import grouping_notices, guess_decimal
from vicinal.tables.text import spell

_HEAD_ROWS = 100
_BYTES_PER_CELL = 32
_REFERENCE = re.compile(r"\$?([A-Za-z]*)\$?([0-9]*)")


def read(data: bytes, context: Context) -> Grid:
    book = CalamineWorkbook.from_filelike(_measured_copy(data, context))
    sheet, notices = _choose_sheet(book, context.options.sheet)
    context.check_size(sheet.height // 2 - _HEAD_ROWS, sheet.width)
    first_line = (sheet.start or (0, 0))[0] + 1
    rows: Sequence[Sequence[object]] = sheet.to_python(preserve_errors=True)
    texts = [cell for row in rows[:_HEAD_ROWS] for cell in row if isinstance(cell, str)]
    decimal = context.options.decimal or guess_decimal(texts)
    records = (
        Record(line, [_spell(cell, decimal) for cell in row])
        for line, row in enumerate(rows, first_line)
        if line > (context.options.skip_rows or 0)
    )
    head = list(islice(records, _HEAD_ROWS))
    grid = collect(chain(head, records), find_layout(head, context), context)
    refuse_totals(grid, context)
    skipped = (*skipped_by_option(context), *grid.skipped)
    notices += [] if decimal else grouping_notices(texts)
    grid = replace(grid, decimal=decimal, skipped=skipped, notices=(*grid.notices, *notices))
    return grid.with_detected(sheet=sheet.name)


def _spell(cell: object, decimal: DecimalMark | None) -> str:
    """Numbers get the mark that the sheet's text uses. An error is its code."""
    if isinstance(cell, float):
        return spell(cell).replace(".", decimal or ".")
    return spell(getattr(cell, "value", cell))


def _choose_sheet(book: CalamineWorkbook, chosen: str | None) -> tuple[CalamineSheet, list[Notice]]:
    """By default, the first with several columns: one with fewer is a cover or a note."""
    names = book.sheet_names
    load = partial(book.get_sheet_by_index, load_merged_cells=False)
    if chosen is not None:
        return load(naming.resolve(chosen, names, "sheet")), []
    sheet = max(map(load, range(len(names))), key=lambda each: min(each.width, 2), default=None)
    if sheet is None or sheet.start is None:
        raise no_rows()
    message = f"Of the sheets {show_all(names)}, only {show(sheet.name)} is read (see sheet=)."
    return sheet, [Notice(code="other_sheets", message=message)] if len(names) > 1 else []


def _measured_copy(data: bytes, context: Context) -> io.BytesIO:
    """The workbook's XML, once it is known to fit in memory.

    calamine holds a sheet as a dense rectangle, copies a shared string into each cell that uses
    it, and believes declared counts. A tiny file can ask for any amount in each of those ways.
    """
    copy, size = io.BytesIO(), _Size(context)
    with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(copy, "w") as plain:
        parts = {
            part.filename: part
            for part in archive.infolist()
            if part.filename.endswith((".xml", ".rels"))
        }
        check_expansion(sum(part.file_size for part in parts.values()), context.limits)
        for name in sorted(parts, key=lambda name: "sharedstrings" not in name.lower()):
            with archive.open(parts[name]) as member:
                xml = member.read(parts[name].file_size)
            size.measure(xml)
            plain.writestr(name, re.sub(rb"""\suniqueCount\s*=\s*["']\d+["']""", b"", xml, count=1))
    copy.seek(0)
    return copy


@dataclass
class _Size:
    """Follows the XML of a workbook's parts, and adds up what loading them would take."""

    context: Context
    string_lengths: list[int] = field(default_factory=list)
    n_bytes: int = 0
    row: int = 0
    column: int = 0
    n_rows: int = 0
    n_columns: int = 0
    inside: str = ""

    def measure(self, xml: bytes) -> None:
        self.row = self.column = self.n_rows = self.n_columns = 0
        self.inside = ""
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.CharacterDataHandler = self._text
        parser.Parse(xml, True)
        area = self.n_rows * self.n_columns
        check_expansion(self.n_bytes + area * _BYTES_PER_CELL, self.context.limits)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "si":
            self.inside = "string"
            self.string_lengths.append(0)
        elif tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif tag == "c":
            self.inside = "shared" if attributes.get("t") == "s" else "cell"
            self._move_to(attributes.get("r", ""))
        elif tag in ("v", "is"):  # Cells that are only formatted take no room.
            self.n_rows = max(self.n_rows, self.row)
            self.n_columns = max(self.n_columns, self.column)

    def _move_to(self, reference: str) -> None:
        found = _REFERENCE.fullmatch(reference)
        if found is None or len(reference) > 12:
            raise ValueError(f"{show(reference)} is not the address of a cell")
        letters = reversed(found[1].upper())
        column = sum((ord(letter) - ord("A") + 1) * 26**at for at, letter in enumerate(letters))
        self.row, self.column = int(found[2] or self.row), column or self.column + 1

    def _text(self, text: str) -> None:
        if self.inside == "string":
            self.string_lengths[-1] += len(text)
        elif self.inside == "shared" and text.strip().isdecimal():
            self.n_bytes += sum(self.string_lengths[int(text) : int(text) + 1])
