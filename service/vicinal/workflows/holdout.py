"""Measuring one dataset's rows as test rows of another."""

import numpy as np

from vicinal.errors import Invalid
from vicinal.knn.compiled import Vector
from vicinal.schemas.datasets import Contents
from vicinal.snapshot import Snapshot
from vicinal.table import Column
from vicinal.workflows.analyses.base import TestRows


def check_columns(source: Contents, test: Contents) -> list[int]:
    """Where the test dataset holds each of the source's columns, matched by name."""
    if len(source.columns) != len(test.columns):
        raise Invalid(
            f"The test dataset has {len(test.columns)} columns, "
            f"but the dataset has {len(source.columns)}."
        )
    if type(source.classes[0].label) is not type(test.classes[0].label):
        raise Invalid(
            f"The dataset has labels such as {source.classes[0].label!r} and the test dataset "
            f"such as {test.classes[0].label!r}. Integers never equal text."
        )
    names, test_names = ([column.name for column in each.columns] for each in (source, test))
    if names == test_names or any(map(_are_generated, (names, test_names))):
        order = list(range(len(names)))
    else:
        places = {name.casefold(): place for place, name in enumerate(test_names)}
        places |= {name: place for place, name in enumerate(test_names)}
        order = [places.get(name, places.get(name.casefold(), -1)) for name in names]
    for column, place in zip(source.columns, order, strict=True):
        if place < 0 or test.columns[place].type != column.type:
            raise Invalid(f"The test dataset has no {column.type} column {column.name!r}.")
    return order


def _are_generated(names: list[str]) -> bool:
    return all(name == f"x{place}" for place, name in enumerate(names))


def as_test_rows(source: Snapshot, test: Snapshot) -> TestRows:
    order = check_columns(source.contents, test.contents)
    values = test.training.index.values().take(order, axis=1)
    for place, column in enumerate(source.columns):
        if column.type == "categorical":
            values[:, place] = _recoded(values[:, place], test.columns[order[place]], column)
    points = source.training.space.prepare(values, "Test row")
    return TestRows(values, points, test.labels.codes_in(source.classes), test.labels)


def _recoded(codes: Vector, given: Column, wanted: Column) -> Vector:
    """A category that the source lacks gets a code that matches none of its rows."""
    code_of = {str(category): code for code, category in enumerate(wanted.categories)}
    recoded = [code_of.get(str(category), len(wanted.categories)) for category in given.categories]
    return np.asarray(np.take([*recoded, np.nan], np.nan_to_num(codes, nan=-1).astype(int)))
