"""Nested named tuples of arrays and numbers, as arrays by name, and back."""

from collections.abc import Mapping
from typing import Any, get_type_hints

import numpy as np
from numpy.typing import NDArray

from vicinal.knn.compiled import frozen

Arrays = dict[str, NDArray[Any]]


def flattened(record: Any, prefix: str = "") -> Arrays:
    arrays: Arrays = {}
    for name, value in zip(record._fields, record, strict=True):
        if isinstance(value, tuple):
            arrays |= flattened(value, f"{prefix}{name}.")
        else:
            arrays[prefix + name] = np.asarray(value)
    return arrays


def rebuilt[Record: tuple[Any, ...]](
    kind: type[Record], arrays: Mapping[str, NDArray[Any]], prefix: str = ""
) -> Record:
    def field(name: str, hint: Any) -> Any:
        if hasattr(hint, "_fields"):
            return rebuilt(hint, arrays, f"{name}.")
        return hint(arrays[name]) if hint in (int, float, bool) else frozen(arrays[name])

    return kind(*(field(prefix + name, hint) for name, hint in get_type_hints(kind).items()))
