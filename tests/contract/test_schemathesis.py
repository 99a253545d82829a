"""Set CONTRACT_EXAMPLES and CONTRACT_SEED for a longer or another search."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.api.caller import OPENAPI, Api, expect
from tests.contract.session import operations, send_example

ROOT = Path(__file__).parents[2]
_OVERRIDES = {"--max-examples": "CONTRACT_EXAMPLES", "--seed": "CONTRACT_SEED"}


def prepare(api):
    """Make what the examples name. Returns the variables that the hooks read."""
    known = operations()
    for name in ("create_account", "create_dataset", "set_tag", "set_grant"):
        send_example(api, known[name]).raise_for_status()
    api.create("spare", [[row, row % 3] for row in range(9)], list("AAAABBBBB"))
    api.change("spare", delete=[8])
    (own,) = api.items("/v1/keys")
    spare = expect(api.post("/v1/keys", json={}), 201)
    return {"OWN_KEY_ID": own["id"], "SPARE_KEY_ID": spare["id"]}


def run_schemathesis(server, key, variables, folder):
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "--no-color"),
        *("--config-file", Path(__file__).with_name("schemathesis.toml")),
        *("run", OPENAPI, "--url", server.url, "--header", f"Authorization: Bearer {key}"),
        *(f"{flag}={os.environ[name]}" for flag, name in _OVERRIDES.items() if name in os.environ),
    ]
    environment = os.environ | variables | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(command, env=environment, cwd=folder).returncode


def test_schemathesis_finds_nothing(unused_server, tmp_path):
    _, key = unused_server.new_account("me", admin=True)
    with Api(unused_server, key) as api:
        variables = prepare(api)
        n_before = len(unused_server.log.splitlines())
        status = run_schemathesis(unused_server, key, variables, tmp_path)
        entries = [json.loads(line) for line in unused_server.log.splitlines()[n_before:]]
        errors = [entry for entry in entries if entry["level"] == "ERROR"]
        assert not errors, json.dumps(errors, indent=2)
        assert status == 0, "Its report is in the captured output."

        # A run that only met 401s and 404s would find nothing either.
        served = {entry["operation"] for entry in entries if entry.get("status", 400) < 300}
        assert operations().keys() - served == set()
        expect(api.get("/v1/datasets/six"), 200)
