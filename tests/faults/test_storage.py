"""Full disks and damaged bytes give clear errors, never wrong answers."""

import resource
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pytest

from tests.api.caller import Api, expect, refused
from tests.faults.support import MIB, ONE_KEY, cloud, sql, used
from tests.processes import Server, wait_for

# 5 MB, so in several segments.
LARGE = cloud(10_000, 64)
DISK_BYTES = 64 * MIB


def of_account(api):
    return f"account_id = (SELECT id FROM accounts WHERE name = '{api.account}')"


@pytest.fixture
def disk():
    """The folder of a small file system, or None without the right to mount one."""
    with tempfile.TemporaryDirectory(prefix="vicinal-disk-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", folder]
        if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
            yield None
            return
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture(params=["sqlite", "postgresql"])
def cramped_url(request, disk, tmp_path):
    if request.param == "sqlite" or not disk:
        yield f"sqlite:///{disk or tmp_path}/vicinal.db"
        return
    cluster = request.getfixturevalue("postgres")
    yield (url := cluster.new_database(disk))
    cluster.drop_database(url)


@contextmanager
def filled(disk, server):
    """To the last byte. Without a disk to fill, a limit on the size of files stands in."""
    if disk:
        with suppress(OSError):
            (disk / "filler").write_bytes(bytes(DISK_BYTES))
        yield
        (disk / "filler").unlink()
    else:
        limit = partial(resource.prlimit, server.process.pid, resource.RLIMIT_FSIZE)
        usual = limit((MIB, limit()[1]))
        yield
        limit(usual)


def fill_with_datasets(api):
    """Returns the names of those that fitted."""
    for number in range(DISK_BYTES // len(LARGE) + 1):
        response = api.post("/v1/imports", params={"name": f"large-{number}"}, content=LARGE)
        if not response.is_success:
            break
    refused(response, 507, "full")
    return [f"large-{earlier}" for earlier in range(number)]


def test_a_full_disk_refuses_writes_and_serves_reads_until_there_is_room(disk, cramped_url):
    with Server(cramped_url, worker_timeout_seconds=3) as server, Api(server) as api:
        api.create("line", [0, 10], ["A", "B"])
        with filled(disk, server):
            assert fill_with_datasets(api) == []
            assert [dataset["name"] for dataset in api.items("/v1/datasets")] == ["line"]
            assert api.classify("line", [9])["labels"] == ["B"]
        api.run("line", "condense", into="small")

        if disk and cramped_url.startswith("sqlite"):
            names = fill_with_datasets(api)
            assert len(names) > 2
            for name in names[:2]:
                expect(api.delete(f"/v1/datasets/{name}"), 204)
        wait_for(lambda: api.post("/v1/imports?name=again", content=LARGE).is_success, pause=0.5)


DAMAGE = {
    "a changed segment": "UPDATE segments SET data = substr(data, 2) WHERE {large}",
    "a missing segment": "DELETE FROM segments WHERE {large}",
    "another segment's bytes": (
        "UPDATE segments SET (data, checksum) = (SELECT data, checksum FROM segments "
        "WHERE {large} ORDER BY start LIMIT 1) WHERE {large}"
    ),
    "a wrong size": "UPDATE blobs SET size = size - 8 WHERE {account}",
    "a missing blob": "DELETE FROM blobs WHERE {account}",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_reported_and_replacing_the_dataset_mends_it(server, api, damage):
    api.upload("hurt", LARGE)
    blobs = f"SELECT id FROM blobs WHERE {of_account(api)}"
    large = f"length(data) = {2 * MIB} AND blob_id IN ({blobs})"
    assert sql(server.database_url, DAMAGE[damage].format(large=large, account=of_account(api)))
    api.create("sound", [0], ["A"])

    for response in (
        api.post("/v1/datasets/hurt/classify", json={"queries": [[0] * 64]}),
        api.get("/v1/datasets/hurt/export"),
    ):
        assert refused(response, 500, "backup")["type"].endswith(":corrupted")
    job = expect(api.start("hurt", "audit", wait=60), 202)
    assert (job["state"], job["problem"]["type"][-9:]) == ("failed", "corrupted")
    assert api.classify("sound", [1])["labels"] == ["A"]

    api.upload("hurt", LARGE, mode="replace")
    assert api.classify("hurt", [[0] * 64])["version"] == 2
    expect(api.delete("/v1/datasets/hurt"), 204)


def test_deleting_a_dataset_frees_all_that_it_stored(server, api):
    api.upload("rows", LARGE)
    api.change("rows", delete=[0])
    api.run("rows", "cell-errors")
    blobs = sql(server.database_url, f"SELECT id FROM blobs WHERE {of_account(api)}")
    assert (len(blobs), used(api) > len(LARGE)) == (3, True)
    expect(api.delete("/v1/datasets/rows"), 204)
    assert used(api) == ONE_KEY
    assert not {*blobs} & {*sql(server.database_url, "SELECT blob_id FROM segments")}
    if server.database_url.startswith("sqlite"):
        wait_for(lambda: sql(server.database_url, "PRAGMA freelist_count") == [(0,)])
