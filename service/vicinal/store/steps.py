"""The steps of jobs that have not ended. A step is done once it has a blob."""

from collections.abc import Sequence

from sqlalchemy import Connection, RowMapping, select

from vicinal.store.schema import jobs, new_id, steps


def add(
    connection: Connection, job_id: str, version_id: str, task: str, start: int, stop: int
) -> str:
    row = {"id": new_id(), "job_id": job_id, "version_id": version_id, "task": task}
    connection.execute(steps.insert(), row | {"start": start, "stop": stop})
    return row["id"]


def of_task(
    connection: Connection, job_id: str, version_id: str, task: str
) -> Sequence[RowMapping]:
    query = select(steps).filter_by(job_id=job_id, version_id=version_id, task=task)
    return connection.execute(query.order_by(steps.c.start)).mappings().all()


def get_undone(connection: Connection, step_id: str) -> RowMapping | None:
    return connection.execute(select(steps).filter_by(id=step_id, blob_id=None)).mappings().first()


def undone_owners(connection: Connection) -> dict[str, str]:
    """The account of each step that is not done."""
    query = select(steps.c.id, jobs.c.account_id).join(jobs).where(steps.c.blob_id.is_(None))
    return {step.id: step.account_id for step in connection.execute(query)}


def count_attempt(connection: Connection, step_id: str) -> None:
    connection.execute(steps.update().filter_by(id=step_id).values(attempts=steps.c.attempts + 1))


def finish(connection: Connection, step_id: str, blob_id: str) -> None:
    """Does nothing if it is done or gone, and its blob is then reaped."""
    connection.execute(steps.update().filter_by(id=step_id, blob_id=None).values(blob_id=blob_id))


def delete_of_dataset(connection: Connection, dataset_id: str) -> None:
    own = select(jobs.c.id).filter_by(dataset_id=dataset_id)
    connection.execute(steps.delete().where(steps.c.job_id.in_(own)))
