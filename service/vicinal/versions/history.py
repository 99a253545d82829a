"""Versions and tags."""

from sqlalchemy import Connection

from vicinal.accounts import permissions
from vicinal.errors import Conflict, NotFound
from vicinal.schemas.base import Page
from vicinal.schemas.datasets import Version
from vicinal.schemas.queries import PageQuery
from vicinal.service import Service
from vicinal.store import jobs, paging, staging, versions
from vicinal.store.access import Access
from vicinal.store.preconditions import Preconditions
from vicinal.store.versions import Record
from vicinal.versions.catalog import check_latest


def list_versions(service: Service, access: Access, query: PageQuery) -> Page[Version]:
    after = paging.place_of(query.cursor, paging.NUMBER, 0)
    with service.database.read() as connection:
        found = versions.page(connection, access.dataset_id, after, query.limit + 1)
        tags = versions.tags_of(connection, access.dataset_id)
    items = [
        Version(
            **vars(record.description) | vars(record.step),
            version=record.number,
            parent=record.number - 1 or None,
            tags=[tag for tag, number in tags.items() if number == record.number],
            created_at=row["created_at"],
        )
        for row, record in zip(found, map(versions.record_of, found), strict=True)
    ]
    return paging.page(Version, items, query.limit, lambda version: version.version)


def delete_version(
    service: Service, access: Access, number: int, preconditions: Preconditions
) -> None:
    permissions.require_owner(access)
    with permissions.locked(service.database, access) as connection:
        doomed = permissions.at_version(connection, access, number)
        if number == check_latest(connection, access, preconditions):
            raise Conflict(f"Version {number} is the latest. Only older versions can be deleted.")
        for tag, tagged in versions.tags_of(connection, access.dataset_id).items():
            if tagged == number:
                raise Conflict(f"Version {number} has the tag {tag!r}. Move or delete that first.")
        if jobs.is_pinned(connection, access.dataset_id, number):
            raise Conflict(f"A job that has not ended uses version {number}.")
        versions.delete(connection, access.dataset_id, doomed.version_id)
    staging.reap(service.database)


def get_tagged(service: Service, access: Access, tag: str) -> Record:
    with service.database.frozen() as connection:
        return _require_tagged(connection, access, tag)


def set_tag(
    service: Service, access: Access, tag: str, number: int, preconditions: Preconditions
) -> Record:
    """The conditions are on the tag, so of two racing promotions from one version, one fails."""
    with permissions.locked(service.database, access) as connection:
        permissions.at_version(connection, access, number)
        preconditions.check(f"the tag {tag!r}", versions.tagged(connection, access.dataset_id, tag))
        versions.tag(connection, access.dataset_id, tag, number)
        return _require_tagged(connection, access, tag)


def delete_tag(service: Service, access: Access, tag: str, preconditions: Preconditions) -> None:
    with permissions.locked(service.database, access) as connection:
        preconditions.check(f"the tag {tag!r}", _require_tagged(connection, access, tag))
        versions.untag(connection, access.dataset_id, tag)


def _require_tagged(connection: Connection, access: Access, tag: str) -> Record:
    record = versions.tagged(connection, access.dataset_id, tag)
    if record is None:
        raise NotFound(f"Dataset {access.reference!r} has no tag {tag!r}.")
    return record
