"""Numbers as people write them: decimal commas, grouped thousands, and other minus signs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from vicinal.files.checks import check_numbers
from vicinal.files.faults import Locate, bad_option, refusal, show
from vicinal.schemas.base import Notice
from vicinal.schemas.reading import DecimalMark
from vicinal.terms import MAX_EXACT_INTEGER, MAX_MAGNITUDE

_OPEN_GROUPING = "open_grouping"
_PLAIN_SIGNS = {
    "\N{MINUS SIGN}": "-",
    "\N{EN DASH}": "-",
    "\N{NO-BREAK SPACE}": " ",
    "\N{NARROW NO-BREAK SPACE}": " ",
    "\N{THIN SPACE}": " ",
    **{chr(ord(sign) + 0xFEE0): sign for sign in "0123456789.,+-"},  # Their full-width forms.
}
_WITH_UNIT = (
    r"^(?<before>[$€£¥]?) ?(?<number>[-+−]?[\d., ]*\d) ?(?<after>[%$€£¥]|[\p{L}°][\p{L}/²³]{0,7})?$"
)

# A number with what is surely a unit, and not the letter of a seat or a code.
QUANTITY = (
    r"^[-+−]?[$€£¥] ?[-+−]?[\d., ]*\d$"
    r"|^[-+−]?([\d., ]*\d ?[%$€£¥°]|[\d., ]*\d |\d*[.,]\d+)[\p{L}/²³]{0,8}$"
    r"|^[-+−]?\d+(\p{Ll}{2,3}|[gms])$"
)


@dataclass(frozen=True)
class Parsed:
    numbers: pl.Series
    """Float64, null where the text is no number."""
    plain: pl.Series
    """The text in the spelling that was cast."""
    decimal: DecimalMark | None
    """None if the column reads as well with either mark, but to other values."""

    @property
    def count(self) -> int:
        return self.numbers.count()


def parse_numbers(text: pl.Series, mark: DecimalMark | None, forced: bool) -> Parsed:
    """Read trimmed text with the mark that fits more cells. `mark` settles a tie, or is forced."""
    if mark != ",":
        direct = _cast(text, ".")
        if direct.count == text.count() or not text.str.contains(r"\d").any():
            return direct
    text = _with_plain_signs(text)
    if mark and forced:
        return _read_with(text, mark)
    point, comma = _read_with(text, "."), _read_with(text, ",")
    if point.count != comma.count:
        return point if point.count > comma.count else comma
    if point.numbers.equals(comma.numbers):
        return point
    if mark is None:
        return Parsed(point.numbers, point.plain, None)
    return point if mark == "." else comma


def guess_decimal(sample: list[str]) -> DecimalMark | None:
    """The mark that more cells can only be read with. None if the sample does not tell."""
    text = _with_plain_signs(pl.Series(sample, dtype=pl.String).str.strip_chars())
    point, comma = _read_with(text, ".").count, _read_with(text, ",").count
    return None if point == comma else "." if point > comma else ","


def grouping_notices(sample: list[str]) -> list[Notice]:
    """For text that may come from where a point groups thousands, and that gives no other hint."""
    doubtful = [cell for cell in sample if re.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}", cell.strip())]
    if not doubtful:
        return []
    message = (
        f"The point in {show(doubtful[0])} could be a decimal point or group thousands. "
        "Say which by setting `decimal` to '.' or ','."
    )
    return [Notice(code=_OPEN_GROUPING, message=message)]


def settle_grouping(notices: Sequence[Notice], mark: DecimalMark | None) -> tuple[Notice, ...]:
    """Refuse a reader's doubt about points, unless the dataset's own mark has settled it since."""
    for notice in notices:
        if notice.code == _OPEN_GROUPING and mark is None:
            raise bad_option("decimal", notice.message)
    return tuple(notice for notice in notices if notice.code != _OPEN_GROUPING)


def refuse_ambiguous(text: pl.Series, parsed: Parsed, locate: Locate) -> None:
    if parsed.decimal is None:
        comma = _read_with(_with_plain_signs(text), ",")
        row = int(parsed.numbers.ne_missing(comma.numbers).arg_true()[0])
        raise refusal(
            [locate(row, f"{show(text[row])} could have a decimal comma or a decimal point")],
            "Say which by setting `decimal` to ',' or '.'.",
        )


def without_unit(text: pl.Series) -> pl.Series | None:
    """The bare numbers, if all cells are numbers with the same unit or currency sign."""
    if not (text.count() and all(t.str.contains(_WITH_UNIT).all() for t in (text[:100], text))):
        return None
    parts = text.str.extract_groups(_WITH_UNIT).struct.unnest()
    units = (parts["before"] + parts["after"].fill_null("")).drop_nulls().unique()
    return parts["number"] if len(units) == 1 and units[0] else None


def without_codes(numbers: pl.Series, words: Sequence[str]) -> pl.Series:
    """Null for the numbers that stand for a missing cell, however either was written."""
    if not any(words):
        return numbers
    codes = pl.Series(words, dtype=pl.String).str.replace(",", ".", literal=True)
    codes = codes.cast(pl.Float64, strict=False).drop_nulls()
    if codes.is_empty():
        return numbers
    wide = numbers.cast(pl.Float64)
    if numbers.dtype.is_float() and wide.equals(wide.cast(pl.Float32).cast(pl.Float64)):
        # In float32, -99.9 is -99.90000152587891.
        codes = codes.cast(pl.Float32).cast(pl.Float64)
    return numbers.set(wide.is_in(codes.to_list()).fill_null(False), None)


def check_sizes(numbers: pl.Series, exact: pl.Series, locate: Locate) -> None:
    """Refuse huge numbers. `exact` holds the same cells before they were rounded to float64."""
    if not has_large(numbers):
        return

    def suspects() -> Iterator[tuple[int, int | float]]:
        rows = (numbers.fill_nan(None).abs() >= MAX_EXACT_INTEGER).arg_true()
        for row, number, cell in zip(rows, numbers.gather(rows), exact.gather(rows), strict=True):
            is_integer = abs(number) <= MAX_MAGNITUDE and re.fullmatch(
                "[-+]?[0-9]{1,200}", str(cell)
            )
            yield row, int(cell) if is_integer else number

    check_numbers(suspects(), locate)


def has_large(numbers: pl.Series) -> bool:
    extremes = (numbers.min(), numbers.max())
    return any(isinstance(end, float) and abs(end) >= MAX_EXACT_INTEGER for end in extremes)


def _with_plain_signs(text: pl.Series) -> pl.Series:
    text = text.str.replace_many(list(_PLAIN_SIGNS), list(_PLAIN_SIGNS.values()))
    return text.str.replace(r"^\(([\d., ]+)\)$|^([\d., ]+)-$", "-${1}${2}")


def _read_with(text: pl.Series, mark: DecimalMark) -> Parsed:
    other = "," if mark == "." else "."
    cell = pl.first()
    grouped = cell.str.contains(rf"^[-+]?[1-9]\d{{0,2}}([{other} ]\d{{3}})+([{mark}]\d*)?$")
    plain = (
        pl.when(grouped)
        .then(cell.str.replace_all(f"[{other} ]", ""))
        .when(~cell.str.contains(other, literal=True))
        .then(cell)
        .str.replace(",", ".", literal=True)
    )
    return _cast(text.to_frame().select(plain).to_series(), mark)


def _cast(plain: pl.Series, mark: DecimalMark) -> Parsed:
    return Parsed(plain.cast(pl.Float64, strict=False), plain, mark)
