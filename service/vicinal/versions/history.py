"""Versions and tags."""

import logging

from sqlalchemy import Connection

from vicinal.accounts import permissions
from vicinal.errors import Conflict, NotFound
from vicinal.schemas.base import Page
from vicinal.schemas.datasets import Version
from vicinal.schemas.queries import PageQuery
from vicinal.service import Service
from vicinal.store import accounts, jobs, paging, staging, usage, versions
from vicinal.store.access import Access
from vicinal.store.preconditions import Preconditions
from vicinal.store.versions import Record
from vicinal.versions.catalog import check_latest

log = logging.getLogger(__name__)

_PRUNED_AT_ONCE = 500


def list_versions(service: Service, access: Access, query: PageQuery) -> Page[Version]:
    after = paging.place_of(query.cursor, paging.NUMBER, 0)
    with service.database.read() as connection:
        found = versions.page(connection, access.dataset_id, after, query.limit + 1)
        tags = versions.tags_of(connection, access.dataset_id, [row["number"] for row in found])
    items = [
        Version(
            **vars(record.description) | vars(record.step),
            version=record.number,
            parent=record.number - 1 or None,
            tags=tags[record.number],
            author=row["author"],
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
        if keeper := _keeper_of(connection, access.dataset_id, number):
            raise Conflict(keeper)
        versions.delete(connection, access.dataset_id, versions.get(connection, doomed.version_id))
    staging.reap(service.database)


def _keeper_of(connection: Connection, dataset_id: str, number: int) -> str | None:
    """Why an old version must stay, if it must."""
    if tags := versions.tags_of(connection, dataset_id, [number])[number]:
        return f"Version {number} has the tag {tags[0]!r}. Move or delete that first."
    if jobs.is_pinned(connection, dataset_id, number):
        return f"A job that has not ended uses version {number}."
    return None


def prune(service: Service, seconds: float) -> None:
    """Delete some of the versions that have not been the latest for so long."""
    with service.database.read() as connection:
        outdated = versions.outdated(connection, seconds, _PRUNED_AT_ONCE)
    for row in outdated:
        with service.database.write() as connection:
            accounts.lock(connection, row["account_id"])
            is_there = versions.existing(connection, [row["id"]])
            if not is_there or _keeper_of(connection, row["dataset_id"], row["number"]):
                continue
            versions.delete(connection, row["dataset_id"], versions.get(connection, row["id"]))
        fields = {"dataset": f"{row['owner']}:{row['name']}", "version": row["number"]}
        log.info("Pruned a version.", extra={"fields": fields})


def get_tagged(service: Service, access: Access, tag: str) -> Record:
    with service.database.frozen() as connection:
        return _require_tagged(connection, access, tag)


def set_tag(
    service: Service, access: Access, tag: str, number: int, preconditions: Preconditions
) -> Record:
    """The conditions are on the tag, so of two racing promotions from one version, one fails."""
    with permissions.locked(service.database, access) as connection:
        permissions.at_version(connection, access, number)
        before = versions.tagged(connection, access.dataset_id, tag)
        preconditions.check(f"the tag {tag!r}", before)
        versions.tag(connection, access.dataset_id, tag, number)
        if before is None:
            usage.add_row(connection, service.settings, access.owner_id)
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
