"""What a Parquet or npz export says about itself, so that it reads back as the same table."""

from typing import Annotated, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr, ValidationError
from pydantic_core import to_json

from vicinal.dataset.provenance import Provenance
from vicinal.dataset.table import Column
from vicinal.errors import Fault, Invalid
from vicinal.files import checks, dates
from vicinal.files.categories import key_of
from vicinal.files.faults import show
from vicinal.files.grid import FileColumn
from vicinal.files.numbers import check_sizes
from vicinal.schemas.base import Request
from vicinal.settings import Limits
from vicinal.terms import MAX_MAGNITUDE, ColumnType

PARQUET_KEY = "vicinal"
NPZ_MEMBER = "vicinal.json"

_MAX_LINEAGE_BYTES = 65_536


class StoredColumn(Request):
    name: str
    type: ColumnType
    categories: list[StrictBool | StrictInt | StrictFloat | StrictStr] = Field([], fail_fast=True)

    def column(self) -> Column:
        return Column(self.name, self.type, tuple(self.categories))


class Manifest(Request):
    version: Literal[1] = 1
    columns: Annotated[list[StoredColumn], Field(min_length=1, fail_fast=True)]
    label_column: str
    id_column: str | None
    provenance: Provenance

    @classmethod
    def read(cls, data: bytes, limits: Limits) -> Self:
        """Anyone can write a manifest, so it is checked like any other input."""
        checks.check_limit(len(data), "bytes of export metadata", limits, "max_json_bytes")
        try:
            manifest = cls.model_validate_json(data)
        except ValidationError as error:
            first = error.errors()[0]
            raise damaged(f"{show('.'.join(map(str, first['loc'])))}: {first['msg']}") from error
        checks.check_shape(0, len(manifest.columns), limits)
        for column in manifest.columns:
            _check_column(column, limits)
        _check_provenance(manifest.provenance, len(manifest.columns))
        return manifest


def stored_cells(column: Column, values: pl.Series) -> FileColumn:
    """An export's float64 cells, once they are known to be valid for their column."""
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
    check_sizes(values, values, lambda row, detail: Fault(detail, line=row + 1, column=column.name))
    return FileColumn(values, column.name, stored=column)


def damaged(problem: str) -> Invalid:
    return Invalid(f"The file is marked as an export, but its metadata does not hold: {problem}.")


def _check_column(column: StoredColumn, limits: Limits) -> None:
    checks.check_texts(
        column.categories, limits, lambda at, detail: Fault(detail, pointer=f"/categories/{at}")
    )
    if column.categories and column.type != "categorical":
        raise damaged(f"the {column.type} column {show(column.name)} has categories")
    if len(set(map(key_of, column.categories))) < len(column.categories):
        raise damaged(f"column {show(column.name)} lists a category twice")


def _check_provenance(provenance: Provenance, n_columns: int) -> None:
    preparation, source = provenance.preparation, provenance.derived_from
    for field in ("fill", "shift", "scale"):
        numbers = getattr(preparation, field)
        # A scale may be the distance between the two most extreme values.
        if len(numbers) != n_columns or not all(abs(n) <= 2 * MAX_MAGNITUDE for n in numbers):
            raise damaged(f"`{field}` needs a finite number for each of {n_columns} columns")
    if min(preparation.scale) <= 0:
        raise damaged(f"`scale` must be positive, not {min(preparation.scale)}")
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
