import pytest

from tests.processes import Server
from vicinal import Client


@pytest.fixture
def client(lone_server):
    """A new account, with no datasets."""
    with Client(lone_server.url, lone_server.new_account()[1]) as client:
        yield client


@pytest.fixture
def six(client):
    rows = [[0, 0], [2, 0], [0, 2], [3, 3], [3, 1], [1, 3]]
    return client.upload("six", rows, list("AAABBB"), columns=["x", "y"]).name


@pytest.fixture(scope="session")
def strict_server(tmp_path_factory):
    """A server whose limits a small test can pass."""
    with Server(
        f"sqlite:///{tmp_path_factory.mktemp('database') / 'vicinal.db'}",
        "--no-jobs",
        max_queries=50,
        max_answer_values=400,
        max_file_bytes=20_000,
        max_json_bytes=3_000,
        quota_storage_bytes=100_000,
    ) as running:
        yield running


@pytest.fixture
def strict_client(strict_server):
    with Client(strict_server.url, strict_server.new_account()[1]) as client:
        yield client
