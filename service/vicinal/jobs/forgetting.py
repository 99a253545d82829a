"""Taking erased rows out of what earlier jobs found."""

from collections.abc import Callable, Set
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import Connection, RowMapping

from vicinal.store import job_rows, jobs
from vicinal.terms import RowId, Value
from vicinal.versions.erasure import Rewrite


def _mentions(words: Set[Value], document: Any) -> bool:
    if isinstance(document, dict):
        return any(key in words or _mentions(words, value) for key, value in document.items())
    if isinstance(document, list):
        return any(_mentions(words, value) for value in document)
    return document in words


def forget_in_jobs(
    connection: Connection,
    dataset_id: str,
    found: Rewrite,
    is_erased: Callable[[Any], bool],
    own: str,
) -> int:
    """Returns how many jobs it touched. One that cannot be put right is deleted."""
    before = {record.number: record.description for record in found.records}
    left = [plan.record.description for plan in found.plans.values() if plan]
    lost = {label for each in found.gone for label in each.classes}
    lost -= {it.label for each in left for it in each.classes}
    n_touched = 0
    for job in jobs.of_dataset(connection, dataset_id):
        request, is_source = job["request"], job["dataset_id"] == dataset_id
        if job["id"] == own or (job["kind"] == "erase" and job["finished_at"] is None):
            continue
        names_rows = is_erased(request)
        if not names_rows and not (found.ids and job["finished_at"]):
            continue  # One that has not ended starts afresh on the new versions.
        is_known = not is_source or found.plans.get(job["version"]) is not None
        if names_rows or not is_known or job["state"] != "succeeded" or _names_class(job, lost):
            jobs.delete(connection, job["id"])
        elif is_source:
            _rewrite(connection, job, found, before[job["version"]].n_rows)
        n_touched += 1
    return n_touched


def _names_class(job: RowMapping, lost: Set[Value]) -> bool:
    """A class that only erased rows had may itself be a name."""
    listed = (job["result"] or {}).get("classes", [])
    return any(each["label"] in lost for each in listed) or _mentions(
        {label for label in lost if isinstance(label, str)}, [job["request"], job["result"]]
    )


def _rewrite(connection: Connection, job: RowMapping, found: Rewrite, n_rows: int) -> None:
    rows = job_rows.read(connection, job_rows.blob_of(connection, job["id"]))
    if rows.width and len(erased := found.erased[job["version"]]):
        moved = np.arange(n_rows) - erased.searchsorted(np.arange(n_rows))
        left = job_rows.renumbered(rows, pl.Series(moved).scatter(erased, None))
        job_rows.overwrite(connection, job["account_id"], job["id"], left)
    jobs.overwrite(connection, job["id"], result=_without(found.ids, job["result"]))


def _without(ids: Set[RowId], result: Any) -> Any:
    """Without the objects in its lists that have one of these ids."""
    if isinstance(result, dict):
        return {key: _without(ids, value) for key, value in result.items()}
    if isinstance(result, list):
        return [
            _without(ids, it) for it in result if not (isinstance(it, dict) and it.get("id") in ids)
        ]
    return result
