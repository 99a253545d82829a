"""What a request carries."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from io import BytesIO
from pathlib import Path
from typing import Any

from vicinal.errors import Invalid

Options = dict[str, Any]
Progress = Callable[[float], object]
"""Is told the share of the work that is done, from 0 to 1."""

# httpcore copies what is left of a chunk after every partial write, so chunks must be small.
CHUNK_BYTES = 1 << 18


@dataclass(frozen=True)
class Streamed:
    """A part of a body that is read or made while it is sent."""

    size: int
    pieces: Callable[[], Iterable[bytes | memoryview]]

    def __len__(self) -> int:
        return self.size


@dataclass(frozen=True)
class Body:
    """Parts that are sent one after another, and can be sent again."""

    parts: tuple[bytes | memoryview | Streamed, ...]
    media_type: str = "application/octet-stream"

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def chunks(self, progress: Progress | None) -> Iterator[Any]:
        n_sent, n_bytes = 0, len(self)
        for part in self.parts:
            for piece in part.pieces() if isinstance(part, Streamed) else [part]:
                for start in range(0, len(piece), CHUNK_BYTES):
                    yield (chunk := memoryview(piece)[start : start + CHUNK_BYTES])
                    n_sent += len(chunk)
                    if progress:
                        progress(n_sent / n_bytes)


def file_body(file: Any) -> Body:
    """Of a file's bytes, or of its path. A pipe has no size, and so is read first."""
    if isinstance(file, bytes) or not (path := Path(file)).is_file():
        return Body((read_file(file),))
    before = path.stat()

    def pieces() -> Iterator[bytes]:
        with path.open("rb") as source:
            for start in range(0, before.st_size, CHUNK_BYTES):
                piece, now = source.read(min(CHUNK_BYTES, before.st_size - start)), path.stat()
                if (now.st_size, now.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
                    raise Invalid(f"{path} changed while it was being sent.")
                yield piece

    return Body((Streamed(before.st_size, pieces),))


def is_file(data: object) -> bool:
    return isinstance(data, str | os.PathLike | bytes)


def read_file(file: Any) -> bytes:
    return file if isinstance(file, bytes) else Path(file).read_bytes()


def given(options: Mapping[str, Any]) -> Options:
    """None leaves an option to the server's default."""
    return {name: value for name, value in options.items() if value is not None}


def json_body(fields: Mapping[str, Any]) -> Body:
    return Body((json.dumps(plain(fields)).encode(),), "application/json")


def npy_body(matrix: Any) -> Body:
    """A header, and then the array's own memory."""
    import numpy as np

    matrix, header = np.ascontiguousarray(matrix), BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(matrix))
    return Body((header.getvalue(), matrix.reshape(-1).view(np.uint8).data))


def plain(value: Any) -> Any:
    """The value in JSON's types. NaN, NaT and pandas' NA are all missing."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | date):
        is_missing = value != value
        return None if is_missing else value.isoformat() if isinstance(value, date) else value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if type(value).__name__ == "NAType":
        return None
    if getattr(getattr(value, "dtype", None), "kind", None) == "M" and hasattr(value, "astype"):
        return plain(value.astype("datetime64[us]").tolist())
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return [plain(item) for item in value]
