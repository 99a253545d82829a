"""The first rows of a text file or a sheet, by which its layout is judged."""

from typing import NamedTuple

from vicinal.files.text import MISSING_WORDS, looks_typed

N_JUDGED_ROWS = 20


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


def is_word(cell: str) -> bool:
    return cell.strip() not in MISSING_WORDS and not looks_typed(cell.strip())


def cells_below(rows: list[Record], position: int) -> list[str]:
    cells = (row.cells[position].strip() for row in rows if position < len(row.cells))
    return [cell for cell in cells if cell not in MISSING_WORDS]


def is_typed(rows: list[Record], position: int) -> bool:
    cells = cells_below(rows[:N_JUDGED_ROWS], position)
    return 2 * sum(map(looks_typed, cells)) > len(cells)
