"""Bringing a database up to date. Of several processes that start together, one does it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import Connection, func, select

from vicinal.errors import Conflict, Unavailable
from vicinal.store import postgresql, sqlite
from vicinal.store.database import Database

_ADVISORY_LOCK = int.from_bytes(b"vicinal")


def alembic_config(connection: Connection) -> Config:
    package = Path(str(files("vicinal")))
    in_wheel, in_checkout = package / "migrations", package.parent.parent / "migrations"
    config = Config(attributes={"connection": connection})
    location = in_wheel if in_wheel.exists() else in_checkout
    config.set_main_option("script_location", str(location).replace("%", "%%"))
    return config


@contextmanager
def turn(database: Database) -> Iterator[None]:
    """To migrate PostgreSQL. A session's lock would not survive a pooler, and to block on one
    would hold a snapshot, for which DBOS's migrations wait.
    """
    while not database.is_sqlite:
        with database.write() as connection:
            postgresql.check_encoding(connection)
            if connection.scalar(select(func.pg_try_advisory_xact_lock(_ADVISORY_LOCK))):
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
                yield
                return
        time.sleep(0.1)
    yield


def migrate(database: Database) -> None:
    if database.file:
        sqlite.make_private(database.file)
        _set_up_file(database)
    with database.write() as connection:
        try:
            command.upgrade(alembic_config(connection), "head")
        except CommandError as error:
            raise Conflict(f"The database is from a later release of Vicinal. {error}") from error


def is_current(database: Database) -> bool:
    with database.read() as connection:
        head = ScriptDirectory.from_config(alembic_config(connection)).get_current_head()
        return MigrationContext.configure(connection).get_current_revision() == head


def _set_up_file(database: Database, attempts: int = 50) -> None:
    """SQLite does not wait for its turn to switch to WAL, so a loser of that race tries again."""
    try:
        with database.read() as connection:
            if connection.exec_driver_sql("PRAGMA journal_mode").scalar() != "wal":
                for pragma in (*sqlite.FILE_PRAGMAS, "journal_mode=WAL"):
                    connection.exec_driver_sql(f"PRAGMA {pragma}")
    except Unavailable:
        if attempts == 1:
            raise
        time.sleep(0.05)
        _set_up_file(database, attempts - 1)
