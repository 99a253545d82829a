"""Programs behind a proxy's path prefix. `tests/browser/test_path_prefix.py` has the pages."""

import json
from urllib.parse import urljoin

import httpx
import pytest
from click.testing import CliRunner
from pydantic import ValidationError

from tests.api.caller import Api, expect
from tests.processes import Server
from tests.proxy import PREFIX, proxied
from vicinal.cli import main
from vicinal.settings import Settings


def test_a_location_is_a_path_from_the_root_without_a_prefix(lone_server):
    with Api(lone_server) as api:
        api.create("line", [0, 1, 5, 6], list("AABB"))
        started = api.start("line", "condense")
    assert started.headers["location"] == f"/v1/jobs/{started.json()['id']}"


def test_a_location_leads_to_the_job_through_the_proxy(tmp_path):
    database = f"sqlite:///{tmp_path / 'vicinal.db'}"
    with Server(database, path_prefix=f"{PREFIX}/") as server, proxied(server) as url:
        with Api(server) as api:
            api.base_url = url
            api.create("line", [0, 1, 5, 6], list("AABB"))
            started = api.start("line", "condense")
            job = expect(api.get(started.url.join(started.headers["location"])), 200)
        assert job["id"] == started.json()["id"]


@pytest.mark.parametrize("prefix", ["vicinal", "//elsewhere.example", "/a b", "/a?b"])
def test_a_prefix_must_be_a_path(prefix):
    with pytest.raises(ValidationError, match="path_prefix"):
        Settings(database_url="sqlite:///unused.db", path_prefix=prefix)


def test_the_documents_server_is_the_prefix(lone_server):
    with proxied(lone_server) as url:
        (server,) = httpx.get(f"{url}/openapi.json").json()["servers"]
    assert urljoin(f"{url}/openapi.json", server["url"]) == f"{url}/"


@pytest.mark.parametrize("ending", ["", "/"])
def test_the_commands_and_their_client_take_a_prefixed_url(lone_server, tmp_path, ending):
    (file := tmp_path / "line.csv").write_text("x,side\n0,A\n1,A\n5,B\n6,B\n")
    with proxied(lone_server) as url:
        variables = {"VICINAL_URL": url + ending, "VICINAL_API_KEY": lone_server.new_account()[1]}
        for command in (["upload", "line", str(file)], ["condense", "line", "--json"]):
            done = CliRunner(env=variables).invoke(main, command, catch_exceptions=False)
            assert done.exit_code == 0, done.output
    assert json.loads(done.stdout)["state"] == "succeeded"
