"""The versions that a job works on, and what can take a job from its worker."""

import time
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import Connection, RowMapping

from vicinal.accounts import permissions
from vicinal.errors import NotFound, Unavailable
from vicinal.store import versions
from vicinal.store.access import Access

_STORE_ATTEMPTS = 120


class NotMine(Exception):
    """The job was cancelled, deleted, or handed to another worker."""


class Rewritten(Exception):
    """An erasure has replaced a version that the job read, so its outcome may hold erased rows."""


def pinned(connection: Connection, job: RowMapping) -> tuple[Access, Access | None]:
    """The job's version and its test version, if its key may still read them."""
    source = permissions.open_dataset(connection, job["hash"], job["dataset"], job["version"])
    test = None
    if reference := job["request"].get("test"):
        test = permissions.open_dataset(connection, job["hash"], reference, job["test_version"])
    if (source.dataset_id, test and test.dataset_id) != (job["dataset_id"], job["test_id"]):
        raise NotFound("A dataset that the job uses has been deleted.")
    return source, test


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
