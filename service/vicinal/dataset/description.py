"""What is known of a version without its rows. These are stored, so a new field needs a default."""

from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from vicinal.dataset.table import Column, Labels, vector_columns
from vicinal.terms import ColumnType, Label, LearnedKind, MetadataType, Metric, Operation, Scaling


@dataclass(frozen=True)
class Lineage:
    """The job that made a dataset out of another."""

    dataset: str
    version: int
    fingerprint: str
    kind: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Source:
    """A version that this one descends from, by any number of reductions. Erasing follows these."""

    dataset_id: str
    version: int
    # Order is kept and appends go last, so the rows that came from there are the first so many.
    # Prototypes are none of its rows.
    n_rows: int

    def among(self, indices: NDArray[Any]) -> Source:
        """For a version that holds only the rows with these indices."""
        return replace(self, n_rows=int(np.count_nonzero(indices < self.n_rows)))

    def without(self, deleted: NDArray[Any]) -> Source:
        return replace(self, n_rows=self.n_rows - self.among(deleted).n_rows)


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where a whole set of rows came from. Changes to it keep this."""

    label_column: str | None = None
    id_column: str | None = None
    file_defaults: dict[str, Any] = field(default_factory=dict)
    derived_from: Lineage | None = None
    sources: list[Source] = field(default_factory=list)
    warnings: list[dict[str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class TypedName:
    name: str
    type: ColumnType | Literal["vector"]
    width: int | None = None  # of a vector

    @classmethod
    def all_of(cls, columns: tuple[Column, ...]) -> list[TypedName]:
        found = []
        for vector, run in groupby(columns, lambda column: column.vector):
            plain = [cls(column.name, column.type) for column in run]
            found += plain if vector is None else [cls(vector, "vector", len(plain))]
        return found


@dataclass(frozen=True)
class ClassSize:
    label: Label
    count: int

    @classmethod
    def all_of(cls, labels: Labels) -> list[ClassSize]:
        return list(map(cls, labels.classes, labels.counts.tolist(), strict=True))


@dataclass(frozen=True, kw_only=True)
class Description(Origin):
    fingerprint: str
    n_rows: int
    columns: list[TypedName]
    classes: list[ClassSize]
    metric: Metric
    scaling: Scaling
    column_weights: dict[str, float] = field(default_factory=dict)  # those that are not 1
    learned: LearnedKind | None = None
    n_coordinates: int | None = None  # of a point under the learned distance
    distance_key: str = ""  # equal for versions that measure alike; empty in older ones
    defaults: dict[str, Any] = field(default_factory=dict)
    metadata_columns: dict[str, MetadataType] = field(default_factory=dict)

    @property
    def n_features(self) -> int:
        return sum(column.width or 1 for column in self.columns)

    @property
    def features(self) -> tuple[Column, ...]:
        """A column for each number of a row, without the categories."""
        runs = (
            vector_columns(it.name, it.width or 0)
            if it.type == "vector"
            else [Column(it.name, it.type)]
            for it in self.columns
        )
        return tuple(chain.from_iterable(runs))


@dataclass(frozen=True)
class Step:
    """How a version came from the one before it."""

    operation: Operation
    n_appended: int = 0
    n_deleted: int = 0
    n_relabelled: int = 0
    n_annotated: int = 0
    model_changed: bool = False
    restored: int | None = None
