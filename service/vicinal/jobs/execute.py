"""One attempt at one job. However many attempts run, one outcome is stored, in one commit."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import polars as pl
from sqlalchemy import Connection, RowMapping

from vicinal.accounts import permissions
from vicinal.dataset.fitting import with_fresh_evidence
from vicinal.dataset.table import same_columns
from vicinal.dataset.version import Version
from vicinal.errors import Conflict, NotFound, Unavailable, VicinalError
from vicinal.jobs.deriving import plan_derived
from vicinal.jobs.erasing import erase
from vicinal.jobs.kinds import KINDS
from vicinal.jobs.kinds.base import Outcome
from vicinal.jobs.kinds.holdout import holdout_of
from vicinal.jobs.lineage import unreduced
from vicinal.knn.progress import Progress
from vicinal.schemas.analyses import JobRequest, ReductionRequest, TestedRequest
from vicinal.schemas.erasing import EraseRequest
from vicinal.schemas.evaluation import EvaluateRequest
from vicinal.schemas.problem import Problem
from vicinal.service import Service
from vicinal.store import accounts, blobs, job_rows, jobs, versions
from vicinal.store.access import Access
from vicinal.versions import commit
from vicinal.versions.filters import narrowed
from vicinal.versions.load import load, load_indexed
from vicinal.versions.plan import Plan, plan_model

log = logging.getLogger(__name__)

_REPORT_SECONDS = 0.2
_STORE_ATTEMPTS = 120


class _NotMine(Exception):
    """The job was cancelled, deleted, or handed to another worker."""


class _Rewritten(Exception):
    """An erasure has replaced a version that the job read, so its outcome may hold erased rows."""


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
        progress = _reporter(service, job["id"], worker_id)
        if job["kind"] == "erase":
            _erase(service, job, progress)
        else:
            _run_until_stored(service, job, progress)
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


def _run_until_stored(service: Service, job: RowMapping, progress: Progress) -> None:
    while True:
        with suppress(_Rewritten):
            return _run(service, job, progress)


def _erase(service: Service, job: RowMapping, progress: Progress) -> None:
    if job["result"] is None:
        request = EraseRequest.model_validate(job["request"])
        with service.database.read() as connection:
            access = _pinned(connection, job, request)[0]
        erase(service, job, access, request, progress)
    service.sweep()
    service.database.scrub()
    with service.database.write() as connection:
        jobs.end(connection, job["id"], "succeeded", progress=1.0)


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
    connection: Connection, job: RowMapping, request: JobRequest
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
    kind = KINDS[job["kind"]]
    request = kind.request.model_validate(job["request"])
    with service.database.read() as connection:
        access, test_access = _pinned(connection, job, request)
        if isinstance(request, EvaluateRequest):
            access, request = unreduced(connection, access, request)
    source, indices = narrowed(
        (load if request.where else load_indexed)(service, access), request.where
    )
    test = holdout_of(source, load(service, test_access)) if test_access else None
    assert kind.run is not None
    outcome = kind.run(request, source, test, service.settings, progress)
    if indices is not None and outcome.rows is not None:
        outcome = replace(outcome, rows=job_rows.renumbered(outcome.rows, pl.Series(indices)))
    read = {each.version_id for each in (access, test_access) if each}
    if outcome.model:
        _patiently(lambda: _add_model(service, job, access, source, outcome, read))
        return
    plan = None
    if isinstance(request, ReductionRequest) and request.into and outcome.derived is not None:
        plan = plan_derived(service, access, source, kind.name, request, outcome.derived)
    _patiently(lambda: _succeed(service, job, request, outcome, plan, read))


def _patiently(store: Callable[[], None]) -> None:
    """Wait out a restart of the database, which costs less than working the outcome out again."""
    for _ in range(_STORE_ATTEMPTS - 1):
        with suppress(Unavailable):
            return store()
        time.sleep(1)
    return store()


def _add_model(
    service: Service,
    job: RowMapping,
    access: Access,
    source: Version,
    outcome: Outcome,
    read: set[str],
) -> None:
    """On top of the latest version, so that rows which arrived meanwhile stay."""

    def plan(head: commit.Head) -> Plan:
        latest = load(service, head.access)
        if head.access.dataset_id != access.dataset_id:
            raise NotFound("A dataset that the job uses has been deleted.")
        if not same_columns(source.columns, latest.columns):
            raise Conflict("The dataset has other columns now than the version that was tuned.")
        assert outcome.model is not None
        model = outcome.model.carried(source.columns, latest.columns)
        if latest is not source:
            model = with_fresh_evidence(model, source, latest.table())
        return plan_model(latest, head.record, model, service.settings)

    def end(connection: Connection, number: int) -> None:
        _hold(connection, read)
        result = outcome.result.model_copy(update={"version": number})
        _end(connection, job, replace(outcome, result=result), number)

    commit.update(service, access, commit.Guards(also=end), plan)


def _hold(connection: Connection, version_ids: set[str]) -> None:
    if versions.existing(connection, version_ids, hold=True) != version_ids:
        raise _Rewritten


def _end(connection: Connection, job: RowMapping, outcome: Outcome, version: int | None) -> None:
    result, warnings = outcome.result.model_dump(mode="json"), list(map(dict, outcome.warnings))
    ending = {"progress": 1.0, "result": result, "warnings": warnings, "into_version": version}
    if not jobs.end(connection, job["id"], "succeeded", **ending):
        raise _NotMine


def _succeed(
    service: Service,
    job: RowMapping,
    request: JobRequest,
    outcome: Outcome,
    plan: Plan | None,
    read: set[str],
) -> None:
    rows = None if outcome.rows is None else job_rows.encode(outcome.rows)
    with service.database.write() as connection:
        accounts.lock(connection, job["account_id"])
        caller = _pinned(connection, job, request)[0].caller
        _hold(connection, read)
        if plan and isinstance(request, ReductionRequest) and request.into:
            head = commit.claim_name(connection, caller, request.into, request.replace)
            plan = plan.following(head.record) if head else plan
            commit.store(connection, service.settings, caller, request.into, head, plan)
        _end(connection, job, outcome, plan.record.number if plan else None)
        if rows:
            commit.check_storage(connection, service.settings, caller.account_id, len(rows))
            blobs.write(connection, caller.account_id, [rows], job_id=job["id"])
