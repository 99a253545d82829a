"""Whether the first row of a table names its columns."""

from collections.abc import Iterable
from itertools import pairwise

from vicinal.dataset.signature import Signature
from vicinal.errors import Invalid
from vicinal.files import naming
from vicinal.files.categories import fold, vocabulary_of
from vicinal.files.checks import is_bracketed_vector
from vicinal.files.faults import bad_line, show_all
from vicinal.files.formats import declarations
from vicinal.files.formats.head import Record, cells_below, is_typed, is_word
from vicinal.files.grid import Context
from vicinal.files.text import looks_typed, plain_integer

_MIN_COUNTED_COLUMNS = 6
_MIN_ROWS_OF_RANGE = 5


def known_names(context: Context) -> set[str]:
    options, signature = context.options, context.signature
    names = [*naming.LABEL_NAMES, "id", context.label, options.id, *options.ignore, *context.types]
    names += context.metadata
    if signature:
        names += [
            signature.label_column,
            signature.id_column,
            *(each.name for each in signature.heads),
            *signature.metadata,
        ]
    return {fold(name) for name in names if name and not looks_typed(name)}


def has_known_value(cells: Iterable[str], signature: Signature | None) -> bool:
    """Whether any of the words is one of the dataset's classes or categories."""
    words = {cell.strip() for cell in cells if is_word(cell)}
    if signature is None or not words:
        return False
    vocabularies = (
        vocabulary_of(column).codes for column in signature.columns if column.categories
    )
    is_category = any(codes.keys() & words for codes in vocabularies)
    return is_category or not words.isdisjoint(signature.classes)


def looks_like_header(record: Record, body: list[Record], known: set[str]) -> bool | None:
    """Words above columns of numbers make a header, and so do known names. None if neither."""
    n_words = n_typed = 0
    named = set()
    if all(map(is_word, record.cells)):  # Files that were joined each bring their header.
        body = [row for row in body if row.cells != record.cells]
    for at, cell in enumerate(map(str.strip, record.cells)):
        if fold(cell) in known and cell not in cells_below(body, at):
            named.add(fold(cell))
        if looks_typed(cell):
            n_typed += 1
        elif is_word(cell):
            n_words += is_typed(body, at)
    if named - {"y"} or n_words > n_typed:
        return True
    return False if n_typed else None


def guess_header(
    record: Record, body: list[Record], known: set[str], context: Context
) -> tuple[bool, bool]:
    """Whether the record is a header, and whether that is doubtful. A toss-up is refused."""
    cells = [cell.strip() for cell in record.cells]
    signature = context.signature
    if signature and cells == [column.name for column in signature.heads]:
        return True, False
    if any(map(is_bracketed_vector, cells)):
        return False, False
    if body and any(
        is_word(cell) and is_bracketed_vector(below.strip())
        for cell, below in zip(cells, body[0].cells, strict=False)
    ):
        return True, False
    flagged = declarations.from_names(cells)
    if flagged and any(each.flags for each in flagged[1]) and not any(map(looks_typed, cells)):
        return True, False
    verdict = looks_like_header(record, body, known)
    words = {at: cell for at, cell in enumerate(cells) if is_word(cell)}
    if verdict:
        if len(words) != 1 or not any(map(looks_typed, cells)):
            return True, False
        # A lone known word beside numbers may be a row whose label is that word.
        ((at, word),) = words.items()
        if has_known_value([word], signature):
            return False, False
        if is_typed(body, at):
            return True, False
        has_fractions = any(looks_typed(cell) and plain_integer(cell) is None for cell in cells)
        is_plain_name = fold(word) in ("label", "labels", "class")
        if has_fractions and not is_plain_name and not _numbers_are_names(cells, body):
            raise _undecided(record)
        return True, has_fractions
    if _counts_columns(cells, body):
        return True, True
    columns = [(word, cells_below(body, at)) for at, word in words.items()]
    if any(word in below for word, below in columns) or has_known_value(cells, signature):
        return False, False
    if verdict is False:
        # A word that never comes again, above a column of few classes, may be its name.
        if not any(below and 5 * len(set(below)) <= len(below) for _, below in columns):
            return False, False
        if (header := _numbers_are_names(cells, body)) is None:
            raise _undecided(record)
        return header, True
    if len(set(filter(None, cells))) < record.n_filled:
        return False, False
    return _guess_over_text(record, body, context)


def _guess_over_text(record: Record, body: list[Record], context: Context) -> tuple[bool, bool]:
    """A first row of different words, none of which is seen anywhere else."""
    signature = context.signature
    if signature is None:
        return True, True
    if not body or (context.queries and not signature.unnamed):
        return False, False
    stands_out = all(has_known_value(row.cells, signature) for row in body)
    if stands_out and signature.unnamed and record.n_filled > 1:
        return True, True
    if stands_out or signature.unnamed:
        raise _undecided(record)
    return False, False


def _undecided(record: Record) -> Invalid:
    return bad_line(
        record.line,
        f"{show_all(record.cells)} may be the names of the columns, or a row of data",
        "Pass header=true if they are names, or header=false.",
    )


def _numbers_are_names(cells: list[str], body: list[Record]) -> bool | None:
    """Years and wavelengths go in even steps, or lie far from the values below them."""
    numbers, n_far = [], 0
    for at, cell in enumerate(cells):
        below = [n for n in map(_number, cells_below(body, at)) if n is not None]
        if (number := _number(cell)) is None:
            continue
        numbers.append(number)
        if len(below) >= _MIN_ROWS_OF_RANGE:
            margin = 3 * (max(below) - min(below)) + 1
            n_far += not min(below) - margin <= number <= max(below) + margin
    steps = {round(after - before, 6) for before, after in pairwise(numbers)}
    is_even = len(steps) == 1 and min(steps) > 0
    if (is_even and len(numbers) > 3) or (n_far == len(numbers) > 1 and min(steps) > 0):
        return True
    return None if 2 * n_far > len(numbers) or (is_even and len(numbers) == 3) else False


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _counts_columns(cells: list[str], body: list[Record]) -> bool:
    """Whether this is the 0,1,2,… with which pandas heads columns that have no names."""
    indexed = cells[0] == ""
    numbers = cells[indexed:]
    if len(cells) < 3 or len(body) < 2 or numbers != [str(n) for n in range(len(numbers))]:
        return False
    following = [n for n in map(_number, body[0].cells) if n is not None]
    if len(numbers) >= _MIN_COUNTED_COLUMNS and {b - a for a, b in pairwise(following)} != {1}:
        return True
    columns = (cells_below(body, at) for at in range(indexed, len(cells)))
    return indexed or any(
        below and all(plain_integer(cell) is None for cell in below) for below in columns
    )
