"""Excel workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field

from vicinal.files.checks import check_expansion
from vicinal.files.faults import show
from vicinal.files.formats.archives import members
from vicinal.files.formats.workbooks.calamine import follow_xml, open_parts
from vicinal.files.formats.workbooks.sheets import BYTES_PER_CELL, read_workbook, refuse_stray
from vicinal.files.grid import Context, Grid

_REFERENCE = re.compile(r"\$?([A-Za-z]*)\$?([0-9]*)")


def read(data: bytes, context: Context) -> Grid:
    return read_workbook(open_parts(_measured_parts(data, context)), context)


def _measured_parts(data: bytes, context: Context) -> Iterator[tuple[str, bytes]]:
    """The workbook's XML, once it is known to fit in memory.

    calamine holds a sheet as a dense rectangle, copies a shared string into each cell that uses
    it, and believes declared counts. A tiny file can ask for any amount in each of those ways.
    """
    size = _Size(context)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = dict.fromkeys(n for n in archive.namelist() if n.endswith((".xml", ".rels")))
        strings_first = sorted(names, key=lambda name: "sharedstrings" not in name.lower())
        for name, xml in members(archive, strings_first, context):
            size.measure(xml)
            yield name, re.sub(rb"""\suniqueCount\s*=\s*["']\d+["']""", b"", xml, count=1)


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
    n_filled: int = 0
    inside: str = ""

    def measure(self, xml: bytes) -> None:
        self.row = self.column = self.n_rows = self.n_columns = self.n_filled = 0
        self.inside = ""
        follow_xml(xml, self._start, self._text)
        refuse_stray(self.n_filled, self.n_rows, self.n_columns)
        area = self.n_rows * self.n_columns
        check_expansion(self.n_bytes + area * BYTES_PER_CELL, self.context.limits)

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
            self.n_filled += 1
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
