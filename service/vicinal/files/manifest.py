"""What a Parquet or npz export says about itself, so that it reads back as the same table."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self, get_args

import numpy as np
import polars as pl
from pydantic import (
    Field,
    PositiveInt,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    TypeAdapter,
    ValidationError,
)
from pydantic_core import to_json

from vicinal.dataset.metadata import DTYPES
from vicinal.dataset.model import Model
from vicinal.dataset.provenance import Key, Provenance
from vicinal.dataset.signature import Run, vector_head
from vicinal.dataset.table import Column
from vicinal.errors import Fault, Invalid
from vicinal.files import checks, dates, vectors
from vicinal.files.categories import key_of
from vicinal.files.faults import show
from vicinal.files.grid import FileColumn
from vicinal.files.numbers import check_sizes
from vicinal.knn.calibration import Evidence
from vicinal.knn.search.weights import checked
from vicinal.schemas.base import Request
from vicinal.schemas.vote import Defaults
from vicinal.settings import Limits
from vicinal.terms import MAX_MAGNITUDE, ColumnType, FeatureType, Label, LearnedKind, MetadataType

PARQUET_KEY = "vicinal"
NPZ_MEMBER = "vicinal.json"
NPZ_METADATA = "metadata.parquet"

_MAX_LINEAGE_BYTES = 65_536
_CLASSES = TypeAdapter(tuple[Key, ...])


class StoredColumn(Request):
    name: str
    type: FeatureType
    categories: list[StrictBool | StrictInt | StrictFloat | StrictStr] = Field([], fail_fast=True)
    width: PositiveInt = 1

    @classmethod
    def of(cls, run: Run) -> Self:
        first = run[0]
        kind: FeatureType = first.type if first.vector is None else "vector"
        return cls(name=first.title, type=kind, categories=list(first.categories), width=len(run))

    def column(self) -> Column:
        if self.type == "vector":
            return vector_head(self.name)
        return Column(self.name, self.type, tuple(self.categories))

    def cells(self, values: pl.Series) -> FileColumn:
        """An export's cells, once they are known to be valid for their column."""
        if vectors.width_of(values) != (self.width if self.type == "vector" else None):
            raise damaged(f"column {show(self.name)} has another width")
        if self.type != "vector":
            _check_cells(self.column(), values)
        return FileColumn(values, self.name, stored=self.column())


class Manifest(Request):
    version: Literal[1] = 1
    columns: Annotated[list[StoredColumn], Field(min_length=1, fail_fast=True)]
    label_column: str
    id_column: str | None
    provenance: Provenance
    metadata: dict[str, MetadataType] = {}

    @classmethod
    def read(cls, data: bytes, limits: Limits) -> Self:
        """Anyone can write a manifest, so it is checked like any other input."""
        checks.check_limit(len(data), "bytes of export metadata", limits, "max_json_bytes")
        try:
            manifest = cls.model_validate_json(data)
        except ValidationError as error:
            first = error.errors()[0]
            raise damaged(f"{show('.'.join(map(str, first['loc'])))}: {first['msg']}") from error
        checks.check_shape(0, manifest.n_features, limits)
        for column in manifest.columns:
            _check_column(column, limits)
        _check_provenance(manifest.provenance)
        types = [kind for it in manifest.columns for kind in [it.column().type] * it.width]
        try:
            _check_model(manifest.provenance.model, types)
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
            raise damaged(f"its model cannot be read: {show(str(error))}") from None
        return manifest

    @property
    def n_features(self) -> int:
        return sum(column.width for column in self.columns)

    def metadata_cells(self, columns: Mapping[str, pl.Series]) -> list[FileColumn]:
        for name, kind in self.metadata.items():
            if name not in columns or not (
                columns[name].dtype == DTYPES[kind] or columns[name].is_null().all()
            ):
                raise damaged(f"there is no {kind} metadata {show(name)}")
        return [FileColumn(columns[name], name, "verbatim") for name in self.metadata]


def _check_cells(column: Column, values: pl.Series) -> None:
    if column.type != "numeric":
        present = values.drop_nulls().drop_nans().to_numpy()
        match column.type:
            case "categorical":
                low, high, present_ok = (
                    0.0,
                    len(column.categories) - 1.0,
                    np.trunc(present) == present,
                )
            case "date":
                low, high, present_ok = dates.EARLIEST, dates.LATEST, np.isfinite(present)
            case "boolean":
                low, high, present_ok = 0.0, 1.0, np.isfinite(present)
        if not (present_ok & (low <= present) & (present <= high)).all():
            raise damaged(f"column {show(column.name)} holds values that are not {column.type}")
    check_sizes(values, values, vectors.in_rows(column.name))


def damaged(problem: str) -> Invalid:
    return Invalid(f"The file is marked as an export, but its metadata does not hold: {problem}.")


def _check_column(column: StoredColumn, limits: Limits) -> None:
    checks.check_texts(
        column.categories, limits, lambda at, detail: Fault(detail, pointer=f"/categories/{at}")
    )
    if column.categories and column.type != "categorical":
        raise damaged(f"the {column.type} column {show(column.name)} has categories")
    if column.width != 1 and column.type != "vector":
        raise damaged(f"the {column.type} column {show(column.name)} has a width")
    if len(set(map(key_of, column.categories))) < len(column.categories):
        raise damaged(f"column {show(column.name)} lists a category twice")


def _check_model(model: Model, types: list[ColumnType]) -> None:
    n_columns = len(types)
    for field in ("fill", "shift", "scale"):
        numbers = getattr(model, field)
        # A scale may be the distance between the two most extreme values.
        if len(numbers) != n_columns or not all(abs(n) <= 2 * MAX_MAGNITUDE for n in numbers):
            raise damaged(f"`{field}` needs a finite number for each of {n_columns} columns")
    if min(model.scale) <= 0:
        raise damaged(f"`scale` must be positive, not {min(model.scale)}")
    if model.column_weights is not None and len(checked(model.column_weights)) != n_columns:
        raise damaged(f"`column_weights` needs a number for each of {n_columns} columns")
    Defaults.model_validate(model.defaults, strict=True)
    if learned := model.learned:
        learned.transform.check(n_columns)
        fits = learned.transform.categorical.tolist() == [kind == "categorical" for kind in types]
        if not fits or learned.kind not in get_args(LearnedKind):
            raise damaged("the learned distance does not suit the columns")
        if learned.evidence:
            _check_evidence(learned.evidence, _CLASSES.validate_python(learned.classes))


def _check_evidence(evidence: Evidence, classes: Sequence[Label]) -> None:
    truth, labels, distances = evidence.truth, evidence.labels, evidence.distances
    if not (
        [it.dtype.name for it in (truth, labels, distances)] == ["int32", "int32", "float64"]
        and labels.ndim == 2
        and (truth.shape, distances.shape) == (labels.shape[:1], labels.shape)
        and 0 <= min(truth.min(), labels.min()) <= max(truth.max(), labels.max()) < len(classes)
        and np.isfinite(distances).all()
        and (np.diff(distances, prepend=0) >= 0).all()
    ):
        raise damaged("the evidence of the learned distance does not fit together")


def _check_provenance(provenance: Provenance) -> None:
    source = provenance.derived_from
    if not 0 <= provenance.next_id <= checks.INT64.stop:
        raise damaged(f"`next_id` is {show(provenance.next_id)}")
    if source:
        text = to_json(source).decode()
        if (
            len(text) > _MAX_LINEAGE_BYTES
            or r"\u0000" in text
            or source.version not in checks.INT64
        ):
            raise damaged("`derived_from` cannot be stored")
