"""Committing a new version: whole or not at all, once, and on top of the one it was planned on."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlalchemy import Connection

from vicinal import scratch
from vicinal.accounts import permissions
from vicinal.errors import Conflict, NotFound, Unavailable
from vicinal.knn.progress import Progress, unwatched
from vicinal.schemas.datasets import Dataset, ImportedDataset
from vicinal.service import Service
from vicinal.store import accounts, blobs, datasets, receipts, staging, usage, versions
from vicinal.store.access import Access, Caller, resolve
from vicinal.store.preconditions import Preconditions
from vicinal.store.receipts import Receipt, Ticket
from vicinal.store.versions import Record
from vicinal.versions.catalog import Entry, described, entry_of
from vicinal.versions.indexes import keep_fit
from vicinal.versions.plan import Plan

_ATTEMPTS = 200


@dataclass(frozen=True)
class Guards:
    """What may stop a write: its conditions, its Idempotency-Key, being a dry run, or its job."""

    preconditions: Preconditions = field(default_factory=Preconditions)
    ticket: Ticket | None = None
    dry_run: bool = False
    # Runs in the write's own transaction, with the new version's number, and may raise.
    also: Callable[[Connection, int], None] | None = None
    # Raises if its client has hung up, and is asked until the last moment.
    progress: Progress = unwatched


class Head(NamedTuple):
    """The latest version of a dataset that the caller may write to."""

    access: Access
    record: Record


def _head_of(connection: Connection, access: Access) -> Head:
    permissions.require_writer(access)
    return Head(access, versions.get(connection, access.version_id))


def claim_name(
    connection: Connection,
    caller: Caller,
    name: str,
    replace: bool = False,
    preconditions: Preconditions | None = None,
) -> Head | None:
    """Check that the caller may put a dataset under this name. Returns what is there now."""
    found = resolve(connection, permissions.lookup(caller.key_hash, name))
    permissions.require_creator(permissions.caller_of(found), name)
    head = _head_of(connection, found.access) if found.access else None
    if preconditions:
        preconditions.check("the dataset", head and head.record)
    if head and not replace:
        raise Conflict(f"There is already a dataset {name!r}.")
    return head


def create(
    service: Service, caller: Caller, name: str, guards: Guards, planner: Callable[[], Plan]
) -> Dataset:
    """Store the first version of a dataset."""
    permissions.require_creator(caller, name)
    with service.database.frozen() as connection:
        if earlier := _replayed(connection, guards):
            return earlier
        claim_name(connection, caller, name, preconditions=guards.preconditions)
    plan = planner()
    answer = _answer(Entry(name, caller.account), plan, guards)
    if guards.dry_run:
        return answer
    with staged(service, caller.account_id, plan) as plan, service.database.write() as connection:
        accounts.lock(connection, caller.account_id)
        if earlier := _replayed(connection, guards):
            return earlier
        claim_name(connection, caller, name, preconditions=guards.preconditions)
        dataset_id = store(connection, service, caller, name, None, plan)
        _sign(
            connection, service, guards, caller.account_id, Receipt(dataset_id, answer.model_dump())
        )
    return answer


def update(
    service: Service, access: Access, guards: Guards, planner: Callable[[Head], Plan]
) -> Dataset:
    """Store the next version of a dataset, planning it again whenever another lands first."""
    permissions.require_writer(access)
    with service.turn(access.dataset_id):
        for attempt in range(_ATTEMPTS):
            if answer := _try_update(service, access, guards, planner):
                return answer
            time.sleep(random.uniform(0, 0.002 * min(attempt, 20)))
    raise Unavailable("Too many writers are changing this dataset at once.", retry_after=1)


def _try_update(
    service: Service,
    access: Access,
    guards: Guards,
    planner: Callable[[Head], Plan],
) -> Dataset | None:
    with service.database.frozen() as connection:
        head = _head_of(connection, permissions.at_version(connection, access, None))
        entry = entry_of(connection, head.access)
        if earlier := _replayed(connection, guards):
            return earlier
    guards.preconditions.check("the dataset", head.record)
    plan = planner(head)
    answer = _answer(entry, plan, guards)
    if guards.dry_run:
        return answer
    owner_id = head.access.owner_id
    # Large rows are not kept, as the next reader maps them from a file that all processes share.
    is_large = scratch.is_large(blobs.size_of(plan.blob))
    with staged(service, owner_id, plan) as plan, service.database.write() as connection:
        accounts.lock(connection, owner_id)
        now = permissions.at_version(connection, access, None)
        if replace(now, index_id=head.access.index_id) != head.access:
            return None
        store(connection, service, now.caller, now.reference, head._replace(access=now), plan)
        if guards.also:
            guards.also(connection, plan.record.number)
        _sign(connection, service, guards, owner_id, Receipt(now.dataset_id, answer.model_dump()))
    if plan.version is not None and not is_large:
        service.cache.put(plan.record.id, plan.version, superseding=head.record.id)
    return answer


def _sign(
    connection: Connection, service: Service, guards: Guards, owner_id: str, receipt: Receipt
) -> None:
    receipts.add_version(connection, guards.ticket, owner_id, receipt)
    usage.check(connection, service.settings, owner_id)
    guards.progress(1)


@contextmanager
def staged(service: Service, owner_id: str, plan: Plan) -> Iterator[Plan]:
    """The plan with any large blob written, so that `store` has little left to do."""
    assert not isinstance(plan.blob, blobs.Blob)
    with staging.staged(service.database, owner_id, plan.blob, service.settings) as blob:
        yield replace(plan, blob=blob)


def store(
    connection: Connection,
    service: Service,
    caller: Caller,
    name: str,
    head: Head | None,
    plan: Plan,
) -> str:
    """Write a plan on top of `head`, or as a new dataset. The owner's account must be locked,
    and its usage checked afterwards.
    """
    owner_id, record = head.access.owner_id if head else caller.account_id, plan.record
    dataset_id = head.access.dataset_id if head else datasets.add(connection, owner_id, name)
    index_id = head.access.index_id if head and record.checkpoint < record.number else None
    versions.add(connection, owner_id, dataset_id, record, plan.blob, index_id, caller.account)
    if head:
        keep_fit(connection, service, head.access, record, [record.step])
    return dataset_id


def _answer(entry: Entry, plan: Plan, guards: Guards) -> Dataset:
    dataset = described(entry, plan.record)
    dataset.warnings += plan.warnings
    if plan.reading is None:
        return dataset
    return ImportedDataset(**dict(dataset), reading=plan.reading, dry_run=guards.dry_run)


def _replayed(connection: Connection, guards: Guards) -> Dataset | None:
    if not (receipt := receipts.find(connection, guards.ticket)):
        return None
    answer, classes = receipt.answer, []
    with suppress(NotFound):  # The version has been deleted since.
        record = versions.numbered(connection, receipt.dataset_id, answer["version"])
        classes = record.description.classes
    model = ImportedDataset if "reading" in answer else Dataset
    return model.model_validate({"classes": classes} | answer)
