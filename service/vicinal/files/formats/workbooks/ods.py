"""OpenDocument spreadsheets."""

import io
import zipfile
from dataclasses import dataclass, field

from vicinal.errors import Unreadable
from vicinal.files.checks import check_expansion
from vicinal.files.formats.archives import members
from vicinal.files.formats.workbooks.calamine import follow_xml, open_parts
from vicinal.files.formats.workbooks.sheets import (
    BYTES_PER_CELL,
    Merge,
    read_workbook,
    refuse_stray,
)
from vicinal.files.grid import Context, Grid

_PARTS = ("mimetype", "META-INF/manifest.xml", "content.xml")
_CELL_TAGS = ("table:table-cell", "table:covered-table-cell")


def read(data: bytes, context: Context) -> Grid:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = dict(members(archive, _PARTS, context))
    if b"opendocument.spreadsheet" not in parts["mimetype"]:
        raise Unreadable("The file is an OpenDocument, but not a spreadsheet. Send an ods file.")
    if b"encryption-data" in parts["META-INF/manifest.xml"]:
        raise Unreadable("The workbook has a password. Save it without one.")
    survey = _Survey(context)
    follow_xml(parts["content.xml"], survey.start, survey.text, survey.end)
    return read_workbook(open_parts(parts.items(), survey.merges), context)


@dataclass
class _Survey:
    """Follows the XML, to find the merged cells and to add up what loading would take.

    calamine holds all sheets at once, as dense rectangles of values and of formulas, and a row,
    a cell or a space may say that it is repeated any number of times.
    """

    context: Context
    merges: list[list[Merge]] = field(default_factory=list)
    n_bytes: int = 0
    rows: range = range(0)
    columns: range = range(0)
    height: int = 0
    width: int = 0
    n_filled: int = 0
    in_sheet: bool = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        def count(name: str) -> int:
            return max(int(attributes.get(name, 1)), 1)

        if tag == "table:table":
            if self.in_sheet:
                raise ValueError("a sheet has a table inside it")
            self.in_sheet, self.rows, self.columns = True, range(0), range(0)
            self.merges.append([])
        elif tag == "table:table-row":
            self.rows = _next(self.rows, count("table:number-rows-repeated"))
            self.columns = range(0)
        elif tag in _CELL_TAGS and self.in_sheet:
            self.columns = _next(self.columns, count("table:number-columns-repeated"))
            down, across = count("table:number-rows-spanned"), count("table:number-columns-spanned")
            if down * across > 1:
                top, left = self.rows.start, self.columns.start
                self.merges[-1].append(Merge(range(top, top + down), range(left, left + across)))
            values = [
                text for key, text in attributes.items() if "value" in key or "formula" in key
            ]
            if values:
                self._fill(sum(map(len, values)))
        elif tag.startswith("text:"):
            self._fill(count("text:c"))

    def text(self, text: str) -> None:
        self.n_bytes += len(text) * self._n_copies()

    def end(self, tag: str) -> None:
        if tag == "table:table":
            refuse_stray(self.n_filled, self.height, self.width)
            self.n_bytes += 2 * self.height * self.width * BYTES_PER_CELL
            self.in_sheet, self.height, self.width, self.n_filled = False, 0, 0, 0
        elif tag in _CELL_TAGS:
            self.columns = range(self.columns.stop, self.columns.stop)
            return
        check_expansion(self.n_bytes, self.context.limits)

    def _n_copies(self) -> int:
        return (self.rows.stop - self.rows.start) * (self.columns.stop - self.columns.start)

    def _fill(self, n_characters: int) -> None:
        if n_copies := self._n_copies():
            self.n_bytes += n_characters * n_copies
            self.n_filled += n_copies
            self.height, self.width = self.rows.stop, max(self.width, self.columns.stop)


def _next(previous: range, count: int) -> range:
    return range(previous.stop, previous.stop + count)
