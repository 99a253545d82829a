"""Jobs on `vicinal worker` processes, beside a server that runs none."""

import signal
import time
from contextlib import ExitStack

import pytest

from tests.api.caller import expect, refused
from tests.faults.support import cloud, ended, job, reads_held, sql, start_job, transaction, used
from tests.processes import Server, Worker, wait_for

SETTINGS = {"worker_timeout_seconds": 3, "job_attempts": 2, "quota_queued_jobs": 8}


class Crew:
    """The workers of one database."""

    def __init__(self, url, stack):
        self.url, self._stack, self._workers = url, stack, []

    def resize(self, size, **settings):
        """Other settings apply to the workers that this adds."""
        workers = [worker for worker in self._workers if worker.process.poll() is None]
        while len(workers) > size:
            assert workers.pop().stop() == 0
        while len(workers) < size:
            workers.append(self._stack.enter_context(Worker(self.url, **SETTINGS | settings)))
        self._workers = [worker.ready() for worker in workers]

    def running(self, job_id, attempt=1):
        """The worker that makes this attempt at a job, once it has begun."""
        query = f"SELECT worker_id FROM jobs WHERE id = '{job_id}' AND attempts = {attempt}"
        [(worker_id,)] = wait_for(lambda: sql(self.url, query))
        return next(worker for worker in self._workers if worker_id in worker.log)

    def attempts(self, job_id):
        return sql(self.url, f"SELECT attempts FROM jobs WHERE id = '{job_id}'")[0][0]


@pytest.fixture(scope="module")
def server(postgres):
    with Server(postgres.new_database(), "--no-jobs", **SETTINGS) as running:
        yield running


@pytest.fixture(scope="module")
def crew(server):
    with ExitStack() as stack:
        yield Crew(server.database_url, stack)


@pytest.fixture(autouse=True)
def rows(api):
    api.upload("rows", cloud(300))


def assert_succeeded_once(api, job_id):
    assert ended(api, job_id)["state"] == "succeeded"
    assert expect(api.get("/v1/datasets/small"), 200)["version"] == 1


def test_jobs_wait_for_a_worker_up_to_the_quota(api, other, crew):
    crew.resize(0)
    queued = [start_job(api, "rows") for _ in range(8)]
    response = api.start("rows", "condense")
    refused(response, 429, "8 queued jobs")
    assert int(response.headers["retry-after"]) > 0
    other.upload("rows", cloud(300))
    assert expect(other.start("rows", "condense", wait=1), 202)["state"] == "queued"
    crew.resize(3)
    assert {ended(api, job_id)["state"] for job_id in queued} == {"succeeded"}
    api.run("rows", "condense")


def test_a_frozen_worker_loses_its_job_and_stores_nothing_when_it_wakes(api, crew):
    crew.resize(3)
    with reads_held(crew.url):
        job_id = start_job(api, "rows", into="small", replace=True)
        frozen = crew.running(job_id)
        frozen.process.send_signal(signal.SIGSTOP)
        try:
            assert crew.running(job_id, attempt=2) is not frozen
        finally:
            frozen.process.send_signal(signal.SIGCONT)
    ended(api, job_id)
    assert frozen.stop() == 0
    assert_succeeded_once(api, job_id)


def test_a_database_that_holds_up_every_heartbeat_kills_no_worker(api, crew):
    crew.resize(2)
    with reads_held(crew.url):
        crew.running(job_id := start_job(api, "rows", into="small", replace=True))
        with transaction(crew.url) as connection:
            connection.exec_driver_sql("SELECT * FROM workers FOR UPDATE")
            time.sleep(SETTINGS["worker_timeout_seconds"] + 1.5)
    assert_succeeded_once(api, job_id)
    assert crew.attempts(job_id) == 1


def test_another_worker_finishes_the_job_of_one_that_died(api, crew):
    crew.resize(2)
    with reads_held(crew.url):
        job_id = start_job(api, "rows", into="small", replace=True)
        crew.running(job_id).kill()
    assert_succeeded_once(api, job_id)
    assert crew.attempts(job_id) == 2


def test_a_job_that_keeps_killing_workers_fails_with_a_reason(api, crew):
    crew.resize(3)
    with reads_held(crew.url):
        job_id = start_job(api, "rows", into="small")
        for attempt in (1, 2):
            crew.running(job_id, attempt).kill()
        failed = ended(api, job_id)
    assert failed["state"] == "failed"
    assert "died" in failed["problem"]["detail"]
    assert "2 attempts" in failed["problem"]["detail"]
    refused(api.get("/v1/datasets/small"), 404)
    api.run("rows", "condense", into="small")


def test_jobs_that_are_tried_again_do_not_wait_for_each_other(api, other, crew):
    crew.resize(0)
    crew.resize(1)
    other.upload("rows", cloud(300))
    with reads_held(crew.url):
        job_ids = [start_job(each, "rows") for each in (api, other)]
        (worker,) = {crew.running(job_id) for job_id in job_ids}
        worker.kill()
        crew.resize(1, job_attempts=3)
        for job_id in job_ids:
            crew.running(job_id, attempt=2)
    assert ended(other, job_ids[1])["state"] == "succeeded"


def test_a_backlog_does_not_starve_another_account(api, other, crew):
    crew.resize(1)
    other.upload("rows", cloud(300))
    with reads_held(crew.url):
        backlog = [start_job(api, "rows") for _ in range(8)]
        latecomer = start_job(other, "rows")
        for job_id in (*backlog[:2], latecomer):
            crew.running(job_id)
        assert [job(api, job_id)["state"] for job_id in backlog[2:]] == ["queued"] * 6
        usage = expect(api.get("/v1/usage"), 200)
        assert (usage["running_jobs"], usage["queued_jobs"]["used"]) == ({"used": 2, "limit": 2}, 6)
    assert {ended(api, job_id)["state"] for job_id in backlog} == {"succeeded"}


def test_runs_whose_end_the_queue_fails_to_record_give_up_their_turns(api, crew):
    crew.resize(1)
    table = "ALTER TABLE dbos.workflow_status"
    sql(crew.url, f"{table} ADD CONSTRAINT stuck CHECK (status ~ 'ENQUEUED|PENDING') NOT VALID")
    try:
        for _ in range(3):  # One more than the account may run at once.
            api.run("rows", "condense")
    finally:
        sql(crew.url, f"{table} DROP CONSTRAINT stuck")


def test_sigterm_lets_a_running_job_end(api, crew):
    crew.resize(1)
    with reads_held(crew.url):
        job_id = start_job(api, "rows", into="small")
        worker = crew.running(job_id)
        worker.process.terminate()
        wait_for(lambda: "Stopping" in worker.log)
        assert job(api, job_id)["state"] == "running"
    assert worker.process.wait(60) == 0
    assert job(api, job_id)["state"] == "succeeded"


def test_sigterm_hands_back_a_job_that_outlasts_the_drain(api, crew):
    crew.resize(0)
    crew.resize(1, drain_seconds=1)
    with reads_held(crew.url):
        job_id = start_job(api, "rows", into="small", replace=True)
        assert crew.running(job_id).stop() == 0
        assert (job(api, job_id)["state"], crew.attempts(job_id)) == ("queued", 0)
    crew.resize(1)
    assert_succeeded_once(api, job_id)


def test_a_job_expires_after_a_week_and_frees_its_findings(api, crew):
    crew.resize(1)
    recent, before = api.run("rows", "condense")["id"], used(api)
    old = api.run("rows", "condense")["id"]
    assert used(api) > before
    for job_id, days in ((recent, 6.9), (old, 7.1)):
        aged = f"finished_at = finished_at - {days} * 86400"
        sql(crew.url, f"UPDATE jobs SET {aged} WHERE id = '{job_id}'")
    wait_for(lambda: api.get(f"/v1/jobs/{old}").status_code == 404)
    assert (job(api, recent)["state"], used(api)) == ("succeeded", before)
    wait_for(lambda: not sql(crew.url, "SELECT 1 FROM dbos.workflow_status"))
