"""Queries in any form, as batches that can be sent a piece at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from vicinal.client.arrays import as_numbers, is_frame
from vicinal.client.bodies import Body, Options, is_file, npy_body, plain, read_file

# Up to here JSON is quicker than loading numpy to avoid it.
_MAX_JSON_VALUES = 10_000


class Batch(Protocol):
    def __len__(self) -> int: ...

    @property
    def nbytes(self) -> int: ...

    def piece(self, start: int, stop: int) -> tuple[Body | list[Any], Options]:
        """A file with the options that read it, or else rows for a JSON request."""


@dataclass(frozen=True)
class Matrix:
    values: Any

    def __len__(self) -> int:
        return len(self.values)

    @property
    def nbytes(self) -> int:
        return int(self.values.nbytes)

    def piece(self, start: int, stop: int) -> tuple[Body, Options]:
        return npy_body(self.values[start:stop]), {}


@dataclass(frozen=True)
class Rows:
    rows: list[Any]
    nbytes: int = 0
    """Unknown until they are written, so it is the server that says when there are too many."""

    def __len__(self) -> int:
        return len(self.rows)

    def piece(self, start: int, stop: int) -> tuple[list[Any], Options]:
        return self.rows[start:stop], {}


@dataclass(frozen=True)
class File:
    """One piece, until `splitting.divided` has found its rows."""

    content: bytes
    nbytes: int = 0

    def __len__(self) -> int:
        return 1

    def piece(self, start: int, stop: int) -> tuple[Body, Options]:
        return Body((self.content,)), {}


def batch_of(queries: Any) -> Batch:
    if is_file(queries):
        return File(read_file(queries))
    if is_frame(queries):
        from vicinal.client.frames import from_frame

        return from_frame(queries)
    if isinstance(queries, Mapping) or hasattr(queries, "iloc"):
        return Rows([dict(queries)])
    if hasattr(queries, "shape") or _is_long(queries := list(queries)):
        matrix = as_numbers(queries)
        if matrix is not None and matrix.ndim > 1:
            return Matrix(matrix)
    rows = plain(queries)
    is_one_row = rows and not isinstance(rows[0], list | dict)
    return Rows([rows] if is_one_row else rows)


def _is_long(rows: list[Any]) -> bool:
    width = len(rows[0]) if rows and hasattr(rows[0], "__len__") else 1
    return len(rows) * width > _MAX_JSON_VALUES
