"""Storing what a job found, in the one transaction that ends it."""

from contextlib import ExitStack
from dataclasses import replace

from sqlalchemy import Connection, RowMapping

from vicinal.dataset.fitting import with_fresh_evidence
from vicinal.dataset.table import same_columns
from vicinal.dataset.version import Version
from vicinal.errors import Conflict
from vicinal.jobs.kinds.base import Outcome
from vicinal.jobs.pinning import NotMine, hold, pinned
from vicinal.schemas.analyses import JobRequest, ReductionRequest
from vicinal.service import Service
from vicinal.store import accounts, blobs, job_rows, jobs, staging, usage
from vicinal.store.access import Access
from vicinal.versions import commit
from vicinal.versions.load import load
from vicinal.versions.plan import Plan, plan_model


def add_model(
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
        if not same_columns(source.columns, latest.columns):
            raise Conflict("The dataset has other columns now than the version that was tuned.")
        assert outcome.model is not None
        model = outcome.model.carried(source.columns, latest.columns)
        if model.learned and latest.segments is not source.segments:
            model = with_fresh_evidence(model, source, latest.table())
        return plan_model(latest, head.record, model, service.settings)

    def end(connection: Connection, number: int) -> None:
        hold(connection, read)
        result = outcome.result.model_copy(update={"version": number})
        _end(connection, job, replace(outcome, result=result), number)

    commit.update(service, access, commit.Guards(also=end), plan)


def _end(connection: Connection, job: RowMapping, outcome: Outcome, version: int | None) -> None:
    result, warnings = outcome.result.model_dump(mode="json"), list(map(dict, outcome.warnings))
    ending = {"progress": 1.0, "result": result, "warnings": warnings, "into_version": version}
    if not jobs.end(connection, job["id"], "succeeded", **ending):
        raise NotMine


def succeed(
    service: Service,
    job: RowMapping,
    request: JobRequest,
    outcome: Outcome,
    plan: Plan | None,
    read: set[str],
) -> None:
    account_id, rows = job["account_id"], None
    with ExitStack() as stack:
        if plan:
            plan = stack.enter_context(commit.staged(service, account_id, plan))
        if outcome.rows is not None:
            pieces = [job_rows.encode(outcome.rows)]
            rows = stack.enter_context(
                staging.staged(service.database, account_id, pieces, service.settings)
            )
        connection = stack.enter_context(service.database.write())
        accounts.lock(connection, account_id)
        caller = pinned(connection, job)[0].caller
        hold(connection, read)
        if plan and isinstance(request, ReductionRequest) and request.into:
            head = commit.claim_name(connection, caller, request.into, request.replace)
            if head and head.access.dataset_id in (job["dataset_id"], job["test_id"]):
                raise Conflict(
                    f"A dataset that the job reads has been renamed to {request.into!r}."
                )
            plan = plan.following(head.record) if head else plan
            commit.store(connection, service, caller, request.into, head, plan)
        _end(connection, job, outcome, plan.record.number if plan else None)
        if rows:
            blobs.write(connection, account_id, rows, job_id=job["id"])
        usage.check(connection, service.settings, account_id)
