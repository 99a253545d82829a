"""Immutable bytes, stored in checksummed segments."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
from blake3 import blake3
from sqlalchemy import ColumnElement, Connection, select

from vicinal.errors import Corrupted, Unavailable
from vicinal.store import usage
from vicinal.store.schema import blobs, new_id, segments
from vicinal.store.sqlite import require_room

SEGMENT_BYTES = 2 * 2**20
# As `held_until`: of a blob that an index or a step has taken, and of one that is to be deleted.
TAKEN, DOOMED = 0.0, -1.0
_ADVICE = "Restore the database from a backup, or replace the dataset."
_AT_ONCE = 500

Pieces = Sequence[bytes | memoryview]


class Blob(NamedTuple):
    """One that is in the database."""

    id: str
    size: int


def size_of(content: Pieces | Blob) -> int:
    return content.size if isinstance(content, Blob) else sum(map(len, content))


def write(connection: Connection, account_id: str, content: Pieces | Blob, **owner: str) -> str:
    """Store the pieces end to end, or take a staged blob. Returns its id.

    It is part of a `version_id` or a `job_id`, or else lasts while an index or a step names it.
    """
    values: dict[str, Any] = owner | {"held_until": None if owner else TAKEN}
    if isinstance(content, Blob):
        update_staged(connection, content.id, **values)
        return content.id
    blob_id = begin(connection, account_id, size_of(content), **values)
    for segment in segments_of(blob_id, content):
        connection.execute(segments.insert(), segment)
    return blob_id


def begin(connection: Connection, account_id: str, size: int, **values: Any) -> str:
    require_room(connection, size)
    row = {"id": new_id(), "account_id": account_id, "size": size, **values}
    connection.execute(blobs.insert().values(row))
    usage.charge(connection, account_id, size)
    return str(row["id"])


def update_staged(connection: Connection, blob_id: str, **values: Any) -> None:
    update = blobs.update().where(blobs.c.id == blob_id, blobs.c.held_until > TAKEN)
    if not connection.execute(update.values(values)).rowcount:
        raise Unavailable("The write stood still for too long. Nothing was stored.", retry_after=1)


def doom(connection: Connection, *conditions: ColumnElement[bool]) -> None:
    """Take blobs from their owners at once. Their bytes go later: see `staging.reap`."""
    freed = {"version_id": None, "job_id": None, "size": 0, "held_until": DOOMED}
    connection.execute(blobs.update().where(*conditions).values(freed))


def segments_of(blob_id: str, pieces: Pieces) -> Iterator[dict[str, Any]]:
    start = 0
    for piece in [b"".join(pieces)] if size_of(pieces) <= SEGMENT_BYTES else pieces:
        for offset in range(0, len(piece), SEGMENT_BYTES):
            data = memoryview(piece)[offset : offset + SEGMENT_BYTES]
            checksum = _checksum(blob_id, start, data)
            yield {"blob_id": blob_id, "start": start, "checksum": checksum, "data": data}
            start += len(data)


def _checksum(blob_id: str, start: int, data: bytes | memoryview) -> str:
    """Covers the segment's place too, so that one in the wrong place is caught."""
    return blake3(f"{blob_id}:{start}:".encode()).update(data).hexdigest(16)


def checked(blob_id: str, start: int, checksum: str | None, data: object) -> bytes:
    if not isinstance(data, bytes) or checksum != _checksum(blob_id, start, data):
        raise Corrupted(
            f"The segment at byte {start} of blob {blob_id} is missing or fails its checksum. "
            + _ADVICE
        )
    return data


def find(
    connection: Connection, owner: ColumnElement[str], owner_ids: Iterable[str]
) -> dict[str, Blob]:
    """The blob of each of these versions or jobs that has one."""
    query = select(owner, blobs.c.id, blobs.c.size).where(blobs.c.size > 0)
    return {
        row[0]: Blob(*row[1:])
        for some in batched(owner_ids, _AT_ONCE)
        for row in connection.execute(query.where(owner.in_(some)))
    }


def read(connection: Connection, wanted: Sequence[Blob]) -> list[memoryview]:
    """The connection must be frozen, or a blob that is deleted meanwhile would seem damaged."""
    query = select(segments.c.blob_id, segments.c.checksum, segments.c.data).filter_by(start=0)
    found = []
    for some in batched(wanted, _AT_ONCE):
        rows = connection.execute(query.where(segments.c.blob_id.in_([it.id for it in some])))
        heads = {row.blob_id: row[1:] for row in rows}
        for blob in some:
            whole, start = np.empty(blob.size, np.uint8), 0
            for data in stream(connection, blob, heads.pop(blob.id, None)):
                whole[start : (start := start + len(data))] = np.frombuffer(data, np.uint8)
            found.append(whole.data)
    return found


def stream(connection: Connection, blob: Blob, head: Any = None) -> Iterator[bytes]:
    """A blob's segments. `head` is the checksum and the data of the first, if they are known."""
    start = 0
    while start < blob.size:
        data = checked(blob.id, start, *head) if head else _segment(connection, blob, start)
        start, head = start + len(data), None
        if start > blob.size:
            raise Corrupted(f"Blob {blob.id} is longer than its record says. {_ADVICE}")
        yield data


def _segment(connection: Connection, blob: Blob, start: int) -> bytes:
    query = select(segments.c.checksum, segments.c.data).filter_by(blob_id=blob.id, start=start)
    return checked(blob.id, start, *(connection.execute(query).first() or (None, None)))


class Seekable(io.RawIOBase):
    """A blob as a file that fetches only the segments that are read. The connection is frozen."""

    def __init__(self, connection: Connection, blob: Blob) -> None:
        self._connection, self._blob = connection, blob
        self._at, self._start, self._data = 0, 0, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._blob.size)[whence]
        return self._at

    def read(self, size: int = -1) -> bytes:
        stop, pieces = self._blob.size if size < 0 else min(self._at + size, self._blob.size), []
        while self._at < stop:
            if not self._start <= self._at < self._start + len(self._data):
                # A blob that is written in one piece is cut evenly.
                self._start = self._at - self._at % SEGMENT_BYTES
                self._data = _segment(self._connection, self._blob, self._start)
            pieces.append(self._data[self._at - self._start : stop - self._start])
            self._at += len(pieces[-1])
        return b"".join(pieces)
