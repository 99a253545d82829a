"""Copying one database into another. A backup is a SQLite file with the same tables.

A copy in the making is in a file without a name, so a process that is killed leaves none behind.
"""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import mkstemp
from typing import IO

from sqlalchemy import Connection, Table, inspect, select

from vicinal.errors import Conflict, Invalid
from vicinal.store import blobs, sqlite
from vicinal.store.database import Database
from vicinal.store.schema import accounts, indexes, metadata, segments, steps, workers
from vicinal.store.schema import blobs as blob_rows

# Not what is being written or deleted, nor the steps of a job, which starts afresh.
_IS_KEPT = blob_rows.c.held_until.is_(None) | blob_rows.c.id.in_(select(indexes.c.id))


def copy(source: Database, target: Database) -> None:
    """Copy the source as it is at one moment, whole or not at all, into an empty database."""
    with source.frozen() as reader, target.write() as writer:
        if writer.execute(select(accounts.c.id).limit(1)).first():
            raise Conflict("The database already has accounts. Restore into an empty one.")
        for table in metadata.sorted_tables:
            if table is segments:
                _copy_segments(reader, writer)
            elif table not in (workers, steps):
                _copy_rows(table, reader, writer)


def _copy_rows(table: Table, reader: Connection, writer: Connection) -> None:
    query = select(table).where(*([_IS_KEPT] if table is blob_rows else []))
    for rows in reader.execute(query).mappings().partitions(1000):
        writer.execute(table.insert(), [dict(row) for row in rows])


def _copy_segments(reader: Connection, writer: Connection) -> None:
    """One at a time, since together they may not fit in memory."""
    places = select(segments.c.blob_id, segments.c.start).join(blob_rows).where(_IS_KEPT)
    for blob_id, start in reader.execute(places).all():
        query = select(segments).where(segments.c.blob_id == blob_id, segments.c.start == start)
        segment = reader.execute(query).one()
        blobs.checked(blob_id, start, segment.checksum, segment.data)
        writer.execute(segments.insert(), segment._asdict())


@contextmanager
def creating(path: Path) -> Iterator[Database]:
    """An empty database, which appears at `path` once the block has filled it."""
    descriptor, name = mkstemp(dir=path.parent)
    with os.fdopen(descriptor, "rb") as file:
        connection = sqlite3.connect(name)
        for pragma in (*sqlite.FILE_PRAGMAS, "journal_mode=MEMORY"):
            connection.execute(f"PRAGMA {pragma}")
        Path(name).unlink()
        with closing(Database("sqlite://", only=connection)) as database:
            yield database
        _publish(file, path)


def _publish(source: IO[bytes], path: Path) -> None:
    """A file that has lost its name cannot get another, so its bytes go into one that can."""
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
        name, partial = f"/proc/self/fd/{descriptor}", None
    except AttributeError, OSError:  # Only Linux has these, and not on every file system.
        descriptor, partial = mkstemp(".partial", f"{path.name}.", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            shutil.copyfileobj(source, file)
            file.flush()
            os.fsync(descriptor)
            if partial:
                Path(partial).rename(path)
            else:
                os.link(name, path.name, dst_dir_fd=folder)
        os.fsync(folder)
    finally:
        os.close(folder)
        if partial:
            Path(partial).unlink(missing_ok=True)


@contextmanager
def cloned(path: Path) -> Iterator[Database]:
    """A SQLite file as it is, in a temporary copy that can be migrated."""
    refusal = Invalid(f"{path} is not a backup of Vicinal, or is damaged.")
    clone = sqlite3.connect("")
    with closing(Database("sqlite://", only=clone)) as database:
        try:
            with closing(sqlite3.connect(path)) as original:
                original.backup(clone)
        except sqlite3.OperationalError as error:
            raise Invalid(f"{path} cannot be copied: {error}.") from None
        except sqlite3.DatabaseError:
            raise refusal from None
        with database.read() as connection:
            if not inspect(connection).has_table(segments.name):
                raise refusal
        yield database
