"""A file's labels and ids: integers if every one is plainly written as such, and else text."""

from collections.abc import Sequence

import numpy as np

from vicinal.schemas.base import Notice
from vicinal.table import Ids, Labels
from vicinal.tables import categories, checks
from vicinal.tables.faults import refusal, show
from vicinal.tables.grid import Context, Grid
from vicinal.tables.text import Distinct, distinct, plain_integer
from vicinal.terms import Label


def read_labels(
    grid: Grid, position: int, context: Context, skip_unlabeled: bool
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

    as_text = context.target.text_labels if context.target else None
    keys = _typed(found, as_text)
    # A missing label borrows another, so that every position has one. Its rows are dropped.
    stand_in = next(key for key in keys if key is not None)
    known = categories.Vocabulary(context.target.classes if context.target else ())
    merged = categories.merge_case(keys, known) if context.options.letter_case == "merge" else keys
    labels = [key if isinstance(key, int | str) else stand_in for key in merged]
    locate = found.locate_first(grid.locate(position))
    checks.check_keys(labels, "labels", as_text, context.limits, locate)
    spelled = Labels.of(labels)
    checks.check_limit(len(spelled.classes), "classes", context.limits, "max_classes")

    notices = []
    if context.options.letter_case is None:
        what = f"Column {show(grid.title(position))}"
        notices = categories.case_notices(what, spelled.classes, known)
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
    as_text = context.target.text_ids if context.target else None
    if context.queries:
        as_text = as_text or None  # A query's id need not be like the rows' ids.
    ids = np.array(_typed(found, as_text), object)[found.codes].tolist()
    return checks.unique_ids(ids, as_text, context.limits, locate)


def _typed(found: Distinct, as_text: bool | None) -> Sequence[Label | None]:
    if as_text:
        return found.texts
    if as_text is None:
        return found.integers() or found.texts
    # What is no integer stays text, so that the check of the keys points at it.
    integers = [plain_integer(text or "") for text in found.texts]
    return [text if n is None else n for n, text in zip(integers, found.texts, strict=True)]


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
