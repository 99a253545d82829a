"""Adding a cell to the rows of separated text, and leaving every other character as it is."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from vicinal.client.naming import unused_name
from vicinal.terms import Label


class Ending(NamedTuple):
    """Where a row ends."""

    line: int
    """Counted from 0."""
    n_absent: int = 0
    """The cells that it lacks, beside the widest row."""


@dataclass(frozen=True)
class Separated:
    lines: list[str]
    separator: str
    names: list[str]
    header: Ending | None
    rows: list[Ending]
    quote: str = '"'
    encoding: str = "utf-8"

    @classmethod
    def if_plain(cls, content: bytes, n_rows: int) -> Self | None:
        """Only if the file is a header and a line for each answer, which leaves nothing to guess.

        Finding the rows of any other file takes the server's reader, which is slow to import.
        """
        if content.lstrip(b"\xef\xbb\xbf \t").startswith((b"{", b"[", b"PAR1")) or b"\0" in content:
            return None
        try:
            lines = list(io.StringIO(content.decode(), newline=""))
            (separator,) = (mark for mark in "\t;|," if mark in lines[0])
            records = list(csv.reader(lines, delimiter=separator, strict=True))
        except (ValueError, csv.Error):
            return None
        has_header = len(lines) - n_rows
        if has_header not in (0, 1) or len(records) != len(lines):
            return None
        # These could be quotes, or spaces between numbers with decimal commas.
        if "'" in lines[-1] or (not has_header and " " in lines[0]):
            return None
        if not all(len(cells) == len(records[0]) and "".join(cells).strip() for cells in records):
            return None
        rows = [Ending(line) for line in range(has_header, len(lines))]
        names = [name.removeprefix("\ufeff") for name in records[0]]
        return cls(lines, separator, names, Ending(0) if has_header else None, rows)

    def labelled(self, labels: Sequence[Label | None], column: str) -> str:
        cells = {label: self._quoted(as_cell(label)) for label in set(labels)}
        added = [(row, cells[label]) for row, label in zip(self.rows, labels, strict=True)]
        if self.header is not None:
            added.append((self.header, self._quoted(as_cell(unused_name(column, self.names)))))
        lines = self.lines.copy()
        for (at, n_absent), cell in added:
            text = lines[at].rstrip("\r\n")
            lines[at] = text + self.separator * (1 + n_absent) + cell + lines[at][len(text) :]
        return "".join(lines)

    def _quoted(self, text: str) -> str:
        # A spreadsheet may split at its own separator, whichever the file has.
        is_bare = {self.separator, self.quote, *',;\t"\r\n'}.isdisjoint(text)
        if is_bare and (text or self.separator != " "):
            return text
        return self.quote + text.replace(self.quote, 2 * self.quote) + self.quote


def as_cell(label: Label | None) -> str:
    """The label as text that no spreadsheet runs as a formula."""
    if not isinstance(label, str) or label[:1].isalnum():
        return "" if label is None else str(label)
    from vicinal.files.text import mark

    return mark(label, even_if_typed=False)
