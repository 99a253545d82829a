"""Heartbeats, on the database's clock. DBOS does not notice a dead worker; these do."""

from sqlalchemy import Connection, select

from vicinal.store.schema import Now, workers


def beat(connection: Connection, worker_id: str) -> None:
    update = workers.update().where(workers.c.id == worker_id).values(seen_at=Now())
    if not connection.execute(update).rowcount:
        connection.execute(workers.insert().values(id=worker_id, seen_at=Now()))


def alive(connection: Connection, timeout: float) -> set[str]:
    return set(connection.scalars(select(workers.c.id).where(workers.c.seen_at > Now() - timeout)))


def leave(connection: Connection, worker_id: str) -> None:
    connection.execute(workers.delete().where(workers.c.id == worker_id))


def expire(connection: Connection, timeout: float) -> None:
    """Skips a worker that froze in the middle of a beat, rather than wait for it."""
    silent = select(workers.c.id).where(workers.c.seen_at < Now() - timeout)
    unlocked = silent.with_for_update(skip_locked=True)
    connection.execute(workers.delete().where(workers.c.id.in_(unlocked)))
