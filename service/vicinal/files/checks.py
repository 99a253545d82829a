"""What may be stored, and how much of it, wherever it came from."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal import admission, scratch
from vicinal.dataset.table import Ids
from vicinal.errors import Fault, Invalid, TooLarge
from vicinal.files.faults import Locate, refusal, show
from vicinal.schemas.base import Notice
from vicinal.settings import Limits
from vicinal.terms import MAX_EXACT_INTEGER, MAX_MAGNITUDE

INT64 = range(-(2**63), 2**63)

_NUMBER = r"(np\.\w+\()?[-+]?(\d+\.?\d*|\.\d+|nan)([eE][-+]?\d+)?\)?"
_FRACTION = r"[-+]?\d*\.\d+([eE][-+]?\d+)?"
# A list of numbers as JSON, Python, numpy, torch or PostgreSQL print one, or three bare fractions.
# Only the start of a long one is looked at. Python and polars both understand this.
VECTOR = (
    rf"^(\w+\()?\[[\[\s]*{_NUMBER}([,;\s]+{_NUMBER}){{1,3}}(\s*\]|[,;\s]+[-+.\dn])"
    rf"|^[({{]\s*{_NUMBER}([,;\s]+{_NUMBER}){{1,3}}\s*[)}}]$"
    rf"|^[({{]?{_FRACTION}([,;|\s]+{_FRACTION}){{2}}"
)

VECTOR_RULE = (
    "A vector column has equally many numbers in every row. Correct it, or leave the column out."
)

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_STRAY_SHARE = 0.05
# While a file is read: for a row's label, id and line, and in copies of what is held.
_BYTES_A_ROW, _COPIES = 64, 3
_FEW_LEVELS = 12
_MIN_MEASURED = 4


def check_limit(count: int, what: str, limits: Limits, setting: str) -> None:
    limit = getattr(limits, setting)
    if count > limit:
        raise TooLarge(
            f"The limit is {limit:,} {what} (VICINAL_{setting.upper()}), "
            f"but this needs at least {min(count, INT64.stop):,}."
        )


def check_shape(
    n_rows: int, n_columns: int, limits: Limits, queries: bool = False, streamed: bool = False
) -> None:
    """Unless they are `streamed`, the cells are about to be held in memory. Queries always are."""
    if queries:
        check_limit(n_rows, "queries", limits, "max_queries")
    else:
        check_limit(n_rows, "rows", limits, "max_rows")
    check_limit(n_columns, "columns", limits, "max_columns")
    check_limit(n_rows * n_columns, "cells", limits, "max_cells")
    if queries or not streamed:
        check_held(8 * n_rows * n_columns, limits)
    admission.need("rows", _BYTES_A_ROW * n_rows)
    admission.need("held", _COPIES * scratch.in_memory(8 * n_rows * n_columns))


def check_expansion(n_bytes: int, limits: Limits, streamed: bool = False) -> None:
    check_limit(n_bytes, "bytes once expanded", limits, "max_expanded_bytes")
    if not streamed:
        check_held(n_bytes, limits)


def check_held(n_bytes: int, limits: Limits) -> None:
    check_unstreamed(n_bytes, limits)
    admission.need("held", _COPIES * n_bytes)


def check_unstreamed(n_bytes: int, limits: Limits) -> None:
    what = "bytes in memory, beside the floats of an npy, npz, Parquet or Arrow import"
    check_limit(n_bytes, what, limits, "max_unstreamed_bytes")


def is_ordinary(values: NDArray[Any]) -> bool:
    """Whether no value is missing, or large enough to need a closer look."""
    blocks = (values[rows] for rows in scratch.blocks_of(values))
    return all(
        float(block.min()) > -MAX_EXACT_INTEGER and float(block.max()) < MAX_EXACT_INTEGER
        for block in blocks
    )


def check_numbers(numbers: Iterable[tuple[int, int | float]], locate: Locate) -> None:
    """Refuse the numbers, given with their positions, that distances cannot be exact on."""
    for at, number in numbers:
        if abs(number) > MAX_MAGNITUDE:
            raise refusal(
                [locate(at, f"{show(number)} is too large")],
                f"A number must be finite and at most {MAX_MAGNITUDE:g} in size.",
            )
        if isinstance(number, int) and float(number) != number:
            raise refusal(
                [locate(at, f"float64 cannot hold the integer {show(number)}")],
                "Round it, or make the column an id or a categorical one.",
            )


def check_texts(values: Iterable[object], limits: Limits, locate: Locate) -> None:
    for at, text in enumerate(values):
        if not isinstance(text, str):
            continue
        if len(text) > limits.max_text_length:
            raise refusal(
                [locate(at, f"{show(text)} has {len(text):,} characters")],
                f"Text may have {limits.max_text_length:,} (VICINAL_MAX_TEXT_LENGTH).",
            )
        check_storable(text, at, locate)


def check_storable(text: str, at: int, locate: Locate) -> None:
    if _UNSTORABLE.search(text):
        raise refusal(
            [locate(at, f"{show(text)} holds a NUL or half a surrogate pair")],
            "Such text cannot be stored.",
        )


def is_bracketed_vector(text: str) -> bool:
    return text.startswith("[") and text.endswith("]") and re.match(VECTOR, text) is not None


def check_widths(lengths: NDArray[Any], width: int | None, locate: Locate) -> int:
    """The width of vectors with these lengths, where a missing one has 0. `width` settles it."""
    rule = VECTOR_RULE if width is None else f"The column's vectors have {width:,} numbers."
    width = width or int(lengths[np.argmax(lengths > 0)])

    def fault(row: int) -> Fault:
        if not lengths[row]:
            return locate(row, "the vector is missing or empty")
        return locate(row, f"the vector has {lengths[row]:,} numbers, not {width:,}")

    if len(wrong := np.flatnonzero((lengths != width) | (lengths == 0))):
        raise refusal(map(fault, map(int, wrong)), rule)
    return width


def check_whole_vectors(missing: NDArray[np.bool_], locate: Locate, first_row: int = 0) -> None:
    if len(rows := first_row + np.flatnonzero(missing.any(axis=1))):
        faults = (locate(int(row), "a number of the vector is missing or NaN") for row in rows)
        raise refusal(faults, "A vector has no gaps.")


def check_names(names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise Invalid(f"Columns need different names, but {count} are named {show(name)}.")


def check_keys(
    keys: Sequence[object], what: str, text: bool | None, limits: Limits, locate: Locate
) -> None:
    """Labels and ids are all 64-bit integers or all text. `text` says which, if that is settled."""
    kind = str if (isinstance(keys[0], str) if text is None else text) else int
    if set(map(type, keys)) != {kind}:
        wanted = "text" if kind is str else "an integer"
        raise refusal(
            (
                locate(at, f"{show(key)} is not {wanted}")
                for at, key in enumerate(keys)
                if type(key) is not kind
            ),
            f"A dataset's {what} are all integers or all text.",
        )
    if kind is str:
        check_texts(keys, limits, locate)
    for at, key in enumerate(keys):
        if isinstance(key, int) and key not in INT64:
            raise refusal(
                [locate(at, f"{show(key)} does not fit in 64 bits")], f"Send such {what} as text."
            )


def unique_ids(ids: Sequence[object], text: bool | None, limits: Limits, locate: Locate) -> Ids:
    check_keys(ids, "ids", text, limits, locate)
    if len(set(ids)) < len(ids):
        first: dict[object, int] = {}
        raise refusal(
            (
                locate(at, f"the id {show(key)} is used by an earlier row")
                for at, key in enumerate(ids)
                if first.setdefault(key, at) != at
            ),
            "Each row needs an id of its own.",
        )
    return np.array(ids, object if isinstance(ids[0], str) else np.int64)


def check_not_blank(values: NDArray[np.float64], locate: Locate) -> None:
    blank = np.flatnonzero(np.isnan(values).all(axis=1))
    if len(blank):
        raise refusal(
            (locate(int(row), "every value is missing") for row in blank),
            "A query needs at least one value.",
        )


def are_strays(n_others: int, n_fitting: int) -> bool:
    """Whether the cells that do not fit a type are so few that they must be mistakes."""
    return n_fitting > 0 and (n_others <= 1 or n_others < _STRAY_SHARE * (n_others + n_fitting))


def are_measured(numbers: NDArray[np.float64]) -> bool:
    """Whether numbers are too varied to be the levels of a category, as 0, 1, 2 and "3+" are."""
    different = np.unique(numbers)
    if len(different) > _FEW_LEVELS:
        return True
    has_fractions = bool((different != np.floor(different)).any())
    return 2 * len(different) > len(numbers) and (has_fractions or len(different) >= _MIN_MEASURED)


def are_spoiled(numbers: NDArray[np.float64], n_others: int, n_different_others: int) -> bool:
    """Whether these are measurements among words such as "unknown", and not codes among codes."""
    if not are_measured(numbers):
        return False
    if len(numbers) > n_others and (numbers != np.floor(numbers)).any():
        return True
    return n_different_others <= min(_FEW_LEVELS, len(np.unique(numbers)) // 2)


def mixed_column(name: str, kind: str, example: object) -> Notice:
    return Notice(
        code="mixed_column",
        message=f"Column {show(name)} holds {kind} and also other values, such as "
        f"{show(example)}, so it is read as categorical.",
    )
