"""Dates as people write them, and as seconds since 1970 in UTC."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, time, timedelta

from vicinal.schemas.reading import DateOrder

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
EARLIEST = datetime(1, 1, 1, tzinfo=UTC).timestamp()
LATEST = datetime(9999, 12, 31, 23, 59, 59, 999_900, tzinfo=UTC).timestamp()

# A spreadsheet counts days from 30 December 1899. These are 1927 to 2099: smaller numbers may be
# years, and larger ones seconds or 20240131.
SERIALS = (10_000, 73_051)
RECENT_SERIALS = (36_526, 49_675)  # 2000 to 2035.
_SERIAL_OF_EPOCH = 25_569

# Every date that `parse_date` reads starts like this. Python and polars both understand it.
DATE_START = r"^(\d{1,4}[-/.]\d{1,2}[-/.]\d|\d{1,2}[- ][A-Za-z]{3}|[A-Za-z]{3,9}\.? \d{1,2},? \d)"

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_CLOCK = r"(?:,?[ T](?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[AaPp][Mm])?)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?)?")
_EITHER_ORDER = re.compile(
    rf"(?P<day>\d\d?)(/|[-.](?=\d\d?.\d{{4}}))(?P<month>\d\d?)\2{_YEAR}{_CLOCK}"
)
_ONE_ORDER = (
    re.compile(rf"(?P<year>\d{{4}})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?){_CLOCK}"),
    re.compile(rf"(?P<day>\d\d?)[- ](?P<month>[A-Za-z]{{3,9}})\.?[- ]{_YEAR}{_CLOCK}"),
    re.compile(rf"(?P<month>[A-Za-z]{{3,9}})\.? (?P<day>\d\d?),? (?P<year>\d{{4}}){_CLOCK}"),
)


def parse_iso(text: str) -> float | None:
    """An ISO 8601 date or time. One without an offset is taken to be in UTC."""
    if not _ISO.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return seconds if EARLIEST <= seconds <= LATEST else None


def parse_date(text: str, order: DateOrder) -> float | None:
    if (seconds := parse_iso(text)) is not None:
        return seconds
    if found := _EITHER_ORDER.fullmatch(text):
        day, month = found["day"], found["month"]
        return _seconds(found, day, month) if order == "dmy" else _seconds(found, month, day)
    for pattern in _ONE_ORDER:
        if found := pattern.fullmatch(text):
            return _seconds(found, found["day"], found["month"])
    return None


def parse_serial(text: str) -> float | None:
    """A date as a spreadsheet shows it once the cell has lost its format, to the second."""
    if not re.fullmatch(r"[0-9]{5}([.,][0-9]+)?", text):
        return None
    days = float(text.replace(",", "."))
    is_date = SERIALS[0] <= days < SERIALS[1]
    return float(round((days - _SERIAL_OF_EPOCH) * 86_400)) if is_date else None


def guess_order(texts: Iterable[str]) -> DateOrder | None:
    """The order that the dates prove, or any if it makes no difference. None if it is open."""
    undecided = False
    for found in filter(None, map(_EITHER_ORDER.fullmatch, texts)):
        first, second = int(found["day"]), int(found["month"])
        if max(first, second) > 12:
            return "dmy" if first > 12 else "mdy"
        # Nobody writes the month first with points.
        undecided |= first != second and found[2] != "."
    return None if undecided else "dmy"


def format_date(seconds: float) -> str:
    moment = _EPOCH + timedelta(seconds=seconds)
    if moment.time() == time():
        return moment.date().isoformat()
    return moment.isoformat().replace("+00:00", "Z")


def _seconds(found: re.Match[str], day: str, month: str) -> float | None:
    year = int(found["year"])
    if len(found["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # POSIX's rule.
    month_number = int(month) if month.isdigit() else _MONTHS.get(month.lower(), 0)
    hour = int(found["hour"] or 0)
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].lower() == "pm")
    return parse_iso(f"{year:04}-{month_number:02}-{int(day):02}T{hour:02}{found['rest'] or ':00'}")
