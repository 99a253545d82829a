"""Measuring one dataset's rows as test rows of another."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from vicinal.dataset.description import Description
from vicinal.dataset.signature import are_generated
from vicinal.dataset.table import Column, Labels
from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.files.categories import Vocabulary, encode, fold, vocabulary_of
from vicinal.knn.compiled import Matrix, Vector
from vicinal.terms import Label


@dataclass(frozen=True)
class Holdout:
    """A test dataset in the terms of the source dataset."""

    values: Matrix  # in the source's columns and category codes
    points: Matrix  # under the source's model
    labels: Labels
    n_audited: int = 0  # how many of those are what a row had before an audit


def check_columns(source: Description, test: Description) -> list[int]:
    """Where the test dataset holds each of the source's columns, matched by name."""
    ours, theirs = source.features, test.features
    if len(ours) != len(theirs):
        raise Invalid(
            f"The test dataset has {len(theirs)} columns, but the dataset has {len(ours)}."
        )
    known = Vocabulary(tuple(each.label for each in source.classes))
    if type(known.categories[0]) is not type(test.classes[0].label) and any(
        known.find(each.label) is None for each in test.classes
    ):
        raise Invalid(
            f"The dataset has labels such as {source.classes[0].label!r} and the test dataset "
            f"such as {test.classes[0].label!r}. They must be all integers or all text."
        )
    names, test_names = ([column.name for column in each] for each in (ours, theirs))
    if names == test_names or are_generated(names) or are_generated(test_names):
        order = list(range(len(names)))
    else:
        places = {fold(name): place for place, name in enumerate(test_names)}
        places |= {name: place for place, name in enumerate(test_names)}
        order = [places.get(name, places.get(fold(name), -1)) for name in names]
    for column, place in zip(ours, order, strict=True):
        if place < 0 or theirs[place].type != column.type:
            raise Invalid(f"The test dataset has no {column.type} column {column.name!r}.")
    return order


def holdout_of(source: Version, test: Version) -> Holdout:
    """Categories and labels are matched as those of a query file are."""
    order = check_columns(source.description, test.description)
    any_case = source.description.file_defaults.get("letter_case") != "keep"
    values = test.segments.values().take(order, axis=1)
    for place, column in enumerate(source.columns):
        if column.type == "categorical":
            given = test.columns[order[place]]
            values[:, place] = _recoded(values[:, place], given, column, any_case)
    points = source.distance.prepare(values, "Test row")
    truth = test.unaudited_labels()
    meant = Vocabulary(source.classes).respell(truth.classes, any_case)
    respelled = Labels.of(cast("list[Label]", meant))
    labels = Labels(respelled.classes, respelled.codes[truth.codes])
    return Holdout(values, points, labels, len(test.preaudit_labels))


def _recoded(codes: Vector, given: Column, wanted: Column, any_case: bool) -> Vector:
    """A category that the source lacks gets a code that matches none of its rows."""
    _, recoded = encode(wanted, vocabulary_of(wanted).respell(given.categories, any_case))
    return np.asarray(np.take([*recoded, np.nan], np.nan_to_num(codes, nan=-1).astype(int)))
