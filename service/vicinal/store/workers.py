"""Heartbeats, on the database's clock. DBOS does not notice a dead worker; these do."""

from sqlalchemy import Connection, select

from vicinal.store.schema import Now, workers


def beat(connection: Connection, worker_id: str) -> float:
    """Returns its time."""
    now = float(connection.scalar(select(Now())) or 0)
    if not connection.execute(
        workers.update().filter_by(id=worker_id).values(seen_at=now)
    ).rowcount:
        connection.execute(workers.insert().values(id=worker_id, seen_at=now))
    return now


def seen_since(connection: Connection, time: float) -> set[str]:
    return set(connection.scalars(select(workers.c.id).where(workers.c.seen_at >= time)))


def leave(connection: Connection, worker_id: str) -> None:
    connection.execute(workers.delete().where(workers.c.id == worker_id))


def expire(connection: Connection, time: float) -> None:
    """Skips a worker that froze in the middle of a beat, rather than wait for it."""
    silent = select(workers.c.id).where(workers.c.seen_at < time)
    unlocked = silent.with_for_update(skip_locked=True)
    connection.execute(workers.delete().where(workers.c.id.in_(unlocked)))
