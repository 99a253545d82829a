import shutil
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from sqlalchemy import create_engine, event

from tests.api.caller import Api
from tests.faults.support import cloud
from tests.processes import VICINAL, Server, environment, run, wait_for
from vicinal import maintenance
from vicinal.accounts.manage import create_account
from vicinal.schemas.accounts import NewAccount
from vicinal.store import accounts, sqlite, staging
from vicinal.store.blobs import SEGMENT_BYTES
from vicinal.store.database import Database


def count(file, table):
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_stopped_server_leaves_everything_in_one_private_file(tmp_path, workers):
    with Server(f"sqlite:///{tmp_path}/vicinal.db", "--workers", workers) as server:
        with Api(server) as api:
            for number in range(5):
                api.upload(f"set-{number}", cloud(100, 3))
        assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}
        server.stop()
    assert count(shutil.copy(tmp_path / "vicinal.db", tmp_path / "copy.db"), "datasets") == 5


@pytest.mark.parametrize(("before", "after"), [(0o644, 0o600), (0o660, 0o660)])
def test_a_file_that_everyone_could_read_becomes_private(tmp_path, before, after):
    (file := tmp_path / "vicinal.db").touch()
    file.chmod(before)
    with closing(Database(f"sqlite:///{file}")) as database:
        maintenance.migrate(database)
    assert file.stat().st_mode & 0o777 == after


def test_the_log_is_folded_in_only_while_no_one_writes(tmp_path):
    url, file = f"sqlite:///{tmp_path}/db", tmp_path / "db"
    with closing(Database(url)) as database, ThreadPoolExecutor() as pool:
        maintenance.migrate(database)
        with create_engine(url).connect() as like_dbos:
            assert like_dbos.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 0
            with database.write() as connection:
                connection.exec_driver_sql("CREATE TABLE big AS SELECT zeroblob(1000000)")
            size = file.stat().st_size
            like_dbos.exec_driver_sql("BEGIN IMMEDIATE")
            folding = pool.submit(database.checkpoint)
            with pytest.raises(TimeoutError):
                folding.result(0.3)
            assert file.stat().st_size == size
        folding.result()
        assert file.stat().st_size > 1_000_000
        for _ in range(40):
            with database.write() as connection:
                connection.exec_driver_sql("INSERT INTO big VALUES (zeroblob(1000000))")
            for thread in threading.enumerate():
                if thread.name == "vicinal-checkpoint":
                    thread.join()
            assert sqlite.log_bytes(file) < 10_000_000


def test_a_long_log_is_folded_in_after_a_durable_write_and_never_outgrows_its_bound(tmp_path):
    file, most = tmp_path / "db", 0
    with closing(Database(f"sqlite:///{file}")) as database:
        maintenance.migrate(database)
        for number in range(20):
            with database.write(durable=False) as connection:
                connection.exec_driver_sql(f"CREATE TABLE t{number} AS SELECT zeroblob(10000000)")
                assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 1
            most = max(most, sqlite.log_bytes(file))
        assert sqlite.LAX_LOG_BYTES < most < sqlite.LAX_LOG_BYTES + 11_000_000
        assert file.stat().st_size < 150_000_000
        for _ in range(3):
            with database.write() as connection:
                assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2
        wait_for(lambda: file.stat().st_size > 200_000_000)


def test_a_long_staged_write_lets_the_writer_of_another_process_in(tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "_BUSY_SECONDS", 0.2)
    file, has_begun, got_in = tmp_path / "db", threading.Event(), threading.Event()

    def as_on_a_slow_disk(connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO segments"):
            has_begun.set()
            got_in.wait(0.03)

    def write_beside():
        assert has_begun.wait(10)
        with closing(sqlite3.connect(file, timeout=3)) as connection:
            connection.execute("BEGIN IMMEDIATE")
        got_in.set()

    with closing(Database(f"sqlite:///{file}")) as database, ThreadPoolExecutor() as pool:
        maintenance.migrate(database)
        create_account(database, NewAccount(name="ann"))
        with database.read() as connection:
            account_id = accounts.id_of(connection, "ann")
            event.listen(connection.engine, "after_cursor_execute", as_on_a_slow_disk)
        other, pieces = pool.submit(write_beside), [b"x"] * 150 + [bytes(SEGMENT_BYTES)]
        with staging.staged(database, account_id, pieces, None, always=True):
            other.result()


@pytest.mark.parametrize("command", ["backup", "restore"])
def test_a_killed_copy_leaves_nothing_behind(tmp_path, command):
    source, backup = f"sqlite:///{tmp_path}/source.db", tmp_path / "whole.backup"
    with closing(Database(source)) as database:
        maintenance.migrate(database)
        with database.write() as connection:
            connection.exec_driver_sql(
                "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 30000) "
                "INSERT INTO accounts (id, name, admin, created_at) "
                "SELECT i, hex(randomblob(200)), 0, 0 FROM n"
            )
    assert run(source, "backup", backup).returncode == 0
    (folder := tmp_path / "scratch").mkdir()
    url, file = (source, folder / "new") if command == "backup" else (f"{source}2", backup)
    variables = environment(url) | {"TMPDIR": str(folder)}
    with subprocess.Popen([VICINAL, command, file], env=variables) as process:
        wait_for(lambda: has_written(process.pid, folder), pause=0.002)
        process.kill()
    assert list(folder.iterdir()) == []


def has_written(pid, folder):
    """Whether the process has put a good deal into a file there, with or without a name."""
    for descriptor in range(psutil.Process(pid).num_fds() + 1):
        link = Path(f"/proc/{pid}/fd/{descriptor}")
        try:
            if link.readlink().is_relative_to(folder) and link.stat().st_size > 1e6:
                return True
        except FileNotFoundError:
            continue
    return False
