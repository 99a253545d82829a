"""Accounts, keys and usage."""

from vicinal.accounts import keys, manage, permissions
from vicinal.api.plumbing.call import Call
from vicinal.api.plumbing.route import route
from vicinal.errors import Conflict, Forbidden, NotFound
from vicinal.schemas.accounts import (
    Account,
    AccountQuery,
    AccountUpdate,
    CreatedAccount,
    CreatedKey,
    Expiry,
    KeyInfo,
    KeysQuery,
    LeavingQuery,
    NewAccount,
    NewKey,
    Usage,
)
from vicinal.schemas.base import Page
from vicinal.schemas.queries import PageQuery

_KEY_ERRORS = (Forbidden, NotFound)


def _require_writing_admin(call: Call) -> None:
    permissions.require_admin(call.caller)
    permissions.require_full_key(call.caller)


@route("POST", "/v1/accounts", CreatedAccount, status=201, errors=(Forbidden, Conflict))
def create_account(call: Call, body: NewAccount) -> CreatedAccount:
    """Create an account and its first key, as an admin."""
    _require_writing_admin(call)
    return manage.create_account(call.service.database, body)


@route("GET", "/v1/accounts", Page[Account], errors=(Forbidden,))
def list_accounts(call: Call, query: PageQuery) -> Page[Account]:
    """List all accounts with what they store, as an admin."""
    permissions.require_admin(call.caller)
    return manage.list_accounts(call.service.database, call.service.settings, query)


@route("PATCH", "/v1/accounts/{account}", Account, errors=(Forbidden, Conflict))
def update_account(call: Call, account: str, body: AccountUpdate) -> Account:
    """Disable or enable an account, or give it quotas of its own, as an admin."""
    _require_writing_admin(call)
    database, settings = call.service.database, call.service.settings
    return manage.update_account(database, settings, call.caller, account, body)


@route("DELETE", "/v1/accounts/{account}", None, status=204, errors=(Forbidden, Conflict))
def delete_account(call: Call, account: str, query: LeavingQuery) -> None:
    """Delete an account with its keys and jobs, as an admin.

    If it owns datasets, they must be transferred or deleted. Transferred ones keep their grants.
    """
    _require_writing_admin(call)
    manage.delete_account(call.service.database, call.caller, account, query)


@route("POST", "/v1/keys", CreatedKey, status=201, errors=_KEY_ERRORS)
def create_key(call: Call, query: AccountQuery, body: NewKey) -> CreatedKey:
    """Create a key, which may be read-only, limited to some datasets, or set to expire."""
    database, settings = call.service.database, call.service.settings
    return keys.create_key(database, settings, call.caller, query.account, body)


@route("GET", "/v1/keys", Page[KeyInfo], errors=_KEY_ERRORS)
def list_keys(call: Call, query: KeysQuery) -> Page[KeyInfo]:
    """List an account's keys, without their secrets."""
    return keys.list_keys(call.service.database, call.caller, query)


@route("PATCH", "/v1/keys/{key_id}", KeyInfo, errors=_KEY_ERRORS)
def expire_key(call: Call, key_id: str, query: AccountQuery, body: Expiry) -> KeyInfo:
    """Set when a key expires."""
    database = call.service.database
    return keys.expire_key(database, call.caller, query.account, key_id, body.expires_at)


@route("DELETE", "/v1/keys/{key_id}", None, status=204, errors=_KEY_ERRORS)
def revoke_key(call: Call, key_id: str, query: AccountQuery) -> None:
    """Revoke a key for good, on every replica from the next request on."""
    keys.revoke_key(call.service.database, call.caller, query.account, key_id)


@route("GET", "/v1/usage", Usage, errors=_KEY_ERRORS)
def get_usage(call: Call, query: AccountQuery) -> Usage:
    """Show what an account uses of its quotas, and the limits on one request."""
    return manage.usage_of(call.service.database, call.service.settings, call.caller, query.account)
