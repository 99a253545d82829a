"""What a column's name says about it, and which column an option means."""

import re
from collections.abc import Container, Sequence
from itertools import count

from vicinal.files.categories import fold
from vicinal.files.faults import bad_option, show, show_all

LABEL_NAMES = ("label", "class", "target", "labels", "y")

_MAX_JUDGED_LENGTH = 200
_UNNAMED = re.compile(r"(Unnamed: \d+)?")
_ROW_INDEX = re.compile(
    r"(Unnamed: 0)?|index|idx|row[ ._]?(names?|numbers?)|__index_level_0__", re.I
)
_ID = re.compile(r"(?i:(.*[ ._-])?(id|uuid|guid)|id[ ._-].*|rowid)|.*[a-z0-9](Id|ID)")
# These are matched with `_words`.
_SERIAL = re.compile(
    r"(.* )?(serial|sn|sno|no|nr|number|#|№|key|ref|reference|seq|index|barcode|isbn|mrn|sku)"
    r"|(.* )num|num|code|row|record|case|sample|obs|observation|instance|entry|item|order|ticket"
    r"|patient|subject|participant|respondent|customer|client|user|account|employee|student"
)
_TEXT = re.compile(
    r"(.* )?(name|surname|firstname|lastname|username|filename|title|description|text|message"
    r"|review|email|mail|address|phone|url|path|file)"
)
_REMARK = re.compile(r"comments?|remarks?|notes")
_AMOUNT = re.compile(
    r"[a-z] ?\d*|(.* )?(age|width|height|length|depth|size|weight|mass|area|distance|temperature"
    r"|pressure|dose|price|cost|salary|income|amount|value|score|count|feature)s?( .*)?"
)
_TIME = re.compile(r"(.* )?(year|month|week|day|hour|minute|second|time)s?( .*)?")
_OUTCOME = re.compile(
    r"(.* )?(label|class|target|outcome|species|diagnosis|verdict|survived)"
    r"|result|category|kind|variety|quality|decision|churn|default|fraud|spam|purchased"
)
_DATE = re.compile(r"(.* )?(date|datetime|datum|fecha|dob|birthdate|birthday)|date .*|.*ed (at|on)")


def is_unnamed(name: str) -> bool:
    return _UNNAMED.fullmatch(name) is not None


def is_id_name(name: str) -> bool:
    return _ID.fullmatch(name) is not None


def is_generated(name: str) -> bool:
    return re.fullmatch(r"x[0-9]+", name) is not None


def is_pinned(name: str) -> bool:
    return name.startswith("'") and not name.endswith("'")


def is_serial_name(name: str) -> bool:
    """Whether numbers under this name may be serial numbers. Their values have to agree."""
    return _SERIAL.fullmatch(_words(name)) is not None


def says_serial(name: str) -> bool:
    return "serial" in _words(name).split()


def is_text_name(name: str) -> bool:
    return _TEXT.fullmatch(_words(name)) is not None


def is_remark_name(name: str) -> bool:
    return _REMARK.fullmatch(_words(name)) is not None


def is_amount_name(name: str) -> bool:
    return _AMOUNT.fullmatch(_words(name)) is not None


def is_measure_name(name: str) -> bool:
    return is_amount_name(name) or _TIME.fullmatch(_words(name)) is not None


def is_outcome_name(name: str) -> bool:
    return _OUTCOME.fullmatch(_words(name)) is not None


def is_date_name(name: str) -> bool:
    return _DATE.fullmatch(_words(name)) is not None


def is_code_name(name: str) -> bool:
    return re.search(r"\b(zip|zipcode|postcode|code|plz|version)$", _words(name)) is not None


def _words(name: str) -> str:
    """`SerialNo.` and `serial_no` as `serial no`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:_MAX_JUDGED_LENGTH])
    return " ".join(re.findall(r"[^\W_]+|[#№]", spaced.lower()))


def is_index_name(name: str, position: int) -> bool:
    """Whether pandas or R would head a row index like this, at this position."""
    written_by_pandas = name == "__index_level_0__" or name.startswith("Unnamed: 0")
    return written_by_pandas or (position == 0 and _ROW_INDEX.fullmatch(name) is not None)


def unused(name: str, taken: Container[str]) -> str:
    options = (name if n == 1 else f"{name}_{n}" for n in count(1))
    return next(option for option in options if option not in taken)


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
