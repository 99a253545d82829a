"""What a SQLite file needs beyond SQL: its settings, its privacy, and its write-ahead log.

Most releases before 3.51.3 can lose commits if one connection checkpoints while another starts
the log afresh (sqlite.org/wal.html, "The WAL-Reset Bug"). SQLite's own checkpoint after a commit
runs beside other writers, so it is turned off, and `Database.checkpoint` holds the write lock.
"""

import os
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, Pool, event

from vicinal.errors import StorageFull

# The log is cut back to this size whenever it starts afresh, so a larger one is due a checkpoint.
LOG_BYTES = 8 * 2**20
# A large blob is written in several lax transactions, which let the log grow to this, and reuse it.
LAX_LOG_BYTES = 128 * 2**20
# How often a writer that waits for another process tries for the lock.
POLL_SECONDS = 0.1
_SPARE_DISK_BYTES = 16 * 2**20
# These take effect only in an empty file. Large pages suit blobs. Vacuuming within a delete would
# need room for all the pages that it moves, so `Database.shrink` does it later.
FILE_PRAGMAS = ("page_size=8192", "auto_vacuum=INCREMENTAL")
_PRAGMAS = (
    "foreign_keys=ON",
    "synchronous=FULL",
    "wal_autocheckpoint=0",
    f"journal_size_limit={LOG_BYTES}",
    "secure_delete=FAST",  # Some builds overwrite all that is deleted, which a full disk cannot.
)


# On every pool, since DBOS opens the file with engines of its own.
@event.listens_for(Pool, "connect")
def _configure(connection: object, record: object) -> None:
    if isinstance(connection, sqlite3.Connection):
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")


def begin(connection: Connection, durable: bool) -> None:
    if connection.info.get("durable", True) != durable:
        safety, kept = ("FULL", LOG_BYTES) if durable else ("NORMAL", LAX_LOG_BYTES)
        connection.info["durable"] = None  # until both are set
        connection.exec_driver_sql(f"PRAGMA synchronous={safety}")
        connection.exec_driver_sql(f"PRAGMA journal_size_limit={kept}")
        connection.info["durable"] = durable
    connection.exec_driver_sql("BEGIN IMMEDIATE")


def log_bytes(file: Path) -> int:
    with suppress(FileNotFoundError):
        return _beside(file, "-wal").stat().st_size
    return 0


def sync_log(file: Path) -> None:
    """Spares the next durable commit some waiting. Closing this file drops no lock of SQLite's.

    A failure must stop that commit, as a system may tell of a lost write only once.
    """
    with _beside(file, "-wal").open("rb") as log:
        os.fsync(log)


def make_private(file: Path) -> None:
    """Keep the machine's other users out. SQLite gives a new log the mode of its database."""
    # Closing any descriptor of an existing file would drop this process's locks on it.
    with suppress(FileExistsError, FileNotFoundError):
        file.touch(0o600, exist_ok=False)
    for part in (file, _beside(file, "-wal"), _beside(file, "-shm")):
        # A file that only a group may open was shared on purpose.
        with suppress(FileNotFoundError, PermissionError):
            if part.stat().st_mode & 0o007:
                part.chmod(0o600)


def _beside(file: Path, suffix: str) -> Path:
    return Path(f"{file.resolve()}{suffix}")


def require_room(connection: Connection, nbytes: int) -> None:
    """Keep SQLite from filling its disk, on which it could no longer even delete."""
    url = connection.engine.url
    if url.get_backend_name() != "sqlite":
        return
    # The bytes go into the log first, some at a time, and from there into the file.
    in_log = min(nbytes, LAX_LOG_BYTES + 4 * LOG_BYTES)
    if shutil.disk_usage(str(url.database)).free < nbytes + in_log + _SPARE_DISK_BYTES:
        raise StorageFull(f"The database's disk is too full for {nbytes} more bytes.")
