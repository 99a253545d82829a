"""Listing, describing, renaming and deleting datasets."""

from typing import NamedTuple

from sqlalchemy import Connection

from vicinal.accounts import permissions
from vicinal.errors import Conflict
from vicinal.schemas.base import Page
from vicinal.schemas.datasets import Dataset, DatasetUpdate
from vicinal.schemas.queries import PageQuery
from vicinal.service import Service
from vicinal.store import datasets, paging, staging, usage, versions
from vicinal.store.access import Access, Caller, Role, resolve
from vicinal.store.preconditions import Preconditions
from vicinal.store.versions import Record


class Entry(NamedTuple):
    """A dataset as one account finds it, whatever the version."""

    name: str
    owner: str
    role: Role = "owner"
    description: str | None = None


def entry_of(connection: Connection, access: Access) -> Entry:
    return Entry(
        access.name, access.owner, access.role, datasets.about(connection, access.dataset_id)
    )


def described(entry: Entry, record: Record) -> Dataset:
    stored = vars(record.description) | {"n_features": record.description.n_features}
    return Dataset(**entry._asdict(), version=record.number, **stored)


def list_datasets(service: Service, caller: Caller, query: PageQuery) -> Page[Dataset]:
    after = paging.place_of(query.cursor, paging.NAME, "")
    with service.database.read() as connection:
        found = datasets.page(connection, caller, after, query.limit + 1)
    items = [
        described(
            Entry(row["name"], row["owner"], row["role"], row["about"]), versions.record_of(row)
        )
        for row in found
    ]
    return paging.page(Dataset, items, query.limit, lambda _: found[query.limit - 1]["reference"])


def get_dataset(service: Service, access: Access) -> tuple[Dataset, Record]:
    with service.database.read() as connection:
        return _dataset(connection, access)


def _dataset(connection: Connection, access: Access) -> tuple[Dataset, Record]:
    record = versions.get(connection, access.version_id)
    return described(entry_of(connection, access), record), record


def update_dataset(
    service: Service, access: Access, request: DatasetUpdate, preconditions: Preconditions
) -> Dataset:
    """A rename changes what other keys reach, so it needs the owner's full key."""
    if request.name:
        permissions.require_owner(access)
        permissions.require_full_key(access.caller)
    with permissions.locked(service.database, access) as connection:
        check_latest(connection, access, preconditions)
        if "description" in request.model_fields_set:
            text = request.description or None
            datasets.set_about(connection, access.owner_id, access.dataset_id, text)
            if text:
                usage.check(connection, service.settings, access.owner_id)
        if name := request.name:
            found = resolve(connection, permissions.lookup(access.caller.key_hash, name)).access
            if found and found.dataset_id != access.dataset_id:
                raise Conflict(f"There is already a dataset {name!r}.")
            datasets.move(connection, access.dataset_id, access.owner_id, name)
        return _dataset(connection, permissions.at_version(connection, access, None))[0]


def get_record(service: Service, access: Access) -> Record:
    with service.database.read() as connection:
        return versions.get(connection, access.version_id)


def check_latest(connection: Connection, access: Access, preconditions: Preconditions) -> int:
    """Returns the number of the latest version, if the conditions hold for it."""
    latest = permissions.at_version(connection, access, None)
    preconditions.check("the dataset", versions.get(connection, latest.version_id))
    return latest.version


def delete_dataset(service: Service, access: Access, preconditions: Preconditions) -> None:
    permissions.require_owner(access)
    with permissions.locked(service.database, access) as connection:
        check_latest(connection, access, preconditions)
        datasets.delete(connection, access.dataset_id)
    staging.reap(service.database)
