"""Copying one database into another. A backup is a SQLite file with the same tables."""

from pathlib import Path

from sqlalchemy import Connection, Table, inspect, select

from vicinal.errors import Conflict, Corrupted
from vicinal.store import blobs
from vicinal.store.database import Database
from vicinal.store.schema import accounts, metadata, segments, workers


def copy(source: Database, target: Database) -> None:
    """Copy the source as it is at one moment, whole or not at all, into an empty database."""
    with source.frozen() as reader, target.write() as writer:
        if writer.execute(select(accounts.c.id).limit(1)).first():
            raise Conflict("The database already has accounts. Restore into an empty one.")
        for table in metadata.sorted_tables:
            if table is segments:
                _copy_segments(reader, writer)
            elif table is not workers:
                _copy_rows(table, reader, writer)


def _copy_rows(table: Table, reader: Connection, writer: Connection) -> None:
    for rows in reader.execute(select(table)).mappings().partitions(1000):
        writer.execute(table.insert(), [dict(row) for row in rows])


def _copy_segments(reader: Connection, writer: Connection) -> None:
    """One at a time, since together they may not fit in memory."""
    for blob_id, start in reader.execute(select(segments.c.blob_id, segments.c.start)).all():
        query = select(segments).where(segments.c.blob_id == blob_id, segments.c.start == start)
        segment = reader.execute(query).one()
        blobs.checked(blob_id, start, segment.checksum, segment.data)
        writer.execute(segments.insert(), segment._asdict())


def drop_log(database: Database) -> None:
    """Make commits go into a SQLite file itself. Moving them there on closing fails silently."""
    with database.read() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode=DELETE")


def clone(source: Database, path: Path) -> bool:
    """Copy a SQLite file as it is, so that the copy can be migrated. False if it is not ours."""
    try:
        with source.read() as connection:
            if not inspect(connection).has_table(segments.name):
                return False
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))
    except Corrupted:
        return False
    return True
