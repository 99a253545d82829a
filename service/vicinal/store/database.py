"""Connections and transactions, and what a failing database means to a caller."""

import logging
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import orjson
from sqlalchemy import URL, Connection, create_engine, event, exc, make_url

from vicinal.errors import Corrupted, NotFound, StorageFull, Unavailable, VicinalError

log = logging.getLogger(__name__)

_SQLITE_PRAGMAS = (
    "foreign_keys=ON",
    "synchronous=FULL",
    "journal_size_limit=67108864",
    "secure_delete=FAST",  # Some builds overwrite all that is deleted, which a full disk cannot.
)
_DRIVER_OPTIONS: dict[str, dict[str, Any]] = {
    "sqlite": {"timeout": 60},
    # Without these, a server that vanishes holds a request for many minutes.
    "postgresql": {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 30_000},
}
_SPARE_DISK_BYTES = 16 * 2**20
_FULL = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "53100")
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001", "XX002")
_ORPHANED = ("SQLITE_CONSTRAINT_FOREIGNKEY", "23503")
# A replica that freezes or vanishes in a transaction must not hold an account's lock for hours.
_BEGIN_IN_POSTGRESQL = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '60s'"


class Database:
    def __init__(self, url: str | URL, plans_once: bool = False) -> None:
        """`plans_once` is for look-ups by key, which take longer to plan than to run."""
        self.url = make_url(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        # Transactions are begun by hand, so that a lone read costs one round trip.
        self._engine = create_engine(
            self.url,
            isolation_level="AUTOCOMMIT",
            skip_autocommit_rollback=True,
            connect_args=_DRIVER_OPTIONS[self.url.get_backend_name()],
            pool_size=8,
            max_overflow=-1 if self.is_sqlite else 16,
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
        )
        if self.is_sqlite:
            event.listen(self._engine, "connect", _configure_sqlite)
        elif plans_once:
            event.listen(self._engine, "connect", _keep_plans)

    @property
    def address(self) -> str:
        """The URL without its secrets, which may also be among its parameters."""
        return self.url.set(query={}).render_as_string(hide_password=True)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which each statement sees all that was committed before it."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except (exc.DBAPIError, exc.TimeoutError) as error:
            meaning = _meaning(error)
            if meaning is None:
                raise
            log.warning("The database failed: %s", getattr(error, "orig", error))
            raise meaning from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is durable once the block ends. SQLite runs one at a time."""
        begin = "BEGIN IMMEDIATE" if self.is_sqlite else _BEGIN_IN_POSTGRESQL
        with self._transaction(begin) as connection:
            yield connection

    @contextmanager
    def frozen(self) -> Iterator[Connection]:
        """A connection that sees the database as it was at its first statement."""
        begin = "BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        with self._transaction(begin) as connection:
            yield connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self.read() as connection:
            connection.exec_driver_sql(begin)
            try:
                yield connection
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                if not connection.invalidated:
                    # The database may have rolled back by itself, or gone away.
                    with suppress(exc.DBAPIError):
                        connection.exec_driver_sql("ROLLBACK")
                raise

    def shrink(self, seconds: float) -> None:
        """Give the room of deleted data back to the disk, in steps that let other writers in."""
        if not self.is_sqlite:
            return  # PostgreSQL's autovacuum does it.
        deadline = time.monotonic() + seconds
        with self.read() as connection:
            driver: Any = connection.connection.driver_connection
            while connection.exec_driver_sql("PRAGMA freelist_count").scalar():
                # Run as a plain statement, the vacuum would stop after its first page.
                driver.executescript("PRAGMA incremental_vacuum(512); PRAGMA wal_checkpoint")
                if time.monotonic() > deadline:
                    return

    def close(self) -> None:
        self._engine.dispose()


def require_room(connection: Connection, nbytes: int) -> None:
    """Keep SQLite from filling its disk, on which it could no longer even delete."""
    url = connection.engine.url
    if url.get_backend_name() != "sqlite":
        return
    # The bytes go into the log first, and from there into the file.
    if shutil.disk_usage(str(url.database)).free < 2 * nbytes + _SPARE_DISK_BYTES:
        raise StorageFull(f"The database's disk is too full for {nbytes} more bytes.")


def _configure_sqlite(connection: sqlite3.Connection, record: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _keep_plans(connection: Any, record: object) -> None:
    connection.execute("SET plan_cache_mode = force_generic_plan")
    connection.commit()


def _meaning(error: exc.SQLAlchemyError) -> VicinalError | None:
    cause = getattr(error, "orig", None)
    code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None) or ""
    if code.startswith(_FULL):
        return StorageFull("The database's disk is full. Nothing was written.")
    if code.startswith(_DAMAGED):
        return Corrupted("The database reports damaged data. Restore it from a backup.")
    if code.startswith(_ORPHANED):
        return NotFound("The dataset has just been deleted.")
    if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError):
        return Unavailable("The database cannot be reached, or is too busy.", retry_after=1)
    return None
