"""Accounts, keys and usage."""

import secrets
from datetime import datetime

from sqlalchemy import Connection, exc

from vicinal.accounts.permissions import hash_key, require_admin, require_full_key
from vicinal.errors import Conflict, Invalid, NotFound
from vicinal.schemas.accounts import (
    Account,
    Allowance,
    CreatedAccount,
    CreatedKey,
    KeyInfo,
    KeysQuery,
    NewAccount,
    NewKey,
    Usage,
)
from vicinal.schemas.base import Page
from vicinal.schemas.queries import PageQuery
from vicinal.settings import Limits, Settings
from vicinal.store import accounts, blobs, datasets, jobs, paging
from vicinal.store.access import Caller
from vicinal.store.database import Database

_KEY_PREFIX = "vk_"
_SHOWN_CHARACTERS = 9


def create_account(database: Database, request: NewAccount) -> CreatedAccount:
    try:
        with database.write() as connection:
            account = accounts.add(connection, request.name, request.admin)
            key = _add_key(connection, account["id"], NewKey())
    except exc.IntegrityError:
        raise Conflict(f"There is already an account {request.name!r}.") from None
    return CreatedAccount.model_validate({**account, "key": key.key})


def list_accounts(database: Database, query: PageQuery) -> Page[Account]:
    after = paging.place_of(query.cursor, paging.NAME, "")
    with database.read() as connection:
        found = accounts.page(connection, after, query.limit + 1)
    return paging.page(Account, found, query.limit, lambda account: account["name"])


def account_id_of(connection: Connection, name: str) -> str:
    account_id = accounts.id_of(connection, name)
    if account_id is None:
        raise NotFound(f"There is no account {name!r}.")
    return account_id


def create_key(database: Database, caller: Caller, account: str | None, key: NewKey) -> CreatedKey:
    with database.write() as connection:
        return _add_key(connection, _managed_account(connection, caller, account), key)


def issue_key(database: Database, account: str) -> CreatedKey:
    """A key for the operator to hand to an account that has lost its own."""
    with database.write() as connection:
        return _add_key(connection, account_id_of(connection, account), NewKey())


def list_keys(database: Database, caller: Caller, query: KeysQuery) -> Page[KeyInfo]:
    after = paging.place_of(query.cursor, paging.NAME, "")
    with database.read() as connection:
        account_id = _managed_account(connection, caller, query.account)
        found = accounts.page_keys(connection, account_id, after, query.limit + 1)
    return paging.page(KeyInfo, found, query.limit, lambda key: key["id"])


def expire_key(
    database: Database, caller: Caller, account: str | None, key_id: str, moment: datetime | None
) -> KeyInfo:
    with database.write() as connection:
        account_id = _managed_account(connection, caller, account)
        key = accounts.expire_key(connection, account_id, key_id, _timestamp(moment))
    if key is None:
        raise NotFound(f"There is no key {key_id!r}.")
    return KeyInfo.model_validate(key)


def revoke_key(database: Database, caller: Caller, account: str | None, key_id: str) -> None:
    with database.write() as connection:
        account_id = _managed_account(connection, caller, account)
        if accounts.revoke_key(connection, account_id, key_id) is None:
            raise NotFound(f"There is no key {key_id!r}.")


def usage(database: Database, settings: Settings, caller: Caller) -> Usage:
    with database.read() as connection:
        n_datasets = datasets.count(connection, caller.account_id)
        stored = blobs.bytes_used(connection, caller.account_id)
        n_jobs = jobs.count_by_state(connection, caller.account_id)
    return Usage(
        account=caller.account,
        n_datasets=n_datasets,
        storage_bytes=Allowance(used=stored, limit=settings.quota_storage_bytes),
        queued_jobs=Allowance(used=n_jobs.get("queued", 0), limit=settings.quota_queued_jobs),
        running_jobs=Allowance(used=n_jobs.get("running", 0), limit=settings.quota_running_jobs),
        requests_per_second=settings.quota_requests_per_second,
        limits=settings.model_dump(include=set(Limits.model_fields)),
    )


def _managed_account(connection: Connection, caller: Caller, account: str | None) -> str:
    require_full_key(caller)
    if account is None or account == caller.account:
        return caller.account_id
    require_admin(caller)
    return account_id_of(connection, account)


def _add_key(connection: Connection, account_id: str, request: NewKey) -> CreatedKey:
    secret = _KEY_PREFIX + secrets.token_hex(24)
    key = accounts.add_key(
        connection,
        account_id,
        hash=hash_key(secret),
        prefix=secret[:_SHOWN_CHARACTERS],
        name=request.name,
        read_only=request.read_only,
        datasets=request.datasets,
        expires_at=_timestamp(request.expires_at),
    )
    return CreatedKey.model_validate({**key, "key": secret})


def _timestamp(moment: datetime | None) -> float | None:
    if moment and not 1970 <= moment.year < 9000:
        raise Invalid(f"expires_at is {moment.isoformat()}, but it must lie between 1970 and 9000.")
    return moment.timestamp() if moment else None
