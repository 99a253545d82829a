"""What a request carries."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from io import BytesIO
from pathlib import Path
from typing import Any

Options = dict[str, Any]
Progress = Callable[[float], object]
"""Is told the share of the work that is done, from 0 to 1."""

# httpcore copies what is left of a chunk after every partial write, so chunks must be small.
_CHUNK_BYTES = 1 << 18


@dataclass(frozen=True)
class Body:
    """Buffers that are sent one after another, and can be sent again."""

    parts: tuple[bytes | memoryview, ...]
    media_type: str = "application/octet-stream"

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def chunks(self, progress: Progress | None) -> Iterator[Any]:
        n_sent, n_bytes = 0, len(self)
        for part in self.parts:
            for start in range(0, len(part), _CHUNK_BYTES):
                yield (chunk := memoryview(part)[start : start + _CHUNK_BYTES])
                n_sent += len(chunk)
                if progress:
                    progress(n_sent / n_bytes)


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
