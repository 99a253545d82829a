"""The stored indexes of datasets. An index has the id of its blob."""

from typing import Any

from sqlalchemy import Connection, RowMapping, and_, or_, select

from vicinal.store.schema import datasets, indexes, tags, versions
from vicinal.store.versions import Record


def get(connection: Connection, index_id: str | None) -> RowMapping | None:
    return connection.execute(select(indexes).filter_by(id=index_id)).mappings().first()


def newest(connection: Connection, dataset_id: str) -> RowMapping | None:
    query = select(indexes).filter_by(dataset_id=dataset_id).order_by(indexes.c.number.desc())
    return connection.execute(query.limit(1)).mappings().first()


def add(
    connection: Connection,
    index_id: str,
    dataset_id: str,
    record: Record,
    distance_key: str,
    summary: dict[str, Any],
) -> None:
    """It serves its version and those built on it. Older ones stay only while a tag needs them."""
    about = {"distance_key": distance_key, "n_rows": record.description.n_rows}
    row = {"id": index_id, "dataset_id": dataset_id, "number": record.number, "drift": 0}
    connection.execute(indexes.insert(), row | about | {"summary": summary})
    own = versions.c.dataset_id == dataset_id
    newer = select(indexes.c.id).where(
        indexes.c.dataset_id == dataset_id, indexes.c.number > record.number
    )
    served = and_(
        versions.c.checkpoint == record.checkpoint,
        versions.c.number >= record.number,
        or_(versions.c.index_id.is_(None), versions.c.index_id.not_in(newer)),
    )
    connection.execute(versions.update().where(own, served).values(index_id=index_id))
    is_wanted = or_(
        versions.c.number.in_(select(tags.c.number).filter_by(dataset_id=dataset_id)),
        versions.c.number.in_(select(datasets.c.latest).filter_by(id=dataset_id)),
    )
    wanted = select(versions.c.index_id).where(own, is_wanted, versions.c.index_id.is_not(None))
    _delete(connection, dataset_id, indexes.c.id.not_in(wanted), indexes.c.id != index_id)


def set_drift(connection: Connection, index_id: str, n_rows: int) -> None:
    connection.execute(indexes.update().filter_by(id=index_id).values(drift=n_rows))


def delete_all(connection: Connection, dataset_id: str) -> bool:
    """Returns whether there were any."""
    return _delete(connection, dataset_id)


def _delete(connection: Connection, dataset_id: str, *conditions: Any) -> bool:
    delete = indexes.delete().where(indexes.c.dataset_id == dataset_id, *conditions)
    if gone := connection.scalars(delete.returning(indexes.c.id)).all():
        served = versions.c.dataset_id == dataset_id, versions.c.index_id.in_(gone)
        connection.execute(versions.update().where(*served).values(index_id=None))
    return bool(gone)
