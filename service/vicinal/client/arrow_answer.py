"""An Arrow answer, as the values that its JSON would have. Arrays become lists much faster."""

from itertools import pairwise
from typing import Any

import nanoarrow as na
import numpy as np
import orjson
from numpy.typing import NDArray


def read_answer(content: bytes) -> dict[str, Any]:
    """Of labels, ids, neighbors and probabilities."""
    with na.ArrayStream.from_readable(content) as stream:
        table = stream.read_all()
    answer: dict[str, Any] = orjson.loads(dict(table.schema.metadata)[b"vicinal"])
    columns = _fields(na.c_array(table))
    for name, column in (("labels", "label"), ("vote_tied", "vote_tied"), ("ids", "id")):
        if column in columns:
            answer[name] = _values(columns[column]).tolist()
    if "neighbors" in columns:
        lists = _fields(columns["neighbors"])
        answer["neighbors"] = {name: _values(it).tolist() for name, it in lists.items()}
    if "probabilities" in columns:
        shares = _values(columns["probabilities"]).tolist()
        answer["probabilities"] = {"classes": answer.pop("classes"), "values": shares}
    return answer


def _fields(struct: Any) -> dict[str, Any]:
    return {child.schema.name: child for child in struct.children}


def _values(array: Any) -> NDArray[Any]:
    """The server's lists are equally long, and so make a matrix."""
    view, n_rows, kind = array.view(), len(array), array.schema.format
    if kind == "+l":
        items = _values(array.child(0))
        return items.reshape(n_rows, len(items) // n_rows)
    if kind == "b":
        return _bits(view.buffer(1), n_rows)
    values = np.asarray(view.buffer(1))
    if kind == "u":
        text = bytes(view.buffer(2))
        return np.array([text[a:b].decode() for a, b in pairwise(values.tolist())], object)
    values = values[:n_rows]
    if array.dictionary is not None:
        values = _values(array.dictionary).take(values)
    if view.null_count:
        values = values.astype(object)
        values[~_bits(view.buffer(0), n_rows)] = None
    return values


def _bits(buffer: Any, n_rows: int) -> NDArray[np.bool_]:
    packed = np.frombuffer(buffer, np.uint8)
    return np.unpackbits(packed, count=n_rows, bitorder="little").view(bool)
