"""Feather, which is Arrow's IPC format, as a file or as a stream.

pyarrow gives a compressed buffer whatever room it asks for, and does not say beforehand how much
that is. So the sizes are first read from the FlatBuffers that describe each batch. The numbers of
their fields are those of Message.fbs and File.fbs in Arrow's specification.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from vicinal.files.checks import check_expansion
from vicinal.files.formats import arrow
from vicinal.files.grid import Context, Grid

FILE_MAGIC = b"ARROW1\0\0"
STREAM_MAGIC = b"\xff\xff\xff\xff"

_MESSAGE_HEADER = 2
_DICTIONARY_DATA = 1
_BATCH_NODES, _BATCH_BUFFERS, _BATCH_COMPRESSION = 1, 2, 3
_FOOTER_DICTIONARIES, _FOOTER_BATCHES = 2, 3


def read(data: bytes, context: Context) -> Grid:
    is_file = data.startswith(FILE_MAGIC)
    n_bytes = 0
    for message in _file_messages(data) if is_file else pa.ipc.MessageReader.open_stream(data):
        n_bytes += _expanded_size(message)
        check_expansion(n_bytes, context.limits)
    table = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(data).read_all()
    context.check_size(table.num_rows, table.num_columns)
    names = arrow.wanted_names(table.schema, context)
    batches = table.select(names).to_batches(arrow.rows_per_batch(len(names)))
    return arrow.grid_of(arrow.load(batches, table.schema, names, context), table.schema, context)


@dataclass(frozen=True)
class _FlatTable:
    data: memoryview
    start: int

    @classmethod
    def at(cls, data: memoryview, pointer: int = 0) -> Self:
        return cls(data, pointer + _number("<I", data, pointer))

    def place(self, field: int) -> int | None:
        offsets = self.start - _number("<i", self.data, self.start)
        slot = 4 + 2 * field
        is_listed = slot < _number("<H", self.data, offsets)
        offset = _number("<H", self.data, offsets + slot) if is_listed else 0
        return self.start + offset if offset else None

    def table(self, field: int) -> Self:
        if (place := self.place(field)) is None:
            raise ValueError("a message has no batch")
        return self.at(self.data, place)

    def structs(self, field: int, layout: str) -> Iterator[tuple[int, ...]]:
        if (place := self.place(field)) is None:
            return iter(())
        start = self.at(self.data, place).start
        size = _number("<I", self.data, start) * struct.calcsize(layout)
        return struct.iter_unpack(layout, self.data[start + 4 : start + 4 + size])


def _number(layout: str, data: memoryview, at: int) -> int:
    if at < 0:
        raise ValueError("an offset is negative")
    return int(struct.unpack_from(layout, data, at)[0])


def _file_messages(data: bytes) -> Iterator[Any]:
    if not data.endswith(FILE_MAGIC[:6]):
        raise ValueError("its end is cut off")
    whole, end = memoryview(data), len(data) - 10
    footer = _FlatTable.at(whole[end - _number("<I", whole, end) : end])
    for field in (_FOOTER_DICTIONARIES, _FOOTER_BATCHES):
        for offset, n_metadata_bytes, _ in footer.structs(field, "<qi4xq"):
            message = pa.ipc.read_message(pa.py_buffer(whole[offset:]))
            # pyarrow looks for the body where the footer says, so that must be the one measured.
            if n_metadata_bytes - message.metadata.size != (
                8 if data.startswith(STREAM_MAGIC, offset) else 4
            ):
                raise ValueError("its footer does not match its batches")
            yield message


def _expanded_size(message: Any) -> int:
    if message.type not in ("record batch", "dictionary"):
        return 0
    batch = _FlatTable.at(memoryview(message.metadata)).table(_MESSAGE_HEADER)
    if message.type == "dictionary":
        batch = batch.table(_DICTIONARY_DATA)
    is_compressed = batch.place(_BATCH_COMPRESSION) is not None
    body = memoryview(message.body or b"")
    # A compressed buffer starts with its full size, or with -1 if it was left as it is.
    n_bytes = sum(
        max(_number("<q", body, offset) if is_compressed else 0, size)
        for offset, size in batch.structs(_BATCH_BUFFERS, "<qq")
        if size > 0
    )
    # Nulls need no buffer, however many they are.
    return max(n_bytes, sum(max(n, 0) for n, _ in batch.structs(_BATCH_NODES, "<qq")) // 8)
