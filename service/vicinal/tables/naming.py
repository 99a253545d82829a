"""What a column's name says about it, and which column an option means."""

import re
from collections.abc import Sequence

from vicinal.tables.categories import fold
from vicinal.tables.faults import bad_option, show, show_all

LABEL_NAMES = ("label", "class", "target", "labels", "y")

_UNNAMED = re.compile(r"(Unnamed: \d+)?")
_ROW_INDEX = re.compile(
    r"(Unnamed: 0)?|index|idx|row[ ._]?(names?|numbers?)|__index_level_0__", re.I
)
_ID = re.compile(r"(?i:(.*[ ._-])?(id|uuid|guid)|id[ ._-].*|rowid)|.*[a-z0-9](Id|ID)")


def is_unnamed(name: str) -> bool:
    return _UNNAMED.fullmatch(name) is not None


def is_id_name(name: str) -> bool:
    return _ID.fullmatch(name) is not None


def is_index_name(name: str, position: int) -> bool:
    """Whether pandas or R would head a row index like this, at this position."""
    written_by_pandas = name == "__index_level_0__" or name.startswith("Unnamed: 0")
    return written_by_pandas or (position == 0 and _ROW_INDEX.fullmatch(name) is not None)


def find(name: str, names: Sequence[str]) -> list[int]:
    """The positions with this name, or else with this name in another letter case."""
    exact = [at for at, other in enumerate(names) if other == name]
    return exact or [at for at, other in enumerate(names) if fold(other) == fold(name)]


def matches(reference: str, names: Sequence[str]) -> list[int]:
    """The positions that an option may mean: a name wins over a position."""
    found = find(reference, names)
    if not found and re.fullmatch(r"-?[0-9]{1,9}", reference):
        position = int(reference)
        return [position % len(names)] if -len(names) <= position < len(names) else []
    return found


def resolve(reference: str, names: Sequence[str], parameter: str) -> int:
    found = matches(reference, names)
    if len(found) == 1:
        return found[0]
    if found:
        problem = f"fits the columns at positions {show_all(found)}. Give the position"
    else:
        named = f"one of {show_all(names)}, or " if any(names) else ""
        problem = f"is not in the file. Give {named}a position from 0 to {len(names) - 1}"
    raise bad_option(parameter, f"`{parameter}`: {show(reference)} {problem}.")
