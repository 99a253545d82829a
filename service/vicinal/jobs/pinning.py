"""The versions that a job works on, and what can take a job from its worker."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection, RowMapping

from vicinal.accounts import permissions
from vicinal.errors import Unavailable
from vicinal.store import versions
from vicinal.store.access import Access

_STORE_ATTEMPTS = 120


class NotMine(Exception):
    """The job was cancelled, deleted, or handed to another worker."""


class Rewritten(Exception):
    """An erasure has replaced a version that the job read, so its outcome may hold erased rows."""


def pinned(connection: Connection, job: RowMapping) -> tuple[Access, Access | None]:
    """The job's version and its test version, if its key may still read them."""
    opening = partial(permissions.open_by_id, connection, job["hash"], job["account_id"])
    test = opening(job["test_id"], job["test_version"]) if job["test_id"] else None
    return opening(job["dataset_id"], job["version"]), test


def hold(connection: Connection, version_ids: set[str]) -> None:
    """Keep an erasure off these versions until the commit."""
    if versions.existing(connection, version_ids, hold=True) != version_ids:
        raise Rewritten


def patiently(store: Callable[[], None]) -> None:
    """Wait out a restart of the database, which costs less than working the outcome out again."""
    for _ in range(_STORE_ATTEMPTS - 1):
        with suppress(Unavailable):
            return store()
        time.sleep(1)
    return store()
