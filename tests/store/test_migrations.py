from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic import command
from sqlalchemy import inspect

from tests.faults.support import sql
from tests.processes import run
from vicinal.errors import Conflict
from vicinal.store.database import Database
from vicinal.store.migrate import alembic_config, migrate
from vicinal.store.schema import metadata


def layout(connection):
    """More than Alembic compares, which is blind to primary keys."""
    inspector = inspect(connection)
    return {
        name: [
            [{**column, "type": str(column["type"])} for column in inspector.get_columns(name)],
            inspector.get_pk_constraint(name),
            *(
                sorted(found(name), key=lambda item: item["name"])
                for found in (inspector.get_foreign_keys, inspector.get_unique_constraints)
            ),
        ]
        for name in inspector.get_table_names()
        if name != "alembic_version"
    }


def test_the_migrations_make_the_tables_of_the_schema(new_database):
    with closing(Database(new_database())) as migrated, closing(Database(new_database())) as made:
        migrate(migrated)
        with migrated.write() as connection, made.write() as expected:
            command.check(alembic_config(connection))
            metadata.create_all(expected)
            assert layout(connection) == layout(expected)


def test_processes_that_start_together_on_an_empty_database_all_succeed(new_database):
    url, names = new_database(), ["ada", "bob", "cyd"]
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda name: run(url, "accounts", "create", name), names))
    assert [(result.returncode, result.stderr) for result in results] == [(0, "")] * len(names)
    assert sql(url, "SELECT name FROM accounts ORDER BY name") == [(name,) for name in names]


def test_a_database_from_a_later_release_is_refused(new_database):
    with closing(Database(url := new_database())) as database:
        migrate(database)
        sql(url, "UPDATE alembic_version SET version_num = 'future'")
        with pytest.raises(Conflict, match="later release"):
            migrate(database)
