"""Labelled rows in any form, as a file to import and the options that read it right."""

import os
import weakref
from collections.abc import Iterator, Sequence
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any

from vicinal.client.arrays import as_numbers, is_frame
from vicinal.client.bodies import (
    CHUNK_BYTES,
    Body,
    Options,
    Streamed,
    file_body,
    given,
    is_file,
    plain,
)
from vicinal.errors import Invalid

if TYPE_CHECKING:
    from vicinal.client.frames import Frame

# A larger matrix, which may itself be mapped from disk, is packed in a temporary file.
_HELD_BYTES = 1 << 28


def packed(
    data: Any, labels: Any, ids: Any, columns: Sequence[str] | None, is_new: bool, options: Options
) -> tuple[Body, Options]:
    if is_file(data):
        if any(each is not None for each in (labels, ids, columns)):
            raise Invalid("A file holds its own labels and ids. Name them with label= and id=.")
        return file_body(data), options
    matrix = as_numbers(data) if hasattr(data, "shape") and not is_frame(data) else None
    if matrix is not None and labels is not None and columns is None:
        return _npz(matrix, labels, ids), {"missing": [""], **options}

    from vicinal.client import frames

    if is_frame(data):
        frame = frames.from_frame(data, with_index=ids is None and "id" not in options)
    elif matrix is not None and columns is not None:
        frame = frames.from_matrix(matrix, columns)
    else:
        frame = frames.from_rows(data, columns)
        if is_new and columns is None and as_numbers(data) is not None:
            options = {"scaling": "none", **options}  # Coordinates, though they travel as a table.
    return _table(frame, labels, ids, options)


def _npz(matrix: Any, labels: Any, ids: Any) -> Body:
    import numpy as np

    keys = {"y": _keys("labels", labels, len(matrix))}
    if ids is not None:
        keys["ids"] = _keys("ids", ids, len(matrix))
    arrays: Options = {"X": matrix, **keys}
    np.savez(file := SpooledTemporaryFile(_HELD_BYTES), **arrays)  # noqa: SIM115

    def pieces() -> Iterator[bytes]:
        file.seek(0)
        return iter(partial(file.read, CHUNK_BYTES), b"")

    body = Body((Streamed(file.seek(0, os.SEEK_END), pieces),))
    weakref.finalize(body, file.close)
    return body


def _table(frame: Frame, labels: Any, ids: Any, options: Options) -> tuple[Body, Options]:
    options = given(frame.options) | options
    for role, values in (("label", labels), ("id", ids)):
        if values is not None:
            name = str(getattr(values, "name", None) or role)
            frame, options[role] = frame.with_column(name, _keys(f"{role}s", values, len(frame)))
    types = _listed(options.get("type"))
    settled = {options.get("label"), options.get("id"), *_listed(options.get("ignore"))}
    settled |= {override.rpartition(":")[0] for override in types}
    types += [f"{name}:categorical" for name in frame.coded if name not in settled]
    return frame.piece(0, len(frame))[0], options | {"type": types}


def _listed(option: Any) -> list[str]:
    return [option] if isinstance(option, str) else list(option or ())


def _keys(what: str, values: Any, n_rows: int) -> Any:
    """Labels or ids, as an array of numbers or of text."""
    if isinstance(values, str):
        raise Invalid(f"{what} has a value for each row. Use {what[:-1]}={values!r} for a column.")
    if len(values) != n_rows:
        raise Invalid(f"Each row needs one of the {what}, but {n_rows} rows have {len(values)}.")
    if (numbers := as_numbers(values)) is not None:
        return numbers
    import numpy as np

    keys = plain(values)
    if len({isinstance(key, str) for key in keys if key is not None}) > 1:
        odd = next(key for key in keys if not isinstance(key, str | None))
        raise Invalid(f"The {what} are all integers or all text, but {odd!r} is among text.")
    if None not in keys:
        return np.array(keys)
    is_text = any(isinstance(key, str) for key in keys)
    return np.array([("" if is_text else np.nan) if key is None else key for key in keys])
