"""Giving categories their codes, and noticing the ones that are spelled nearly alike."""

import math
import re
import unicodedata
from collections.abc import Hashable, Iterable
from dataclasses import replace
from decimal import Decimal
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from vicinal.dataset.table import Category, Column
from vicinal.files.faults import show, show_all
from vicinal.schemas.base import Notice

_CACHED_FROM = 32
# Leading zeros make a code, and so does a letter without a point, as in 1E5.
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,18})(\.[0-9]{0,30}([eE][-+]?[0-9]{1,2})?)?")
_TRUTH = {"true": True, "false": False}


class Vocabulary:
    """Look-ups in a column's categories. Two are equal if they wrap the very same tuple."""

    def __init__(self, categories: tuple[Category, ...]) -> None:
        self.categories = categories

    def __hash__(self) -> int:
        return id(self.categories)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and other.categories is self.categories

    def __contains__(self, category: Category) -> bool:
        return key_of(category) in self.codes

    @cached_property
    def codes(self) -> dict[Hashable, int]:
        return {key_of(category): code for code, category in enumerate(self.categories)}

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The first category for each folded spelling."""
        return {fold(text): text for text in reversed(self.categories) if isinstance(text, str)}

    @cached_property
    def meanings(self) -> dict[Hashable, Category]:
        """The first category for each number and truth value, however it is written."""
        return {key_of(meaning_of(each)): each for each in reversed(self.categories)}

    @cached_property
    def minds_case(self) -> bool:
        return len(self.spellings) < sum(isinstance(each, str) for each in self.categories)

    def find(self, category: Category, any_case: bool = False) -> Category | None:
        """The known category that is meant: itself, or else 1 for 1.0, "1" or "1.0".

        This is the one rule by which queries, appended rows and test rows meet a dataset.
        """
        if (code := self.codes.get(key_of(category))) is not None:
            return self.categories[code]
        if not self.categories:
            return None
        meaning = meaning_of(category)
        found = self.meanings.get(key_of(meaning))
        # As text, 1.1 and 1.10 may be two versions or two diagnoses.
        if isinstance(meaning, float) and isinstance(found, str) and isinstance(category, str):
            return None
        if found is None and any_case and isinstance(category, str) and not self.minds_case:
            return self.spellings.get(fold(category))
        return found

    def respell[Cell: Category | None](
        self, cells: Iterable[Cell], any_case: bool = False
    ) -> list[Cell | Category]:
        """Each cell as the known category that it means, or else as it is."""
        found = ((cell, None if cell is None else self.find(cell, any_case)) for cell in cells)
        return [cell if known is None else known for cell, known in found]


def vocabulary_of(column: Column) -> Vocabulary:
    vocabulary = Vocabulary(column.categories)
    return vocabulary if len(column.categories) < _CACHED_FROM else _first_seen(vocabulary)


@lru_cache(maxsize=256)
def _first_seen(vocabulary: Vocabulary) -> Vocabulary:
    return vocabulary


def key_of(category: Category) -> Hashable:
    # Python's True equals 1, but they are two categories.
    return (category,) if isinstance(category, bool) else category


def meaning_of(category: Category) -> Category:
    """The number or truth value that a text spells, with whole numbers as integers."""
    if not isinstance(category, str):
        return category
    if not _NUMBER.fullmatch(category):
        return _TRUTH.get(category.lower(), category)
    number = Decimal(category)
    return int(number) if number == number.to_integral_value() else float(number)


def fold(text: str) -> str:
    """What is left of a text without its letter case, its letter forms and a final period."""
    return plain_form(text).casefold()


def plain_form(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().removesuffix(".")


def encode(column: Column, cells: Iterable[Category | None]) -> tuple[Column, NDArray[np.float64]]:
    """Each cell's code, and the column with its new categories appended."""
    known = vocabulary_of(column).codes
    new: dict[Hashable, int] = {}
    added: list[Category] = []

    def code_of(cell: Category) -> int:
        key = key_of(cell)
        code = known.get(key, new.get(key))
        if code is None:
            code = new[key] = len(column.categories) + len(added)
            added.append(cell)
        return code

    codes = np.array([math.nan if cell is None else code_of(cell) for cell in cells], np.float64)
    if added:
        column = replace(column, categories=(*column.categories, *added))
    return column, codes


def case_notices(what: str, new: Iterable[Category], known: Vocabulary) -> list[Notice]:
    first: dict[str, str] = {}
    for text in new:
        if not isinstance(text, str) or text in known:
            continue
        other = known.spellings.get(fold(text)) or first.setdefault(fold(text), text)
        if other != text:
            message = (
                f"{what} holds both {show(other)} and {show(text)}, which differ only in letter "
                "case or form. They are kept apart; in a file, letter_case=merge joins them."
            )
            return [Notice(code="letter_case", message=message)]
    return []


def merged_notices(
    what: str, before: Iterable[Category | None], after: Iterable[Category | None]
) -> list[Notice]:
    """Say so if a text was taken for one that differs from it in letter case."""
    for old, new in zip(before, after, strict=True):
        if old != new and isinstance(old, str) and isinstance(new, str) and fold(old) == fold(new):
            message = (
                f"{what}: {show(old)} is read as {show(new)}, which differs only in letter case "
                "or form. In a file, letter_case=keep keeps such spellings apart."
            )
            return [Notice(code="letter_case", message=message)]
    return []


def unseen_notices(before: Column, after: Column) -> list[Notice]:
    """What to say about the categories that queries have added to a column."""
    if not (new := after.categories[len(before.categories) :]):
        return []
    message = (
        f"Column {show(after.name)} has categories that no row has, so they match none: "
        f"{show_all(new)}."
    )
    return [Notice(code="unseen_category", message=message)]
