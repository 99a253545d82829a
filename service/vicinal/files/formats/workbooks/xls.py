"""The workbooks of Excel 97 to 2003.

calamine loads all sheets at once and believes the sizes that they declare. xlrd loads one at a
time, shares repeated text, and holds a sheet to the format's 65,536 rows of 256 cells.
"""

import io
from datetime import datetime
from typing import Any

import xlrd
from python_calamine import CellError, CellErrorType

from vicinal.errors import Unreadable
from vicinal.files.checks import check_expansion
from vicinal.files.formats.workbooks.sheets import (
    BYTES_PER_CELL,
    Merge,
    Rows,
    Sheet,
    Workbook,
    read_workbook,
    refuse_stray,
)
from vicinal.files.grid import Context, Grid

MAGIC = b"\xd0\xcf\x11\xe0"

_EMPTY = (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK)


def read(data: bytes, context: Context) -> Grid:
    # An xlsx with a password is wrapped in the container that xls uses.
    if "EncryptedPackage".encode("utf-16-le") in data:
        raise Unreadable("The workbook has a password. Save it without one.")
    book = xlrd.open_workbook(
        file_contents=data,
        logfile=io.StringIO(),
        formatting_info=True,  # Merged cells count as formatting.
        on_demand=True,
        ragged_rows=True,
    )
    n_cells = 0

    def load(at: int) -> Sheet:
        nonlocal n_cells
        sheet = book.sheet_by_index(at)
        book.unload_sheet(at)
        n_cells += sum(map(sheet.row_len, range(sheet.nrows)))
        check_expansion(n_cells * BYTES_PER_CELL, context.limits)
        return _filled_part(sheet, book.datemode)

    # xlrd tells in public whether a sheet is hidden only once it is loaded.
    visible = [at for at, hidden in enumerate(book._sheet_visibility) if not hidden]
    return read_workbook(Workbook(book.sheet_names(), visible, load), context)


def _filled_part(sheet: Any, date_mode: int) -> Sheet:
    spans, n_filled = {}, 0
    for row in range(sheet.nrows):
        if filled := [at for at, kind in enumerate(sheet.row_types(row)) if kind not in _EMPTY]:
            spans[row] = filled[0], filled[-1] + 1
            n_filled += len(filled)
    down = range(min(spans, default=0), max(spans, default=-1) + 1)
    left = min((start for start, _ in spans.values()), default=0)
    width = max((stop for _, stop in spans.values()), default=0) - left
    refuse_stray(n_filled, down.stop, left + width)

    def rows() -> Rows:
        found = ([_value(cell, date_mode) for cell in sheet.row(at)[left:][:width]] for at in down)
        return [row + [""] * (width - len(row)) for row in found]

    merges = [Merge(range(*each[:2]), range(*each[2:])) for each in sheet.merged_cells]
    return Sheet(sheet.name, down.start, left, len(down), width, rows, merges)


def _value(cell: Any, date_mode: int) -> object:
    """The cell as calamine gives those of the other formats."""
    match cell.ctype:
        case xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        case xlrd.XL_CELL_ERROR:
            return CellError(CellErrorType.Other, xlrd.error_text_from_code[cell.value])
        case xlrd.XL_CELL_DATE:
            moment: datetime = xlrd.xldate_as_datetime(cell.value, date_mode)
            if 0 <= cell.value < 1:
                return moment.time()
            return moment if cell.value % 1 else moment.date()
    return cell.value
