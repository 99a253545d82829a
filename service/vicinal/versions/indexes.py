"""A dataset's index: showing it, deleting it, and asking for another once it is stale."""

from collections.abc import Collection

from sqlalchemy import Connection

from vicinal.accounts import permissions
from vicinal.dataset.description import Description, Step
from vicinal.errors import Invalid, NotFound
from vicinal.knn.approximate.building import MIN_ROWS
from vicinal.knn.approximate.index import STALE_SHARE
from vicinal.schemas.indexing import IndexResult
from vicinal.service import Service
from vicinal.store import indexes, jobs, staging
from vicinal.store.access import Access
from vicinal.store.versions import Record
from vicinal.versions.load import load

# Searching so few rows exactly costs less than any job.
_FEW_ROWS = 1000


def refusal_of(dataset: Description) -> Invalid | None:
    """Why a version cannot be indexed, if it cannot."""
    if dataset.metric == "manhattan" and not dataset.learned:
        return Invalid("An index serves sqeuclidean, cosine and learned distances, not manhattan.")
    if dataset.n_rows < MIN_ROWS:
        return Invalid(f"An index needs {MIN_ROWS} rows, but the dataset has {dataset.n_rows}.")
    return None


def get_index(service: Service, access: Access) -> IndexResult:
    with service.database.read() as connection:
        row = indexes.get(connection, access.index_id)
    if row is None or row["distance_key"] != load(service, access).distance.key:
        raise NotFound(f"No index serves version {access.version} of {access.reference!r}.")
    return IndexResult.model_validate(row["summary"])


def delete_index(service: Service, access: Access) -> None:
    with permissions.locked(service.database, access) as connection:
        for job_id in (on_their_way := jobs.active_ids(connection, access.dataset_id, "index")):
            jobs.end(connection, job_id, "cancelled")
        if not (indexes.delete_all(connection, access.dataset_id) or on_their_way):
            raise NotFound(f"Dataset {access.reference!r} has no index.")
    staging.reap(service.database)


def keep_fit(
    connection: Connection,
    service: Service,
    access: Access,
    latest: Record,
    steps: Collection[Step],
) -> None:
    """Queue an `index` job if these steps to the latest version leave the dataset's index behind.

    One that fails is not asked for again until there is as much new cause.
    """
    if not (row := indexes.newest(connection, access.dataset_id)):
        return
    drift = row["drift"] + sum(step.n_appended + step.n_deleted for step in steps)
    is_remeasured = any(step.model_changed for step in steps) and (
        latest.description.distance_key != row["distance_key"]
    )
    is_rewritten = latest.checkpoint > latest.number - len(steps)
    is_behind = drift > max(STALE_SHARE * row["n_rows"], _FEW_ROWS) or is_remeasured or is_rewritten
    if is_behind and ask_for_index(connection, service, access, latest):
        drift = 0
    indexes.set_drift(connection, row["id"], drift)


def ask_for_index(connection: Connection, service: Service, access: Access, latest: Record) -> bool:
    """False while another is on its way, which looks at the latest version when it ends."""
    if refusal_of(latest.description) or jobs.active_ids(connection, access.dataset_id, "index"):
        return False
    place = {"dataset_id": access.dataset_id, "dataset": access.reference, "version": latest.number}
    job = jobs.add(connection, access.caller, kind="index", request={}, **place)
    service.queue.enqueue(connection, job["id"], access.caller.account_id)
    return True
