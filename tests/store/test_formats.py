"""Every release opens what earlier ones stored. Add fixtures, and never make one again."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest

from tests.api.caller import Api
from tests.processes import Server
from tests.store import sample
from vicinal import maintenance
from vicinal.store.codec import FORMAT
from vicinal.store.database import Database

CENTURY = 100 * 365 * 86400  # Or the stored job would expire.


def as_known(found, expected):
    """Without the fields, and the kinds of warning, that answers have gained since."""
    if isinstance(expected, dict) and isinstance(found, dict) and "warnings" in expected:
        known = {warning["code"] for warning in expected["warnings"]}
        new = {"filled_in"} - known
        found = found | {"warnings": [it for it in found["warnings"] if it["code"] not in new]}
    if isinstance(expected, dict) and isinstance(found, dict):
        return {key: as_known(found[key], expected[key]) for key in expected if key in found}
    if isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        return list(map(as_known, found, expected, strict=True))
    return found


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_database_answers_as_it_did_and_takes_changes(number, new_database, tmp_path):
    folder, url, file = (
        Path(__file__).with_name(f"format_{number}"),
        new_database(),
        tmp_path / "db",
    )
    file.write_bytes(gzip.decompress((folder / "vicinal.db.gz").read_bytes()))
    expected = json.loads(gzip.decompress((folder / "expected.json.gz").read_bytes()))
    if url.startswith("sqlite"):
        url = f"sqlite:///{file}"
    else:
        with closing(Database(url)) as database:
            maintenance.migrate(database)
            maintenance.restore(database, file)

    with Server(url, job_retention_seconds=CENTURY) as server:
        found = sample.read(server, expected["keys"])
        assert as_known(found, expected["answers"]) == expected["answers"]
        with Api(server, expected["keys"]["owner"]) as api:
            # An append carries the stored fingerprint on, so it must agree with a fresh one.
            appended = api.change("numbers", append={"rows": [[1, 2]], "labels": [0]})
            copy = api.upload("copy", api.get("/v1/datasets/numbers/export?format=npz").content)
            assert copy["fingerprint"] == appended["fingerprint"]
