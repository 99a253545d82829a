import os
from uuid import uuid4

import pytest

from tests.api.caller import Api
from tests.processes import Server, postgres_programs, running_postgres

_LONGEST = (
    "test_other_cpus.py",
    "test_schemathesis.py",
    "test_install.py",
    "test_workers.py",
    "test_kills.py",
)


def pytest_collection_modifyitems(items):
    """Long files go first, or one process would be left alone with them at the end."""
    items.sort(key=lambda item: item.path.name not in _LONGEST)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI installs everything that the suite needs, so a skip there is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"No test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def postgres():
    if not postgres_programs():
        pytest.skip("PostgreSQL is not installed.")
    with running_postgres() as cluster:
        yield cluster


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database(request, tmp_path_factory):
    """Makes an empty database and returns its URL. A test that uses this runs on both kinds."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_database
    return lambda: f"sqlite:///{tmp_path_factory.mktemp('database') / uuid4().hex}.db"


@pytest.fixture(scope="session")
def server(new_database):
    """One server on each kind of database, shared by all tests."""
    with Server(new_database()) as running:
        yield running


@pytest.fixture(scope="session")
def lone_server(tmp_path_factory):
    """A shared server on SQLite alone, for tests of what lies above the API."""
    with Server(f"sqlite:///{tmp_path_factory.mktemp('database') / 'vicinal.db'}") as running:
        yield running


@pytest.fixture
def api(server):
    """A new account, with no datasets."""
    with Api(server) as caller:
        yield caller


@pytest.fixture
def other(server):
    """Another new account."""
    with Api(server) as caller:
        yield caller
