"""Connections and transactions, and what a failing database means to a caller."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import orjson
from sqlalchemy import URL, Connection, StaticPool, create_engine, event, exc, make_url

from vicinal.errors import Corrupted, NotFound, StorageFull, Unavailable, VicinalError
from vicinal.store import postgresql, sqlite

log = logging.getLogger(__name__)

_PATIENCE_SECONDS, _READERS_SECONDS = 60, 0.2
_BUSY = "The database cannot be reached, or is too busy."
_FULL = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "53100")
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001", "XX002")
_AWAY = (
    *("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL", "SQLITE_CANTOPEN", "SQLITE_IOERR"),
    # The connection, a deadlock, resources, a lock, a shutdown, a timeout, and a standby.
    *("08", "40", "53", "55P03", "57", "25P03", "25006"),
)
_ORPHANED = ("SQLITE_CONSTRAINT_FOREIGNKEY", "23503")


class Database:
    def __init__(
        self, url: str | URL, plans_once: bool = False, only: sqlite3.Connection | None = None
    ) -> None:
        """`plans_once` is for look-ups by key, which take longer to plan than to run.

        `only` is the one connection to a SQLite file that has no name.
        """
        self.url = make_url(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.file = Path(self.url.database) if self.is_sqlite and self.url.database else None
        self._begin = (sqlite if self.is_sqlite else postgresql).begin
        self._doorway, self._writing = Lock(), Lock()
        self._folding = Lock()
        pool: dict[str, Any] = {"pool_size": 8, "max_overflow": -1 if self.is_sqlite else 16}
        # Transactions are begun by hand, so that a lone read costs one round trip.
        self._engine = create_engine(
            self.url,
            isolation_level="AUTOCOMMIT",
            skip_autocommit_rollback=True,
            connect_args={"timeout": _PATIENCE_SECONDS} if self.is_sqlite else {},
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            **({"poolclass": StaticPool, "creator": lambda: only} if only else pool),
        )
        if plans_once and not self.is_sqlite:
            event.listen(self._engine, "connect", postgresql.keep_plans)

    @property
    def address(self) -> str:
        """The URL without its secrets, which may also be among its parameters."""
        places = {name: self.url.query[name] for name in ("host", "port") if name in self.url.query}
        return self.url.set(query=places).render_as_string(hide_password=True)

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
    def write(self, durable: bool = True) -> Iterator[Connection]:
        """A transaction that is durable once the block ends. SQLite runs one at a time.

        One that need not be `durable` may wait for the next that is.
        """
        with self._turn(), self._transaction(partial(self._begin, durable=durable)) as connection:
            yield connection
        n_logged = sqlite.log_bytes(self.file) if self.file else 0
        if n_logged > sqlite.LAX_LOG_BYTES:
            self.checkpoint()
        elif durable and n_logged > sqlite.LOG_BYTES and self._folding.acquire(False):
            Thread(target=self._fold, name="vicinal-checkpoint").start()

    def _fold(self) -> None:
        """A checkpoint that the writer need not wait for."""
        try:
            self.checkpoint()
        finally:
            self._folding.release()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """SQLite has a waiting writer poll, and so one that keeps writing starves it.

        Here the next writer of this process holds the doorway, and none gets past it.
        """
        if not self.is_sqlite:
            yield
            return
        deadline = time.monotonic() + _PATIENCE_SECONDS
        with self._doorway:
            if not self._writing.acquire(timeout=max(deadline - time.monotonic(), 0)):
                raise Unavailable(_BUSY, retry_after=1)
        try:
            yield
        finally:
            self._writing.release()

    @contextmanager
    def frozen(self) -> Iterator[Connection]:
        """A connection that sees the database as it was at its first statement."""
        begin = "BEGIN" if self.is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        with self._transaction(lambda connection: connection.exec_driver_sql(begin)) as connection:
            yield connection

    @contextmanager
    def _transaction(self, begin: Callable[[Connection], object]) -> Iterator[Connection]:
        with self.read() as connection:
            begin(connection)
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
                with self._turn():
                    driver.executescript("PRAGMA incremental_vacuum(512)")
                self.checkpoint()
                if time.monotonic() > deadline:
                    return

    def scrub(self) -> None:
        """Leave no byte of what has been deleted in SQLite's file or its log."""
        if not self.file:
            return  # PostgreSQL keeps dead rows until it vacuums, and its log as it is told to.
        # Free pages are not all: rows leave traces in the pages that they were moved out of.
        with self._turn(), self.read() as connection:
            connection.exec_driver_sql("VACUUM")
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self._empty_log():
            if time.monotonic() > deadline:
                raise Unavailable("Long reads keep the database's log from being emptied.")
            time.sleep(_READERS_SECONDS)

    def _empty_log(self) -> bool:
        """This holds the write lock while it waits for readers, and so it waits only briefly."""
        with self._turn(), self.read() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={1000 * _READERS_SECONDS:.0f}")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout={1000 * _PATIENCE_SECONDS}")

    def checkpoint(self) -> None:
        """Fold SQLite's log into its file, while no one writes: `sqlite.py` says why.

        What is committed is safe in the log, so a failure is left for the next try.
        """
        if self.file:
            with (
                suppress(VicinalError),
                self._turn(),
                self._transaction(partial(sqlite.begin, durable=True)),
                self.read() as other,
            ):
                other.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")

    def close(self) -> None:
        with self._folding:
            self._engine.dispose()


def _meaning(error: exc.SQLAlchemyError) -> VicinalError | None:
    cause = getattr(error, "orig", None)
    code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None) or ""
    if code.startswith(_FULL):
        return StorageFull("The database's disk is full. Nothing was written.")
    if code.startswith(_DAMAGED):
        return Corrupted("The database reports damaged data. Restore it from a backup.")
    if code.startswith(_ORPHANED):
        return NotFound("The dataset has just been deleted.")
    # Without a code, it was the driver or the pool that gave up, and not a statement that failed.
    is_cut_off = isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError)
    if code.startswith(_AWAY) or (is_cut_off and not code):
        return Unavailable(_BUSY, retry_after=1)
    return None
