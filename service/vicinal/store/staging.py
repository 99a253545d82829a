"""Writing and deleting large blobs in short transactions, between which others may write.

A staged blob is nobody's, and so is never read, until one last transaction gives it an owner. Its
writer holds it for a minute at a time. What is no longer held is reaped.
"""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import batched
from threading import Event, Thread

from sqlalchemy import Connection, exists, select

from vicinal.errors import Unavailable, VicinalError
from vicinal.settings import Settings
from vicinal.store import blobs, sqlite, usage
from vicinal.store.blobs import DOOMED, SEGMENT_BYTES, TAKEN, Blob, Pieces
from vicinal.store.database import Database
from vicinal.store.schema import Now, indexes, segments, steps
from vicinal.store.schema import blobs as blob_rows

_SEGMENTS_AT_ONCE = 8
_BLOBS_AT_ONCE = 200
_HELD_SECONDS = 60
_BUSY_SECONDS = 2.0


@contextmanager
def staged(
    database: Database,
    account_id: str,
    pieces: Pieces,
    quota: Settings | None,
    always: bool = False,
) -> Iterator[Pieces | Blob]:
    """What `blobs.write` takes quickly, inside the block.

    Only a large blob is staged, unless `always`. It counts toward any `quota` from its first byte
    on, or several could pass that together.
    """
    size = blobs.size_of(pieces)
    if size <= _SEGMENTS_AT_ONCE * SEGMENT_BYTES and not always:
        yield pieces
        return
    with database.write() as connection:
        if quota:
            usage.check(connection, quota, account_id, size)
        blob_id = blobs.begin(connection, account_id, size, held_until=Now() + _HELD_SECONDS)
    ended = Event()
    try:
        _write(database, blob_id, pieces)
        Thread(target=_hold, args=(database, blob_id, ended), daemon=True).start()
        yield Blob(blob_id, size)
    finally:
        ended.set()
        with suppress(VicinalError):
            _doom_unless_taken(database, blob_id)


def _in_turns[Item](database: Database, items: Iterable[Item]) -> Iterator[list[Item]]:
    """Enough for a transaction at a time, with pauses in which other processes can write."""
    since = time.monotonic()
    for some in batched(items, _SEGMENTS_AT_ONCE):
        if database.is_sqlite and time.monotonic() - since > _BUSY_SECONDS:
            time.sleep(1.2 * sqlite.POLL_SECONDS)
            since = time.monotonic()
        yield list(some)


def _write(database: Database, blob_id: str, pieces: Pieces) -> None:
    """SQLite's log goes to the disk while the next segments are written."""
    syncs = []
    with ThreadPoolExecutor(1, "vicinal-sync") as syncing:
        for some in _in_turns(database, blobs.segments_of(blob_id, pieces)):
            with database.write(durable=False) as connection:
                _renew(connection, blob_id)
                for segment in some:
                    connection.execute(segments.insert(), segment)
            if database.file:
                syncs.append(syncing.submit(sqlite.sync_log, database.file))
    for sync in syncs:
        sync.result()


def _doom_unless_taken(database: Database, blob_id: str) -> None:
    is_left = blob_rows.c.id == blob_id, blob_rows.c.held_until > TAKEN
    with database.read() as connection:
        if not connection.scalar(select(exists().where(*is_left))):
            return
    with database.write() as connection:
        blobs.doom(connection, *is_left)


def _renew(connection: Connection, blob_id: str) -> None:
    blobs.update_staged(connection, blob_id, held_until=Now() + _HELD_SECONDS)


def _hold(database: Database, blob_id: str, ended: Event) -> None:
    while not ended.wait(_HELD_SECONDS / 4):
        with suppress(VicinalError), database.write(durable=False) as connection:
            _renew(connection, blob_id)


def reap(database: Database) -> None:
    """Delete the blobs that nothing has or holds. What it cannot now is left for the next time."""
    with suppress(Unavailable):
        _reap(database)


def _reap(database: Database) -> None:
    own = blob_rows.c.id
    is_named = exists().where(indexes.c.id == own) | exists().where(steps.c.blob_id == own)
    is_free = (blob_rows.c.held_until < Now()) & ~is_named
    while True:
        with database.read() as connection:
            free = connection.scalars(select(own).where(is_free).limit(_BLOBS_AT_ONCE)).all()
        if not free:
            return
        with database.write(durable=False) as connection:
            blobs.doom(connection, own.in_(free), is_free)
            doomed = select(own).where(own.in_(free), blob_rows.c.held_until == DOOMED)
            places = select(segments.c.blob_id, segments.c.start)
            found = connection.execute(places.where(segments.c.blob_id.in_(doomed))).all()
        for some in _in_turns(database, found):
            with database.write(durable=False) as connection:
                for blob_id, start in some:
                    connection.execute(segments.delete().filter_by(blob_id=blob_id, start=start))
        with database.write() as connection:
            connection.execute(blob_rows.delete().where(own.in_(doomed)))
