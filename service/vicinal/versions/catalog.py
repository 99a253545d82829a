"""Listing, describing, renaming and deleting datasets."""

from sqlalchemy import Connection

from vicinal.accounts import permissions
from vicinal.errors import Conflict
from vicinal.schemas.base import Page
from vicinal.schemas.datasets import Dataset, DatasetUpdate
from vicinal.schemas.queries import PageQuery
from vicinal.service import Service
from vicinal.store import datasets, paging, staging, usage, versions
from vicinal.store.access import Access, Caller, resolve
from vicinal.store.preconditions import Preconditions
from vicinal.store.versions import Record


def described(name: str, owner: str, about: str | None, record: Record) -> Dataset:
    description = record.description
    identity = {"name": name, "owner": owner, "description": about, "version": record.number}
    return Dataset(**identity, **vars(description), n_features=description.n_features)


def list_datasets(service: Service, caller: Caller, query: PageQuery) -> Page[Dataset]:
    after = paging.place_of(query.cursor, paging.NAME, "")
    with service.database.read() as connection:
        found = datasets.page(connection, caller, after, query.limit + 1)
    items = [
        described(row["name"], row["owner"], row["about"], versions.record_of(row)) for row in found
    ]
    return paging.page(Dataset, items, query.limit, lambda _: found[query.limit - 1]["reference"])


def get_dataset(service: Service, access: Access) -> tuple[Dataset, Record]:
    with service.database.read() as connection:
        return _dataset(connection, access)


def _dataset(connection: Connection, access: Access) -> tuple[Dataset, Record]:
    record = versions.get(connection, access.version_id)
    about = datasets.about(connection, access.dataset_id)
    return described(access.name, access.owner, about, record), record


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
