"""One version of a dataset in memory."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.dataset.change import Change, Positions, skipping
from vicinal.dataset.description import ClassSize, Description
from vicinal.dataset.filed import Filed
from vicinal.dataset.fingerprint import Chapters, chapters_after
from vicinal.dataset.metadata import taken
from vicinal.dataset.model import Distance, Model
from vicinal.dataset.segments import Segment, Segments, Shelf
from vicinal.dataset.signature import Signature
from vicinal.dataset.table import STRING_BYTES, Column, Labels, Table
from vicinal.knn.approximate import ApproximateIndex
from vicinal.knn.calibration import Calibration, Evidence
from vicinal.knn.compiled import Mask
from vicinal.knn.search import Index, Part, Space
from vicinal.knn.training import TrainingSet
from vicinal.scratch import footprint
from vicinal.terms import Label, RowId


@dataclass(eq=False)
class _Searcher:
    """A version's search index once it is built, and until then the parts that it inherits."""

    parts: list[Part] = field(default_factory=list)
    training: TrainingSet | None = None
    calibrations: dict[Hashable, Calibration] = field(default_factory=dict)
    left_out: dict[int, Evidence] = field(default_factory=dict)
    lock: Lock = field(default_factory=Lock)
    filed: Filed | None = None


@dataclass(frozen=True, eq=False)
class Version:
    description: Description
    columns: tuple[Column, ...]
    model: Model
    distance: Distance
    segments: Segments
    labels: Labels
    preaudit_labels: Mapping[RowId, Label]
    metadata: pl.DataFrame
    chapters: Chapters | None = None  # of its fingerprint, where they are known
    # The rows deleted since its checkpoint, by their place among all that there have been since.
    gone: Positions = field(default_factory=lambda: np.empty(0, np.int64))
    allowed: Mask | None = None  # the only rows that a search may find
    _searcher: _Searcher = field(default_factory=_Searcher)

    @classmethod
    def of(
        cls,
        description: Description,
        table: Table,
        model: Model,
        chapters: Chapters | None = None,
        shelf: Shelf | None = None,
    ) -> Self:
        assert table.ids is not None
        segments = Segments((Segment(table.values, table.ids, shelf),))
        measured = model, model.distance(table.columns)
        return cls(
            description,
            table.columns,
            *measured,
            segments,
            table.labels,
            table.preaudit_labels,
            table.metadata,
            chapters,
        )

    def changed(self, change: Change, description: Description, shelf: Shelf | None = None) -> Self:
        """A later version. It shares this one's rows and index."""
        segments, gone, new = self.segments, self.gone, change.appended
        if len(new):
            segments = segments.appended(Segment(new.values, np.asarray(new.ids), shelf))
        if len(change.deleted):
            segments = segments.without(change.deleted)
            gone = np.union1d(gone, skipping(gone, change.deleted))
        about, chapters = change.metadata_after(self.metadata, len(self)), None
        if self.chapters and about.schema == self.metadata.schema:
            chapters = chapters_after(self.chapters, change, len(self), len(self.columns))
        distance = change.model.distance(self.columns) if change.model else self.distance
        inherited = [part for each in segments.all if (part := each.parts.get(distance.key))]
        return replace(
            self,
            description=description,
            columns=change.columns_after(self.columns),
            model=change.model or self.model,
            distance=distance,
            segments=segments,
            labels=change.labels_after(self.labels),
            preaudit_labels=change.preaudit_labels_after(self.preaudit_labels),
            metadata=about,
            chapters=chapters,
            gone=gone,
            _searcher=_Searcher(inherited),
        )

    def where(self, allowed: Mask) -> Self:
        """The same rows under the same indices, of which a search finds only some."""
        return replace(self.searched_by(self.training.index.where(allowed)), allowed=allowed)

    def approximate(self, filed: Filed, recall: float) -> Self:
        """Searched by an index of this version, or of an earlier one with the same checkpoint."""
        lost = filed.lost_by(self.gone)
        index = ApproximateIndex(self.training.index, filed.file, filed.promise, lost, recall)
        found = self.searched_by(index)
        found._searcher.filed = filed
        return found

    def searched_by(self, index: Index) -> Self:
        """`index` must hold the same rows."""
        training = replace(self.training, index=index)
        return replace(self, _searcher=_Searcher(self._searcher.parts, training))

    def only(self, kept: Mask) -> Self:
        """As if the other rows had been deleted."""
        nothing, deleted = self.take(np.empty(0, int)), np.flatnonzero(~kept)
        rest = self.changed(Change(nothing, deleted=deleted), self.description)
        sources = [source.without(deleted) for source in self.description.sources]
        classes = ClassSize.all_of(rest.labels)
        about = replace(self.description, n_rows=len(rest), classes=classes, sources=sources)
        return replace(rest, description=about)

    @cached_property
    def n_allowed(self) -> int:
        return len(self) if self.allowed is None else int(np.count_nonzero(self.allowed))

    def __len__(self) -> int:
        return len(self.labels.codes)

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.labels.classes

    @property
    def space(self) -> Space:
        return self.distance.space

    @property
    def is_indexed(self) -> bool:
        return self._searcher.training is not None

    @property
    def n_unindexed(self) -> int:
        """How many rows the first search has to index."""
        return sum(len(each) for each in self.segments.all if self.distance.key not in each.parts)

    @property
    def training(self) -> TrainingSet:
        """The rows as they are searched."""
        return self._searcher.training or self.build_index()

    def build_index(self) -> TrainingSet:
        """Index the segments that no other version with this model has indexed."""
        searcher = self._searcher
        with searcher.lock:
            searcher.parts = [self._part(segment) for segment in self.segments.all]
            index = Index(self.space, tuple(searcher.parts)).without(self.segments.dead)
            searcher.training = TrainingSet(index, self.labels.codes, len(self.classes))
            return searcher.training

    def _part(self, segment: Segment) -> Part:
        distance, values, shelf = self.distance, segment.values, segment.shelf
        if not (part := segment.parts.get(distance.key)):
            part = distance.shelved_part(values, shelf) if shelf else distance.part(values)
        return segment.parts.setdefault(distance.key, part)

    @property
    def calibrations(self) -> dict[Hashable, Calibration]:
        """Of the last few votes that needed one."""
        return self._searcher.calibrations

    @property
    def left_out(self) -> dict[int, Evidence]:
        """What leaving one out shows, for the last k that a filter's calibration needed."""
        return self._searcher.left_out

    def table(self) -> Table:
        """Every row, with the user's own values."""
        rows, about = self.segments, (self.preaudit_labels, self.metadata)
        return Table(self.columns, rows.stored(), self.labels, rows.ids(), *about)

    def take(self, indices: NDArray[Any]) -> Table:
        """Some rows, at a cost that does not grow with the rest."""
        rows, labels, about = (
            self.segments,
            self.labels.take(indices),
            taken(self.metadata, indices),
        )
        return Table(self.columns, rows.stored(indices), labels, rows.ids(indices), metadata=about)

    def unaudited_labels(self) -> Labels:
        """The labels that errors are counted against.

        An audit makes labels agree with their neighbors, so a score on its labels is no accuracy.
        """
        positions = self.segments.indices_of(self.preaudit_labels)
        before = Labels.of([self.preaudit_labels[id_] for id_ in positions])
        return self.labels.relabelled(np.array(list(positions.values()), int), before)

    @cached_property
    def signature(self) -> Signature:
        """What rows and queries for this version must fit."""
        return Signature(
            columns=self.columns,
            label_column=self.description.label_column,
            id_column=self.description.id_column,
            text_labels=isinstance(self.classes[0], str),
            text_ids=bool(self.segments.all[0].ids.dtype == object),
            classes=self.classes,
            metadata=self.description.metadata_columns,
        )

    @cached_property
    def _names(self) -> NDArray[np.object_]:
        return np.array([*self.classes, None], object)

    def names_of(self, codes: NDArray[np.int32]) -> Any:
        """The labels with these codes, as (nested) lists. ABSTAIN is None."""
        return self._names[codes].tolist()

    def memory(self) -> dict[int, int]:
        """The bytes of each piece by its identity, so that shared pieces can be counted once."""
        parts, learned = self._searcher.parts, self.model.learned
        # Under a learned distance, a part holds its points.
        pieces = {id(it): it.nbytes + bool(learned) * footprint(it.rows.values) for it in parts}
        pieces |= self._searcher.filed.memory() if self._searcher.filed else {}
        if learned:
            pieces[id(learned)] = learned.nbytes
        pieces |= {id(segment): segment.nbytes for segment in self.segments.all}
        if training := self._searcher.training:
            pieces[id(training)] = training.index.nbytes
        pieces[id(self.metadata)] = int(self.metadata.estimated_size())
        # Labels are held twice once a trace has asked where each class lies.
        pieces[id(self.labels)] = 2 * self.labels.codes.nbytes
        pieces[id(self.preaudit_labels)] = 3 * STRING_BYTES * len(self.preaudit_labels)
        n_names = len(self.classes) + sum(4 + len(column.categories) for column in self.columns)
        pieces[id(self)] = 4096 + 5 * STRING_BYTES * n_names
        return pieces
