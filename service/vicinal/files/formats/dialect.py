"""How a text file's lines split into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from vicinal.files.checks import is_bracketed_vector
from vicinal.files.faults import bad_line, show
from vicinal.files.formats.head import Record
from vicinal.files.grid import Context

SPACES = " "

_NAMED = {"tab": "\t", "space": SPACES, "comma": ",", "semicolon": ";"}
# In order of preference: the rarer a mark is in text, the more its presence says.
_CANDIDATES = ("\t", ";", "|", ",", SPACES)
_NUMBER = re.compile(r"[-+]?(\d+|\d{1,3}([., \xa0]\d{3})+)?([.,]\d+)?([eE][-+]?\d+)?")
_UNSPLIT = re.compile(r"[\t;|,]|^[-+]?[\d.]++ ++[-+]?[\d.]")
_MAX_SEPARATORS = 1 << 20
_MAX_JUDGED_CELLS = 50

# The module's own limit is less than a long text or a wide vector, and it has only a global one.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'

    def split(
        self, lines: Iterable[tuple[int, str]], context: Context, strict: bool = True
    ) -> Iterator[Record]:
        """Every record, blank ones too, with the line on which it starts."""
        starts: list[int] = []
        quote, separator = self.quote, re.escape(self.separator)
        quoted = f"{quote}(?:[^{quote}]|{quote}{quote})*+{quote}"
        padded = re.compile(f"((?:^|{separator}) *+{quoted}) ++(?={separator}|$)")

        def prepared() -> Iterator[str]:
            for number, line in lines:
                starts.append(number)
                if len(line) > _MAX_SEPARATORS:
                    context.check_size(1, line.count(self.separator) - _MAX_SEPARATORS)
                if line.startswith("```"):
                    yield ""  # The fence of a table copied from Markdown.
                elif self.separator == SPACES:
                    yield line.replace("\t", " ").strip()
                else:
                    yield padded.sub(r"\1", line) if f"{quote} " in line else line

        reader = csv.reader(
            prepared(),
            delimiter=self.separator,
            quotechar=quote,
            skipinitialspace=True,
            strict=strict,
        )
        try:
            for cells in reader:
                yield Record(starts[0], cells)
                starts.clear()
        except csv.Error as error:
            raise bad_line(
                starts[0],
                f"a quote is not closed ({error})",
                f"A quoted cell ends with {quote}, and a {quote} inside it is doubled.",
            ) from error


def guess_dialect(head: list[tuple[int, str]], context: Context, announced: str | None) -> Dialect:
    text = "".join(line for _, line in head)
    if chosen := context.options.separator or announced:
        separator = _NAMED.get(chosen, chosen)
        return Dialect(separator, _guess_quote(text, separator))
    present = [mark for mark in _CANDIDATES if mark in text or (mark == SPACES and "\t" in text)]
    dialects = [Dialect(mark, _guess_quote(text, mark)) for mark in present]
    scored = [(_score(dialect, head, context), dialect) for dialect in dialects]
    score, best = max(scored, key=lambda pair: pair[0], default=(0.0, Dialect(",")))
    return best if score > 0 else Dialect(",", _guess_quote(text, ","))


def describe(separator: str) -> str:
    return next((name for name, mark in _NAMED.items() if mark == separator), show(separator))


def _guess_quote(text: str, separator: str) -> str:
    """Apostrophes are quotes only if they enclose whole cells, and double quotes do not."""
    mark = re.escape(separator)
    start = f"(?m)(?:^|{mark}) ?"
    if "'" not in text or re.search(f'{start}"', text):
        return '"'
    n_opened = len(re.findall(f"{start}'", text))
    n_closed = len(re.findall(f"{start}'(?![=@])(?:[^'\n]|'')*+'(?= *+$| *{mark})", text))
    return "'" if n_closed > 0.9 * n_opened else '"'


def _score(dialect: Dialect, head: list[tuple[int, str]], context: Context) -> float:
    """High when the rows come out equally wide, and no cell looks like several. 0 is no table."""
    rows = [record.cells for record in dialect.split(head, context, False) if record.n_filled]
    first_split = next((at for at, cells in enumerate(rows) if len(cells) > 1), len(rows))
    if not rows or first_split >= max(len(rows) - 1, 1):
        return 0.0
    rows = rows[first_split:]
    width, n_alike = Counter(map(len, rows)).most_common(1)[0]
    if dialect.separator == "\t":  # Tabs are often doubled to align the columns.
        n_alike = max(n_alike, *Counter(sum(map(bool, cells)) for cells in rows).values())
    if width == 1 and dialect.separator == SPACES:
        return 0.0
    cells = [cell.strip() for row in rows for cell in row[:_MAX_JUDGED_CELLS]]
    n_unsplit = sum(
        not (_NUMBER.fullmatch(cell) or is_bracketed_vector(cell))
        for cell in filter(_UNSPLIT.search, cells)
    )
    # Any text splits at its spaces, so they have to win clearly.
    handicap = 0.3 if dialect.separator == SPACES else 0.0
    return 1 + n_alike / len(rows) - 1.5 * n_unsplit / len(cells) - handicap
