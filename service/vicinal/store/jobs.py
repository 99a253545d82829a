"""Jobs. This table, not the queue, says what state a job is in.

Every step is an update that names the state it starts from, so a job ends once however many
workers try to end it.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    RowMapping,
    and_,
    exists,
    func,
    or_,
    select,
    tuple_,
)

from vicinal.store import datasets, usage
from vicinal.store.access import Caller
from vicinal.store.blobs import doom
from vicinal.store.schema import Now, accounts, blobs, jobs, keys, new_id, receipts, steps

_ACTIVE = jobs.c.state.in_(["queued", "running"])


def add(connection: Connection, caller: Caller, **values: Any) -> RowMapping:
    usage.charge(connection, caller.account_id, size := _size_of(values["request"]))
    insert = jobs.insert().values(
        id=new_id(), account_id=caller.account_id, key_id=caller.key_id, size=size, **values
    )
    return connection.execute(insert.returning(jobs)).mappings().one()


def _size_of(*documents: Any) -> int:
    """With its receipt, and any problem that it ends with."""
    return 2 * usage.ROW_BYTES + usage.size_of(*documents)


def _visible(caller: Caller) -> ColumnElement[bool]:
    """An account's jobs on datasets that it may still read. A restricted key sees only its own."""
    return and_(
        jobs.c.account_id == caller.account_id,
        datasets.readable(caller.account_id, jobs.c.dataset_id),
        or_(jobs.c.test_id.is_(None), datasets.readable(caller.account_id, jobs.c.test_id)),
        *([jobs.c.key_id == caller.key_id] if caller.restricted else []),
    )


def get(connection: Connection, caller: Caller, job_id: str, *names: str) -> RowMapping | None:
    """The columns with these names, or else all."""
    query = select(*jobs.c[names] if names else jobs.c).where(jobs.c.id == job_id, _visible(caller))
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


def pinning(dataset_id: Any, number: Any) -> ColumnElement[bool]:
    """Whether a job that has not ended reads this version."""
    pins = or_(
        and_(jobs.c.dataset_id == dataset_id, jobs.c.version == number),
        and_(jobs.c.test_id == dataset_id, jobs.c.test_version == number),
    )
    return exists().where(pins, _ACTIVE)


def is_pinned(connection: Connection, dataset_id: str, number: int) -> bool:
    return bool(connection.scalar(select(pinning(dataset_id, number))))


def bytes_of_kind(connection: Connection, account_id: str, kind: str) -> int:
    query = select(func.sum(jobs.c.size)).filter_by(account_id=account_id, kind=kind)
    return int(connection.scalar(query) or 0)


def active_ids(connection: Connection, dataset_id: str, kind: str) -> Sequence[str]:
    query = select(jobs.c.id).where(jobs.c.dataset_id == dataset_id, jobs.c.kind == kind, _ACTIVE)
    return connection.scalars(query).all()


def active_owners(connection: Connection) -> dict[str, str]:
    """The account of each job that has not ended."""
    query = select(jobs.c.id, jobs.c.account_id).where(_ACTIVE)
    return {job.id: job.account_id for job in connection.execute(query)}


def get_active(connection: Connection, job_id: str) -> RowMapping | None:
    """A job that has not ended, with its account's name and the hash of the key that started it."""
    query = select(jobs, keys.c.hash, accounts.c.name.label("account")).select_from(jobs).join(keys)
    query = query.join(accounts, accounts.c.id == jobs.c.account_id).where(
        jobs.c.id == job_id, _ACTIVE
    )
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
    if "result" in values:
        more = usage.size_of(values["result"], values["warnings"])
        account_id = connection.scalar(select(jobs.c.account_id).filter_by(id=job_id))
        usage.charge(connection, account_id or "", more)
        values["size"] = jobs.c.size + more
    has_ended = _update(connection, *mine, state=state, finished_at=Now(), **values)
    connection.execute(steps.delete().where(steps.c.job_id == job_id))
    return has_ended


def note(connection: Connection, job_id: str, result: Any) -> bool:
    """Put a result in the place of the request. False if the job has ended."""
    values = {"request": {}, "result": result, "size": _size_of(result)}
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
    doomed = select(jobs.c.id).where(condition)
    doom(connection, blobs.c.job_id.in_(doomed))
    connection.execute(receipts.delete().where(receipts.c.job_id.in_(doomed)))
    connection.execute(jobs.delete().where(condition))


def hand_back(connection: Connection, worker_id: str) -> None:
    """Queue a stopping worker's jobs again, without holding the attempt against them."""
    mine = (jobs.c.worker_id == worker_id, jobs.c.state == "running")
    _update(connection, *mine, state="queued", progress=0.0, attempts=jobs.c.attempts - 1)


def expire(connection: Connection, seconds: float) -> None:
    _delete(connection, jobs.c.finished_at < (connection.scalar(select(Now())) or 0) - seconds)
