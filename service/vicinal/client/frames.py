"""Frames of pandas, polars and pyarrow, and lists of rows, as columns that keep what they know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vicinal.client.arrow import arrow_stream, objects
from vicinal.client.bodies import Body, Options, plain
from vicinal.column_names import unused_name
from vicinal.errors import Invalid
from vicinal.terms import MAX_EXACT_INTEGER

# Types of pyarrow and polars whose missing cells or meaning numpy does not keep.
_LOST_IN_NUMPY = ("dictionary", "extension", "Struct", "Int128")


@dataclass(frozen=True)
class Frame:
    names: Sequence[str]
    columns: Sequence[NDArray[Any]]
    id: str | None = None
    coded: Sequence[str] = ()
    """Categories that are not text, which travel as plain numbers."""

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def nbytes(self) -> int:
        """Too few for text and lists, of which the server says when there is too much."""
        return sum(column.nbytes for column in self.columns)

    @property
    def options(self) -> Options:
        # A frame knows which cells are missing, so the text "NA" is not one of them.
        return {"missing": [""], "id": self.id}

    def piece(self, start: int, stop: int) -> tuple[Body, Options]:
        columns = [column[start:stop] for column in self.columns]
        return Body((arrow_stream(self.names, columns),)), self.options

    def with_column(self, name: str, values: NDArray[Any]) -> tuple[Self, str]:
        """The frame with one more column, and the name that was free for it."""
        name = unused_name(name, self.names)
        return replace(self, names=[*self.names, name], columns=[*self.columns, values]), name


def from_frame(frame: Any, with_index: bool = True) -> Frame:
    if hasattr(frame, "iloc"):
        return _from_pandas(frame, with_index)
    if hasattr(frame, "get_columns"):
        return Frame(frame.columns, list(map(_values, frame.get_columns())))
    # A table that pyarrow made of a pandas frame says which column was the index.
    index = (frame.schema.pandas_metadata or {}).get("index_columns", [])
    named = [name for name in index if name in frame.schema.names and not name.startswith("__")]
    id = named[0] if with_index and len(index) == len(named) == 1 else None
    return Frame(frame.schema.names, list(map(_values, frame.columns)), id)


def from_rows(rows: Any, names: Sequence[str] | None) -> Frame:
    """Rows that are lists, under these names, or else dictionaries."""
    rows = plain(rows)
    if rows and all(isinstance(row, Mapping) for row in rows):
        names = list(dict.fromkeys(name for row in rows for name in row))
        rows = [[row.get(name) for name in names] for row in rows]
    if not rows or not all(isinstance(row, list) for row in rows):
        raise Invalid("Rows are one or more lists, or one or more dictionaries.")
    names = names or [f"x{at}" for at in range(len(rows[0]))]
    for at, row in enumerate(rows):
        if len(row) != len(names):
            raise Invalid(f"Each row needs {len(names)} values, but row {at} has {len(row)}.")
    return Frame(names, list(map(objects, zip(*rows, strict=True))))


def from_matrix(matrix: Any, names: Sequence[str]) -> Frame:
    if matrix.shape[1:] != (len(names),):
        raise Invalid(f"{len(names)} columns are named, but the array's shape is {matrix.shape}.")
    return Frame(names, list(matrix.T))


def _from_pandas(frame: Any, with_index: bool) -> Frame:
    names = list(map(str, frame.columns))
    columns, index = [_values(series) for _, series in frame.items()], frame.index
    coded = [
        name
        for name, kind in zip(names, frame.dtypes, strict=True)
        if hasattr(kind, "categories") and kind.categories.dtype.kind in "fiubMm"
    ]
    is_default = index.name is None and index.equals(type(frame)(index=range(len(frame))).index)
    if is_default or not with_index:
        return Frame(names, columns, None, coded)
    is_id = index.name is not None and index.is_unique
    if is_id and str(index.name) in names:
        return Frame(names, columns, str(index.name), coded)
    # Under these names the server takes an index for the ids, unless a column has better ones.
    name = str(index.name) if is_id else "__index_level_0__" if "index" in names else "index"
    ids = _values(index) if index.dtype.kind in "iu" else objects(list(map(str, index)))
    return Frame([name, *names], [ids, *columns], name if is_id else None, coded)


def _values(column: Any) -> NDArray[Any]:
    kind = str(column.type if hasattr(column, "to_pylist") else column.dtype)
    has_missing_vectors = kind.startswith("Array") and column.null_count()
    if not (kind.startswith(_LOST_IN_NUMPY) or has_missing_vectors):
        values = np.asarray(column)
        # Integers with gaps have become floats, which rounds the large ones.
        if values.dtype.kind != "f" or not (abs(values) >= np.float64(MAX_EXACT_INTEGER)).any():
            return values
    return objects(column.to_pylist() if hasattr(column, "to_pylist") else column.to_list())
