from contextlib import closing

import pytest
from sqlalchemy.exc import DBAPIError

from tests.faults.support import cloud, sql
from vicinal import maintenance
from vicinal.accounts import manage, permissions
from vicinal.errors import Corrupted
from vicinal.schemas.accounts import NewAccount
from vicinal.schemas.datasets import Changes, ImportOptions
from vicinal.schemas.queries import ExportQuery, RowsQuery
from vicinal.service import Service
from vicinal.settings import Settings
from vicinal.store import codec
from vicinal.versions import catalog, changes, imports, rows
from vicinal.versions.commit import Guards
from vicinal.versions.load import filtered, load, load_indexed


@pytest.fixture
def stored(tmp_path):
    """A service, and a function that opens its one dataset, which it has never loaded."""
    with closing(Service(Settings(database_url=f"sqlite:///{tmp_path}/db"))) as service:
        maintenance.migrate(service.database)
        key = manage.create_account(service.database, NewAccount(name="ada")).key
        lookup = permissions.lookup(permissions.hash_key(key), "set")

        def found():
            return permissions.resolve_all(service.database, [lookup])[0]

        options = ImportOptions(name="set")
        imports.import_file(service, found().caller, cloud(5000), None, options, Guards())
        yield service, lambda: found().access


def test_only_a_search_builds_an_index_and_the_cache_then_counts_it(stored):
    service, latest = stored
    assert len(rows.list_rows(service, latest(), RowsQuery())["items"]) == 1000
    assert b"".join(rows.export_dataset(service, latest(), ExportQuery())).count(b"\n") == 5001
    for change in ({"relabel": [{"id": 0, "label": 9}]}, {"delete": [1]}):
        changes.change_rows(service, latest(), Changes(**change), Guards())
        assert load(service, latest()).n_unindexed >= 4999
    before = service.cache.nbytes
    assert load_indexed(service, latest()).n_unindexed == 0
    assert service.cache.nbytes > before


def test_a_later_format_is_refused_and_never_misread(stored, monkeypatch):
    service, latest = stored
    version = load(service, latest())
    with monkeypatch.context() as later_release:
        later_release.setattr(codec, "FORMAT", 99)
        blob = memoryview(b"".join(codec.encode_checkpoint(version.table(), version.model)))
    with pytest.raises(Corrupted, match="format 99"):
        codec.decode_checkpoint(blob)
    sql(service.database.url, "UPDATE versions SET format = 99")
    with pytest.raises(Corrupted, match="format 99"):
        catalog.get_record(service, latest())


def test_a_faulty_statement_is_not_taken_for_a_database_that_is_away(new_database):
    with pytest.raises(DBAPIError):
        sql(new_database(), "SELECT * FROM nowhere")


def test_the_cache_lets_go_of_what_is_no_longer_stored(stored):
    service, latest = stored
    filtered(service, latest(), load_indexed(service, latest()), {"label": {"eq": 1}})
    service.sweep()
    assert len(service.cache.held()) == 2
    sql(service.database.url, "DELETE FROM datasets")
    service.sweep()
    assert service.cache.nbytes == 0


def test_a_delete_keeps_the_index(stored):
    service, latest = stored
    load_indexed(service, latest())
    changes.change_rows(service, latest(), Changes(delete=[1, 7]), Guards())
    assert load(service, latest()).n_unindexed == 0
    changes.change_rows(service, latest(), Changes(delete_where={"label": 1}), Guards())
    assert not len(load(service, latest()).segments.dead)
