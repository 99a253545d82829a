"""Datasets, their rows, and the changes that make new versions."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from vicinal.schemas.base import (
    Answer,
    Cell,
    Count,
    DatasetReference,
    Key,
    Name,
    Notice,
    Page,
    Request,
    RowValues,
    Whole,
)
from vicinal.schemas.constraints import CHANGING, DISTINCT
from vicinal.schemas.filters import Clauses, Where
from vicinal.schemas.lineage import Derivation
from vicinal.schemas.models import ModelChange
from vicinal.schemas.reading import ColumnSpec, FileDefaults, Reading, ReadOptions
from vicinal.terms import (
    FeatureType,
    FeatureValue,
    Label,
    LearnedKind,
    MetadataType,
    Metric,
    Operation,
    RowId,
    Scaling,
    ScalingChoice,
    Value,
)

Role = Literal["reader", "writer"]

# Never all digits, which would name a version by its number.
TAG_PATTERN = "[A-Za-z][A-Za-z0-9._-]{0,99}"


class NewRows(Request):
    rows: Annotated[list[RowValues], Field(min_length=1, fail_fast=True)]
    """Each a list of values, or an object keyed by column. Null is a missing value, and a list
    of numbers is a vector."""
    labels: Annotated[list[Key], Field(min_length=1, fail_fast=True)]
    ids: Annotated[list[Key], Field(fail_fast=True, json_schema_extra=DISTINCT)] | None = None
    """Lasting names for the rows. Without them, rows are numbered."""
    metadata: Annotated[list[dict[str, Cell]], Field(fail_fast=True)] | None = None
    """An object for each row, which is kept with it and never measured."""


class NewDataset(NewRows):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "name": "docs-example",
                    "rows": [[0, 0], [2, 0], [0, 2], [3, 3], [3, 1], [1, 3]],
                    "labels": ["A", "A", "A", "B", "B", "B"],
                }
            ]
        }
    )

    name: Name
    columns: list[str | ColumnSpec] | None = None
    metric: Metric = "sqeuclidean"
    scaling: ScalingChoice | None = None
    """By default `auto`, but `none` for vectors and for lists of numbers without `columns`.
    `auto` becomes `standard` where that classifies clearly better, and otherwise `none`."""


class DatasetUpdate(Request):
    """What is left out stays."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"description": "Two classes."}]})

    name: Name | None = None
    description: Annotated[str, Field(max_length=10_000, pattern=r"^[^\x00]*$")] | None = None
    """Null or empty for none."""


class ImportOptions(ReadOptions):
    name: DatasetReference
    """The dataset to create, append to or replace."""
    mode: Literal["create", "append", "replace"] = "create"
    metric: Metric | None = None
    """Defaults to what the file carries, then to what the dataset has, then to `sqeuclidean`."""
    scaling: ScalingChoice | None = None
    """Defaults to what the file carries, then to what the dataset has, then to `auto` for a table
    and `none` for vectors or a bare array (npy, npz, libsvm)."""
    dry_run: bool = False
    """Answer as if the file were imported, and store nothing."""


class Relabelling(Request):
    id: Key
    label: Key


class Annotation(Request):
    id: Key
    metadata: dict[str, Cell]
    """The values to set. The row's others stay, and null clears one."""


class Changes(Request):
    """One new version. Rows are relabelled and annotated, then deleted, then appended."""

    model_config = ConfigDict(
        json_schema_extra={
            **CHANGING,
            "examples": [
                {
                    "append": {"rows": [[4, 4]], "labels": ["B"]},
                    "delete": [0],
                    "relabel": [{"id": 5, "label": "A"}],
                }
            ],
        }
    )

    append: NewRows | None = None
    delete: Annotated[list[Key], Field(fail_fast=True, json_schema_extra=DISTINCT)] = []
    relabel: Annotated[list[Relabelling], Field(fail_fast=True)] = []
    delete_where: (
        Annotated[Where, Field(min_length=1)] | Annotated[Clauses, Field(min_length=1)] | None
    ) = None
    """Delete the rows for which all of these hold."""
    annotate: Annotated[list[Annotation], Field(fail_fast=True)] = []
    model: ModelChange | None = None
    """Another metric, scaling, column weights or default vote for the same rows."""
    restore: Count | None = None
    """Add a version that equals this earlier one. It goes with no other change."""


class ColumnInfo(Answer):
    name: str
    type: FeatureType
    width: int | None = Field(None, exclude_if=lambda width: width is None)
    """Of a vector."""


class ClassCount(Answer):
    label: Label
    count: int


class Dataset(Answer):
    name: str
    owner: str
    role: Literal["owner", Role] = "owner"
    """Yours."""
    description: str | None = None
    version: int
    fingerprint: str
    """Covers the values, labels, ids, order, column types and model."""
    n_rows: int
    n_features: int
    columns: list[ColumnInfo]
    metadata_columns: dict[str, MetadataType] = {}
    classes: list[ClassCount]
    metric: Metric
    scaling: Scaling
    column_weights: dict[str, float] = {}
    """Those that are not 1."""
    learned: LearnedKind | None = None
    """The kind of distance that `tune` learned. It takes the place of the scaling."""
    defaults: dict[str, Any] = {}
    """The vote for requests that name none of their own."""
    label_column: str | None
    """What the label was called in the imported file."""
    id_column: str | None
    file_defaults: FileDefaults = Field(default_factory=FileDefaults)
    derived_from: Derivation | None
    warnings: list[Notice]


class ImportedDataset(Dataset):
    reading: Reading
    dry_run: bool


class Row(Answer):
    index: int
    id: RowId
    values: list[FeatureValue]
    label: Label
    metadata: dict[str, Value] = {}
    """Left out if the dataset has none."""


class RowPage(Page[Row]):
    version: int


class Version(Answer):
    operation: Operation
    """How it came from the one before it."""
    n_appended: int = 0
    n_deleted: int = 0
    n_relabelled: int = 0
    n_annotated: int = 0
    model_changed: bool = False
    restored: int | None = None
    """The earlier version that it equals, if it was made so."""
    version: int
    parent: int | None
    fingerprint: str
    n_rows: int
    derived_from: Derivation | None
    tags: list[str]
    author: str | None = None
    """The account that made it. Null where an earlier release stored it."""
    created_at: datetime


class TagTarget(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"version": 1}]})

    version: Annotated[Whole, Field(ge=1, le=2**31 - 1)]


class Tag(Answer):
    tag: str
    version: int


class NewGrant(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"role": "reader"}]})

    role: Role


class Grant(Answer):
    account: str
    role: Role
