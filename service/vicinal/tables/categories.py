"""Giving categories their codes, and noticing the ones that are spelled nearly alike."""

import math
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from vicinal.schemas.base import Notice
from vicinal.table import Category, Column
from vicinal.tables.faults import show, show_all

_CACHED_FROM = 32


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


def vocabulary_of(column: Column) -> Vocabulary:
    vocabulary = Vocabulary(column.categories)
    return vocabulary if len(column.categories) < _CACHED_FROM else _first_seen(vocabulary)


@lru_cache(maxsize=256)
def _first_seen(vocabulary: Vocabulary) -> Vocabulary:
    return vocabulary


def key_of(category: Category) -> Hashable:
    # Python's True equals 1, but they are two categories.
    return (category,) if isinstance(category, bool) else category


def fold(text: str) -> str:
    """What is left of a text without its letter case, its letter forms and a final period."""
    return unicodedata.normalize("NFKC", text).casefold().strip().removesuffix(".")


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


def merge_case(cells: Sequence[Category | None], known: Vocabulary) -> list[Category | None]:
    """Respell each text as the known category, or else the first cell, that folds like it."""
    first: dict[str, str] = {}
    return [
        known.spellings.get(fold(cell)) or first.setdefault(fold(cell), cell)
        if isinstance(cell, str) and cell not in known
        else cell
        for cell in cells
    ]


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


def growth_notices(before: Column, after: Column, queries: bool, case: bool = True) -> list[Notice]:
    """What to say about the categories that a column has gained."""
    new = after.categories[len(before.categories) :]
    if not new:
        return []
    what = f"Column {show(after.name)}"
    notices = case_notices(what, new, vocabulary_of(before)) if case else []
    if queries:
        message = f"{what} has categories that no row has, so they match none: {show_all(new)}."
        notices.append(Notice(code="unseen_category", message=message))
    return notices
