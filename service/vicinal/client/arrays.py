"""Telling frames and arrays from other data, without importing the libraries that made them."""

from typing import Any


def is_frame(data: object) -> bool:
    return hasattr(data, "columns")


def as_numbers(data: Any) -> Any:
    """The data as a numpy array, without a copy if it is one, or None if it is not all numbers."""
    import numpy as np

    if hasattr(data, "toarray"):
        data = data.toarray()
    if isinstance(data, np.ma.MaskedArray) and data.dtype.kind in "fiub":
        data = np.where(np.ma.getmaskarray(data), np.nan, data.data)
    try:
        array = np.asarray(data)
    except ValueError:  # Ragged rows, which the server explains better.
        return None
    return array if array.dtype.kind in "fiub" else None
