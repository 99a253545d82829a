"""Accounts, their quotas and their usage."""

import logging
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, exc

from vicinal.accounts.keys import add_key
from vicinal.accounts.permissions import account_id_of, require_admin
from vicinal.errors import Conflict, Invalid
from vicinal.schemas.accounts import (
    Account,
    AccountUpdate,
    Allowance,
    CreatedAccount,
    KeyInfo,
    LeavingQuery,
    NewAccount,
    NewKey,
    OwnQuotas,
    Usage,
)
from vicinal.schemas.base import Page
from vicinal.schemas.queries import PageQuery
from vicinal.settings import Limits, Settings
from vicinal.store import accounts, datasets, jobs, paging, staging, usage
from vicinal.store.access import Caller
from vicinal.store.database import Database

log = logging.getLogger(__name__)

_MAX_NAMED = 10


class Quotas(NamedTuple):
    storage_bytes: int
    queued_jobs: int
    requests_per_second: int


def quotas_of(account: Mapping[Any, Any], settings: Settings) -> Quotas:
    """Its own, or else the settings'."""
    pairs = ((account[name], getattr(settings, f"quota_{name}")) for name in Quotas._fields)
    return Quotas(*(usual if own is None else own for own, usual in pairs))


def create_account(database: Database, request: NewAccount) -> CreatedAccount:
    try:
        with database.write() as connection:
            account = accounts.add(connection, request.name, request.admin)
            key = add_key(connection, account["id"], NewKey())
    except exc.IntegrityError:
        raise Conflict(f"There is already an account {request.name!r}.") from None
    return CreatedAccount.model_validate({**account, "key": key.key})


def list_accounts(database: Database, settings: Settings, query: PageQuery) -> Page[Account]:
    after = paging.place_of(query.cursor, paging.NAME, "")
    with database.read() as connection:
        found = _described(connection, settings, *accounts.page(connection, after, query.limit + 1))
    return paging.page(Account, found, query.limit, lambda account: account.name)


def _described(
    connection: Connection, settings: Settings, *rows: Mapping[Any, Any]
) -> list[Account]:
    holdings = usage.holdings(connection, [row["id"] for row in rows])

    def describe(row: Mapping[Any, Any]) -> Account:
        n_bytes, n_datasets = holdings[row["id"]]
        storage = Allowance(used=n_bytes, limit=quotas_of(row, settings).storage_bytes)
        counted = {"n_datasets": n_datasets, "storage_bytes": storage}
        return Account.model_validate({**row, "quotas": OwnQuotas(**row), **counted})

    return list(map(describe, rows))


def update_account(
    database: Database, settings: Settings, caller: Caller, name: str, request: AccountUpdate
) -> Account:
    values = request.quotas.model_dump(exclude_unset=True) if request.quotas else {}
    if request.disabled is not None:
        values["disabled"] = request.disabled
    if request.disabled and name == caller.account:
        raise Conflict("An admin cannot disable its own account. Another admin can.")
    with database.write() as connection:
        accounts.update(connection, account_id := account_id_of(connection, name), **values)
        return _described(connection, settings, accounts.get(connection, account_id))[0]


def delete_account(database: Database, caller: Caller, name: str, query: LeavingQuery) -> None:
    if query.transfer_to and (query.delete_datasets or query.transfer_to == name):
        raise Invalid("transfer_to names another account, and does not go with delete_datasets.")
    if name == caller.account:
        raise Conflict("An admin cannot delete its own account. Another admin can.")
    with database.write() as connection:
        account_id = account_id_of(connection, name)
        heir_id = query.transfer_to and account_id_of(connection, query.transfer_to)
        for each in sorted({account_id, heir_id or account_id}):
            accounts.lock(connection, each)
        owned = datasets.owned(connection, account_id)
        if heir_id:
            if clashing := owned.keys() & datasets.owned(connection, heir_id):
                raise Conflict(
                    f"{query.transfer_to!r} has its own {_named(clashing)}. Rename those first."
                )
        elif owned and not query.delete_datasets:
            raise Conflict(
                f"{name!r} owns {_named(owned)}. Pass transfer_to= or delete_datasets=true."
            )
        for dataset, dataset_id in owned.items():
            if heir_id:
                datasets.move(connection, dataset_id, heir_id, dataset)
            else:
                datasets.delete(connection, dataset_id)
        accounts.delete(connection, account_id, caller.account_id)
    for dataset in owned:
        fields = {"dataset": f"{name}:{dataset}", "transferred_to": query.transfer_to}
        log.info("A dataset's owner was deleted.", extra={"fields": fields})
    staging.reap(database)


def _named(names: Any) -> str:
    listed = sorted(names)
    return ", ".join(map(repr, listed[:_MAX_NAMED])) + " and more" * (len(listed) > _MAX_NAMED)


def usage_of(database: Database, settings: Settings, caller: Caller, name: str | None) -> Usage:
    if name not in (None, caller.account):
        require_admin(caller)
    with database.read() as connection:
        row = accounts.get(connection, account_id_of(connection, name or caller.account))
        account, quotas = _described(connection, settings, row)[0], quotas_of(row, settings)
        n_jobs = jobs.count_by_state(connection, row["id"])
        key = accounts.get_key(connection, caller.key_id)
    assert account.storage_bytes
    return Usage(
        account=account.name,
        admin=account.admin,
        key=KeyInfo.model_validate(key) if key else None,
        n_datasets=account.n_datasets,
        storage_bytes=account.storage_bytes,
        queued_jobs=Allowance(used=n_jobs.get("queued", 0), limit=quotas.queued_jobs),
        running_jobs=Allowance(used=n_jobs.get("running", 0), limit=settings.quota_running_jobs),
        requests_per_second=quotas.requests_per_second,
        limits=settings.model_dump(include=set(Limits.model_fields)),
    )
