"""Jobs. This table, not the queue, says what state a job is in.

Every step is an update that names the state it starts from, so a job ends once however many
workers try to end it.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, RowMapping, and_, func, or_, select, tuple_

from vicinal.store import datasets
from vicinal.store.access import Caller
from vicinal.store.blobs import doom
from vicinal.store.schema import Now, blobs, jobs, keys, new_id, steps

_ACTIVE = jobs.c.state.in_(["queued", "running"])


def add(connection: Connection, caller: Caller, **values: Any) -> RowMapping:
    insert = jobs.insert().values(
        id=new_id(), account_id=caller.account_id, key_id=caller.key_id, **values
    )
    return connection.execute(insert.returning(jobs)).mappings().one()


def _visible(caller: Caller) -> ColumnElement[bool]:
    """An account's jobs on datasets that it may still read. A restricted key sees only its own."""
    return and_(
        jobs.c.account_id == caller.account_id,
        datasets.readable(caller.account_id, jobs.c.dataset_id),
        or_(jobs.c.test_id.is_(None), datasets.readable(caller.account_id, jobs.c.test_id)),
        *([jobs.c.key_id == caller.key_id] if caller.restricted else []),
    )


def get(connection: Connection, caller: Caller, job_id: str) -> RowMapping | None:
    query = select(jobs).where(jobs.c.id == job_id, _visible(caller))
    return connection.execute(query).mappings().first()


def page(
    connection: Connection, caller: Caller, before: tuple[float, str], limit: int
) -> Sequence[RowMapping]:
    """Newest first."""
    query = (
        select(jobs)
        .where(_visible(caller), tuple_(jobs.c.created_at, jobs.c.id) < before)
        .order_by(jobs.c.created_at.desc(), jobs.c.id.desc())
    )
    return connection.execute(query.limit(limit)).mappings().all()


def latest_succeeded(connection: Connection, dataset_id: str, kind: str, limit: int) -> list[str]:
    query = select(jobs.c.id).where(
        jobs.c.dataset_id == dataset_id, jobs.c.kind == kind, jobs.c.state == "succeeded"
    )
    return list(connection.scalars(query.order_by(jobs.c.finished_at.desc()).limit(limit)))


def count_by_state(connection: Connection, account_id: str | None = None) -> dict[str, int]:
    query = select(jobs.c.state, func.count()).group_by(jobs.c.state)
    if account_id:
        query = query.where(jobs.c.account_id == account_id, _ACTIVE)
    return {state: count for state, count in connection.execute(query).all()}  # noqa: C416


def is_pinned(connection: Connection, dataset_id: str, number: int) -> bool:
    pins = or_(
        and_(jobs.c.dataset_id == dataset_id, jobs.c.version == number),
        and_(jobs.c.test_id == dataset_id, jobs.c.test_version == number),
    )
    return connection.execute(select(jobs.c.id).where(pins, _ACTIVE).limit(1)).first() is not None


def active_ids(connection: Connection, dataset_id: str, kind: str) -> Sequence[str]:
    query = select(jobs.c.id).where(jobs.c.dataset_id == dataset_id, jobs.c.kind == kind, _ACTIVE)
    return connection.scalars(query).all()


def active_owners(connection: Connection) -> dict[str, str]:
    """The account of each job that has not ended."""
    query = select(jobs.c.id, jobs.c.account_id).where(_ACTIVE)
    return {job.id: job.account_id for job in connection.execute(query)}


def get_active(connection: Connection, job_id: str) -> RowMapping | None:
    """A job that has not ended, and the hash of the key that started it."""
    query = select(jobs, keys.c.hash).join(keys).where(jobs.c.id == job_id, _ACTIVE)
    return connection.execute(query).mappings().first()


def _update(connection: Connection, *conditions: ColumnElement[bool], **values: Any) -> bool:
    return connection.execute(jobs.update().where(*conditions).values(values)).rowcount > 0


def start(connection: Connection, job_id: str, worker_id: str) -> bool:
    return _update(
        connection,
        *(jobs.c.id == job_id, _ACTIVE),
        state="running",
        progress=0.0,
        attempts=jobs.c.attempts + 1,
        worker_id=worker_id,
        started_at=Now(),
    )


def advance(connection: Connection, job_id: str, worker_id: str, progress: float) -> bool:
    """False if the job is no longer this worker's to run."""
    mine = (jobs.c.id == job_id, jobs.c.worker_id == worker_id, jobs.c.state == "running")
    return _update(connection, *mine, progress=progress)


def end(connection: Connection, job_id: str, state: str, **values: Any) -> bool:
    """False if the job had ended already."""
    mine = (jobs.c.id == job_id, _ACTIVE)
    has_ended = _update(connection, *mine, state=state, finished_at=Now(), **values)
    connection.execute(steps.delete().where(steps.c.job_id == job_id))
    return has_ended


def note(connection: Connection, job_id: str, **values: Any) -> bool:
    """False if the job has ended."""
    return _update(connection, jobs.c.id == job_id, _ACTIVE, **values)


def lock_active(connection: Connection, job_id: str) -> bool:
    """False if the job has ended."""
    query = select(jobs.c.id).where(jobs.c.id == job_id, _ACTIVE)
    return connection.execute(query.with_for_update(key_share=True)).first() is not None


def overwrite(connection: Connection, job_id: str, **values: Any) -> None:
    _update(connection, jobs.c.id == job_id, **values)


def of_dataset(connection: Connection, dataset_id: str) -> Sequence[RowMapping]:
    reads = or_(jobs.c.dataset_id == dataset_id, jobs.c.test_id == dataset_id)
    return connection.execute(select(jobs).where(reads)).mappings().all()


def delete(connection: Connection, job_id: str) -> None:
    _delete(connection, jobs.c.id == job_id)


def _delete(connection: Connection, condition: ColumnElement[bool]) -> None:
    doom(connection, blobs.c.job_id.in_(select(jobs.c.id).where(condition)))
    connection.execute(jobs.delete().where(condition))


def hand_back(connection: Connection, worker_id: str) -> None:
    """Queue a stopping worker's jobs again, without holding the attempt against them."""
    mine = (jobs.c.worker_id == worker_id, jobs.c.state == "running")
    _update(connection, *mine, state="queued", progress=0.0, attempts=jobs.c.attempts - 1)


def expire(connection: Connection, seconds: float) -> None:
    _delete(connection, jobs.c.finished_at < (connection.scalar(select(Now())) or 0) - seconds)
