"""What an operator does to a database: migrating, backing up and restoring."""

from pathlib import Path

from vicinal import queue
from vicinal.errors import Conflict, Invalid
from vicinal.store import backup
from vicinal.store import migrate as migrations
from vicinal.store.database import Database


def migrate(database: Database) -> None:
    with migrations.turn(database):
        migrations.migrate(database)
        queue.migrate(database.url.render_as_string(hide_password=False))


def back_up(database: Database, path: Path) -> None:
    """Write a consistent copy while the service runs. The file appears only once it is whole."""
    if path.exists():
        raise Conflict(f"{path} exists already.")
    if not path.parent.is_dir():
        raise Invalid(f"There is no folder {path.parent}.")
    if not migrations.is_current(database):
        raise Conflict(
            f"{database.address} is empty, or from another release. "
            "Back it up with the release that serves it."
        )
    with backup.creating(path) as copy:
        migrations.migrate(copy)
        backup.copy(database, copy)


def restore(database: Database, path: Path) -> None:
    """Fill an empty database from a backup, or from a SQLite database, of any earlier release."""
    with backup.cloned(path) as copy:
        migrations.migrate(copy)
        backup.copy(copy, database)
