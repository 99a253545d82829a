"""What one version changes, and how changes add up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.dataset import metadata
from vicinal.dataset.model import Model
from vicinal.dataset.table import Category, Column, Labels, Table, overwritten
from vicinal.knn.gathering import joined
from vicinal.terms import Label, RowId

Positions = NDArray[np.int64]


def _nowhere() -> Positions:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class Change:
    """Positions count the parent's rows and then the appended ones, before any is deleted."""

    appended: Table  # with ids; its columns are not read
    new_categories: dict[int, list[Category]] = field(default_factory=dict)  # by column
    relabelled: Positions = field(default_factory=_nowhere)
    new_labels: Labels = field(default_factory=lambda: Labels.of([]))
    deleted: Positions = field(default_factory=_nowhere)
    # A row's label before an audit changed it, or None where that no longer counts.
    preaudit_labels: dict[RowId, Label | None] = field(default_factory=dict)
    model: Model | None = None  # if it is another
    annotated: Positions = field(default_factory=_nowhere)
    annotations: pl.DataFrame = field(default_factory=pl.DataFrame)  # those rows' whole metadata

    @staticmethod
    def categories_added(
        old: tuple[Column, ...], new: tuple[Column, ...]
    ) -> dict[int, list[Category]]:
        return {
            position: list(after.categories[len(before.categories) :])
            for position, (before, after) in enumerate(zip(old, new, strict=True))
            if len(after.categories) > len(before.categories)
        }

    @property
    def only_appends(self) -> bool:
        return not (len(self.relabelled) or len(self.deleted) or len(self.annotated))

    def columns_after(self, columns: tuple[Column, ...]) -> tuple[Column, ...]:
        grown = list(columns)
        for position, categories in self.new_categories.items():
            column = columns[position]
            grown[position] = replace(column, categories=(*column.categories, *categories))
        return tuple(grown) if self.new_categories else columns

    def labels_after(self, labels: Labels) -> Labels:
        grown = Labels.join([labels, self.appended.labels]) if len(self.appended) else labels
        return grown.relabelled(self.relabelled, self.new_labels).without(self.deleted)

    def metadata_after(self, before: pl.DataFrame, n_before: int) -> pl.DataFrame:
        n_rows, after = n_before + len(self.appended), before
        if len(self.appended):
            after = metadata.stacked(
                [(before, n_before), (self.appended.metadata, len(self.appended))]
            )
        if len(self.annotated):
            after = metadata.stacked([(after, n_rows), (self.annotations, len(self.annotated))])
            after = metadata.taken(after, overwritten(n_rows, self.annotated))
        return metadata.without(after, np.sort(self.deleted))

    def preaudit_labels_after(self, before: Mapping[RowId, Label]) -> Mapping[RowId, Label]:
        if not self.preaudit_labels:
            return before
        merged = {**before, **self.preaudit_labels}
        return {id_: label for id_, label in merged.items() if label is not None}


def combine(changes: Sequence[Change]) -> Change:
    """One change that does what these do in turn."""
    blocks = [change.appended for change in changes if len(change.appended)]
    blocks = blocks or [changes[0].appended]
    appended = Table(
        (),
        joined([block.values for block in blocks], _nowhere()),
        Labels.join([block.labels for block in blocks]),
        np.concatenate([np.asarray(block.ids) for block in blocks]),
        metadata=metadata.stacked([(block.metadata, len(block)) for block in blocks]),
    )
    categories: dict[int, list[Category]] = {}
    relabelled, annotated, deleted = [], [], _nowhere()
    for change in changes:
        for position, added in change.new_categories.items():
            categories.setdefault(position, []).extend(added)
        relabelled.append(skipping(deleted, change.relabelled))
        annotated.append(skipping(deleted, change.annotated))
        if len(change.deleted):
            deleted = np.union1d(deleted, skipping(deleted, change.deleted))
    new_labels = Labels.join([change.new_labels for change in changes])
    preaudit = {id_: label for change in changes for id_, label in change.preaudit_labels.items()}
    model = next((change.model for change in reversed(changes) if change.model), None)
    relabelling = np.concatenate(relabelled), new_labels
    annotations = metadata.stacked([(it.annotations, len(it.annotated)) for it in changes])
    annotating = np.concatenate(annotated), annotations
    return Change(appended, categories, *relabelling, deleted, preaudit, model, *annotating)


def skipping(deleted: Positions, positions: Positions) -> Positions:
    """Where rows would be had the sorted `deleted` rows stayed."""
    if not len(positions):
        return positions
    return positions + np.searchsorted(deleted - np.arange(len(deleted)), positions, "right")
