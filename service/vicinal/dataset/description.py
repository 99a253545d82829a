"""What is known of a version without its rows. These are stored, so a new field needs a default."""

from dataclasses import dataclass, field
from typing import Any

from vicinal.dataset.table import Labels
from vicinal.terms import ColumnType, Label, LearnedKind, Metric, Operation, Scaling


@dataclass(frozen=True)
class Lineage:
    """The job that made a dataset out of another."""

    dataset: str
    version: int
    fingerprint: str
    kind: str
    parameters: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where a whole set of rows came from. Changes to it keep this."""

    label_column: str | None = None
    id_column: str | None = None
    file_defaults: dict[str, Any] = field(default_factory=dict)
    derived_from: Lineage | None = None
    warnings: list[dict[str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class TypedName:
    name: str
    type: ColumnType


@dataclass(frozen=True)
class ClassSize:
    label: Label
    count: int

    @classmethod
    def all_of(cls, labels: Labels) -> list["ClassSize"]:
        return list(map(cls, labels.classes, labels.counts().tolist()))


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
    defaults: dict[str, Any] = field(default_factory=dict)

    @property
    def n_features(self) -> int:
        return len(self.columns)


@dataclass(frozen=True)
class Step:
    """How a version came from the one before it."""

    operation: Operation
    n_appended: int = 0
    n_deleted: int = 0
    n_relabelled: int = 0
    model_changed: bool = False
    restored: int | None = None
