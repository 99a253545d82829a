"""What an operator does to a database: migrating, backing up and restoring."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL

from vicinal import jobs
from vicinal.errors import Conflict, Invalid
from vicinal.store import backup
from vicinal.store import migrate as migrations
from vicinal.store.database import Database


def migrate(database: Database) -> None:
    migrations.migrate(database)
    jobs.migrate(database.url.render_as_string(hide_password=False))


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
    with TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder) / "backup.db"
        with closing(_in_file(partial)) as copy:
            migrations.migrate(copy)
            backup.drop_log(copy)
            backup.copy(database, copy)
        partial.chmod(0o600)
        partial.rename(path)


def restore(database: Database, path: Path) -> None:
    """Fill an empty database from a backup, or from a SQLite database, of any earlier release."""
    with TemporaryDirectory() as folder, closing(_in_file(path)) as original:
        upgraded = Path(folder) / "backup.db"
        if not backup.clone(original, upgraded):
            raise Invalid(f"{path} is not a backup of Vicinal, or is damaged.")
        with closing(_in_file(upgraded)) as copy:
            migrations.migrate(copy)
            backup.copy(copy, database)


def _in_file(path: Path) -> Database:
    return Database(URL.create("sqlite", database=str(path)))
