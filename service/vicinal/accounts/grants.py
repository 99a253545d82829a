"""Sharing a dataset with other accounts."""

from vicinal.accounts import permissions
from vicinal.errors import Invalid, NotFound
from vicinal.schemas.base import Page
from vicinal.schemas.datasets import Grant, Role
from vicinal.schemas.queries import PageQuery
from vicinal.settings import Settings
from vicinal.store import accounts, datasets, paging, usage
from vicinal.store.access import Access
from vicinal.store.database import Database
from vicinal.store.preconditions import Preconditions


def list_grants(database: Database, access: Access, query: PageQuery) -> Page[Grant]:
    _require_sharer(access)
    after = paging.place_of(query.cursor, paging.NAME, "")
    with database.read() as connection:
        found = datasets.page_grants(connection, access.dataset_id, after, query.limit + 1)
    return paging.page(Grant, found, query.limit, lambda grant: grant["account"])


def set_grant(
    database: Database,
    settings: Settings,
    access: Access,
    account: str,
    role: Role,
    preconditions: Preconditions,
) -> Grant:
    _require_sharer(access)
    if account == access.owner:
        raise Invalid(f"Account {account!r} owns the dataset, and needs no grant.")
    with permissions.locked(database, access) as connection:
        account_id = permissions.account_id_of(connection, account)
        existed = datasets.revoke(connection, access.dataset_id, account_id)
        preconditions.check("the grant", existed)
        datasets.grant(connection, access.dataset_id, account_id, role)
        if not existed:
            usage.add_row(connection, settings, access.owner_id)
    return Grant(account=account, role=role)


def delete_grant(
    database: Database, access: Access, account: str, preconditions: Preconditions
) -> None:
    _require_sharer(access)
    with permissions.locked(database, access) as connection:
        account_id = accounts.id_of(connection, account)
        if not (account_id and datasets.revoke(connection, access.dataset_id, account_id)):
            raise NotFound(f"Dataset {access.reference!r} is not shared with {account!r}.")
        preconditions.check("the grant", True)


def _require_sharer(access: Access) -> None:
    permissions.require_owner(access)
    permissions.require_full_key(access.caller)
