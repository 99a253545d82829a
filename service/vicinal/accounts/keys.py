"""An account's API keys."""

import secrets
from datetime import datetime

from sqlalchemy import Connection

from vicinal.accounts.permissions import account_id_of, hash_key, require_admin, require_full_key
from vicinal.errors import Invalid, NotFound
from vicinal.schemas.accounts import CreatedKey, KeyInfo, KeysQuery, NewKey
from vicinal.schemas.base import Page
from vicinal.settings import Settings
from vicinal.store import accounts, paging, usage
from vicinal.store.access import Caller
from vicinal.store.database import Database

_KEY_PREFIX = "vk_"
_SHOWN_CHARACTERS = 9


def create_key(
    database: Database, settings: Settings, caller: Caller, account: str | None, key: NewKey
) -> CreatedKey:
    """An admin's is outside the quota, so that a full account can be given a key."""
    with database.write() as connection:
        account_id = _managed_account(connection, caller, account)
        created = add_key(connection, account_id, key)
        if not caller.admin:
            usage.check(connection, settings, account_id)
        return created


def issue_key(database: Database, account: str) -> CreatedKey:
    """A key for the operator to hand to an account that has lost its own."""
    with database.write() as connection:
        return add_key(connection, account_id_of(connection, account), NewKey())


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


def _managed_account(connection: Connection, caller: Caller, account: str | None) -> str:
    require_full_key(caller)
    if account is None or account == caller.account:
        return caller.account_id
    require_admin(caller)
    return account_id_of(connection, account)


def add_key(connection: Connection, account_id: str, request: NewKey) -> CreatedKey:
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
