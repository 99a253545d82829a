"""The queue, as every process sees it."""

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy import Connection

APPLICATION = "vicinal"
# Pinned, or DBOS would strand queued jobs whenever the code changes.
APPLICATION_VERSION = "1"
QUEUE = "jobs"
WORKFLOW = "run_job"
STEP_QUEUE = "steps"
STEP_WORKFLOW = "run_step"
# For so long may a connection that has been cut off hold the queue's locks.
IDLE_SECONDS = 15

_LIVE = ["ENQUEUED", "PENDING"]
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


def migrate(database_url: str) -> None:
    DBOS.migrate(database_url)


class Queue:
    def __init__(self, database_url: str) -> None:
        self._client = DBOSClient(
            system_database_url=database_url,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            system_database_pool_size=2,
            sys_db_idle_transaction_timeout_sec=IDLE_SECONDS,
            lazy=True,
            retry_connection_errors=False,
        )

    def enqueue(
        self, connection: Connection, work_id: str, account_id: str, is_step: bool = False
    ) -> None:
        """Takes effect with the connection's transaction. Does nothing if it is queued already."""
        self._client.enqueue_in_transaction(
            connection,
            {
                "workflow_name": STEP_WORKFLOW if is_step else WORKFLOW,
                "queue_name": STEP_QUEUE if is_step else QUEUE,
                "workflow_id": work_id,
                "app_version": APPLICATION_VERSION,
                "queue_partition_key": account_id,
            },
            work_id,
        )

    def holders(self) -> dict[str, str | None]:
        """Each job or step in the queue, and the worker that has taken it, if one has."""
        live = self._client.list_workflows(status=_LIVE, load_input=False, load_output=False)
        return {
            item.workflow_id: item.executor_id if item.status == "PENDING" else None
            for item in live
        }

    def forget_ended(self) -> None:
        ended = self._client.list_workflows(
            status=_ENDED, load_input=False, load_output=False, limit=1000
        )
        self.forget([item.workflow_id for item in ended])

    def forget(self, work_ids: list[str]) -> None:
        if work_ids:
            self._client.delete_workflows(work_ids)

    def close(self) -> None:
        self._client.destroy()
