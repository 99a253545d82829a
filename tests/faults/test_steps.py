"""Large jobs as durable steps. Here a step takes a twentieth of a second."""

from contextlib import ExitStack

import pytest

from tests.api.caller import Api, expect, npz
from tests.faults.support import cloud, ended, sql, start_job
from tests.knn.approximate.samples import surface
from tests.processes import Server, Worker, wait_for

SETTINGS = {"worker_timeout_seconds": 2, "job_step_seconds": 0.05}
ROWS = cloud(20_000, 64)
on_sqlite = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


@pytest.fixture(scope="module")
def server(new_database):
    with Server(new_database(), "--no-jobs", **SETTINGS) as running:
        yield running


@pytest.fixture(scope="module")
def expected(lone_server):
    """What one process finds without steps."""
    with Api(lone_server) as api:
        api.upload("rows", ROWS)
        job = api.run("rows", "audit")
        return job["result"], api.get(f"/v1/jobs/{job['id']}/rows.csv").content


def findings(api, job_id):
    return ended(api, job_id)["result"], api.get(f"/v1/jobs/{job_id}/rows.csv").content


def steps(server, condition="true"):
    return sql(server.database_url, f"SELECT id, attempts FROM steps WHERE {condition}")


def workers(server, stack, count):
    started = [stack.enter_context(Worker(server.database_url, **SETTINGS)) for _ in range(count)]
    return [worker.ready() for worker in started]


def assert_nothing_is_left(server):
    wait_for(lambda: not sql(server.database_url, "SELECT id FROM blobs WHERE held_until <= 0"))
    assert not steps(server)


def test_workers_share_a_job_and_find_the_same_rows(server, api, expected):
    api.upload("rows", ROWS)
    table = "dbos.workflow_status" if "postgres" in server.database_url else "workflow_status"
    takers, query = (
        set(),
        f"SELECT executor_id FROM {table} WHERE name = 'run_step' AND status = 'SUCCESS'",
    )

    def has_ended():
        takers.update(sql(server.database_url, query))
        return api.get(f"/v1/jobs/{job_id}").json()["finished_at"]

    with ExitStack() as stack:
        workers(server, stack, 2)
        job_id = start_job(api, "rows", "audit")
        wait_for(has_ended)
        assert findings(api, job_id) == expected
        assert len(takers) == 2
        assert_nothing_is_left(server)


def test_a_job_goes_on_from_its_last_step_after_a_kill(server, api, expected):
    api.upload("rows", ROWS)
    with ExitStack() as stack:
        (first,), job_id = workers(server, stack, 1), start_job(api, "rows", "audit")
        wait_for(lambda: len(steps(server, "blob_id IS NOT NULL")) >= 3, pause=0.01)
        first.kill()
        done = set(steps(server, "blob_id IS NOT NULL"))
        assert steps(server, "blob_id IS NULL")
        workers(server, stack, 1)
        wait_for(lambda: len(steps(server, "blob_id IS NOT NULL")) > len(done) + 1, pause=0.01)
        assert done <= set(steps(server))
        assert findings(api, job_id) == expected


@on_sqlite
def test_an_index_is_the_same_in_steps(server, api, lone_server):
    rows = surface(30_100)
    content, answers = npz(X=rows[:30_000], y=(rows[:30_000, 0] > 0) * 1), []
    with Worker(server.database_url, job_step_seconds=0.01), Api(lone_server) as plain:
        for each in (api, plain):
            each.upload("rows", content)
            job_id = start_job(each, "rows", "index")
            if each is api:
                wait_for(lambda: steps(server, "task = 'cells of rows'"), pause=0.01)
            assert ended(each, job_id)["state"] == "succeeded"
            answers.append(
                each.classify("rows", rows[30_000:], k=9, recall=0.7, include=["neighbors"])
            )
        assert answers[0] == answers[1] and not answers[0]["exact"]
        expect(api.delete("/v1/datasets/rows"), 204)


@on_sqlite
@pytest.mark.parametrize("cause", ["cancel", "erase"])
def test_steps_end_with_their_job_or_their_rows(server, api, cause):
    api.upload("rows", ROWS)
    with Worker(server.database_url, **SETTINGS):
        job_id = start_job(api, "rows", "audit")
        wait_for(lambda: steps(server, "blob_id IS NOT NULL"), pause=0.01)
        if cause == "cancel":
            expect(api.post(f"/v1/jobs/{job_id}/cancel"), 200)
        else:
            api.run("rows", "erase", ids=[0])
            assert 0 not in {row["id"] for row in api.job_rows(ended(api, job_id), limit=10_000)}
        assert_nothing_is_left(server)
