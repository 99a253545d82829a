"""Choosing a workbook's sheet, whose cells are then read like those of a CSV."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

from python_calamine import CellError

from vicinal.errors import TooLarge
from vicinal.files import naming
from vicinal.files.checks import check_expansion
from vicinal.files.faults import bad_option, show, show_all
from vicinal.files.formats.head import Record
from vicinal.files.formats.layout import Layout, find_layout
from vicinal.files.formats.lines import skipped_by_option
from vicinal.files.formats.records import collect
from vicinal.files.formats.summaries import refuse_other_rows
from vicinal.files.grid import Context, Grid, no_rows
from vicinal.files.numbers import grouping_notices, guess_decimal
from vicinal.files.text import spell
from vicinal.schemas.base import Notice
from vicinal.schemas.reading import DecimalMark

BYTES_PER_CELL = 32

_HEAD_ROWS = 100
_SMALL_AREA, _MAX_SPARSITY = 2**20, 200

Rows = list[list[object]]


class Merge(NamedTuple):
    """Cells that show the value of their top left one. Positions count from 0."""

    rows: range
    columns: range


@dataclass(frozen=True)
class Sheet:
    """The rectangle of a sheet that has values."""

    name: str
    top: int
    left: int
    height: int
    width: int
    rows: Callable[[], Rows]
    merges: Sequence[Merge]


@dataclass(frozen=True)
class Workbook:
    names: list[str]
    visible: list[int]
    load: Callable[[int], Sheet]


def refuse_stray(n_filled: int, height: int, width: int) -> None:
    """A sheet is held as a rectangle, which one cell far from the table can make huge."""
    if height * width > max(_SMALL_AREA, _MAX_SPARSITY * n_filled):
        raise TooLarge(
            f"A sheet has only {n_filled:,} values, but they reach to row {height:,} and column "
            f"{width:,}. Delete the stray cells that lie far from the table."
        )


def read_workbook(book: Workbook, context: Context) -> Grid:
    sheet, notices = _choose_sheet(book, context.options.sheet)
    context.check_size(sheet.height // 2 - _HEAD_ROWS, sheet.width)
    rows, first_line = sheet.rows(), sheet.top + 1
    notices += _empty_errors(rows, first_line)
    texts = [cell for row in rows[:_HEAD_ROWS] for cell in row if isinstance(cell, str)]
    decimal = context.options.decimal or guess_decimal(texts)

    def records() -> Iterable[Record]:
        return (
            Record(line, [_spell(cell, decimal) for cell in row])
            for line, row in enumerate(rows, first_line)
            if line > (context.options.skip_rows or 0)
        )

    # A title that is spread over its columns would pass for a header, so that waits for the layout.
    merges = _merges(sheet, rows, context)
    _spread(rows, [Merge(each.rows, each.columns[:1]) for each in merges])
    layout = find_layout(list(islice(records(), _HEAD_ROWS)), context)
    first_row = layout.sample[0].line - first_line
    _spread(rows, [each for each in merges if each.rows[-1] >= first_row])
    layout = _with_group_names(layout, rows, [each for each in merges if each.rows[-1] < first_row])

    grid = collect(records(), layout, context)
    refuse_other_rows(grid, context)
    skipped = (*skipped_by_option(context), *grid.skipped)
    notices += [] if decimal else grouping_notices(texts)
    grid = replace(grid, decimal=decimal, skipped=skipped, notices=(*grid.notices, *notices))
    return grid.with_detected(sheet=sheet.name)


def _choose_sheet(book: Workbook, chosen: str | None) -> tuple[Sheet, list[Notice]]:
    """By default, the first visible one with several columns: one with fewer is a cover."""
    if chosen is not None:
        return book.load(naming.resolve(chosen, book.names, "sheet")), []
    first = None
    for sheet in map(book.load, book.visible):
        if first is None or min(sheet.width, 2) > first.width:
            first = sheet
        elif sheet.width > first.width and sheet.height > 2 * first.height:
            raise bad_option(
                "sheet",
                f"The sheet {show(first.name)} comes first, but may only describe the much larger "
                f"{show(sheet.name)}. Pass sheet= with the one that holds the table.",
            )
    if first is None or not first.width:
        if hidden := [name for at, name in enumerate(book.names) if at not in book.visible]:
            problem = f"No visible sheet has a table. Pass sheet= to read {show_all(hidden)}."
            raise bad_option("sheet", problem)
        raise no_rows()
    message = f"Of the sheets {show_all(book.names)}, only {show(first.name)} is read (see sheet=)."
    return first, [Notice(code="other_sheets", message=message)] if len(book.names) > 1 else []


def _spell(cell: object, decimal: DecimalMark | None) -> str:
    """Numbers get the mark that the sheet's text uses."""
    return spell(cell).replace(".", decimal or ".") if isinstance(cell, float) else spell(cell)


def _empty_errors(rows: Rows, first_line: int) -> list[Notice]:
    """A formula that failed has no value."""
    codes: dict[str, None] = {}
    lines = []
    for line, row in enumerate(rows, first_line):
        if CellError in map(type, row):
            lines.append(line)
            codes |= {cell.value: None for cell in row if isinstance(cell, CellError)}
            row[:] = ["" if isinstance(cell, CellError) else cell for cell in row]
    message = f"Cells with {show_all(codes)} are read as missing: lines {show_all(lines)}."
    return [Notice(code="error_cells", message=message)] if lines else []


def _merges(sheet: Sheet, rows: Rows, context: Context) -> list[Merge]:
    """The merges that have a value, as positions in `rows`, if the text fits once it is spread."""
    merges = []
    n_bytes = sum(len(cell) for cell in chain.from_iterable(rows) if isinstance(cell, str))
    n_cells = 0
    for down, across in sheet.merges:
        down = range(down.start - sheet.top, min(down.stop - sheet.top, sheet.height))
        across = range(across.start - sheet.left, min(across.stop - sheet.left, sheet.width))
        if down and across and min(down[0], across[0]) >= 0 and rows[down[0]][across[0]] != "":
            merges.append(Merge(down, across))
            n_cells += len(down) * len(across)
            n_bytes += len(down) * len(across) * len(str(rows[down[0]][across[0]]))
    if n_cells > sheet.height * sheet.width:
        raise ValueError("its merged cells overlap")
    check_expansion(n_bytes, context.limits)
    return merges


def _spread(rows: Rows, merges: list[Merge]) -> None:
    """A row with no value of its own stays blank, and a note that is alone in one stays alone."""
    touched = {at for merge in merges for at in merge.rows}
    n_filled = {at: len(rows[at]) - rows[at].count("") for at in touched}
    for down, across in merges:
        value = rows[down[0]][across[0]]
        for at in down:
            if n_filled[at] > (rows[at][across[0]] != ""):
                rows[at][across.start : across.stop] = [value] * len(across)


def _with_group_names(layout: Layout, rows: Rows, merges: list[Merge]) -> Layout:
    """Names that repeat are told apart by the merged headings above them."""
    named = list(filter(None, layout.names))
    if len(set(named)) == len(named):
        return layout
    groups = {
        at: spell(rows[down[0]][across[0]]).strip()
        for down, across in sorted(merges, key=lambda merge: merge.rows[0])
        for at in across
        if 1 < len(across) < len(layout.names)
    }
    names = [f"{groups.get(at, '')} {name}".strip() for at, name in enumerate(layout.names)]
    return replace(layout, names=names)
