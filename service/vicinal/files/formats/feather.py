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
from vicinal.files.content import Content
from vicinal.files.formats import arrow
from vicinal.files.grid import Context, Grid

FILE_MAGIC = b"ARROW1\0\0"
STREAM_MAGIC = b"\xff\xff\xff\xff"

_MESSAGE_HEADER = 2
_DICTIONARY_DATA = 1
_BATCH_LENGTH, _BATCH_NODES, _BATCH_BUFFERS, _BATCH_COMPRESSION = range(4)
_FOOTER_DICTIONARIES, _FOOTER_BATCHES = 2, 3


def read(data: Content, context: Context) -> Grid:
    is_file, buffer = data[: len(FILE_MAGIC)] == FILE_MAGIC, pa.py_buffer(data)
    n_bytes = n_rows = 0
    for message in _file_messages(data) if is_file else pa.ipc.MessageReader.open_stream(buffer):
        n_own, size, is_held = _measured(message)
        n_bytes, n_rows = n_bytes + size, n_rows + n_own
        check_expansion(n_bytes, context.limits, streamed=True)
        check_expansion(size * is_held, context.limits)
    reader = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(buffer)
    context.check_size(n_rows, len(reader.schema), streamed=True)
    names = arrow.wanted_names(reader.schema, context)
    step = arrow.rows_per_batch(len(names))
    stored = map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader
    batches = (
        batch.select(names).slice(start, step)
        for batch in stored
        for start in range(0, len(batch), step)
    )
    columns = arrow.load(batches, n_rows, reader.schema, names, context)
    return arrow.grid_of(columns, reader.schema, context)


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


def _file_messages(data: Content) -> Iterator[Any]:
    if data[-6:] != FILE_MAGIC[:6]:
        raise ValueError("its end is cut off")
    whole, end = memoryview(data), len(data) - 10
    footer = _FlatTable.at(whole[end - _number("<I", whole, end) : end])
    for field in (_FOOTER_DICTIONARIES, _FOOTER_BATCHES):
        for offset, n_metadata_bytes, _ in footer.structs(field, "<qi4xq"):
            message = pa.ipc.read_message(pa.py_buffer(whole[offset:]))
            # pyarrow looks for the body where the footer says, so that must be the one measured.
            if n_metadata_bytes - message.metadata.size != (
                8 if whole[offset : offset + 4] == STREAM_MAGIC else 4
            ):
                raise ValueError("its footer does not match its batches")
            yield message


def _measured(message: Any) -> tuple[int, int, bool]:
    """The rows that it adds, its expanded size, and whether reading it takes that much memory."""
    if message.type not in ("record batch", "dictionary"):
        return 0, 0, False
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
    n_bytes = max(n_bytes, sum(max(n, 0) for n, _ in batch.structs(_BATCH_NODES, "<qq")) // 8)
    length = None if message.type == "dictionary" else batch.place(_BATCH_LENGTH)
    n_rows = 0 if length is None else max(_number("<q", batch.data, length), 0)
    return n_rows, n_bytes, n_bytes > len(body)
