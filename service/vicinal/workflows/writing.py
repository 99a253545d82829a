"""Committing a new version: whole or not at all, once, and on top of the one it was drafted on."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection

from vicinal.errors import Conflict, Throttled, Unavailable
from vicinal.settings import Settings
from vicinal.store import accounts, blobs, datasets, receipts, versions
from vicinal.store.access import Access, Caller, resolve
from vicinal.store.receipts import Ticket
from vicinal.store.versions import Record
from vicinal.workflows import permissions
from vicinal.workflows.drafts import Draft
from vicinal.workflows.preconditions import Preconditions
from vicinal.workflows.service import Service

_ATTEMPTS = 200


@dataclass(frozen=True)
class Guards:
    """A write's conditions and Idempotency-Key."""

    preconditions: Preconditions = field(default_factory=Preconditions)
    ticket: Ticket | None = None


class Head(NamedTuple):
    """The latest version of a dataset that the caller may write to."""

    access: Access
    record: Record


class Overtaken(Exception):
    """Another writer committed first, so the draft must be made again."""


def head_of(connection: Connection, caller: Caller, reference: str) -> Head:
    access = permissions.open_dataset(connection, caller.key_hash, reference)
    permissions.require_writer(access)
    return Head(access, versions.get(connection, access.version_id))


def claim_name(connection: Connection, caller: Caller, name: str, replace: bool) -> Head | None:
    """Check that the caller may put a dataset under this name. Returns what is there now."""
    found = resolve(connection, permissions.lookup(caller.key_hash, name))
    permissions.require_creator(permissions.caller_of(found), name)
    if found.access and not replace:
        raise Conflict(f"There is already a dataset {name!r}.")
    return head_of(connection, caller, name) if found.access else None


def _claim_new(connection: Connection, caller: Caller, name: str, guards: Guards) -> None:
    if guards.preconditions:
        head = claim_name(connection, caller, name, replace=True)
        guards.preconditions.check("the dataset", head and head.record)
    claim_name(connection, caller, name, replace=False)


def create(
    service: Service, caller: Caller, name: str, guards: Guards, plan: Callable[[], Draft]
) -> dict[str, Any]:
    """Store the first version of a dataset, and return the answer."""
    permissions.require_creator(caller, name)
    with service.database.frozen() as connection:
        if earlier := receipts.find(connection, guards.ticket):
            return earlier
        _claim_new(connection, caller, name, guards)
    draft = plan()
    answer = describe(name, caller.account, draft)
    if draft.answer.get("dry_run"):
        return answer
    with service.database.write() as connection:
        accounts.lock(connection, caller.account_id)
        if earlier := receipts.find(connection, guards.ticket):
            return earlier
        _claim_new(connection, caller, name, guards)
        dataset_id = store(connection, service.settings, caller, name, None, draft)
        receipts.add(connection, guards.ticket, dataset_id, answer)
    return answer


def update(
    service: Service, access: Access, guards: Guards, plan: Callable[[Head], Draft]
) -> dict[str, Any]:
    """Store the next version of a dataset, drafting it again whenever another lands first."""
    permissions.require_writer(access)
    with service.turn(access.dataset_id):
        for attempt in range(_ATTEMPTS):
            try:
                return _update_once(service, access.caller, access.reference, guards, plan)
            except Overtaken:
                time.sleep(random.uniform(0, 0.002 * min(attempt, 20)))
    raise Unavailable("Too many writers are changing this dataset at once.", retry_after=1)


def _update_once(
    service: Service, caller: Caller, reference: str, guards: Guards, plan: Callable[[Head], Draft]
) -> dict[str, Any]:
    with service.database.frozen() as connection:
        head = head_of(connection, caller, reference)
        if earlier := receipts.find(connection, guards.ticket):
            return earlier
    guards.preconditions.check("the dataset", head.record)
    draft = plan(head)
    answer = describe(head.access.name, head.access.owner, draft)
    if draft.answer.get("dry_run"):
        return answer
    with service.database.write() as connection:
        accounts.lock(connection, head.access.owner_id)
        if permissions.open_dataset(connection, caller.key_hash, reference) != head.access:
            raise Overtaken
        store(connection, service.settings, caller, reference, head, draft)
        receipts.add(connection, guards.ticket, head.access.dataset_id, answer)
    if draft.snapshot is not None:
        service.cache.put(draft.record.id, draft.snapshot, superseding=head.record.id)
    return answer


def store(
    connection: Connection,
    settings: Settings,
    caller: Caller,
    name: str,
    head: Head | None,
    draft: Draft,
) -> str:
    """Write a draft on top of `head`, or as a new dataset. The owner's account must be locked."""
    owner_id = head.access.owner_id if head else caller.account_id
    check_storage(connection, settings, owner_id, blobs.size_of(draft.blob))
    dataset_id = head.access.dataset_id if head else datasets.add(connection, owner_id, name)
    versions.add(connection, owner_id, dataset_id, draft.record, draft.blob)
    return dataset_id


def check_storage(connection: Connection, settings: Settings, account_id: str, nbytes: int) -> None:
    if blobs.bytes_used(connection, account_id) + nbytes > settings.quota_storage_bytes:
        raise Throttled(
            f"{nbytes} more bytes would pass the storage quota of {settings.quota_storage_bytes}. "
            "Delete datasets or old versions to make room.",
            retry_after=3600,
        )


def describe(name: str, owner: str, draft: Draft) -> dict[str, Any]:
    identity = {"name": name, "owner": owner, "version": draft.record.number}
    return identity | draft.record.contents.model_dump() | draft.answer
