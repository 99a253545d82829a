"""One attempt at one job. However many attempts run, one outcome is stored, in one commit."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, RowMapping

from vicinal.errors import NotFound, Unavailable, VicinalError
from vicinal.knn.progress import Progress
from vicinal.schemas.analyses import AnalysisRequest, ReductionRequest, TestedRequest
from vicinal.schemas.evaluation import EvaluateRequest
from vicinal.schemas.lineage import Derivation
from vicinal.schemas.problem import Problem
from vicinal.snapshot import Snapshot
from vicinal.store import accounts, blobs, jobs, versions
from vicinal.store.access import Access
from vicinal.table import Table
from vicinal.workflows import permissions, writing
from vicinal.workflows.analyses.base import Outcome
from vicinal.workflows.analyses.kinds import ANALYSES
from vicinal.workflows.drafts import Draft, Origin, draft_whole, following
from vicinal.workflows.findings import encode_rows
from vicinal.workflows.holdout import as_test_rows
from vicinal.workflows.lineage import unreduced
from vicinal.workflows.loading import load
from vicinal.workflows.service import Service

log = logging.getLogger(__name__)

_REPORT_SECONDS = 0.2
_STORE_ATTEMPTS = 120
# Options that say where an outcome goes or how it is scored, and not what it is.
_NOT_LINEAGE = {"into", "replace", "test"}


class _NotMine(Exception):
    """The job was cancelled, deleted, or handed to another worker."""


def attempt(service: Service, worker_id: str, job: RowMapping) -> None:
    """Raises only if the database is away, in which case the job is tried again later."""
    try:
        if job["attempts"] >= service.settings.job_attempts:
            raise VicinalError(
                f"The job's worker died or lost the database in each of {job['attempts']} "
                "attempts. The job may need more memory than a worker has."
            )
        with service.database.write() as connection:
            if not jobs.start(connection, job["id"], worker_id):
                return
        _run(service, job, _reporter(service, job["id"], worker_id))
    except _NotMine:
        return
    except Unavailable:
        raise
    except VicinalError as error:
        _fail(service, job["id"], error)
    except Exception:
        log.exception("A job failed.", extra={"fields": {"job": job["id"]}})
        _fail(service, job["id"], VicinalError("The job hit a fault in the service."))
    service.announce_end(job["id"])


def _fail(service: Service, job_id: str, error: VicinalError) -> None:
    with service.database.write() as connection:
        jobs.end(connection, job_id, "failed", problem=Problem.of(error).model_dump())


def _reporter(service: Service, job_id: str, worker_id: str) -> Progress:
    due, most = time.monotonic() + _REPORT_SECONDS, 0.0

    def report(done: float) -> None:
        nonlocal due, most
        if time.monotonic() < due:
            return
        most = min(max(most, float(done)), 0.99)
        with suppress(Unavailable), service.database.write() as connection:
            if not jobs.advance(connection, job_id, worker_id, most):
                raise _NotMine
        due = time.monotonic() + _REPORT_SECONDS

    return report


def _pinned(
    connection: Connection, job: RowMapping, request: AnalysisRequest
) -> tuple[Access, Access | None]:
    """The job's versions, if its key may still read them."""
    source = permissions.open_dataset(connection, job["hash"], job["dataset"], job["version"])
    test = None
    if isinstance(request, TestedRequest) and request.test:
        test = permissions.open_dataset(connection, job["hash"], request.test, job["test_version"])
    if (source.dataset_id, test and test.dataset_id) != (job["dataset_id"], job["test_id"]):
        raise NotFound("A dataset that the job uses has been deleted.")
    return source, test


def _run(service: Service, job: RowMapping, progress: Progress) -> None:
    analysis = ANALYSES[job["kind"]]
    request = analysis.request.model_validate(job["request"])
    with service.database.read() as connection:
        access, test_access = _pinned(connection, job, request)
        if isinstance(request, EvaluateRequest):
            access, request = unreduced(connection, access, request)
    source, test = load(service, access), None
    if test_access:
        tested = load(service, test_access)
        test = as_test_rows(source, tested.unaudited())
        test = replace(test, n_audited=len(tested.preaudit_labels))
    outcome = analysis.run(request, source, test, progress)
    draft = None
    if isinstance(request, ReductionRequest) and request.into and outcome.derived is not None:
        draft = _draft(service, access, source, job["kind"], request, outcome.derived)
    _patiently(lambda: _succeed(service, job, request, outcome, draft))


def _patiently(store: Callable[[], None]) -> None:
    """Wait out a restart of the database, which costs less than working the outcome out again."""
    for _ in range(_STORE_ATTEMPTS - 1):
        with suppress(Unavailable):
            return store()
        time.sleep(1)
    return store()


def _draft(
    service: Service,
    access: Access,
    source: Snapshot,
    kind: str,
    request: ReductionRequest,
    table: Table,
) -> Draft:
    with service.database.read() as connection:
        next_id = versions.get(connection, access.version_id).next_id
    derivation = Derivation(
        dataset=access.reference,
        version=access.version,
        fingerprint=source.contents.fingerprint,
        kind=kind,
        parameters=request.model_dump(mode="json", exclude=_NOT_LINEAGE),
    )
    origin = Origin(
        preparation=source.preparation,
        next_id=0 if table.ids is None else next_id,
        derived_from=derivation,
        label_column=source.contents.label_column,
        id_column=source.contents.id_column,
        file_defaults=source.contents.file_defaults,
    )
    return draft_whole(table.without_unused_categories(), origin, "derive")


def _succeed(
    service: Service,
    job: RowMapping,
    request: AnalysisRequest,
    outcome: Outcome,
    draft: Draft | None,
) -> None:
    rows = None if outcome.rows is None else encode_rows(outcome.rows)
    ending: dict[str, Any] = {
        "progress": 1.0,
        "result": outcome.result.model_dump(mode="json"),
        "warnings": [warning.model_dump() for warning in outcome.warnings],
    }
    with service.database.write() as connection:
        accounts.lock(connection, job["account_id"])
        caller = _pinned(connection, job, request)[0].caller
        if draft and isinstance(request, ReductionRequest) and request.into:
            head = writing.claim_name(connection, caller, request.into, request.replace)
            draft = following(draft, head.record) if head else draft
            writing.store(connection, service.settings, caller, request.into, head, draft)
            ending["into_version"] = draft.record.number
        if not jobs.end(connection, job["id"], "succeeded", **ending):
            raise _NotMine
        if rows:
            writing.check_storage(connection, service.settings, caller.account_id, len(rows))
            blobs.write(connection, caller.account_id, [rows], job_id=job["id"])
