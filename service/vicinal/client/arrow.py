"""Columns as an Arrow stream. nanoarrow writes it, at a small part of pyarrow's size."""

from collections.abc import Sequence
from datetime import time, timedelta
from decimal import Decimal
from io import BytesIO
from typing import Any
from uuid import UUID

import nanoarrow as na
import numpy as np
from nanoarrow.ipc import StreamWriter
from numpy.typing import NDArray

from vicinal.client.bodies import plain
from vicinal.errors import Invalid

_TYPES = {str: na.string(), bytes: na.binary(), bool: na.bool_(), int: na.int64()}


def arrow_stream(names: Sequence[str], columns: Sequence[NDArray[Any]]) -> memoryview:
    with StreamWriter.from_writable(sink := BytesIO()) as writer:
        writer.write_stream(_struct(names, columns, len(columns[0]) if columns else 0))
    return sink.getbuffer()


def objects(cells: Sequence[Any]) -> NDArray[Any]:
    """One cell a row, even where the cells are lists."""
    return np.fromiter(cells, object, len(cells))


def _struct(names: Sequence[str], columns: Sequence[NDArray[Any]], n_rows: int) -> Any:
    arrays = list(map(_array, names, columns, strict=True))
    fields = [na.Schema(each.schema, name=name) for name, each in zip(names, arrays, strict=True)]
    return na.c_array_from_buffers(na.struct(fields), n_rows, [None], children=arrays)


def _array(name: str, values: NDArray[Any]) -> Any:
    if values.ndim > 1:
        return _lists(name, list(values))
    match values.dtype.kind:
        case "f" | "i" | "u":
            # Few programs take floats of other widths.
            is_odd = values.dtype.kind == "f" and values.itemsize != 4
            values = np.ascontiguousarray(values, np.float64 if is_odd else values.dtype.name)
            number = getattr(na, values.dtype.name)()
            return na.c_array_from_buffers(number, len(values), [None, values])
        case "m":
            return _array(name, values / np.timedelta64(1, "s"))
        case "M":
            buffers = [_bits(~np.isnat(values)), values.astype("datetime64[us]").view(np.int64)]
            return na.c_array_from_buffers(na.timestamp("us"), len(values), buffers)
    cells = list(map(_cell, values.tolist()))
    kinds = set(map(type, cells)) - {type(None)}
    if kinds and kinds <= {list, tuple, np.ndarray}:
        return _lists(name, cells)
    if kinds == {dict}:
        keys = list(dict.fromkeys(key for cell in cells for key in cell or ()))
        fields = [objects([(cell or {}).get(key) for cell in cells]) for key in keys]
        return _struct(keys, fields, len(cells))
    if kinds and kinds <= {int, float} and float in kinds:
        return _array(name, np.array(cells, np.float64))
    try:
        (kind,) = kinds or {str}
        return na.c_array(cells, _TYPES[kind])
    except ValueError, KeyError:
        found = " and ".join(sorted(kind.__name__ for kind in kinds))
        rule = "must have one type, and integers fit 64 bits"
        raise Invalid(f"The values of column {name!r} {rule}, but they are {found}.") from None


def _cell(value: Any) -> Any:
    if isinstance(value, str | time | UUID):
        return str.__str__(value) if isinstance(value, str) else str(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return value if isinstance(value, bytes | list | np.ndarray) else plain(value)


def _lists(name: str, cells: list[Any]) -> Any:
    present = [cell for cell in cells if cell is not None]
    if present and all(isinstance(cell, np.ndarray) for cell in present):
        items = _array(name, np.concatenate(present))
    else:
        items = _array(name, objects([item for cell in present for item in cell]))
    offsets = np.cumsum([0, *(0 if cell is None else len(cell) for cell in cells)], dtype=np.int64)
    buffers = [_bits([cell is not None for cell in cells]), offsets]
    return na.c_array_from_buffers(
        na.large_list(items.schema), len(cells), buffers, children=[items]
    )


def _bits(flags: Any) -> NDArray[np.uint8]:
    return np.packbits(np.asarray(flags, bool), bitorder="little")
