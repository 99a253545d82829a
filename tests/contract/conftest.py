import pytest

from tests.processes import Server


@pytest.fixture(scope="module")
def unused_server(tmp_path_factory):
    """A server for one file alone, since the examples use fixed names."""
    with Server(f"sqlite:///{tmp_path_factory.mktemp('database') / 'vicinal.db'}") as running:
        yield running
