"""Versions and tags."""

from sqlalchemy import Connection

from vicinal.errors import Conflict, NotFound
from vicinal.schemas.base import Page
from vicinal.schemas.datasets import Version
from vicinal.schemas.queries import PageQuery
from vicinal.store import jobs, versions
from vicinal.store.access import Access
from vicinal.store.versions import Record
from vicinal.workflows import paging, permissions
from vicinal.workflows.datasets import locked
from vicinal.workflows.preconditions import Preconditions
from vicinal.workflows.service import Service


def list_versions(service: Service, access: Access, query: PageQuery) -> Page[Version]:
    after = paging.place_of(query.cursor, paging.NUMBER, 0)
    with service.database.read() as connection:
        found = versions.page(connection, access.dataset_id, after, query.limit + 1)
        tags = versions.tags_of(connection, access.dataset_id)
    records = [
        {
            **row["contents"],
            **row["step"],
            "version": row["number"],
            "parent": row["number"] - 1 or None,
            "tags": [tag for tag, number in tags.items() if number == row["number"]],
            "created_at": row["created_at"],
        }
        for row in found
    ]
    return paging.page(Version, records, query.limit, lambda record: record["version"])


def delete_version(
    service: Service, access: Access, number: int, preconditions: Preconditions
) -> None:
    permissions.require_owner(access)
    key_hash, reference = access.caller.key_hash, access.reference
    with locked(service, access, preconditions) as connection:
        doomed = permissions.open_dataset(connection, key_hash, reference, number)
        if number == permissions.open_dataset(connection, key_hash, reference).version:
            raise Conflict(f"Version {number} is the latest. Only older versions can be deleted.")
        for tag, tagged in versions.tags_of(connection, access.dataset_id).items():
            if tagged == number:
                raise Conflict(f"Version {number} has the tag {tag!r}. Move or delete that first.")
        if jobs.is_pinned(connection, access.dataset_id, number):
            raise Conflict(f"A job that has not ended uses version {number}.")
        versions.delete(connection, access.dataset_id, doomed.version_id)


def get_tagged(service: Service, access: Access, tag: str) -> Record:
    with service.database.frozen() as connection:
        return _require_tagged(connection, access, tag)


def set_tag(
    service: Service, access: Access, tag: str, number: int, preconditions: Preconditions
) -> Record:
    """The conditions are on the tag, so of two racing promotions from one version, one fails."""
    with locked(service, access) as connection:
        permissions.open_dataset(connection, access.caller.key_hash, access.reference, number)
        preconditions.check(f"the tag {tag!r}", versions.tagged(connection, access.dataset_id, tag))
        versions.tag(connection, access.dataset_id, tag, number)
        return _require_tagged(connection, access, tag)


def delete_tag(service: Service, access: Access, tag: str, preconditions: Preconditions) -> None:
    with locked(service, access) as connection:
        preconditions.check(f"the tag {tag!r}", _require_tagged(connection, access, tag))
        versions.untag(connection, access.dataset_id, tag)


def _require_tagged(connection: Connection, access: Access, tag: str) -> Record:
    record = versions.tagged(connection, access.dataset_id, tag)
    if record is None:
        raise NotFound(f"Dataset {access.reference!r} has no tag {tag!r}.")
    return record
