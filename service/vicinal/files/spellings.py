"""The labels or categories that a file's cells mean, where one may be spelled in several ways."""

from collections.abc import Sequence

import numpy as np

from vicinal.dataset.table import Category
from vicinal.files import categories, looks
from vicinal.files.categories import Vocabulary, fold, meaning_of, plain_form
from vicinal.files.checks import INT64
from vicinal.files.faults import refusal, show
from vicinal.files.source import Source
from vicinal.files.text import Distinct
from vicinal.schemas.base import Notice

_MIN_LETTERS_OF_WORD = 3
_SHORT_WORDS = ("no", "ok")


def whole_number(text: str, source: Source) -> int | None:
    """The integer that 1, 1.0 or 1.000e+00 spells, with the file's decimal mark."""
    if source.decimal == ",":
        # There, a point before three digits groups thousands.
        text = text.replace(".000", " ").replace(",", ".")
    number = meaning_of(text)
    return number if type(number) is int and number in INT64 else None


def as_integers(found: Distinct, source: Source) -> list[int | None] | None:
    """The cells as integers, if every one is a whole number. A plus sign makes it text."""
    if found.is_text or (plain := found.integers()) is not None:
        return None if found.is_text else plain
    integers: list[int | None] = []
    for text in found.texts:
        number = None if text is None or text.startswith("+") else whole_number(text, source)
        if number is None and text is not None:
            return None
        integers.append(number)
    return integers


def unify(
    found: Distinct, source: Source, known: Vocabulary
) -> tuple[Sequence[Category | None], list[Notice]]:
    """What each of the distinct cells means, in the known spelling if there is one."""
    cells: Sequence[Category | None] | None = None
    if not known.categories or not isinstance(known.categories[0], str):
        cells = as_integers(found, source)
    if cells is not None:
        return known.respell(cells), []
    cells = known.respell(found.texts)
    if not (found.is_text or looks.is_settled(source.cells)):
        cells = _merge_numbers(cells, source, known)
    option = source.context.options.letter_case
    if option is not None:
        return (_merge_case(cells, range(len(cells)), known) if option == "merge" else cells), []

    what = f"Column {show(source.title)}"
    if source.context.queries:
        merged = known.respell(cells, any_case=True)
    elif looks.is_settled(source.cells) or source.cells.declared or known.minds_case:
        merged = list(cells)
    else:
        commonest = np.argsort(-np.bincount(found.codes), kind="stable").tolist()
        merged = _merge_case(cells, commonest, known)
        _refuse_codes(cells, merged, found, source)
    apart = categories.case_notices(what, (each for each in merged if each is not None), known)
    return merged, categories.merged_notices(what, cells, merged) + apart


def _merge_numbers(
    cells: Sequence[Category | None], source: Source, known: Vocabulary
) -> list[Category | None]:
    first: dict[int, Category] = {}

    def merged(cell: Category | None) -> Category | None:
        if not isinstance(cell, str) or cell in known:
            return cell
        if (number := whole_number(cell, source)) is None:
            return cell
        spelled = known.find(number)
        return first.setdefault(number, cell) if spelled is None else spelled

    return list(map(merged, cells))


def _merge_case(
    cells: Sequence[Category | None], order: Sequence[int], known: Vocabulary
) -> list[Category | None]:
    """Respell each text as the known one that folds like it, or else the first in this order."""
    first: dict[str, str] = {}
    merged = list(cells)
    for at in order:
        if isinstance(cell := cells[at], str) and cell not in known:
            merged[at] = known.spellings.get(fold(cell)) or first.setdefault(fold(cell), cell)
    return merged


def _refuse_codes(
    cells: Sequence[Category | None],
    merged: Sequence[Category | None],
    found: Distinct,
    source: Source,
) -> None:
    """Red and RED are one word, but a and A, or AaBb and AABb, may be two codes."""
    for at, (old, new) in enumerate(zip(cells, merged, strict=True)):
        if old == new or not (isinstance(old, str) and isinstance(new, str)):
            continue
        if plain_form(old) != plain_form(new) and not (_is_word(old) and _is_word(new)):
            detail = f"{show(old)} differs from {show(new)} only in letter case"
            raise refusal(
                [found.locate_first(source.locate)(at, detail)],
                "Pass letter_case=merge if they are the same, or letter_case=keep if not.",
            )


def _is_word(text: str) -> bool:
    is_long = sum(map(str.isalpha, text)) >= _MIN_LETTERS_OF_WORD or fold(text) in _SHORT_WORDS
    return is_long and text in (text.lower(), text.upper(), text.capitalize(), text.title())
