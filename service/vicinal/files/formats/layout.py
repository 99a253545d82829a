"""Where the table starts in a text file or a sheet, and what stands above its rows."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from vicinal.files.formats import declarations
from vicinal.files.formats.declarations import Declaration
from vicinal.files.formats.head import N_JUDGED_ROWS, Record, cells_below, is_typed, is_word
from vicinal.files.formats.header import (
    guess_header,
    has_known_value,
    known_names,
    looks_like_header,
)
from vicinal.files.grid import Context, Skipped, no_rows
from vicinal.files.text import missing_words, plain_integer, unmark
from vicinal.schemas.base import Notice

_MAX_TITLES = 30
_UNIT = re.compile(r"\([^\d].*\)|\[[^\d].*\]")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    """One for each column, empty where it has none."""
    header: bool
    n_required: int
    """A row may stop short of the columns after these, which are unnamed or empty."""
    sample: list[Record]
    """The first rows of data."""
    skipped: Skipped
    notices: tuple[Notice, ...]
    declarations: Sequence[Declaration] = ()

    def fits(self, record: Record) -> bool:
        width, n_cells = len(self.names), len(record.cells)
        return n_cells >= self.n_required and (n_cells <= width or record.span <= width)


def find_layout(head: list[Record], context: Context) -> Layout:
    rows = [record for record in head if record.n_filled]
    if not rows:
        raise no_rows()
    context.check_size(1, max(record.span for record in rows))
    known = known_names(context)
    declared, declaring = _declaring_rows(head, rows, context)
    rows = [record for record in rows if record.line not in declaring]
    is_placed = declared or context.options.skip_rows is not None
    start = 0 if is_placed else _count_titles(rows, known, context)
    first, body = rows[start], rows[start + 1 :]
    header, doubt = context.options.header, False
    if header is None:
        header, doubt = (True, False) if declared else guess_header(first, body, known, context)
    has_units = header and len(body) > 1 and _is_units(body[0], first, body[1:], context)
    units = body[:1] if has_units and not declared else []
    sample = body[len(units) :] if header else rows[start:]
    if not sample:
        raise no_rows()

    width = Counter(len(record.cells) for record in sample).most_common(1)[0][0]
    if header:
        names = _names(first, sample, width)
        if not declared and (flagged := declarations.from_names(names)):
            names, declared = flagged
        n_required = Record(first.line, names).span
    else:
        names = [""] * width
        n_required = max(record.span for record in sample if len(record.cells) == width)
    skipped: Skipped = (
        ("title", [record.line for record in rows[:start]]),
        ("units", [record.line for record in units]),
        ("blank", [row.line for row in head if not row.n_filled and row.line < sample[0].line]),
    )
    notices = _doubts(first, names, header, doubt)
    return Layout(names, header, n_required, sample, skipped, notices, declared)


def _declaring_rows(
    head: list[Record], rows: list[Record], context: Context
) -> tuple[list[Declaration], list[int]]:
    """What Orange's rows of types and of flags say, and their lines. The second may be blank."""
    below = [record for record in head if record.line > rows[0].line]
    if context.options.header is False or len(below) < 3:
        return [], []
    types, flags, *body = below
    # Under a title, a header such as "weight,class" would pass for flags.
    if rows[0].n_filled < max(types.span, flags.span, 2):
        return [], []
    declared = declarations.from_rows(types.cells, flags.cells, [row.cells for row in body])
    return (declared, [types.line, flags.line]) if declared else ([], [])


def _doubts(first: Record, names: list[str], header: bool, guessed: bool) -> tuple[Notice, ...]:
    notices = []
    if guessed:
        role = "the names of the columns" if header else "a row of data"
        message = (
            f"Line {first.line} is read as {role}, but that is a guess. "
            f"Pass header={str(not header).lower()} if it is wrong."
        )
        notices.append(Notice(code="header_guessed", message=message))
    if header and len(names) > len(first.cells):
        message = "The header is one name short, so each row is taken to start with its own name."
        notices.append(Notice(code="row_names", message=message))
    return tuple(notices)


def _count_titles(rows: list[Record], known: set[str], context: Context) -> int:
    """Titles are the sparser rows above a clear header, or else comments and lone sentences."""
    typical = statistics.median_high(record.n_filled for record in rows[len(rows) // 2 :])

    def is_header(at: int) -> bool:
        return looks_like_header(rows[at], rows[at + 1 :], known) is True

    for at, record in enumerate(rows[: min(_MAX_TITLES, len(rows) - 1)]):
        if context.options.header is False or record.n_filled < max(typical - 1, 2):
            continue
        overruled = rows[at + 1].n_filled > record.n_filled or _is_comment(record)
        if is_header(at):
            if not (overruled and is_header(at + 1)):
                return at
        elif record.n_filled >= typical and not _is_comment(record):
            break

    def is_title(at: int) -> bool:
        record, text = rows[at], rows[at].cells[0].strip()
        if _is_comment(record):
            return True
        if not (record.span == 1 and typical > 1 and is_word(text)):
            return False
        # A row may have lost all its cells but a category.
        is_category = cells_below(rows[at + 1 :], 0).count(text) > 1
        return not (is_category or has_known_value([text], context.signature))

    return next((at for at in range(len(rows)) if not is_title(at)), 0)


def _is_comment(record: Record) -> bool:
    return re.match(r"[#%](\s|#)", " ".join(record.cells[:2])) is not None and (
        len(record.cells[0].strip()) > 1 or not all(map(is_word, record.cells[1:]))
    )


def _is_units(record: Record, header: Record, body: list[Record], context: Context) -> bool:
    """Whether the record has only units: in brackets, or as several words above numbers."""
    # A name comes again where its cell is merged with the one below.
    filled = [
        (at, cell.strip())
        for at, cell in enumerate(record.cells)
        if cell.strip() and [cell] != header.cells[at : at + 1]
    ]
    missing = {"none", *map(str.lower, missing_words(context.options))}
    if all(cell.lower() in missing for _, cell in filled):
        return False
    if len(filled) > 1 and all(is_word(cell) and is_typed(body, at) for at, cell in filled):
        return True
    return all(_UNIT.fullmatch(cell) for _, cell in filled) and not any(
        _UNIT.fullmatch(cell) for at, _ in filled for cell in cells_below(body, at)
    )


def _names(header: Record, sample: list[Record], width: int) -> list[str]:
    names = [unmark(cell) for cell in header.cells]
    # numpy.savetxt writes its header as a comment.
    if names[0] == "#" and len(names) == width + 1:
        return names[1:]
    if names[0].startswith("# ") and not names[0].startswith("# of "):
        names[0] = names[0][2:].strip()
    return ["", *names] if len(names) == width - 1 and _has_row_names(sample, width) else names


def _has_row_names(sample: list[Record], width: int) -> bool:
    """R's write.table puts a name before each row, and nothing above it in the header."""
    firsts = cells_below(sample, 0)
    if (
        len(set(firsts)) < max(len(sample), 2)
        or not cells_below(sample, 1)
        or not cells_below(sample, width - 1)
    ):
        return False
    numbers = [n for n in map(plain_integer, firsts) if n is not None]
    # A few rising numbers could as well be the whole parts of unquoted decimal commas.
    rising = len(numbers) == len(firsts) and numbers == sorted(numbers)
    counted = rising and (len(numbers) >= N_JUDGED_ROWS or numbers[-1] <= len(numbers))
    return counted or all(map(is_word, firsts))
