"""Connections and transactions, and what a failing database means to a caller."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson
from sqlalchemy import URL, Connection, create_engine, event, exc, make_url

from vicinal.errors import Corrupted, StorageFull, Unavailable, VicinalError

log = logging.getLogger(__name__)

_SQLITE_PRAGMAS = ("foreign_keys=ON", "synchronous=FULL", "journal_size_limit=67108864")
_DRIVER_OPTIONS: dict[str, dict[str, Any]] = {
    "sqlite": {"timeout": 60},
    # Without these, a server that vanishes holds a request for many minutes.
    "postgresql": {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 30_000},
}
_FULL = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "53100")
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001", "XX002")


class Database:
    def __init__(self, url: str | URL) -> None:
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
        with self._transaction("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN") as connection:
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
                    connection.connection.rollback()
                raise

    def close(self) -> None:
        self._engine.dispose()


def _configure_sqlite(connection: sqlite3.Connection, record: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _meaning(error: exc.SQLAlchemyError) -> VicinalError | None:
    cause = getattr(error, "orig", None)
    code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None) or ""
    if code.startswith(_FULL):
        return StorageFull("The database's disk is full. Nothing was written.")
    if code.startswith(_DAMAGED):
        return Corrupted("The database reports damaged data. Restore it from a backup.")
    if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError):
        return Unavailable("The database cannot be reached, or is too busy.", retry_after=1)
    return None
