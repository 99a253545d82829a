"""Labelled rows in memory, holding the user's own values."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.dataset.metadata import taken
from vicinal.errors import Invalid
from vicinal.knn.compiled import Values
from vicinal.knn.gathering import gathered
from vicinal.terms import ColumnType, Label, RowId

# int64, or an object array of str.
Ids = NDArray[Any]
Category = bool | int | float | str
# A Python string, before its text.
STRING_BYTES = 56


@dataclass(frozen=True)
class Column:
    """A feature column, and how its cells are held as float64. NaN is a missing cell.

    A number is itself, a boolean is 0 or 1, a date is its seconds since 1970 in UTC, and a
    category is its position in `categories`, which an append can only extend.
    """

    name: str
    type: ColumnType = "numeric"
    categories: tuple[Category, ...] = ()
    vector: str | None = None  # the vector column that this is a coordinate of

    @property
    def title(self) -> str:
        """What a user calls it."""
        return self.name if self.vector is None else self.vector


def vector_columns(name: str, width: int) -> tuple[Column, ...]:
    return tuple(Column(f"{name}[{at}]", vector=name) for at in range(width))


@dataclass(frozen=True)
class Labels:
    """Each row's label, as a position in `classes`: the labels in use, sorted, all of one type."""

    classes: tuple[Label, ...]
    codes: NDArray[np.int32]

    @classmethod
    def of(cls, labels: Sequence[Label]) -> Self:
        classes = _sorted_classes(set(labels))
        code_of = {label: code for code, label in enumerate(classes)}
        return cls(classes, np.array([code_of[label] for label in labels], np.int32))

    @classmethod
    def join(cls, parts: Sequence[Labels]) -> Self:
        classes = _sorted_classes({label for part in parts for label in part.classes})
        return cls(classes, np.concatenate([part.codes_in(classes) for part in parts]))

    def codes_in(self, classes: tuple[Label, ...]) -> NDArray[np.int32]:
        """Each row's position in other classes. A label that they lack gets one past their end."""
        if classes == self.classes:
            return self.codes
        code_of = {label: code for code, label in enumerate(classes)}
        recoded = [code_of.get(label, len(classes)) for label in self.classes]
        return np.array(recoded, np.int32)[self.codes]

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=len(self.classes))

    def take(self, indices: NDArray[Any] | slice) -> Self:
        return self._of_codes(self.codes[indices])

    def without(self, positions: NDArray[Any]) -> Self:
        return self._of_codes(np.delete(self.codes, positions)) if len(positions) else self

    def _of_codes(self, codes: NDArray[np.int32]) -> Self:
        labels = type(self)(self.classes, codes)
        if (used := labels.counts > 0).all():
            return labels
        classes = tuple(label for label, kept in zip(self.classes, used, strict=True) if kept)
        return type(self)(classes, (np.cumsum(used, dtype=np.int32) - np.int32(1))[codes])

    def relabelled(self, positions: NDArray[Any], labels: Labels) -> Self:
        if not len(positions):
            return self
        return self.join([self, labels]).take(overwritten(len(self.codes), positions))

    def tolist(self) -> list[Label]:
        labels: list[Label] = np.array(self.classes, object)[self.codes].tolist()
        return labels


def _sorted_classes(labels: set[Label]) -> tuple[Label, ...]:
    example = {type(label): label for label in labels}
    if len(example) > 1:
        raise Invalid(
            "A dataset's labels are all integers or all text, "
            f"but these hold both {example[int]} and {example[str]!r}."
        )
    return tuple(sorted(labels))


@dataclass(frozen=True)
class Table:
    """Training rows. `values` is C-ordered, (n_rows, n_columns); `ids` is None until given.

    Values that came as float32 stay so, and are widened as they are read.
    """

    columns: tuple[Column, ...]
    values: Values
    labels: Labels
    ids: Ids | None = None
    preaudit_labels: Mapping[RowId, Label] = field(default_factory=dict)
    """What the rows that took an audit's suggestion were labelled before."""
    metadata: pl.DataFrame = field(default_factory=pl.DataFrame)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, indices: NDArray[Any]) -> Self:
        ids = None if self.ids is None else self.ids[indices]
        values, labels, about = (
            gathered([self.values], indices),
            self.labels.take(indices),
            taken(self.metadata, indices),
        )
        return replace(self, values=values, labels=labels, ids=ids, metadata=about)

    def own_preaudit_labels(self) -> dict[RowId, Label]:
        """Those that are about its rows, and of its labels' type."""
        present, kind = (
            positions_of(self.preaudit_labels, np.asarray(self.ids)),
            type(self.labels.classes[0]),
        )
        return {id_: label for id_ in present if type(label := self.preaudit_labels[id_]) is kind}

    def without_unused_categories(self) -> Self:
        """So that nothing of rows that are gone is passed on. Distances stay as they are."""
        columns, values = list(self.columns), self.values
        for position, column in enumerate(self.columns):
            present = ~np.isnan(values[:, position]) if column.categories else slice(0)
            used, codes = np.unique(values[present, position].astype(int), return_inverse=True)
            if len(used) < len(column.categories):
                values = values.copy() if values is self.values else values
                values[present, position] = codes
                kept = tuple(column.categories[code] for code in used)
                columns[position] = replace(column, categories=kept)
        return (
            self if values is self.values else replace(self, columns=tuple(columns), values=values)
        )


@dataclass(frozen=True)
class Queries:
    """Rows to classify, in a dataset's columns. `columns` also lists categories new to it."""

    columns: tuple[Column, ...]
    values: NDArray[np.float64]
    ids: Ids | None = None


def positions_of(wanted: Collection[RowId], ids: Ids) -> dict[RowId, int]:
    """The position of each wanted id that is among `ids`."""
    if not wanted:
        return {}
    if ids.dtype == object:
        wanted = set(wanted)
        return {id_: position for position, id_ in enumerate(ids) if id_ in wanted}
    numbers = [id_ for id_ in wanted if isinstance(id_, int) and -(2**63) <= id_ < 2**63]
    positions = np.flatnonzero(np.isin(ids, np.array(numbers, np.int64)))
    return dict(zip(ids[positions].tolist(), positions.tolist(), strict=True))


def same_columns(some: tuple[Column, ...], others: tuple[Column, ...]) -> bool:
    """Whatever their categories."""
    return [(it.name, it.type) for it in some] == [(it.name, it.type) for it in others]


def overwritten(n_rows: int, positions: NDArray[Any]) -> NDArray[np.intp]:
    """Where each row is found, among rows that are followed by new ones for these positions.

    A position that is listed twice takes the later one.
    """
    sources = np.arange(n_rows)
    np.maximum.at(sources, positions, np.arange(n_rows, n_rows + len(positions)))
    return sources
