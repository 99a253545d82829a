"""Accounts and their keys."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, RowMapping, select

from vicinal.errors import NotFound
from vicinal.store import usage
from vicinal.store.blobs import doom
from vicinal.store.schema import Now, accounts, blobs, keys, new_id


def add(connection: Connection, name: str, admin: bool) -> RowMapping:
    values = {"id": new_id(), "name": name, "admin": admin}
    return connection.execute(accounts.insert().values(values).returning(accounts)).mappings().one()


def id_of(connection: Connection, name: str) -> str | None:
    query = select(accounts.c.id).where(accounts.c.name == name)
    account_id: str | None = connection.scalar(query)
    return account_id


def get(connection: Connection, account_id: str) -> RowMapping:
    if row := connection.execute(select(accounts).filter_by(id=account_id)).mappings().first():
        return row
    raise NotFound("The account has just been deleted.")


def update(connection: Connection, account_id: str, **values: Any) -> None:
    if values:
        connection.execute(accounts.update().filter_by(id=account_id).values(values))


def delete(connection: Connection, account_id: str, sweeper_id: str) -> None:
    """With all that it has. Its blobs wait under another account to be reaped, a few at a time."""
    doom(connection, blobs.c.account_id == account_id)
    connection.execute(
        blobs.update().filter_by(account_id=account_id).values(account_id=sweeper_id)
    )
    connection.execute(accounts.delete().filter_by(id=account_id))


def page(connection: Connection, after: str, limit: int | None) -> Sequence[RowMapping]:
    query = select(accounts).where(accounts.c.name > after).order_by(accounts.c.name).limit(limit)
    return connection.execute(query).mappings().all()


def lock(connection: Connection, account_id: str) -> None:
    """Take turns with other writers to an account's datasets, jobs and quotas."""
    query = select(accounts.c.id).where(accounts.c.id == account_id)
    connection.execute(query.with_for_update(key_share=True))


def add_key(connection: Connection, account_id: str, **values: Any) -> RowMapping:
    usage.charge(connection, account_id, size := usage.size_of(values["name"], values["datasets"]))
    insert = keys.insert().values(id=new_id(), account_id=account_id, size=size, **values)
    return connection.execute(insert.returning(keys)).mappings().one()


def get_key(connection: Connection, key_id: str) -> RowMapping | None:
    return connection.execute(select(keys).filter_by(id=key_id)).mappings().first()


def page_keys(
    connection: Connection, account_id: str, after: str, limit: int
) -> Sequence[RowMapping]:
    query = select(keys).where(keys.c.account_id == account_id, keys.c.id > after)
    return connection.execute(query.order_by(keys.c.id).limit(limit)).mappings().all()


def redirect_keys(connection: Connection, account_id: str, old: str, new: str) -> None:
    """Have the keys that are limited to a dataset follow it to another name."""
    limited = keys.c.account_id == account_id, keys.c.datasets.is_not(None)
    for key_id, names in connection.execute(
        select(keys.c.id, keys.c.datasets).where(*limited)
    ).all():
        if old in names:
            renamed = list(dict.fromkeys(new if name == old else name for name in names))
            connection.execute(keys.update().filter_by(id=key_id).values(datasets=renamed))


def expire_key(
    connection: Connection, account_id: str, key_id: str, expires_at: float | None
) -> RowMapping | None:
    return _update_key(connection, account_id, key_id, expires_at=expires_at)


def revoke_key(connection: Connection, account_id: str, key_id: str) -> RowMapping | None:
    return _update_key(connection, account_id, key_id, revoked_at=Now())


def _update_key(
    connection: Connection, account_id: str, key_id: str, **values: Any
) -> RowMapping | None:
    update = keys.update().where(
        keys.c.account_id == account_id, keys.c.id == key_id, keys.c.revoked_at.is_(None)
    )
    return connection.execute(update.values(values).returning(keys)).mappings().first()
