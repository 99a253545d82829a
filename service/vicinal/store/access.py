"""The one query of every request: who calls, and what they may do with which version."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import batched
from typing import Literal, NamedTuple

from sqlalchemy import Connection, Integer, String, and_, bindparam, func, or_, select

from vicinal.store.schema import Now, accounts, datasets, grants, keys, tags, versions

Role = Literal["owner", "writer", "reader"]


class Lookup(NamedTuple):
    key_hash: str
    owner: str | None = None  # the caller, if None
    name: str | None = None
    number: int | None = None
    tag: str | None = None  # With neither a number nor a tag, the latest version.


@dataclass(frozen=True)
class Caller:
    key_hash: str
    key_id: str
    account_id: str
    account: str
    admin: bool
    read_only: bool
    datasets: list[str] | None  # all that the key may reach, if it is limited
    requests_per_second: int | None = None  # the account's own quota

    @property
    def restricted(self) -> bool:
        return self.read_only or self.datasets is not None


@dataclass(frozen=True)
class Access:
    """A caller's way into one dataset. The version is 0 if the one asked for is not there."""

    caller: Caller
    role: Role
    dataset_id: str
    name: str
    owner_id: str
    owner: str
    version_id: str
    version: int
    index_id: str | None = None

    @property
    def reference(self) -> str:
        """The dataset, as the caller names it."""
        return self.name if self.role == "owner" else f"{self.owner}:{self.name}"


class Found(NamedTuple):
    caller: Caller | None
    access: Access | None


_IS_VALID = and_(
    keys.c.revoked_at.is_(None),
    or_(keys.c.expires_at.is_(None), keys.c.expires_at > Now()),
    ~accounts.c.disabled,
)
_AT_ONCE = 500
_owners = accounts.alias("owners")
_tag = bindparam("tag", type_=String)
_number = func.coalesce(bindparam("number", type_=Integer), tags.c.number, datasets.c.latest)
_RESOLVE = (
    select(
        *(keys.c.id, accounts.c.id, accounts.c.name, accounts.c.admin),
        *(keys.c.read_only, keys.c.datasets, accounts.c.requests_per_second),
        *(grants.c.role, datasets.c.id, datasets.c.name, _owners.c.id, _owners.c.name),
        *(versions.c.id, versions.c.number, versions.c.index_id),
    )
    .select_from(keys)
    .join(accounts, accounts.c.id == keys.c.account_id)
    .outerjoin(
        _owners, _owners.c.name == func.coalesce(bindparam("owner", type_=String), accounts.c.name)
    )
    .outerjoin(
        datasets, and_(datasets.c.account_id == _owners.c.id, datasets.c.name == bindparam("name"))
    )
    .outerjoin(
        grants, and_(grants.c.dataset_id == datasets.c.id, grants.c.account_id == accounts.c.id)
    )
    .outerjoin(tags, and_(tags.c.dataset_id == datasets.c.id, tags.c.name == _tag))
    .outerjoin(
        versions,
        and_(
            versions.c.dataset_id == datasets.c.id,
            versions.c.number == _number,
            or_(_tag.is_(None), tags.c.number.is_not(None)),
            ~versions.c.deleted,
        ),
    )
    .where(keys.c.hash == bindparam("key_hash"), _IS_VALID)
)


def resolve(connection: Connection, lookup: Lookup) -> Found:
    row = connection.execute(_RESOLVE, lookup._asdict()).first()
    if row is None:
        return Found(None, None)
    caller = Caller(lookup.key_hash, *row[:7])
    granted, dataset_id, name, owner_id, owner, version_id, version, index_id = row[7:]
    role: Role | None = "owner" if owner_id == caller.account_id else granted
    if dataset_id is None or role is None:
        return Found(caller, None)
    at = version_id or "", version or 0, index_id
    access = Access(caller, role, dataset_id, name, owner_id, owner, *at)
    return Found(caller, access if may_reach(caller, access.reference) else None)


def valid_among(connection: Connection, key_hashes: Collection[str]) -> set[str]:
    query, runs = select(keys.c.hash).join(accounts).where(_IS_VALID), batched(key_hashes, _AT_ONCE)
    return {it for run in runs for it in connection.scalars(query.where(keys.c.hash.in_(run)))}


def may_reach(caller: Caller, reference: str) -> bool:
    return caller.datasets is None or reference in caller.datasets
