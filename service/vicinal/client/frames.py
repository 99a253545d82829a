"""Frames of pandas, polars and pyarrow, and lists of rows, as Parquet that keeps what they know."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from vicinal.client.bodies import Body, Options, plain
from vicinal.client.naming import unused_name
from vicinal.errors import Invalid


@dataclass(frozen=True)
class Frame:
    table: Any
    id: str | None = None
    coded: Sequence[str] = ()
    """Categories that are not text, which Parquet would turn into plain numbers."""

    def __len__(self) -> int:
        return int(self.table.num_rows)

    @property
    def nbytes(self) -> int:
        return int(self.table.nbytes)

    @property
    def options(self) -> Options:
        # A frame knows which cells are missing, so the text "NA" is not one of them.
        return {"missing": [""], "id": self.id}

    def piece(self, start: int, stop: int) -> tuple[Body, Options]:
        sink, rows = pa.BufferOutputStream(), self.table.slice(start, stop - start)
        pq.write_table(rows, sink, compression=None, use_dictionary=False, write_statistics=False)
        return Body((memoryview(sink.getvalue()).cast("B"),)), self.options

    def with_column(self, name: str, values: Sequence[Any]) -> tuple[Self, str]:
        """The frame with one more column, and the name that was free for it."""
        name = unused_name(name, self.table.column_names)
        return replace(self, table=self.table.append_column(name, _array(name, values))), name


def from_frame(frame: Any, with_index: bool = True) -> Frame:
    if hasattr(frame, "iloc"):
        return _from_pandas(frame, with_index)
    return Frame(frame.to_arrow() if hasattr(frame, "to_arrow") else frame)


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
    columns = map(_array, names, zip(*rows, strict=True))
    return Frame(pa.table(list(columns), names=list(names)))


def from_matrix(matrix: Any, names: Sequence[str]) -> Frame:
    if matrix.shape[1:] != (len(names),):
        raise Invalid(f"{len(names)} columns are named, but the array's shape is {matrix.shape}.")
    return Frame(pa.table(list(matrix.T), names=list(names)))


def _from_pandas(frame: Any, with_index: bool) -> Frame:
    names = list(map(str, frame.columns))
    columns = [_array(name, frame.iloc[:, at]) for at, name in enumerate(names)]
    coded = [
        name
        for name, column in zip(names, columns, strict=True)
        if pa.types.is_dictionary(column.type) and pa.types.is_primitive(column.type.value_type)
    ]
    table, index = pa.table(columns, names=names), frame.index
    is_default = index.name is None and index.equals(type(frame)(index=range(len(frame))).index)
    if is_default or not with_index:
        return Frame(table, None, coded)
    is_id = index.name is not None and index.is_unique
    if is_id and str(index.name) in names:
        return Frame(table, str(index.name), coded)
    # Under these names the server takes an index for the ids, unless a column has better ones.
    name = str(index.name) if is_id else "__index_level_0__" if "index" in names else "index"
    ids = index if index.dtype.kind in "iu" else list(map(str, index))
    return Frame(table.add_column(0, name, _array(name, ids)), name if is_id else None, coded)


def _array(name: str, values: Any) -> Any:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError) as error:
        raise Invalid(f"The values of column {name!r} must have one type: {error}") from None
