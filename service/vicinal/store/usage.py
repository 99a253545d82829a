"""What an account stores: blobs, and every row that it can make. A dataset's are its owner's.

Adding all that up takes as long as there are rows. So each write only raises the account's
`charged`, which deleting never lowers, and the sum is taken again when that passes the quota.
"""

from collections.abc import Sequence
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from vicinal.errors import NotFound, Throttled
from vicinal.settings import Settings
from vicinal.store.schema import (
    accounts,
    blobs,
    datasets,
    grants,
    jobs,
    keys,
    receipts,
    tags,
    versions,
)

# With its entries in the database's indexes.
ROW_BYTES = 512
_CHARGE = (
    accounts.update()
    .where(accounts.c.id == bindparam("account_id"))
    .values(charged=accounts.c.charged + bindparam("nbytes"))
)


def size_of(*documents: Any) -> int:
    """Of a row with these documents."""
    return ROW_BYTES + sum(len(orjson.dumps(document)) for document in documents)


def charge(connection: Connection, account_id: str, nbytes: int) -> None:
    connection.execute(_CHARGE, {"account_id": account_id, "nbytes": nbytes})


def add_row(connection: Connection, settings: Settings, owner_id: str) -> None:
    """For a new tag or grant."""
    charge(connection, owner_id, ROW_BYTES)
    check(connection, settings, owner_id)


def forget(connection: Connection, account_id: str) -> None:
    """Have the next write add it all up."""
    connection.execute(accounts.update().filter_by(id=account_id).values(charged=None))


def stored_bytes(connection: Connection, account_id: str) -> int:
    def total(size: Any, *conditions: ColumnElement[bool]) -> Any:
        return select(func.coalesce(func.sum(size), 0)).where(*conditions).scalar_subquery()

    is_own = datasets.c.account_id == account_id
    own = select(datasets.c.id).where(is_own)
    parts: Sequence[Any] = [
        *(total(it.c.size, it.c.account_id == account_id) for it in (blobs, jobs, keys)),
        *(total(it.c.size, it.c.dataset_id.in_(own)) for it in (versions, receipts)),
        *(total(ROW_BYTES, it.c.dataset_id.in_(own)) for it in (tags, grants)),
        total(ROW_BYTES + func.coalesce(func.length(datasets.c.about), 0), is_own),
    ]
    return int(sum(connection.execute(select(*parts)).one()))


def check(connection: Connection, settings: Settings, account_id: str, more: int = 0) -> None:
    """Refuse what the transaction has charged, and `more`, if that passes the quota."""
    query = select(accounts.c.charged, accounts.c.storage_bytes).filter_by(id=account_id)
    if not (row := connection.execute(query.with_for_update(key_share=True)).first()):
        raise NotFound("The account has just been deleted.")
    charged, quota = row
    quota = settings.quota_storage_bytes if quota is None else quota
    if charged is None or charged + more > quota:
        charged = stored_bytes(connection, account_id)
        connection.execute(accounts.update().filter_by(id=account_id).values(charged=charged))
    if charged + more > quota:
        raise Throttled(
            f"This would make {charged + more} bytes, past the storage quota of {quota}. "
            "Delete datasets, old versions or jobs to make room.",
            retry_after=3600,
        )
