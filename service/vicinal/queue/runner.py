"""Taking jobs off the queue. DBOS allows one runner in a process."""

from collections.abc import Callable

from dbos import DBOS, DBOSPortableJSONSerializer

from vicinal.queue.client import APPLICATION, APPLICATION_VERSION, QUEUE, WORKFLOW
from vicinal.settings import Settings

_POLL_SECONDS = 0.1
# A job's own count of attempts ends it first, with a reason. This only stops a runaway.
_MAX_RECOVERIES = 1000


class Runner:
    def __init__(self, settings: Settings, worker_id: str, run: Callable[[str], None]) -> None:
        """Start to call `run` with the ids of queued jobs, each on a thread of its own."""
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": APPLICATION_VERSION,
                "executor_id": worker_id,
                "system_database_url": settings.database_url,
                "sys_db_pool_size": 4,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "log_level": "WARNING",
            }
        )

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=_MAX_RECOVERIES)
        def run_job(job_id: str) -> None:
            DBOS.run_step({"name": "run"}, run, job_id)

        DBOS.launch()
        DBOS.register_queue(
            QUEUE,
            worker_concurrency=settings.job_slots,
            partition_concurrency=settings.quota_running_jobs,
            polling_interval_sec=_POLL_SECONDS,
            on_conflict="always_update",
        )

    def wake(self) -> None:
        """Look at the queue now, and not at the next poll."""
        DBOS.wake_queue(QUEUE)

    def recover(self, worker_ids: set[str]) -> None:
        """Queue again the jobs that these dead workers had taken."""
        DBOS.recover_workflows(list(worker_ids))

    def stop(self, patience: int) -> None:
        """Take no more jobs, and wait this many seconds at most for those that run."""
        DBOS.destroy(workflow_completion_timeout_sec=patience)
