"""Set CONTRACT_EXAMPLES and CONTRACT_SEED for a longer or another search."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.api.caller import OPENAPI, Api, expect
from tests.contract.session import make_demo, operations, send_example
from tests.processes import Server

ROOT = Path(__file__).parents[2]
_ENVIRONMENT = {
    "PYTHONPATH": os.pathsep.join([str(ROOT / "service"), str(ROOT)]),
    "PYTHONHASHSEED": "0",  # Or sets of names are walked in another order each time.
}
_OVERRIDES = {"--max-examples": "CONTRACT_EXAMPLES", "--seed": "CONTRACT_SEED"}


def prepare(api):
    """Make what the examples name. Returns the variables that the hooks read."""
    make_demo(api, known := operations())
    for name in ("create_account", "create_dataset", "set_tag", "set_grant"):
        send_example(api, known[name]).raise_for_status()
    api.create("spare", [[row, row % 3] for row in range(9)], list("AAAABBBBB"))
    api.create("fruit", [0], [0])
    api.change("spare", delete=[8])
    (own,) = api.items("/v1/keys")
    spare = expect(api.post("/v1/keys", json={}), 201)
    return {"OWN_KEY_ID": own["id"], "SPARE_KEY_ID": spare["id"]}


def operations_served(folder, *options):
    """Run Schemathesis on a new server. It must find nothing, and the server must log no error."""
    with Server(f"sqlite:///{folder / 'vicinal.db'}") as server:
        _, key = server.new_account("me", admin=True)
        with Api(server, key) as api:
            environment = os.environ | prepare(api) | _ENVIRONMENT
            n_before = len(server.log.splitlines())
            done = subprocess.run([*command(server, key), *options], env=environment, cwd=folder)
            entries = [json.loads(line) for line in server.log.splitlines()[n_before:]]
            expect(api.get("/v1/datasets/demo"), 200)
    errors = [entry for entry in entries if entry["level"] == "ERROR"]
    assert not errors, json.dumps(errors, indent=2)
    assert done.returncode == 0, "Its report is in the captured output."
    searched = [entry for entry in entries if entry["request_id"] != "hook"]
    return {entry["operation"] for entry in searched if entry.get("status", 400) < 300}


def command(server, key):
    return [
        *(Path(sys.executable).with_name("schemathesis"), "--no-color"),
        *("--config-file", Path(__file__).with_name("schemathesis.toml")),
        *("run", OPENAPI, "--url", server.url, "--header", f"Authorization: Bearer {key}"),
        *(f"{flag}={os.environ[name]}" for flag, name in _OVERRIDES.items() if name in os.environ),
    ]


def test_no_phase_finds_a_fault(tmp_path):
    # A run that met only 401s and 404s would find nothing either.
    assert operations().keys() - operations_served(tmp_path) == set()


def test_following_links_on_a_new_server_finds_no_fault(tmp_path):
    """Where a stateful search leads depends on what is stored, so this is a second one."""
    assert "create_dataset" in operations_served(tmp_path, "--phases=stateful")
