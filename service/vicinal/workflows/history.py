"""Versions and tags."""

from vicinal.errors import Conflict, NotFound
from vicinal.schemas.base import Page
from vicinal.schemas.datasets import Tag, Version
from vicinal.schemas.queries import PageQuery
from vicinal.store import jobs, versions
from vicinal.store.access import Access
from vicinal.workflows import paging, permissions
from vicinal.workflows.datasets import locked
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


def delete_version(service: Service, access: Access, number: int, if_match: str | None) -> None:
    permissions.require_owner(access)
    key_hash, reference = access.caller.key_hash, access.reference
    with locked(service, access, if_match) as connection:
        doomed = permissions.open_dataset(connection, key_hash, reference, number)
        if number == permissions.open_dataset(connection, key_hash, reference).version:
            raise Conflict(f"Version {number} is the latest. Only older versions can be deleted.")
        for tag, tagged in versions.tags_of(connection, access.dataset_id).items():
            if tagged == number:
                raise Conflict(f"Version {number} has the tag {tag!r}. Move or delete that first.")
        if jobs.is_pinned(connection, access.dataset_id, number):
            raise Conflict(f"A job that has not ended uses version {number}.")
        versions.delete(connection, access.dataset_id, doomed.version_id)


def set_tag(service: Service, access: Access, tag: str, number: int, if_match: str | None) -> Tag:
    with locked(service, access, if_match) as connection:
        permissions.open_dataset(connection, access.caller.key_hash, access.reference, number)
        versions.tag(connection, access.dataset_id, tag, number)
    return Tag(tag=tag, version=number)


def delete_tag(service: Service, access: Access, tag: str, if_match: str | None) -> None:
    with locked(service, access, if_match) as connection:
        if not versions.untag(connection, access.dataset_id, tag):
            raise NotFound(f"Dataset {access.reference!r} has no tag {tag!r}.")
