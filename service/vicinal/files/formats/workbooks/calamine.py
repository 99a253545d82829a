"""Opening xlsx and ods with python-calamine."""

import io
import zipfile
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast
from xml.parsers import expat

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from vicinal.files.formats.workbooks.sheets import Merge, Rows, Sheet, Workbook


def open_parts(
    parts: Iterable[tuple[str, bytes]], merges: Sequence[Sequence[Merge]] | None = None
) -> Workbook:
    """calamine sees only these parts, so it cannot load one that was not measured.

    `merges` has those of each sheet, for a format in which calamine does not find them.
    """
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as archive:
        for name, content in parts:
            archive.writestr(name, content)
    copy.seek(0)
    book = CalamineWorkbook.from_filelike(copy)

    def load(at: int) -> Sheet:
        sheet = book.get_sheet_by_index(at, load_merged_cells=merges is None)
        top, left = sheet.start or (0, 0)
        return Sheet(
            sheet.name,
            top,
            left,
            sheet.height,
            sheet.width,
            lambda: cast("Rows", sheet.to_python(preserve_errors=True)),
            [_merge(*each) for each in sheet.merged_cell_ranges] if merges is None else merges[at],
        )

    visible = [
        at
        for at, sheet in enumerate(book.sheets_metadata)
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    return Workbook(book.sheet_names, visible, load)


def follow_xml(
    xml: bytes,
    start: Callable[[str, Any], None],
    text: Callable[[str], None],
    end: Callable[[str], None] | None = None,
) -> None:
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = text
    parser.Parse(xml, True)


def _merge(first: tuple[int, int], last: tuple[int, int]) -> Merge:
    return Merge(range(first[0], last[0] + 1), range(first[1], last[1] + 1))
