"""A dataset's versions and tags."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, RowMapping, and_, exists, select

from vicinal.dataset.description import Description, Step
from vicinal.errors import Corrupted, NotFound
from vicinal.store import blobs, codec
from vicinal.store.schema import blobs as blob_rows
from vicinal.store.schema import datasets, derivations, tags, versions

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


def _row(record: Record) -> dict[str, Any]:
    row: dict[str, Any] = _RECORD.dump_python(record) | {"format": codec.FORMAT}
    row["contents"] = row.pop("description")
    return row


def add(
    connection: Connection,
    account_id: str,
    dataset_id: str,
    record: Record,
    blob: blobs.Pieces | blobs.Blob,
    index_id: str | None,
) -> None:
    row = _row(record) | {"dataset_id": dataset_id, "index_id": index_id}
    connection.execute(versions.insert(), row)
    for source in record.description.sources:
        link = {"dataset_id": dataset_id, "source_id": source.dataset_id}
        if not connection.execute(select(derivations).filter_by(**link)).first():
            connection.execute(derivations.insert(), link)
    blobs.write(connection, account_id, blob, version_id=record.id)
    connection.execute(
        datasets.update().where(datasets.c.id == dataset_id).values(latest=record.number)
    )


def get(connection: Connection, version_id: str) -> Record:
    row = connection.execute(select(versions).where(versions.c.id == version_id)).mappings().first()
    if row is None or not row["contents"]:
        raise NotFound("The version has just been deleted, or rewritten by an erasure.")
    return record_of(row)


def numbered(connection: Connection, dataset_id: str, number: int) -> Record:
    """Deleted or not."""
    found = select(versions.c.id).filter_by(dataset_id=dataset_id, number=number)
    return get(connection, connection.scalar(found) or "")


def steps(connection: Connection, dataset_id: str, after: int = 0) -> dict[int, Step]:
    """Of every version there has been, by number."""
    query = select(versions.c.number, versions.c.step).where(
        versions.c.dataset_id == dataset_id, versions.c.number > after
    )
    return {number: Step(**step) for number, step in connection.execute(query)}


def stored(connection: Connection, dataset_id: str) -> list[Record]:
    """The versions that have a blob, deleted or not, oldest first."""
    query = select(versions).join(blob_rows).where(versions.c.dataset_id == dataset_id)
    return list(map(record_of, connection.execute(query.order_by(versions.c.number)).mappings()))


def existing(connection: Connection, version_ids: Collection[str], hold: bool = False) -> set[str]:
    """Those that are there and not deleted. `hold` keeps an erasure off them until the commit."""
    found, listed = set[str](), list(version_ids)
    for start in range(0, len(listed), _BLOBS_AT_ONCE):
        some = versions.c.id.in_(listed[start : start + _BLOBS_AT_ONCE])
        query = select(versions.c.id).where(some, ~versions.c.deleted)
        found |= set(
            connection.scalars(query.with_for_update(read=True, key_share=True) if hold else query)
        )
    return found


def lock_all(connection: Connection, dataset_id: str) -> None:
    connection.execute(select(versions.c.id).filter_by(dataset_id=dataset_id).with_for_update())


def overwrite(
    connection: Connection,
    account_id: str,
    version_id: str,
    record: Record,
    blob: blobs.Pieces | blobs.Blob,
) -> None:
    """The version takes the record's new id, so that no cache answers for it with the old rows."""
    blobs.doom(connection, blob_rows.c.version_id == version_id)
    connection.execute(versions.update().filter_by(id=version_id).values(_row(record)))
    blobs.write(connection, account_id, blob, version_id=record.id)


def describe(connection: Connection, record: Record) -> None:
    connection.execute(versions.update().filter_by(id=record.id).values(_row(record)))


def drop(connection: Connection, dataset_id: str, record: Record) -> None:
    """Delete a version that nothing is built from, with its tags."""
    blobs.doom(connection, blob_rows.c.version_id == record.id)
    connection.execute(tags.delete().filter_by(dataset_id=dataset_id, number=record.number))
    connection.execute(versions.update().filter_by(id=record.id).values(deleted=True))


def blank_freed(connection: Connection, dataset_id: str) -> None:
    """Of a version without a blob, only the number and the step are ever read again."""
    is_freed = ~exists().where(blob_rows.c.version_id == versions.c.id)
    own = versions.c.dataset_id == dataset_id
    connection.execute(versions.update().where(own, is_freed).values(contents={}))


def chain(connection: Connection, dataset_id: str, record: Record) -> list[str]:
    """The ids of the versions from a record's checkpoint up to itself."""
    query = select(versions.c.id).where(
        versions.c.dataset_id == dataset_id,
        versions.c.number.between(record.checkpoint, record.number),
    )
    return list(connection.scalars(query.order_by(versions.c.number)))


def blobs_of(connection: Connection, version_ids: list[str]) -> list[blobs.Blob]:
    found = blobs.find(connection, blob_rows.c.version_id, version_ids)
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
    blobs.doom(connection, blob_rows.c.version_id.in_(unused))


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
