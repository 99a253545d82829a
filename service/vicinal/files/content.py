"""The bytes of a file. A large one is on disk and mapped, so its readers must not copy it."""

import io
import struct
from collections.abc import Iterable
from typing import IO, cast

import pyarrow as pa

from vicinal import scratch
from vicinal.admission import Lease

Content = bytes | memoryview

ZIP_MEMBER_MAGIC = b"PK\x03\x04"
ZIP_HEADER_BYTES = 30
# Of the formats whose numbers are read without holding them in memory.
STREAMED_MAGIC = (b"\x93NUMPY", ZIP_MEMBER_MAGIC, b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")

_HEAD_BYTES = 1 << 18
_ALIGNMENT = 64


def head_of(content: Content) -> bytes:
    return bytes(content[:_HEAD_BYTES])


def opened(content: Content) -> IO[bytes]:
    if isinstance(content, bytes):
        return io.BytesIO(content)
    return cast("IO[bytes]", pa.BufferReader(content))


def member_start(header: Content) -> int:
    """Where a zip's member begins, counted from its own header."""
    return ZIP_HEADER_BYTES + sum(struct.unpack_from("<HH", header, ZIP_HEADER_BYTES - 4))


class Spool:
    """A file without a name, which is written in order and then mapped."""

    def __init__(self) -> None:
        with scratch.full_disk_reported():
            self._file, self._start = scratch.file(), -1
        self._lease = Lease()

    def write(self, chunks: Iterable[Content]) -> None:
        with scratch.full_disk_reported():
            for chunk in chunks:
                if self._start < 0:
                    # An npz does not align its arrays. So placed, the first needs no copy.
                    is_zip = len(chunk) >= ZIP_HEADER_BYTES and chunk[:4] == ZIP_MEMBER_MAGIC
                    self._start = self._file.seek(
                        -member_start(chunk) % _ALIGNMENT if is_zip else 0
                    )
                self._lease.grow(len(chunk))
                self._file.write(chunk)

    def mapped(self) -> memoryview:
        with scratch.full_disk_reported(), self._file:
            return memoryview(scratch.mapped(self._file, self._lease))[self._start :]
