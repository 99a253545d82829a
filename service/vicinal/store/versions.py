"""A dataset's versions and tags."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter
from sqlalchemy import Connection, RowMapping, and_, exists, select

from vicinal.dataset.description import Description, Step
from vicinal.errors import Corrupted, NotFound
from vicinal.store import blobs, codec
from vicinal.store.schema import blobs as blob_rows
from vicinal.store.schema import datasets, tags, versions

_BLOBS_AT_ONCE = 500


@dataclass(frozen=True)
class Record:
    """A version's row. The columns are explained in `schema.py`."""

    id: str
    number: int
    checkpoint: int
    backlog: int
    next_id: int
    digest: str
    step: Step
    description: Description


_RECORD = TypeAdapter(Record)


def record_of(row: RowMapping) -> Record:
    codec.check_format(row["format"])
    return _RECORD.validate_python({**row, "description": row["contents"]})


def add(
    connection: Connection, account_id: str, dataset_id: str, record: Record, blob: blobs.Pieces
) -> None:
    row = _RECORD.dump_python(record) | {"dataset_id": dataset_id, "format": codec.FORMAT}
    row["contents"] = row.pop("description")
    connection.execute(versions.insert(), row)
    blobs.write(connection, account_id, blob, version_id=record.id)
    connection.execute(
        datasets.update().where(datasets.c.id == dataset_id).values(latest=record.number)
    )


def get(connection: Connection, version_id: str) -> Record:
    row = connection.execute(select(versions).where(versions.c.id == version_id)).mappings().first()
    if row is None:
        raise NotFound("The dataset has just been deleted.")
    return record_of(row)


def steps_after(connection: Connection, dataset_id: str, number: int) -> list[Step]:
    later = select(versions.c.step).where(
        versions.c.dataset_id == dataset_id, versions.c.number > number
    )
    return [Step(**step) for step in connection.scalars(later)]


def chain(connection: Connection, dataset_id: str, record: Record) -> list[str]:
    """The ids of the versions from a record's checkpoint up to itself."""
    query = select(versions.c.id).where(
        versions.c.dataset_id == dataset_id,
        versions.c.number.between(record.checkpoint, record.number),
    )
    return list(connection.scalars(query.order_by(versions.c.number)))


def read_blobs(connection: Connection, version_ids: list[str]) -> list[memoryview]:
    found: dict[str, memoryview] = {}
    for start in range(0, len(version_ids), _BLOBS_AT_ONCE):
        some = version_ids[start : start + _BLOBS_AT_ONCE]
        found |= blobs.read(connection, blob_rows.c.version_id, some)
    if len(found) == len(version_ids):
        return [found[version_id] for version_id in version_ids]
    kept = exists().where(versions.c.id == version_ids[-1], ~versions.c.deleted)
    if not connection.scalar(select(kept)):
        raise NotFound("The version has just been deleted.")
    raise Corrupted("Part of the version's history is missing. Restore it from a backup.")


def page(connection: Connection, dataset_id: str, after: int, limit: int) -> Sequence[RowMapping]:
    query = (
        select(versions)
        .where(versions.c.dataset_id == dataset_id, versions.c.number > after, ~versions.c.deleted)
        .order_by(versions.c.number)
    )
    return connection.execute(query.limit(limit)).mappings().all()


def delete(connection: Connection, dataset_id: str, version_id: str) -> None:
    """Hide a version, and free each blob that no remaining version is built from."""
    connection.execute(versions.update().where(versions.c.id == version_id).values(deleted=True))
    later = versions.alias("later")
    needed = exists().where(
        later.c.dataset_id == dataset_id,
        later.c.number >= versions.c.number,
        later.c.checkpoint == versions.c.checkpoint,
        ~later.c.deleted,
    )
    unused = select(versions.c.id).where(
        versions.c.dataset_id == dataset_id, versions.c.deleted, ~needed
    )
    connection.execute(blob_rows.delete().where(blob_rows.c.version_id.in_(unused)))


def tags_of(connection: Connection, dataset_id: str) -> dict[str, int]:
    query = select(tags.c.name, tags.c.number).where(tags.c.dataset_id == dataset_id)
    return dict(sorted((name, number) for name, number in connection.execute(query)))


def tagged(connection: Connection, dataset_id: str, name: str) -> Record | None:
    at_tag = and_(versions.c.dataset_id == tags.c.dataset_id, versions.c.number == tags.c.number)
    query = select(versions.c.id).join(tags, at_tag)
    found = connection.scalar(query.where(tags.c.dataset_id == dataset_id, tags.c.name == name))
    return get(connection, found) if found else None


def tag(connection: Connection, dataset_id: str, name: str, number: int) -> None:
    untag(connection, dataset_id, name)
    connection.execute(tags.insert(), {"dataset_id": dataset_id, "name": name, "number": number})


def untag(connection: Connection, dataset_id: str, name: str) -> None:
    named = and_(tags.c.dataset_id == dataset_id, tags.c.name == name)
    connection.execute(tags.delete().where(named))
