"""Taking jobs off the queue. DBOS allows one runner in a process."""

from collections.abc import Callable
from contextlib import suppress
from threading import Timer

from dbos import DBOS, DBOSPortableJSONSerializer, error

from vicinal.queue.client import (
    APPLICATION,
    APPLICATION_VERSION,
    IDLE_SECONDS,
    QUEUE,
    STEP_QUEUE,
    STEP_WORKFLOW,
    WORKFLOW,
)
from vicinal.settings import Settings

Run = Callable[[str], None]

_POLL_SECONDS, _STEP_POLL_SECONDS, _ENDING_SECONDS = 0.1, 0.3, 0.03
# A job's own count of attempts ends it first, with a reason. This only stops a runaway.
_MAX_RECOVERIES = 1000


class Runner:
    def __init__(self, settings: Settings, worker_id: str, job: Run, step: Run) -> None:
        """Start to call `job` and `step` with queued ids, each on a thread of its own."""
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": APPLICATION_VERSION,
                "executor_id": worker_id,
                "system_database_url": settings.database_url,
                "sys_db_pool_size": 4,
                "serializer": DBOSPortableJSONSerializer(),
                "sys_db_idle_transaction_timeout_sec": IDLE_SECONDS,
                "run_migrations": False,
                "use_listen_notify": False,  # Nothing here waits for one, and a pooler drops them.
                "log_level": "WARNING",
            }
        )

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=_MAX_RECOVERIES)
        def run_job(job_id: str) -> None:
            DBOS.run_step({"name": "run"}, job, job_id)

        @DBOS.workflow(name=STEP_WORKFLOW, max_recovery_attempts=_MAX_RECOVERIES)
        def run_step(step_id: str) -> None:
            DBOS.run_step({"name": "run"}, step, step_id)
            # The worker has room for the next only once this workflow has ended.
            Timer(_ENDING_SECONDS, self.wake, [STEP_QUEUE]).start()

        DBOS.launch()
        DBOS.register_queue(
            QUEUE,
            worker_concurrency=settings.job_slots,
            partition_concurrency=settings.quota_running_jobs,
            polling_interval_sec=_POLL_SECONDS,
            on_conflict="always_update",
        )
        # A step uses all of a worker's threads, so a worker takes one at a time.
        DBOS.register_queue(
            STEP_QUEUE,
            worker_concurrency=1,
            partition_worker_concurrency=1,
            polling_interval_sec=_STEP_POLL_SECONDS,
            on_conflict="always_update",
        )

    def wake(self, queue: str = QUEUE) -> None:
        """Look at a queue now, and not at the next poll."""
        with suppress(error.DBOSException):  # It has just stopped.
            DBOS.wake_queue(queue)

    def wake_steps(self) -> None:
        self.wake(STEP_QUEUE)

    def recover(self, worker_ids: set[str]) -> None:
        """Queue again the jobs that these dead workers had taken."""
        DBOS.recover_workflows(list(worker_ids))

    def stop(self, patience: int) -> None:
        """Take no more jobs, and wait this many seconds at most for those that run."""
        DBOS.destroy(workflow_completion_timeout_sec=patience)
