"""What an account stores: blobs, and every row that it can make. A dataset's are its owner's.

Adding all that up takes as long as there are rows. So each write only raises the account's
`charged`, which deleting never lowers, and the sum is taken again when that passes the quota.
"""

from collections.abc import Sequence
from functools import cache, reduce
from operator import add
from typing import Any, NamedTuple

import orjson
from sqlalchemy import ColumnElement, Connection, Select, bindparam, func, select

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


class Holding(NamedTuple):
    n_bytes: int
    n_datasets: int


@cache
def _holdings() -> Select[Any, Any, Any]:
    def total(size: Any, condition: ColumnElement[bool]) -> Any:
        return select(func.coalesce(func.sum(size), 0)).where(condition).scalar_subquery()

    is_own = datasets.c.account_id == accounts.c.id
    own = select(datasets.c.id).where(is_own).correlate(accounts)
    parts = [
        *(total(it.c.size, it.c.account_id == accounts.c.id) for it in (blobs, jobs, keys)),
        *(total(it.c.size, it.c.dataset_id.in_(own)) for it in (versions, receipts)),
        *(total(ROW_BYTES, it.c.dataset_id.in_(own)) for it in (tags, grants)),
        total(ROW_BYTES + func.coalesce(func.length(datasets.c.about), 0), is_own),
    ]
    chosen = accounts.c.id.in_(bindparam("account_ids", expanding=True))
    return select(accounts.c.id, reduce(add, parts), total(1, is_own)).where(chosen)


def holdings(connection: Connection, account_ids: Sequence[str]) -> dict[str, Holding]:
    """Nothing, for an account that has just been deleted."""
    rows = connection.execute(_holdings(), {"account_ids": account_ids})
    found = {each: Holding(int(n_bytes), n_datasets) for each, n_bytes, n_datasets in rows}
    return dict.fromkeys(account_ids, Holding(0, 0)) | found


def check(connection: Connection, settings: Settings, account_id: str, more: int = 0) -> None:
    """Refuse what the transaction has charged, and `more`, if that passes the quota."""
    query = select(accounts.c.charged, accounts.c.storage_bytes).filter_by(id=account_id)
    if not (row := connection.execute(query.with_for_update(key_share=True)).first()):
        raise NotFound("The account has just been deleted.")
    charged, quota = row
    quota = settings.quota_storage_bytes if quota is None else quota
    if charged is None or charged + more > quota:
        charged = holdings(connection, [account_id])[account_id].n_bytes
        connection.execute(accounts.update().filter_by(id=account_id).values(charged=charged))
    if charged + more > quota:
        raise Throttled(
            f"This would make {charged + more} bytes, past the storage quota of {quota}. "
            "Delete datasets, old versions or jobs to make room.",
            retry_after=3600,
        )
