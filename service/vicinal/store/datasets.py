"""Datasets, and who they are shared with."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, RowMapping, and_, case, func, or_, select

from vicinal.store import usage
from vicinal.store.access import Caller
from vicinal.store.accounts import redirect_keys
from vicinal.store.blobs import doom
from vicinal.store.schema import (
    accounts,
    blobs,
    datasets,
    derivations,
    grants,
    indexes,
    jobs,
    new_id,
    versions,
)


def add(connection: Connection, account_id: str, name: str) -> str:
    dataset_id = new_id()
    values = {"id": dataset_id, "account_id": account_id, "name": name, "latest": 0}
    connection.execute(datasets.insert(), values)
    usage.charge(connection, account_id, usage.ROW_BYTES)
    return dataset_id


def owned(connection: Connection, account_id: str) -> dict[str, str]:
    """The id of each, by name."""
    query = select(datasets.c.name, datasets.c.id).filter_by(account_id=account_id)
    return {row.name: row.id for row in connection.execute(query)}


def reference_to(connection: Connection, dataset_id: str, account_id: str) -> str | None:
    """What an account calls a dataset now."""
    query = select(_reference(account_id)).select_from(datasets.join(accounts))
    reference: str | None = connection.scalar(query.where(datasets.c.id == dataset_id))
    return reference


def _reference(account_id: str) -> ColumnElement[str]:
    shared = accounts.c.name + ":" + datasets.c.name
    return case((datasets.c.account_id == account_id, datasets.c.name), else_=shared)


def about(connection: Connection, dataset_id: str) -> str | None:
    text: str | None = connection.scalar(select(datasets.c.about).filter_by(id=dataset_id))
    return text


def set_about(connection: Connection, owner_id: str, dataset_id: str, text: str | None) -> None:
    connection.execute(datasets.update().filter_by(id=dataset_id).values(about=text))
    usage.charge(connection, owner_id, len(text or ""))


def move(connection: Connection, dataset_id: str, owner_id: str, name: str) -> None:
    """To another name or owner. The keys and jobs of all who may read it follow."""
    (old_owner_id,) = connection.scalars(select(datasets.c.account_id).filter_by(id=dataset_id))
    readers = connection.scalars(select(grants.c.account_id).filter_by(dataset_id=dataset_id))
    before = {it: reference_to(connection, dataset_id, it) for it in (old_owner_id, *readers.all())}
    connection.execute(
        datasets.update().filter_by(id=dataset_id).values(account_id=owner_id, name=name)
    )
    for account_id, old in before.items():
        redirect_keys(
            connection, account_id, str(old), str(reference_to(connection, dataset_id, account_id))
        )
    _redirect_jobs(connection, dataset_id)
    if owner_id != old_owner_id:
        revoke(connection, dataset_id, owner_id)
        own_versions = select(versions.c.id).filter_by(dataset_id=dataset_id)
        own_indexes = select(indexes.c.id).filter_by(dataset_id=dataset_id)
        is_own = or_(blobs.c.version_id.in_(own_versions), blobs.c.id.in_(own_indexes))
        connection.execute(blobs.update().where(is_own).values(account_id=owner_id))
        usage.forget(connection, owner_id)


def _redirect_jobs(connection: Connection, dataset_id: str) -> None:
    """Also those of accounts whose grant is revoked, which see them only if it comes back."""
    starters = select(jobs.c.account_id).filter_by(dataset_id=dataset_id).distinct()
    for account_id in connection.scalars(starters).all():
        own = jobs.update().filter_by(dataset_id=dataset_id, account_id=account_id)
        connection.execute(own.values(dataset=reference_to(connection, dataset_id, account_id)))


def lock_versions(connection: Connection, dataset_id: str) -> None:
    """Before any of its jobs, since a job that ends holds its versions and then its own row."""
    connection.execute(select(versions.c.id).filter_by(dataset_id=dataset_id).with_for_update())


def delete(connection: Connection, dataset_id: str) -> None:
    """Its versions, blobs, tags, grants and jobs go with it."""
    own_versions = select(versions.c.id).where(versions.c.dataset_id == dataset_id)
    reads = or_(jobs.c.dataset_id == dataset_id, jobs.c.test_id == dataset_id)
    lock_versions(connection, dataset_id)
    doom(connection, blobs.c.version_id.in_(own_versions))
    doom(connection, blobs.c.job_id.in_(select(jobs.c.id).where(reads)))
    connection.execute(datasets.delete().where(datasets.c.id == dataset_id))


def readable(account_id: str, dataset_id: ColumnElement[Any]) -> ColumnElement[bool]:
    owned = datasets.alias()
    return or_(
        dataset_id.in_(select(owned.c.id).where(owned.c.account_id == account_id)),
        dataset_id.in_(select(grants.c.dataset_id).where(grants.c.account_id == account_id)),
    )


def page(connection: Connection, caller: Caller, after: str, limit: int) -> Sequence[RowMapping]:
    """The latest version of each dataset that the caller may read, in order of its reference."""
    reference = _reference(caller.account_id).label("reference")
    latest = and_(versions.c.dataset_id == datasets.c.id, versions.c.number == datasets.c.latest)
    granted = select(grants.c.role).filter_by(
        dataset_id=datasets.c.id, account_id=caller.account_id
    )
    role = func.coalesce(granted.scalar_subquery(), "owner").label("role")
    query = (
        select(
            reference,
            role,
            datasets.c.name,
            datasets.c.about,
            accounts.c.name.label("owner"),
            versions,
        )
        .select_from(datasets.join(accounts).join(versions, latest))
        .where(readable(caller.account_id, datasets.c.id), reference > after)
    )
    if caller.datasets is not None:
        query = query.where(reference.in_(caller.datasets))
    return connection.execute(query.order_by(reference).limit(limit)).mappings().all()


def with_descendants(connection: Connection, dataset_id: str) -> Sequence[RowMapping]:
    """The dataset first, and then all that were derived from it in any account."""
    derived = select(derivations.c.dataset_id).where(derivations.c.source_id == dataset_id)
    query = select(datasets, accounts.c.name.label("owner")).join(accounts)
    query = query.where(or_(datasets.c.id == dataset_id, datasets.c.id.in_(derived)))
    return (
        connection.execute(query.order_by(datasets.c.id != dataset_id, datasets.c.id))
        .mappings()
        .all()
    )


def grant(connection: Connection, dataset_id: str, account_id: str, role: str) -> None:
    values = {"dataset_id": dataset_id, "account_id": account_id, "role": role}
    connection.execute(grants.insert(), values)


def revoke(connection: Connection, dataset_id: str, account_id: str) -> bool:
    held = and_(grants.c.dataset_id == dataset_id, grants.c.account_id == account_id)
    return connection.execute(grants.delete().where(held)).rowcount > 0


def page_grants(
    connection: Connection, dataset_id: str, after: str, limit: int
) -> Sequence[RowMapping]:
    query = (
        select(accounts.c.name.label("account"), grants.c.role)
        .select_from(grants.join(accounts))
        .where(grants.c.dataset_id == dataset_id, accounts.c.name > after)
    )
    return connection.execute(query.order_by(accounts.c.name).limit(limit)).mappings().all()
