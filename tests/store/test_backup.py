import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.api.caller import Api, expect
from tests.faults.support import cloud, ended, job, reads_held, sql, start_job
from tests.processes import Server, Worker, run, wait_for
from tests.store import sample
from vicinal import maintenance
from vicinal.accounts.manage import create_account
from vicinal.errors import Conflict, Corrupted, Invalid
from vicinal.schemas.accounts import NewAccount
from vicinal.store.database import Database


def succeed(url, *arguments):
    result = run(url, *arguments)
    assert result.returncode == 0, result.stderr


def back_up_during_appends(api, url, file):
    """Returns the last version that was acknowledged before the backup began."""
    before = api.change("log", append={"rows": [[0]], "labels": [0]})["version"]
    with ThreadPoolExecutor() as pool:
        backup = pool.submit(succeed, url, "backup", file)
        while not backup.done():
            api.change("log", append={"rows": [[0]], "labels": [0]})
            time.sleep(0.01)
        backup.result()
    return before


def assert_whole(api, at_least):
    log = expect(api.get("/v1/datasets/log"), 200)
    assert len(api.rows("log")) == log["n_rows"] == log["version"] >= at_least


def test_a_live_service_moves_to_postgresql_and_back_with_its_unfinished_jobs(postgres, tmp_path):
    first, last = (f"sqlite:///{tmp_path / name}" for name in ("first.db", "last.db"))
    middle = postgres.new_database()
    with Server(first) as server, Api(server) as api:
        keys = sample.fill(server)
        expected = sample.read(server, keys)
        api.create("log", [0], [0])
        api.upload("large", cloud(5000, 64))
        large = api.get("/v1/datasets/large/export").content
        version = back_up_during_appends(api, first, tmp_path / "one.backup")
    assert (tmp_path / "one.backup").stat().st_mode & 0o077 == 0

    succeed(middle, "restore", tmp_path / "one.backup")
    with Server(middle, "--no-jobs") as server, Api(server, api.key) as api:
        assert sample.read(server, keys) == expected
        assert_whole(api, version)
        jobs = [start_job(api, "large", into=name, replace=True) for name in ("one", "two")]
        with reads_held(middle), Worker(middle, quota_running_jobs=1):
            wait_for(lambda: job(api, jobs[0])["state"] == "running", seconds=400)
        assert [job(api, job_id)["state"] for job_id in jobs] == ["running", "queued"]
        version = back_up_during_appends(api, middle, tmp_path / "two.backup")

    succeed(last, "restore", tmp_path / "two.backup")
    with Server(last) as server, Api(server, api.key) as api:
        assert sample.read(server, keys) == expected
        assert_whole(api, version)
        assert api.get("/v1/datasets/large/export").content == large
        for job_id in jobs:
            assert (ended(api, job_id)["state"], job(api, job_id)["into_version"]) == (
                "succeeded",
                1,
            )


@pytest.fixture
def database(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path}/vicinal.db")) as opened:
        maintenance.migrate(opened)
        create_account(opened, NewAccount(name="ada"))
        yield opened


def test_nothing_is_overwritten(database, tmp_path):
    maintenance.back_up(database, tmp_path / "backup")
    with pytest.raises(Conflict, match="exists already"):
        maintenance.back_up(database, tmp_path / "backup")
    with pytest.raises(Conflict, match="already has accounts"):
        maintenance.restore(database, tmp_path / "backup")


@pytest.mark.parametrize("content", [b"", b"name,label\n" * 100])
def test_another_file_is_not_restored(database, tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(Invalid, match="not a backup"):
        maintenance.restore(database, tmp_path / "other")


def test_a_backup_of_the_wrong_database_fails_and_migrates_nothing(tmp_path):
    url = f"sqlite:///{tmp_path}/mistyped.db"
    result = run(url, "backup", tmp_path / "backup")
    assert (result.returncode, "is empty" in result.stderr) == (1, True)
    assert not sql(url, "SELECT name FROM sqlite_master")


def test_damage_fails_a_backup_and_leaves_no_file(database, tmp_path):
    sql(database.url, "INSERT INTO blobs (id, account_id, size) SELECT 'b', id, 1 FROM accounts")
    sql(database.url, "INSERT INTO segments VALUES ('b', 0, 'wrong', x'00')")
    (folder := tmp_path / "backups").mkdir()
    with pytest.raises(Corrupted):
        maintenance.back_up(database, folder / "backup")
    assert not list(folder.iterdir())
