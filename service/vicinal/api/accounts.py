"""Accounts, keys and usage."""

from vicinal.accounts import manage, permissions
from vicinal.api.plumbing.call import Call
from vicinal.api.plumbing.route import route
from vicinal.errors import Conflict, Forbidden, NotFound
from vicinal.schemas.accounts import (
    Account,
    AccountQuery,
    CreatedAccount,
    CreatedKey,
    Expiry,
    KeyInfo,
    KeysQuery,
    NewAccount,
    NewKey,
    Usage,
)
from vicinal.schemas.base import Page
from vicinal.schemas.queries import PageQuery

_KEY_ERRORS = (Forbidden, NotFound)


@route("POST", "/v1/accounts", CreatedAccount, status=201, errors=(Forbidden, Conflict))
def create_account(call: Call, body: NewAccount) -> CreatedAccount:
    """Create an account and its first key, as an admin."""
    permissions.require_admin(call.caller)
    permissions.require_full_key(call.caller)
    return manage.create_account(call.service.database, body)


@route("GET", "/v1/accounts", Page[Account], errors=(Forbidden,))
def list_accounts(call: Call, query: PageQuery) -> Page[Account]:
    """List all accounts, as an admin."""
    permissions.require_admin(call.caller)
    return manage.list_accounts(call.service.database, query)


@route("POST", "/v1/keys", CreatedKey, status=201, errors=_KEY_ERRORS)
def create_key(call: Call, query: AccountQuery, body: NewKey) -> CreatedKey:
    """Create a key, which may be read-only, limited to some datasets, or set to expire."""
    return manage.create_key(call.service.database, call.caller, query.account, body)


@route("GET", "/v1/keys", Page[KeyInfo], errors=_KEY_ERRORS)
def list_keys(call: Call, query: KeysQuery) -> Page[KeyInfo]:
    """List an account's keys, without their secrets."""
    return manage.list_keys(call.service.database, call.caller, query)


@route("PATCH", "/v1/keys/{key_id}", KeyInfo, errors=_KEY_ERRORS)
def expire_key(call: Call, key_id: str, query: AccountQuery, body: Expiry) -> KeyInfo:
    """Set when a key expires."""
    database = call.service.database
    return manage.expire_key(database, call.caller, query.account, key_id, body.expires_at)


@route("DELETE", "/v1/keys/{key_id}", None, status=204, errors=_KEY_ERRORS)
def revoke_key(call: Call, key_id: str, query: AccountQuery) -> None:
    """Revoke a key for good, on every replica from the next request on."""
    manage.revoke_key(call.service.database, call.caller, query.account, key_id)


@route("GET", "/v1/usage", Usage)
def get_usage(call: Call) -> Usage:
    """Show what your account uses of its quotas, and the limits on one request."""
    return manage.usage(call.service.database, call.service.settings, call.caller)
