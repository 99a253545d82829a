"""A dataset's versions and tags."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, RowMapping, and_, exists, select

from vicinal.dataset.description import Description, Step
from vicinal.errors import Corrupted, NotFound
from vicinal.store import blobs, codec, jobs, usage
from vicinal.store.schema import Now, accounts, datasets, derivations, tags, versions
from vicinal.store.schema import blobs as blob_rows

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


def _row(record: Record, is_deleted: bool = False) -> dict[str, Any]:
    """Replaying a deleted version needs no list of its classes, which may be most of its size."""
    if is_deleted:
        record = replace(record, description=replace(record.description, classes=[], warnings=[]))
    row: dict[str, Any] = _RECORD.dump_python(record) | {"format": codec.FORMAT}
    row["contents"] = row.pop("description")
    return row | {"size": usage.size_of(row["step"], row["contents"]), "deleted": is_deleted}


def add(
    connection: Connection,
    account_id: str,
    dataset_id: str,
    record: Record,
    blob: blobs.Pieces | blobs.Blob,
    index_id: str | None,
    author: str,
) -> None:
    row = _row(record)
    row |= {"dataset_id": dataset_id, "index_id": index_id, "author": author}
    connection.execute(versions.insert(), row)
    usage.charge(connection, account_id, row["size"])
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
    found = set[str]()
    for some in batched(version_ids, _BLOBS_AT_ONCE):
        query = select(versions.c.id).where(versions.c.id.in_(some), ~versions.c.deleted)
        found |= set(
            connection.scalars(query.with_for_update(read=True, key_share=True) if hold else query)
        )
    return found


def overwrite(
    connection: Connection,
    account_id: str,
    version_id: str,
    record: Record,
    blob: blobs.Pieces | blobs.Blob,
) -> None:
    """The version takes the record's new id, so that no cache answers for it with the old rows."""
    blobs.doom(connection, blob_rows.c.version_id == version_id)
    describe(connection, record, version_id)
    blobs.write(connection, account_id, blob, version_id=record.id)


def describe(connection: Connection, record: Record, version_id: str) -> None:
    is_deleted = not existing(connection, [version_id])
    connection.execute(versions.update().filter_by(id=version_id).values(_row(record, is_deleted)))


def drop(connection: Connection, dataset_id: str, record: Record) -> None:
    """Delete a version that nothing is built from, with its tags."""
    blobs.doom(connection, blob_rows.c.version_id == record.id)
    connection.execute(tags.delete().filter_by(dataset_id=dataset_id, number=record.number))
    connection.execute(versions.update().filter_by(id=record.id).values(deleted=True))


def blank_freed(connection: Connection, dataset_id: str, *among: ColumnElement[bool]) -> None:
    """Of a version without a blob, only the number and the step are ever read again."""
    is_freed = ~exists().where(blob_rows.c.version_id == versions.c.id)
    own = versions.c.dataset_id == dataset_id
    update = versions.update().where(own, is_freed, *among)
    connection.execute(update.values(contents={}, size=usage.ROW_BYTES))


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


def delete(connection: Connection, dataset_id: str, record: Record) -> None:
    """Hide a version that is not the latest, and free the blobs that only it was built from."""
    connection.execute(versions.update().filter_by(id=record.id).values(_row(record, True)))
    number = versions.c.number
    live = (
        select(number, versions.c.checkpoint)
        .filter_by(dataset_id=dataset_id)
        .where(~versions.c.deleted)
    )
    above = connection.execute(live.where(number > record.number).order_by(number).limit(1)).one()
    if above.checkpoint > record.number:
        below = connection.scalar(
            live.where(number < record.number).order_by(number.desc()).limit(1)
        )
        is_unused = number.between(max(record.checkpoint, (below or 0) + 1), record.number)
        unused = select(versions.c.id).filter_by(dataset_id=dataset_id).where(is_unused)
        blobs.doom(connection, blob_rows.c.version_id.in_(unused))
        blank_freed(connection, dataset_id, is_unused)


def outdated(connection: Connection, seconds: float, limit: int) -> Sequence[RowMapping]:
    """Versions that were followed by another so long ago, and that no tag or job keeps."""
    following, own = versions.alias(), versions.c
    is_old = exists().where(
        following.c.dataset_id == own.dataset_id,
        following.c.number == own.number + 1,
        following.c.created_at < Now() - seconds,
    )
    query = select(own.id, own.dataset_id, own.number, datasets.c.name, datasets.c.account_id)
    query = query.add_columns(accounts.c.name.label("owner"))
    query = query.select_from(versions.join(datasets).join(accounts))
    is_tagged = exists().where(tags.c.dataset_id == own.dataset_id, tags.c.number == own.number)
    query = query.where(~own.deleted, is_old, ~is_tagged, ~jobs.pinning(own.dataset_id, own.number))
    return connection.execute(query.limit(limit)).mappings().all()


def tags_of(
    connection: Connection, dataset_id: str, numbers: Sequence[int]
) -> dict[int, list[str]]:
    query = select(tags.c.name, tags.c.number).filter_by(dataset_id=dataset_id)
    found: dict[int, list[str]] = {number: [] for number in numbers}
    for name, number in sorted(connection.execute(query.where(tags.c.number.in_(numbers)))):
        found[number].append(name)
    return found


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
