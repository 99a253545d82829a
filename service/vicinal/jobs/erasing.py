"""Carrying out an `erase` job.

The new histories are worked out without a lock, and replace the old ones in one transaction, which
also stores the result. The job ends only once the database has let go of the old bytes, so an
attempt that finds a result has only that left to do.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import Connection, RowMapping

from vicinal.accounts import permissions
from vicinal.dataset.description import Step
from vicinal.dataset.version import Version
from vicinal.errors import Conflict, NotFound, Unavailable
from vicinal.jobs.forgetting import forget_in_jobs
from vicinal.knn.compiled import Mask
from vicinal.knn.progress import Progress
from vicinal.schemas.erasing import EraseRequest, EraseResult, Remnant, RemnantKind, Rewritten
from vicinal.service import Service
from vicinal.store import (
    accounts,
    blobs,
    datasets,
    indexes,
    jobs,
    receipts,
    staging,
    steps,
    versions,
)
from vicinal.store.access import Access
from vicinal.store.versions import Record
from vicinal.terms import RowId
from vicinal.versions.catalog import Entry, described
from vicinal.versions.erasure import Choice, Rewrite, replay, rewrite
from vicinal.versions.indexes import ask_for_index

_ATTEMPTS = 20


@dataclass(frozen=True)
class _History:
    dataset_id: str
    name: str
    owner_id: str
    owner: str
    records: list[Record]  # of the versions that have a blob


def erase(
    service: Service, job: RowMapping, access: Access, request: EraseRequest, progress: Progress
) -> None:
    """Leaves the job running, with its result."""
    for _ in range(_ATTEMPTS):
        # This process's own writers wait, and those of others make it try again.
        with service.turn(access.dataset_id):
            with service.database.frozen() as connection:
                histories = _histories(connection, access)
                eras = _eras(versions.steps(connection, access.dataset_id))
            choice = Choice(request.ids, request.where)
            rewrites = _rewrites(service, histories, eras, choice, progress)
            with ExitStack() as stack:
                for history, found in zip(histories, rewrites, strict=True):
                    _stage(service, stack, history.owner_id, found)
                connection = stack.enter_context(service.database.write())
                for owner_id in sorted({history.owner_id for history in histories}):
                    accounts.lock(connection, owner_id)
                permissions.require_owner(permissions.at_version(connection, access, None))
                if _histories(connection, access, lock=True) == histories:
                    _commit(connection, job, histories, rewrites)
                    _renew_indexes(connection, service, access, histories, rewrites)
                    return
    raise Unavailable("The datasets kept changing while they were being rewritten.")


def _stage(service: Service, stack: ExitStack, owner_id: str, found: Rewrite) -> None:
    """Outside any quota, since the new blobs take the place of larger ones."""
    for number, plan in found.plans.items():
        if plan and found.ids:
            assert not isinstance(plan.blob, blobs.Blob)
            staged = staging.staged(service.database, owner_id, plan.blob, quota=None)
            found.plans[number] = replace(plan, blob=stack.enter_context(staged))


def _renew_indexes(
    connection: Connection,
    service: Service,
    access: Access,
    histories: list[_History],
    rewrites: list[Rewrite],
) -> None:
    """A centroid may be an erased row, so indexes go. The caller's own are built again."""
    for history, found in zip(histories, rewrites, strict=True):
        if not _is_overwritten(history, found, rewrites):
            continue
        steps.delete_of_dataset(connection, history.dataset_id)
        had_index = indexes.delete_all(connection, history.dataset_id)
        if had_index and history.owner_id == access.owner_id:
            with suppress(NotFound):  # The key is limited to other datasets.
                own = permissions.open_dataset(connection, access.caller.key_hash, history.name)
                ask_for_index(connection, service, own, versions.get(connection, own.version_id))


def _is_overwritten(history: _History, found: Rewrite, rewrites: list[Rewrite]) -> bool:
    lineages = filter(None, (record.description.derived_from for record in history.records))
    return bool(found.ids) or any(
        each.is_named_by(lineage.parameters) for lineage in lineages for each in rewrites
    )


def _histories(connection: Connection, access: Access, lock: bool = False) -> list[_History]:
    """The dataset's own, and then those of all that were derived from it."""
    if lock:
        # No job can now store what it derived from them, so the look that follows misses none.
        for row in datasets.with_descendants(connection, access.dataset_id):
            datasets.lock_versions(connection, row["id"])
    return [
        _History(
            row["id"],
            row["name"],
            row["account_id"],
            row["owner"],
            versions.stored(connection, row["id"]),
        )
        for row in datasets.with_descendants(connection, access.dataset_id)
    ]


def _eras(history: dict[int, Step]) -> dict[int, int]:
    """For each version, the one that began its set of rows. A restored one rejoins its own."""
    eras: dict[int, int] = {}
    for number, step in sorted(history.items()):
        parent = step.restored or (number - 1 if step.operation == "change" else number)
        eras[number] = eras.get(parent, number)
    return eras


def _rewrites(
    service: Service,
    histories: list[_History],
    eras: dict[int, int],
    choice: Choice,
    progress: Progress,
) -> list[Rewrite]:
    """An id names one row only until the dataset is replaced, so `where` finds ids era by era."""
    own, *derived = histories
    stored = {record.number for record in own.records}
    ids: dict[int, set[RowId]] = {era: set(choice.ids or ()) for era in eras.values()}
    for record, (version, _) in (
        zip(own.records, replay(service, own.records), strict=True) if choice.where else ()
    ):
        ids[eras[record.number]] |= set(
            version.segments.ids(np.flatnonzero(choice.among_any(version))).tolist()
        )
        progress(0.1)

    def in_derived(record: Record, version: Version) -> Mask:
        """Another dataset's own rows are not the caller's to erase, whatever their ids."""
        progress(0.7)
        found = np.zeros(len(version), bool)
        for source in version.description.sources:
            if source.dataset_id == own.dataset_id and source.n_rows:
                # The rows' own values, which others may have changed, are the last resort.
                where = None if source.version in stored else choice.where
                chosen = Choice(ids[eras[source.version]], where)
                found[: source.n_rows] |= chosen.among_any(version)[: source.n_rows]
        return found

    def in_own(record: Record, version: Version) -> Mask:
        progress(0.5)
        return Choice(ids[eras[record.number]], None).among(version)

    found = [rewrite(service, own.records, in_own)]
    if found[0].plans[own.records[-1].number] is None:
        raise Conflict("That would leave no rows. Append one first, or delete the dataset instead.")
    return found + [rewrite(service, history.records, in_derived) for history in derived]


def _commit(
    connection: Connection, job: RowMapping, histories: list[_History], rewrites: list[Rewrite]
) -> None:
    def is_erased(request: dict[str, Any]) -> bool:
        return any(each.is_named_by(request) for each in rewrites)

    renewed = {
        record.description.fingerprint: plan.record.description.fingerprint
        for each in rewrites
        if each.ids
        for record in each.records
        if (plan := each.plans[record.number])
    }
    result = EraseResult(n_rows=len(rewrites[0].ids), rewritten=[], n_jobs=0, not_undone=[])
    for history, found in zip(histories, rewrites, strict=True):
        name = history.name if history.owner_id == histories[0].owner_id else None
        if rewrites[0].ids or found.ids:
            result.not_undone += [Remnant(dataset=name, what=what) for what in _remnants(history)]
        emptied = [number for number, plan in found.plans.items() if plan is None]
        if found.ids:
            held = [number for number, erased in found.erased.items() if len(erased)]
            result.rewritten.append(
                Rewritten(dataset=name, n_rows=len(found.ids), versions=held, emptied=emptied)
            )
        if history.records[-1].number in emptied:
            datasets.delete(connection, history.dataset_id)
            continue
        if _is_overwritten(history, found, rewrites):
            _overwrite(connection, history, found, renewed, is_erased)
        else:
            for record in history.records:
                if (relinked := _relinked(record, renewed, is_erased)) != record:
                    versions.describe(connection, relinked, record.id)
        result.n_jobs += forget_in_jobs(connection, history.dataset_id, found, is_erased, job["id"])
    # The request names the rows too.
    if not jobs.note(connection, job["id"], result.model_dump(mode="json")):
        raise Conflict("The job was cancelled.")


def _overwrite(
    connection: Connection,
    history: _History,
    found: Rewrite,
    renewed: dict[str, str],
    is_erased: Callable[[Any], bool],
) -> None:
    answers = {}
    for record in history.records:
        if plan := found.plans[record.number]:
            new = _relinked(plan.record, renewed, is_erased)
            versions.overwrite(connection, history.owner_id, record.id, new, plan.blob)
            dataset = described(Entry(history.name, history.owner), new)
            answers[new.number] = dataset.model_dump(exclude={"description", "role"})
        else:
            versions.drop(connection, history.dataset_id, record)
    versions.blank_freed(connection, history.dataset_id)
    receipts.rewrite(connection, history.dataset_id, answers)


def _relinked(record: Record, renewed: dict[str, str], is_erased: Callable[[Any], bool]) -> Record:
    if (lineage := record.description.derived_from) is None:
        return record
    parameters = dict(lineage.parameters)
    if is_erased(parameters):
        parameters["where"] = "erased"
    fingerprint = renewed.get(lineage.fingerprint, lineage.fingerprint)
    lineage = replace(lineage, fingerprint=fingerprint, parameters=parameters)
    return replace(record, description=replace(record.description, derived_from=lineage))


def _remnants(history: _History) -> list[RemnantKind]:
    descriptions = [record.description for record in history.records]
    found: dict[RemnantKind, bool] = {
        "preparation": True,
        "learned_distance": any(each.learned for each in descriptions),
        "prototypes": any(
            it.derived_from and it.derived_from.kind == "prototypes" for it in descriptions
        ),
    }
    return [what for what, is_there in found.items() if is_there]
