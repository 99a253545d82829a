"""One version of a dataset in memory, ready to be searched."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vicinal.change import Change
from vicinal.knn.search import Index, Space
from vicinal.knn.training import TrainingSet
from vicinal.schemas.datasets import Contents
from vicinal.schemas.lineage import Preparation
from vicinal.table import Column, Ids, Labels, Table, positions_of
from vicinal.target import Target
from vicinal.terms import Label, RowId

# A Python string and the pointer to it, before its text.
_STRING_BYTES = 64


def space_of(columns: tuple[Column, ...], preparation: Preparation) -> Space:
    categorical = np.array([column.type == "categorical" for column in columns])
    return Space.of(
        preparation.metric, categorical, preparation.fill, preparation.shift, preparation.scale
    )


@dataclass(frozen=True)
class RowIds:
    """A version's ids: a base that it shares with its neighbors, and those appended since."""

    base: Ids
    tail: Ids
    base_bytes: int

    @classmethod
    def of(cls, ids: Ids) -> Self:
        return cls(ids, ids[:0], _size(ids))

    def extended(self, ids: Ids) -> Self:
        tail = np.concatenate([self.tail, ids])
        if 16 * len(tail) > len(self.base):
            return self.of(np.concatenate([self.base, tail]))
        return type(self)(self.base, tail, self.base_bytes)

    @property
    def are_text(self) -> bool:
        return bool(self.base.dtype == object)

    def all(self) -> Ids:
        return np.concatenate([self.base, self.tail]) if len(self.tail) else self.base

    def __getitem__(self, indices: NDArray[Any]) -> Ids:
        ids: Ids = self.base.take(indices, mode="clip")
        if len(self.tail):
            late = indices >= len(self.base)
            ids[late] = self.tail[indices[late] - len(self.base)]
        return ids


def _size(ids: Ids) -> int:
    return ids.nbytes if ids.dtype != object else _STRING_BYTES * len(ids) + sum(map(len, ids))


@dataclass(frozen=True)
class Snapshot:
    contents: Contents
    columns: tuple[Column, ...]
    preparation: Preparation
    classes: tuple[Label, ...]
    ids: RowIds
    training: TrainingSet
    preaudit_labels: Mapping[RowId, Label]

    @classmethod
    def build(cls, contents: Contents, table: Table, preparation: Preparation) -> Self:
        assert table.ids is not None
        index = Index.build(table.values, space_of(table.columns, preparation))
        classes = table.labels.classes
        training = TrainingSet(index, table.labels.codes, len(classes))
        ids, preaudit = RowIds.of(table.ids), table.preaudit_labels
        return cls(contents, table.columns, preparation, classes, ids, training, preaudit)

    def changed(self, change: Change, contents: Contents) -> Self:
        """A later version. Unless rows were deleted, it shares this one's index and ids."""
        if len(change.deleted):
            return self.build(contents, change.apply(self.table()), self.preparation)
        index, ids = self.training.index, self.ids
        if len(change.appended):
            index = index.extended(change.appended.values)
            ids = ids.extended(np.asarray(change.appended.ids))
        labels = change.labels_after(self.labels)
        training = TrainingSet(index, labels.codes, len(labels.classes))
        columns = change.columns_after(self.columns)
        preaudit = change.preaudit_labels_after(self.preaudit_labels)
        return type(self)(
            contents, columns, self.preparation, labels.classes, ids, training, preaudit
        )

    def __len__(self) -> int:
        return len(self.training)

    @property
    def labels(self) -> Labels:
        return Labels(self.classes, self.training.labels)

    def table(self) -> Table:
        """Every row, with the user's own values."""
        values = self.training.index.values()
        return Table(self.columns, values, self.labels, self.ids.all(), self.preaudit_labels)

    def unaudited(self) -> Self:
        """With the labels that errors are counted against.

        An audit makes labels agree with their neighbors, so a score on its labels is no accuracy.
        """
        positions = positions_of(self.preaudit_labels, self.ids.all())
        if not positions:
            return self
        undoing = Change(
            self.take(np.empty(0, np.int32)),
            relabelled=np.array(list(positions.values())),
            new_labels=Labels.of([self.preaudit_labels[id_] for id_ in positions]),
        )
        return self.changed(undoing, self.contents)

    def take(self, indices: NDArray[np.int32]) -> Table:
        """Some rows, at a cost that does not grow with the rest."""
        values = self.training.index.values(indices)
        return Table(self.columns, values, self.labels.take(indices), self.ids[indices])

    @cached_property
    def target(self) -> Target:
        """What rows and queries for this version must fit."""
        return Target(
            columns=self.columns,
            label_column=self.contents.label_column,
            id_column=self.contents.id_column,
            text_labels=isinstance(self.classes[0], str),
            text_ids=self.ids.are_text,
            classes=self.classes,
        )

    @cached_property
    def _names(self) -> NDArray[np.object_]:
        return np.array([*self.classes, None], object)

    def names_of(self, codes: NDArray[np.int32]) -> Any:
        """The labels with these codes, as (nested) lists. ABSTAIN is None."""
        return self._names[codes].tolist()

    def memory(self) -> dict[int, int]:
        """The bytes of each piece by its identity, so that shared pieces can be counted once."""
        parts = self.training.index.parts
        pieces = {id(part): part.nbytes + part.rows.values.nbytes for part in parts}
        pieces[id(self.ids.base)] = self.ids.base_bytes
        pieces[id(self.ids)] = _size(self.ids.tail)
        # Labels are held twice once a trace has asked where each class lies.
        pieces[id(self.training)] = 2 * self.training.labels.nbytes
        pieces[id(self.preaudit_labels)] = 3 * _STRING_BYTES * len(self.preaudit_labels)
        n_names = len(self.classes) + sum(4 + len(column.categories) for column in self.columns)
        pieces[id(self)] = 4096 + 4 * _STRING_BYTES * n_names
        return pieces
