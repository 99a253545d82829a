"""The patterns of Java's SimpleDateFormat, with which ARFF declares its dates."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from itertools import product

from vicinal.files.dates import parse_iso

_PIECE = re.compile(r"'((?:[^']|'')+)'|([A-Za-z])\2*|''|.", re.DOTALL)
_NUMBERS = {"d": "%d", "D": "%j", "H": "%H", "m": "%M", "s": "%S", "S": "%f"}
_MAX_PATTERN_LENGTH = 100


def reader(pattern: str) -> Callable[[str], str | None]:
    """A function that gives a cell in ISO 8601, or None if it does not fit the pattern."""
    formats = _formats(pattern)
    # A date in ISO 8601 means one thing under any pattern but this one.
    takes_iso = not pattern.startswith("yyyy-dd")

    def to_iso(text: str) -> str | None:
        text = text.strip()
        offset = re.sub(r"(GMT|UTC)(?=[-+])", "", text).replace("GMT", "Z").replace("UTC", "Z")
        offset = re.sub(r"(:\d\d(?:\.\d+)? ?[-+]\d\d)$", r"\g<1>00", offset)
        for format in formats:
            cell = offset if "%z" in format else text
            if not re.search("%[yY]", format):
                cell, format = f"1970 {cell}", f"%Y {format}"
            with suppress(ValueError):
                return datetime.strptime(cell, format).isoformat()
        return text if takes_iso and parse_iso(text) is not None else None

    return to_iso


def _formats(pattern: str) -> list[str]:
    """The `strptime` formats that the pattern allows. None, if it has a field that they lack."""
    pieces = list(_PIECE.finditer(pattern))
    letters = [piece[2] for piece in pieces if piece[2]]
    # yyyy-mm-dd has minutes where its writer meant months.
    is_slip = "m" in letters and not {"H", "h"} & set(letters) and "d" in letters
    if is_slip or len(set(letters)) < len(letters) or len(pattern) > _MAX_PATTERN_LENGTH:
        return []
    choices = [_directives(piece, has_half_day="a" in letters) for piece in pieces]
    formats = ["".join(choice) for choice in product(*choices)]
    return [each for each in formats if _has_no_field_twice(each)]


def _has_no_field_twice(format: str) -> bool:
    fields = re.findall("%([A-Za-z])", format.replace("%%", ""))
    return len(set(fields)) == len(fields)


def _directives(piece: re.Match[str], has_half_day: bool) -> list[str]:
    match piece[2]:
        case None:
            return [(piece[1] or piece[0]).replace("''", "'").replace("%", "%%")]
        case "y":
            return ["%y", "%Y"] if len(piece[0]) <= 2 else ["%Y"]
        case "M":
            return ["%m"] if len(piece[0]) <= 2 else ["%b", "%B"]
        case "E":
            return ["%a", "%A"]
        case "h":
            return ["%I" if has_half_day else "%H"]
        case "a":
            return ["%p"]
        case "z" | "Z" | "X":
            return ["%z"]
        case letter:
            return [_NUMBERS[letter]] if letter in _NUMBERS else []
