"""A file's labels and ids: integers if every one is a whole number, and else text."""

import re
from collections.abc import Sequence

import numpy as np

from vicinal.dataset.signature import Signature
from vicinal.dataset.table import Ids, Labels
from vicinal.files import categories, checks, spellings
from vicinal.files.faults import refusal, show
from vicinal.files.grid import Context, Grid
from vicinal.files.source import Source
from vicinal.files.text import Distinct, distinct
from vicinal.schemas.base import Notice
from vicinal.terms import Label


def read_labels(
    grid: Grid, position: int, context: Context, skip_unlabeled: bool, like: Signature | None
) -> tuple[Grid, Labels, list[Notice]]:
    """The labels, and the grid without any rows that were skipped for having none."""
    found = distinct(grid.columns[position], context.options)
    unlabeled = found.rows_where([text is None for text in found.texts])
    if unlabeled.any() and (unlabeled.all() or not skip_unlabeled):
        raise refusal(
            (
                grid.locate(position)(int(row), "the label is missing")
                for row in np.flatnonzero(unlabeled)
            ),
            f"{unlabeled.sum():,} of {len(grid):,} rows have none. Pass skip_unlabeled=true to "
            "leave them out, label= if the labels are in another column, or missing= with the "
            "words that mean a missing cell if this one is a label.",
        )

    as_text = context.signature.text_labels if context.signature else None
    source = Source.of(grid, position, context)
    known = categories.Vocabulary(context.signature.classes if context.signature else ())
    if like:
        # A replacement's labels are spelled as before, if they are the same ones.
        earlier = categories.Vocabulary(like.classes)
        if all(earlier.find(text) is not None for text in filter(None, found.texts)):
            known = earlier
    meant, notices = spellings.unify(found, source, known)
    keys = [
        (text if isinstance(key, int) else key) if as_text else key
        for key, text in zip(meant, found.texts, strict=True)
    ]
    if as_text is False:
        keys = [_integer_or(key, source) if isinstance(key, str) else key for key in keys]
    # A missing label borrows another, so that every position has one. Its rows are dropped.
    present = [key for key in keys if isinstance(key, int | str)]
    labels = [key if isinstance(key, int | str) else present[0] for key in keys]
    locate = found.locate_first(grid.locate(position))
    checks.check_keys(labels, "labels", as_text, context.limits, locate)
    spelled = Labels.of(labels)
    checks.check_limit(len(spelled.classes), "classes", context.limits, "max_classes")

    notices += _respelled_numbers(spelled.classes)
    coded = Labels(spelled.classes, spelled.codes[found.codes[~unlabeled]])
    return grid.without(unlabeled, "missing_label"), coded, notices


def read_ids(grid: Grid, position: int, context: Context) -> Ids:
    found = distinct(grid.columns[position], context.options)
    locate = grid.locate(position)
    if None in found.texts:
        rows = np.flatnonzero(found.rows_where([text is None for text in found.texts]))
        faults = (locate(int(row), "the id is missing") for row in rows)
        raise refusal(faults, "Each row needs an id of its own.")
    as_text = context.signature.text_ids if context.signature else None
    if context.queries:
        as_text = as_text or None  # A query's id need not be like the rows' ids.
    ids = np.array(_typed_ids(found, as_text, Source.of(grid, position, context)), object)[
        found.codes
    ].tolist()
    return checks.unique_ids(ids, as_text, context.limits, locate)


def _typed_ids(found: Distinct, as_text: bool | None, source: Source) -> Sequence[Label | None]:
    if as_text:
        return found.texts
    if as_text is None:
        return spellings.as_integers(found, source) or found.texts
    # A serial number that became an integer id may have been padded with zeros.
    unpadded = (re.sub(r"^0+(?=[0-9]+$)", "", text or "") for text in found.texts)
    return found.integers() or [_integer_or(text, source) for text in unpadded]


def _integer_or(text: str, source: Source) -> Label:
    """What is no integer stays text, so that the check of the keys points at it."""
    number = spellings.whole_number(text, source)
    return text if number is None else number


def _respelled_numbers(classes: Sequence[Label]) -> list[Notice]:
    first: dict[float, Label] = {}
    for label in classes:
        try:
            other = first.setdefault(float(label), label) if isinstance(label, str) else label
        except ValueError:
            continue
        if other != label:
            message = f"The labels {show(other)} and {show(label)} are kept as two classes."
            return [Notice(code="respelled_label", message=message)]
    return []
