"""Measuring one dataset's rows as test rows of another."""

from typing import cast

import numpy as np

from vicinal.errors import Invalid
from vicinal.knn.compiled import Vector
from vicinal.schemas.datasets import Contents
from vicinal.snapshot import Snapshot
from vicinal.table import Column, Labels
from vicinal.tables.categories import Vocabulary, encode, fold, vocabulary_of
from vicinal.target import are_generated
from vicinal.terms import Label
from vicinal.workflows.analyses.base import TestRows


def check_columns(source: Contents, test: Contents) -> list[int]:
    """Where the test dataset holds each of the source's columns, matched by name."""
    if len(source.columns) != len(test.columns):
        raise Invalid(
            f"The test dataset has {len(test.columns)} columns, "
            f"but the dataset has {len(source.columns)}."
        )
    known = Vocabulary(tuple(each.label for each in source.classes))
    if type(known.categories[0]) is not type(test.classes[0].label) and any(
        known.find(each.label) is None for each in test.classes
    ):
        raise Invalid(
            f"The dataset has labels such as {source.classes[0].label!r} and the test dataset "
            f"such as {test.classes[0].label!r}. They must be all integers or all text."
        )
    names, test_names = ([column.name for column in each.columns] for each in (source, test))
    if names == test_names or are_generated(names) or are_generated(test_names):
        order = list(range(len(names)))
    else:
        places = {fold(name): place for place, name in enumerate(test_names)}
        places |= {name: place for place, name in enumerate(test_names)}
        order = [places.get(name, places.get(fold(name), -1)) for name in names]
    for column, place in zip(source.columns, order, strict=True):
        if place < 0 or test.columns[place].type != column.type:
            raise Invalid(f"The test dataset has no {column.type} column {column.name!r}.")
    return order


def as_test_rows(source: Snapshot, test: Snapshot) -> TestRows:
    """Categories and labels are matched as those of a query file are."""
    order = check_columns(source.contents, test.contents)
    any_case = source.contents.file_defaults.letter_case != "keep"
    values = test.training.index.values().take(order, axis=1)
    for place, column in enumerate(source.columns):
        if column.type == "categorical":
            given = test.columns[order[place]]
            values[:, place] = _recoded(values[:, place], given, column, any_case)
    points = source.training.space.prepare(values, "Test row")
    meant = Vocabulary(source.classes).respell(test.labels.classes, any_case)
    respelled = Labels.of(cast("list[Label]", meant))
    labels = Labels(respelled.classes, respelled.codes[test.labels.codes])
    return TestRows(values, points, labels.codes_in(source.classes), labels)


def _recoded(codes: Vector, given: Column, wanted: Column, any_case: bool) -> Vector:
    """A category that the source lacks gets a code that matches none of its rows."""
    _, recoded = encode(wanted, vocabulary_of(wanted).respell(given.categories, any_case))
    return np.asarray(np.take([*recoded, np.nan], np.nan_to_num(codes, nan=-1).astype(int)))
