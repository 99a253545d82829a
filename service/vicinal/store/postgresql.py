"""What PostgreSQL's connections need as people run it: behind a pooler, and with idle timeouts.

These listen on every pool, since DBOS has engines of its own. The options that bound a silent
failover are in the URL: see `settings.py`.
"""

import select

import psycopg
from sqlalchemy import Connection, Pool, event, exc

from vicinal.errors import Invalid


def begin(connection: Connection, durable: bool) -> None:
    # A replica that freezes or vanishes in a transaction must not hold an account's lock for long.
    bounded = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '20s'"
    connection.exec_driver_sql(bounded + "; SET LOCAL synchronous_commit = off" * (not durable))


@event.listens_for(Pool, "connect")
def _configure(connection: object, record: object) -> None:
    """A pooler makes up the process id that it tells, and may change the session at any commit."""
    if isinstance(connection, psycopg.Connection):
        if connection.execute("SELECT pg_backend_pid()").fetchone() != (
            connection.info.backend_pid,
        ):
            connection.prepare_threshold = None
        elif connection.info.server_version >= 140000:
            connection.execute("SET idle_session_timeout = 0")
        connection.commit()


@event.listens_for(Pool, "checkout")
def _replace_if_closed(connection: object, record: object, proxy: object) -> None:
    """An idle connection has something to read only if it was closed. That takes no round trip."""
    if isinstance(connection, psycopg.Connection):
        (poll := select.poll()).register(connection.fileno(), select.POLLIN)
        if poll.poll(0):
            raise exc.DisconnectionError


def keep_plans(connection: psycopg.Connection, record: object) -> None:
    if connection.prepare_threshold is not None:
        connection.execute("SET plan_cache_mode = force_generic_plan")
        connection.commit()


def check_encoding(connection: Connection) -> None:
    if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
        raise Invalid(
            f"The database's encoding is {encoding}, which cannot hold every text. "
            "Make one with CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0."
        )
