"""Two replicas on one PostgreSQL, which the tests may restart."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

import psutil
import pytest

from tests.api.caller import Api, expect, refused
from tests.faults.support import (
    cloud,
    ended,
    job,
    sql,
    start_job,
    transaction,
    until_answered,
)
from tests.processes import Server, running_postgres, wait_for
from vicinal.errors import Unavailable

WORKER_TIMEOUT = 5
WAITING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"


@pytest.fixture(scope="module")
def cluster(postgres):
    with running_postgres() as own:
        yield own


@pytest.fixture(scope="module")
def replicas(cluster):
    """Started at the same moment, on an empty database. The second has two processes."""
    url = cluster.new_database()
    with ExitStack() as stack:
        servers = [
            stack.push(Server(url, "--workers", n_processes, worker_timeout_seconds=WORKER_TIMEOUT))
            for n_processes in (1, 2)
        ]
        yield [server.ready() for server in servers]


@pytest.fixture
def callers(replicas):
    """One account, on each replica."""
    with Api(replicas[0]) as here, Api(replicas[1], here.key) as there:
        here.create("line", [0, 10], ["A", "B"])
        yield here, there


@contextmanager
def account_locked(replica, account):
    """Stop an account's writes just before they store anything."""
    with transaction(replica.database_url) as connection:
        connection.exec_driver_sql(f"SELECT 1 FROM accounts WHERE name = '{account}' FOR UPDATE")
        yield connection


def wait_for_blocked(replica, n_blocked):
    wait_for(lambda: sql(replica.database_url, WAITING)[0][0] >= n_blocked)


def test_replicas_that_start_together_all_come_up_cleanly(replicas):
    url = replicas[0].database_url
    wait_for(lambda: sql(url, "SELECT count(*) FROM workers") == [(3,)], seconds=300)
    assert len(sql(url, "SELECT * FROM alembic_version")) == 1
    assert not any('"ERROR"' in replica.log or "Traceback" in replica.log for replica in replicas)


def test_a_write_holds_on_the_other_replica_at_the_next_request(callers):
    for step in range(10):
        writer, reader = callers if step % 2 else reversed(callers)
        version = writer.change("line", relabel=[{"id": 0, "label": f"L{step}"}])["version"]
        answer = reader.classify("line", [0])
        assert (answer["version"], answer["labels"]) == (version, [f"L{step}"])
    expect(writer.delete("/v1/datasets/line"), 204)
    refused(reader.get("/v1/datasets/line/rows"), 404)
    writer.create("line", [0], ["new"])
    assert reader.classify("line", [0])["labels"] == ["new"]


def test_a_revocation_holds_on_the_other_replica_at_the_next_request(replicas, callers):
    owner = callers[0]
    key = expect(owner.post("/v1/keys", json={}), 201)
    with Api(replicas[1], key["key"]) as app, Api(replicas[1]) as guest:
        grant, shared = f"/v1/datasets/line/grants/{guest.account}", f"{owner.account}:line"
        expect(owner.put(grant, json={"role": "reader"}), 200)
        assert app.rows("line") == guest.rows(shared)
        expect(owner.delete(grant), 204)
        refused(guest.get(f"/v1/datasets/{shared}/rows"), 404)
        expect(owner.delete(f"/v1/keys/{key['id']}"), 204)
        refused(app.get("/v1/datasets/line/rows"), 401)


def test_writers_on_both_replicas_lose_no_row_and_a_retry_adds_none(callers):
    def append(number):
        body = {"append": {"rows": [[number // 2]], "labels": ["C"]}}
        headers = {"Idempotency-Key": str(number // 2)}
        response = callers[number % 2].post("/v1/datasets/line/changes", json=body, headers=headers)
        return expect(response, 201)["version"]

    with ThreadPoolExecutor(8) as pool:
        versions = list(pool.map(append, range(60)))
    assert versions[::2] == versions[1::2]
    assert sorted(versions[::2]) == list(range(2, 32))
    assert sorted(row["values"][0] for row in callers[0].rows("line")[2:]) == list(range(30))


def test_a_dataset_deleted_under_a_request_is_whole_or_not_found(replicas, callers):
    here, there = callers
    with ThreadPoolExecutor() as pool:
        with account_locked(replicas[0], here.account) as connection:
            connection.exec_driver_sql("LOCK TABLE blobs")
            starting = pool.submit(here.start, "line", "condense")
            reading = pool.submit(there.rows, "line")
            wait_for_blocked(replicas[0], 2)
            owner = f"SELECT id FROM accounts WHERE name = '{here.account}'"
            connection.exec_driver_sql(f"DELETE FROM datasets WHERE account_id = ({owner})")
        refused(starting.result(), 404)
        assert [row["label"] for row in reading.result()] == ["A", "B"]


def test_writers_that_wait_for_a_lock_do_not_hold_up_classifying(replicas, callers):
    here = callers[0]
    here.classify("line", [0])
    with ThreadPoolExecutor(30) as pool:
        with account_locked(replicas[0], here.account):
            writes = [pool.submit(here.create, f"new-{n}", [0], [0]) for n in range(30)]
            wait_for_blocked(replicas[0], 7)  # An account has at least so many threads.
            assert here.classify("line", [0])["labels"] == ["A"]
        assert all(write.result()["version"] == 1 for write in writes)


def test_a_restart_of_postgresql_gives_503s_and_jobs_go_on(cluster, replicas, callers):
    here, url = callers[0], replicas[0].database_url
    before = here.rows("line")
    processes = psutil.Process(replicas[1].process.pid).children()
    here.upload("rows", cloud(300))
    with pytest.raises(Unavailable), transaction(url) as connection:
        # The job has its outcome, and is storing it when the database goes.
        connection.exec_driver_sql("LOCK TABLE segments IN EXCLUSIVE MODE")
        job_id = start_job(here, "rows", into="small", replace=True)
        wait_for_blocked(replicas[0], 1)
        assert job(here, job_id)["state"] == "running"
        cluster.stop()
    try:
        for caller in callers:
            expect(caller.get("/healthz"), 200)
            for response in (caller.get("/readyz"), caller.get("/v1/datasets/line/rows")):
                refused(response, 503, "database")
                assert int(response.headers["retry-after"]) > 0
        time.sleep(WORKER_TIMEOUT)  # Every heartbeat is now stale, though no worker has died.
    finally:
        cluster.start()

    for caller in callers:
        expect(until_answered(partial(caller.get, "/readyz")), 200)
        expect(until_answered(partial(caller.get, "/v1/datasets")), 200)
        rows = until_answered(partial(caller.get, "/v1/datasets/line/rows"))
        assert expect(rows, 200)["items"] == before
    assert (ended(here, job_id)["state"], job(here, job_id)["into_version"]) == ("succeeded", 1)
    assert sql(url, f"SELECT attempts FROM jobs WHERE id = '{job_id}'") == [(1,)]
    here.run("rows", "audit")
    assert psutil.Process(replicas[1].process.pid).children() == processes


def test_sigterm_lets_a_request_end_and_stops_every_process(replicas, callers):
    replica, (here, there) = replicas[1], callers
    children = psutil.Process(replica.process.pid).children()
    with ThreadPoolExecutor() as pool:
        with account_locked(replica, here.account):
            write = pool.submit(until_answered, lambda: there.delete("/v1/datasets/line"))
            wait_for_blocked(replica, 1)
            replica.process.terminate()
            wait_for(lambda: not replica.is_ready())
        expect(write.result(), 204)
    replica.process.wait(90)
    assert sum("Stopping" in line for line in replica.log.splitlines()) == 2
    wait_for(lambda: all(not c.is_running() or c.status() == "zombie" for c in children))
    refused(here.get("/v1/datasets/line"), 404)
