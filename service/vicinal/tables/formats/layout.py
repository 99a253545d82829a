"""Where the table starts in a text file or a sheet, and whether it has a header."""

import re
import statistics
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from vicinal.schemas.base import Notice
from vicinal.tables import naming
from vicinal.tables.categories import fold
from vicinal.tables.grid import Context, Skipped, no_rows
from vicinal.tables.text import MISSING_WORDS, looks_typed, plain_integer, unmark

_MAX_TITLES = 30
_N_JUDGED_ROWS = 20
_UNIT = re.compile(r"\([^\d].*\)|\[[^\d].*\]")


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())

    @property
    def span(self) -> int:
        """The number of cells up to the last filled one."""
        filled = (at + 1 for at in reversed(range(len(self.cells))) if self.cells[at].strip())
        return next(filled, 0)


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

    def fits(self, record: Record) -> bool:
        width, n_cells = len(self.names), len(record.cells)
        return n_cells >= self.n_required and (n_cells <= width or record.span <= width)


def find_layout(head: list[Record], context: Context) -> Layout:
    rows = [record for record in head if record.n_filled]
    if not rows:
        raise no_rows()
    context.check_size(1, max(record.span for record in rows))
    known = _known_names(context)
    start = 0 if context.options.skip_rows is not None else _count_titles(rows, known, context)
    first, body = rows[start], rows[start + 1 :]
    header, doubt = context.options.header, False
    if header is None:
        header, doubt = _guess_header(first, body, known, context)
    units = body[:1] if header and len(body) > 1 and _is_units(body[0], body[1:]) else []
    sample = body[len(units) :] if header else rows[start:]
    if not sample:
        raise no_rows()

    width = Counter(len(record.cells) for record in sample).most_common(1)[0][0]
    if header:
        names = _names(first, sample, width)
        n_required = Record(first.line, names).span
    else:
        names = [""] * width
        n_required = max(record.span for record in sample if len(record.cells) == width)
    skipped: Skipped = (
        ("title", [record.line for record in rows[:start]]),
        ("units", [record.line for record in units]),
        ("blank", [row.line for row in head if not row.n_filled and row.line < sample[0].line]),
    )
    return Layout(names, header, n_required, sample, skipped, _doubts(first, names, header, doubt))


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


def _known_names(context: Context) -> set[str]:
    options, target = context.options, context.target
    names = [*naming.LABEL_NAMES, "id", context.label, options.id, *options.ignore, *context.types]
    if target:
        names += [target.label_column, target.id_column, *(each.name for each in target.columns)]
    return {fold(name) for name in names if name and not looks_typed(name)}


def _count_titles(rows: list[Record], known: set[str], context: Context) -> int:
    """Titles are the sparser rows above a clear header, or else comments and lone sentences."""
    typical = statistics.median_high(record.n_filled for record in rows[len(rows) // 2 :])

    def is_header(at: int) -> bool:
        return _is_header(rows[at], rows[at + 1 :], known) is True

    for at, record in enumerate(rows[: min(_MAX_TITLES, len(rows) - 1)]):
        if context.options.header is False or record.n_filled < max(typical - 1, 2):
            continue
        overruled = rows[at + 1].n_filled > record.n_filled or _is_comment(record)
        if is_header(at):
            if not (overruled and is_header(at + 1)):
                return at
        elif record.n_filled >= typical and not _is_comment(record):
            break

    def is_title(record: Record) -> bool:
        lone = record.n_filled == 1 and typical > 1 and record.span == 1
        return _is_comment(record) or (lone and _is_word(record.cells[0]))

    return next((at for at, record in enumerate(rows) if not is_title(record)), 0)


def _is_comment(record: Record) -> bool:
    return re.match(r"[#%](\s|#)", " ".join(record.cells[:2])) is not None and (
        len(record.cells[0].strip()) > 1 or not all(map(_is_word, record.cells[1:]))
    )


def _is_word(cell: str) -> bool:
    return cell.strip() not in MISSING_WORDS and not looks_typed(cell.strip())


def _below(rows: list[Record], position: int) -> list[str]:
    cells = (row.cells[position].strip() for row in rows if position < len(row.cells))
    return [cell for cell in cells if cell not in MISSING_WORDS]


def _is_typed(rows: list[Record], position: int) -> bool:
    cells = _below(rows[:_N_JUDGED_ROWS], position)
    return 2 * sum(map(looks_typed, cells)) > len(cells)


def _is_header(record: Record, body: list[Record], known: set[str]) -> bool | None:
    """Words above columns of numbers make a header, and so do known names. None if neither."""
    n_words = n_typed = 0
    named = set()
    for at, cell in enumerate(map(str.strip, record.cells)):
        if fold(cell) in known and cell not in _below(body, at):
            named.add(fold(cell))
        if looks_typed(cell):
            n_typed += 1
        elif _is_word(cell):
            n_words += _is_typed(body, at)
    if named - {"y"} or n_words > n_typed:
        return True
    return False if n_typed else None


def _guess_header(
    record: Record, body: list[Record], known: set[str], context: Context
) -> tuple[bool, bool]:
    """Whether the record is a header, and whether that is doubtful."""
    cells = [cell.strip() for cell in record.cells]
    verdict = _is_header(record, body, known)
    target = context.target
    if target and cells == [column.name for column in target.columns]:
        return True, False
    if verdict:
        # A lone known word beside fractions may be a row whose label is that word.
        has_fractions = any(looks_typed(cell) and plain_integer(cell) is None for cell in cells)
        return True, has_fractions and sum(map(_is_word, cells)) == 1
    if _counts_columns(cells, body):
        return True, True
    columns = [(cell, _below(body, at)) for at, cell in enumerate(cells) if _is_word(cell)]
    if verdict is False:
        # A word that never comes again, above a column of few classes, may be its name.
        odd = (cell not in below and 5 * len(set(below)) <= len(below) for cell, below in columns)
        return False, bool(body) and any(odd)
    if target and not target.unnamed:
        return False, False
    if len(set(filter(None, cells))) < record.n_filled or any(c in below for c, below in columns):
        return False, False
    return not context.queries, True


def _counts_columns(cells: list[str], body: list[Record]) -> bool:
    """Whether this is the 0,1,2,… with which pandas heads columns that have no names."""
    indexed = cells[0] == ""
    numbers = cells[indexed:]
    if len(cells) < 3 or len(body) < 2 or numbers != [str(n) for n in range(len(numbers))]:
        return False
    columns = (_below(body, at) for at in range(indexed, len(cells)))
    return indexed or any(
        below and all(plain_integer(cell) is None for cell in below) for below in columns
    )


def _is_units(record: Record, body: list[Record]) -> bool:
    """Whether the record has only units: in brackets, or as several words above numbers."""
    filled = [(at, cell.strip()) for at, cell in enumerate(record.cells) if cell.strip()]
    if len(filled) > 1 and all(_is_word(cell) and _is_typed(body, at) for at, cell in filled):
        return True
    return all(_UNIT.fullmatch(cell) for _, cell in filled) and not any(
        _UNIT.fullmatch(cell) for at, _ in filled for cell in _below(body, at)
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
    firsts = _below(sample, 0)
    if (
        len(set(firsts)) < max(len(sample), 2)
        or not _below(sample, 1)
        or not _below(sample, width - 1)
    ):
        return False
    numbers = [n for n in map(plain_integer, firsts) if n is not None]
    # A few rising numbers could as well be the whole parts of unquoted decimal commas.
    rising = len(numbers) == len(firsts) and numbers == sorted(numbers)
    counted = rising and (len(numbers) >= _N_JUDGED_ROWS or numbers[-1] <= len(numbers))
    return counted or all(map(_is_word, firsts))
