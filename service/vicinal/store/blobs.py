"""Immutable bytes, stored in checksummed segments."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from blake3 import blake3
from sqlalchemy import ColumnElement, Connection, and_, func, select

from vicinal.errors import Corrupted
from vicinal.store.schema import blobs, new_id, segments
from vicinal.store.sqlite import require_room

SEGMENT_BYTES = 2 * 2**20
_ADVICE = "Restore the database from a backup, or replace the dataset."

Pieces = Sequence[bytes | memoryview]


def size_of(pieces: Pieces) -> int:
    return sum(map(len, pieces))


def write(connection: Connection, account_id: str, pieces: Pieces, **owner: str) -> None:
    """Store the pieces end to end, as part of a `version_id` or a `job_id`."""
    require_room(connection, size_of(pieces))
    blob_id, start = new_id(), 0
    connection.execute(
        blobs.insert(), {"id": blob_id, "account_id": account_id, "size": size_of(pieces), **owner}
    )
    for data in _cut(pieces):
        checksum = _checksum(blob_id, start, data)
        segment = {"blob_id": blob_id, "start": start, "checksum": checksum, "data": data}
        connection.execute(segments.insert(), segment)
        start += len(data)


def _cut(pieces: Pieces) -> Iterator[bytes | memoryview]:
    for piece in [b"".join(pieces)] if size_of(pieces) <= SEGMENT_BYTES else pieces:
        for start in range(0, len(piece), SEGMENT_BYTES):
            yield memoryview(piece)[start : start + SEGMENT_BYTES]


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


def read(
    connection: Connection, owner: ColumnElement[str], owner_ids: Iterable[str]
) -> dict[str, memoryview]:
    """The blob of each of these versions or jobs that has one.

    The connection must be frozen, or a blob that is deleted meanwhile would seem damaged.
    """
    first = and_(segments.c.blob_id == blobs.c.id, segments.c.start == 0)
    heads = connection.execute(
        select(owner, blobs.c.id, blobs.c.size, segments.c.checksum, segments.c.data)
        .select_from(blobs.outerjoin(segments, first))
        .where(owner.in_(owner_ids))
    )
    return {head[0]: _assemble(connection, *head[1:]) for head in heads.all()}


def _assemble(
    connection: Connection, blob_id: str, size: int, checksum: str | None, data: bytes | None
) -> memoryview:
    whole, start = np.empty(size, np.uint8), 0
    while True:
        data = checked(blob_id, start, checksum, data)
        if start + len(data) > size:
            raise Corrupted(f"Blob {blob_id} is longer than its record says. {_ADVICE}")
        whole[start : start + len(data)] = np.frombuffer(data, np.uint8)
        start += len(data)
        if start == size:
            return whole.data
        following = select(segments.c.checksum, segments.c.data).where(
            segments.c.blob_id == blob_id, segments.c.start == start
        )
        checksum, data = connection.execute(following).first() or (None, None)


def bytes_used(connection: Connection, account_id: str) -> int:
    used = select(func.sum(blobs.c.size)).where(blobs.c.account_id == account_id)
    return int(connection.scalar(used) or 0)
