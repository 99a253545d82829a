"""Who may do what. A dataset that a caller may not read does not exist for them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from hashlib import sha256

from sqlalchemy import Connection

from vicinal.errors import Forbidden, Invalid, NotFound, Unauthenticated, Unavailable
from vicinal.schemas.base import NAME_PATTERN
from vicinal.store import accounts, datasets
from vicinal.store.access import Access, Caller, Found, Lookup, may_reach, resolve
from vicinal.store.database import Database

_REFERENCE = re.compile(f"(?:({NAME_PATTERN}):)?({NAME_PATTERN})")


def hash_key(key: str) -> str:
    return sha256(key.encode()).hexdigest()


@lru_cache(maxsize=1024)
def lookup(key_hash: str, reference: str | None = None, version: str | int | None = None) -> Lookup:
    """What to ask the database about a key, a `name` or `owner:name`, and a number or tag."""
    match = _REFERENCE.fullmatch(reference or "")
    if not match:
        return Lookup(key_hash)
    if isinstance(version, str) and not version.isdigit():
        return Lookup(key_hash, match[1], match[2], tag=version)
    return Lookup(key_hash, match[1], match[2], number=None if version is None else int(version))


def resolve_all(database: Database, lookups: list[Lookup]) -> list[Found]:
    with database.read() as connection:
        return [resolve(connection, each) for each in lookups]


def account_id_of(connection: Connection, name: str) -> str:
    account_id = accounts.id_of(connection, name)
    if account_id is None:
        raise NotFound(f"There is no account {name!r}.")
    return account_id


def caller_of(found: Found) -> Caller:
    if found.caller is None:
        raise Unauthenticated(
            "The API key is unknown, expired or revoked, or its account is disabled."
        )
    return found.caller


def access_of(found: Found, reference: str, version: str | int | None = None) -> Access:
    caller_of(found)
    if found.access is None:
        raise NotFound(f"There is no dataset {reference!r}.")
    if not found.access.version:
        raise NotFound(f"Dataset {reference!r} has no version {version!r}.")
    return found.access


def open_dataset(
    connection: Connection, key_hash: str, reference: str, version: str | int | None = None
) -> Access:
    return access_of(resolve(connection, lookup(key_hash, reference, version)), reference, version)


def open_by_id(
    connection: Connection,
    key_hash: str,
    account_id: str,
    dataset_id: str,
    version: str | int | None,
) -> Access:
    """Under whatever name it has now. It may be renamed between the two looks, but hardly twice."""
    for _ in range(2):
        reference = datasets.reference_to(connection, dataset_id, account_id)
        found = resolve(connection, lookup(key_hash, reference, version))
        caller_of(found)
        if reference and found.access and found.access.dataset_id == dataset_id:
            return access_of(found, reference, version)
    raise NotFound("The dataset has just been deleted, or is no longer shared with you.")


def at_version(connection: Connection, access: Access, version: str | int | None) -> Access:
    """The same dataset at another version, or at its latest, if the caller may still read it."""
    caller = access.caller
    return open_by_id(connection, caller.key_hash, caller.account_id, access.dataset_id, version)


@contextmanager
def locked(database: Database, access: Access) -> Iterator[Connection]:
    """A transaction in which the caller may still write, and no one else writes, to a dataset."""
    require_writer(access)
    with database.write() as connection:
        accounts.lock(connection, access.owner_id)
        require_writer(now := at_version(connection, access, None))
        if now.owner_id != access.owner_id:
            raise Unavailable("The dataset has just passed to another owner.", retry_after=1)
        yield connection


def require_writer(access: Access) -> None:
    _require_writing_key(access.caller)
    if access.role == "reader":
        raise Forbidden(f"Dataset {access.reference!r} is shared with you for reading only.")


def require_owner(access: Access) -> None:
    _require_writing_key(access.caller)
    if access.role != "owner":
        raise Forbidden(f"Only the owner of dataset {access.reference!r} may do this.")


def require_creator(caller: Caller, name: str) -> None:
    _require_writing_key(caller)
    if ":" in name:
        raise Invalid(f"A new dataset is your own, so it cannot be named {name!r}.")
    if not may_reach(caller, name):
        raise Forbidden(f"This key is limited to other datasets than {name!r}.")


def require_full_key(caller: Caller) -> None:
    """Or else a restricted key could hand out more than it has."""
    if caller.restricted:
        raise Forbidden("This needs a key that is neither read-only nor limited to datasets.")


def require_admin(caller: Caller) -> None:
    if not caller.admin or caller.datasets is not None:
        raise Forbidden("This needs an admin's key that is not limited to datasets.")


def _require_writing_key(caller: Caller) -> None:
    if caller.read_only:
        raise Forbidden("This key is read-only.")
