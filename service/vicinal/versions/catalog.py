"""Listing, describing and deleting datasets."""

from sqlalchemy import Connection

from vicinal.accounts import permissions
from vicinal.schemas.base import Page
from vicinal.schemas.datasets import Dataset
from vicinal.schemas.queries import PageQuery
from vicinal.service import Service
from vicinal.store import datasets, paging, staging, versions
from vicinal.store.access import Access, Caller
from vicinal.store.preconditions import Preconditions
from vicinal.store.versions import Record


def described(name: str, owner: str, record: Record) -> Dataset:
    description = record.description
    identity = {"name": name, "owner": owner, "version": record.number}
    return Dataset(**identity, **vars(description), n_features=description.n_features)


def list_datasets(service: Service, caller: Caller, query: PageQuery) -> Page[Dataset]:
    after = paging.place_of(query.cursor, paging.NAME, "")
    with service.database.read() as connection:
        found = datasets.page(connection, caller, after, query.limit + 1)
    items = [described(row["name"], row["owner"], versions.record_of(row)) for row in found]
    return paging.page(Dataset, items, query.limit, lambda _: found[query.limit - 1]["reference"])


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
