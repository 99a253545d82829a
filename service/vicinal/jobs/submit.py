"""Starting, finding and cancelling jobs."""

from sqlalchemy import Connection, RowMapping

from vicinal.accounts import permissions
from vicinal.accounts.manage import quotas_of
from vicinal.errors import Conflict, Invalid, NotFound, Throttled
from vicinal.jobs.kinds import KINDS
from vicinal.jobs.kinds.holdout import check_columns
from vicinal.jobs.lineage import unreduced
from vicinal.schemas.analyses import JobRequest, ReductionRequest, TestedRequest
from vicinal.schemas.base import Page
from vicinal.schemas.evaluation import EvaluateRequest
from vicinal.schemas.indexing import IndexRequest
from vicinal.schemas.jobs import AnyJob, Job
from vicinal.schemas.queries import PageQuery
from vicinal.service import Service
from vicinal.store import accounts, jobs, paging, receipts, staging, usage
from vicinal.store.access import Access, Caller
from vicinal.store.receipts import Ticket
from vicinal.versions import commit
from vicinal.versions.catalog import get_record
from vicinal.versions.filters import narrowed
from vicinal.versions.load import load

_QUEUE_RETRY_SECONDS = 5
# An account that is past its quota can still erase, until those jobs themselves take this much.
_ERASING_BYTES = 2**24


def start_job(
    service: Service,
    access: Access,
    request: JobRequest | IndexRequest,
    ticket: Ticket | None,
) -> AnyJob:
    """Refuse what can be refused now, then pin the versions and queue the job in one commit."""
    caller, dataset = access.caller, get_record(service, access).description
    kind = next(each for each in KINDS.values() if each.request is type(request))
    if kind.permit:
        kind.permit(service, access, request)
    if kind.check and isinstance(request, JobRequest) and request.where:
        dataset = narrowed(load(service, access), request.where)[0].description
    test = None
    if isinstance(request, TestedRequest) and request.test:
        with service.database.read() as connection:
            test = permissions.open_dataset(connection, caller.key_hash, request.test)
        check_columns(dataset, get_record(service, test).description)

    with service.database.write() as connection:
        accounts.lock(connection, caller.account_id)
        if earlier := receipts.find(connection, ticket):
            return _model(_find(connection, caller, earlier.answer["id"]))
        if isinstance(request, ReductionRequest) and request.into:
            commit.claim_name(connection, caller, request.into, request.replace)
            if request.into in (access.reference, test and test.reference):
                raise Invalid(f"into is {request.into!r}, but a job never changes what it reads.")
        if kind.check:
            kind.check(request, dataset, service.settings)
        if isinstance(request, EvaluateRequest):
            unreduced(connection, access, request)
        _check_queue(connection, service, caller)
        job = jobs.add(
            connection,
            caller,
            kind=kind.name,
            request=request.model_dump(mode="json", exclude_unset=True),
            dataset_id=access.dataset_id,
            dataset=access.reference,
            version=access.version,
            test_id=test and test.dataset_id,
            test_version=test and test.version,
        )
        service.queue.enqueue(connection, job["id"], caller.account_id)
        receipts.add_job(connection, ticket, access.dataset_id, job["id"])
        if (
            kind.name != "erase"
            or jobs.bytes_of_kind(connection, caller.account_id, "erase") > _ERASING_BYTES
        ):
            usage.check(connection, service.settings, caller.account_id)
    if service.runner:
        service.runner.wake()
    return _model(job)


def _check_queue(connection: Connection, service: Service, caller: Caller) -> None:
    quota = quotas_of(accounts.get(connection, caller.account_id), service.settings).queued_jobs
    if jobs.count_by_state(connection, caller.account_id).get("queued", 0) >= quota:
        detail = f"The account already has its quota of {quota} queued jobs."
        raise Throttled(detail, retry_after=_QUEUE_RETRY_SECONDS)


def get_job(service: Service, caller: Caller, job_id: str) -> AnyJob:
    with service.database.read() as connection:
        return _model(_find(connection, caller, job_id))


def succeeded(service: Service, caller: Caller, job_id: str) -> RowMapping:
    """The dataset and the version of a job that has findings."""
    with service.database.read() as connection:
        job = _find(connection, caller, job_id, "state", "dataset", "version")
    if (state := job["state"]) != "succeeded":
        raise Conflict(f"The job's state is {state}. Only a job that succeeded has findings.")
    return job


def list_jobs(service: Service, caller: Caller, query: PageQuery) -> Page[Job]:
    before = paging.place_of(query.cursor, paging.TIME_AND_ID, (1e18, ""))
    with service.database.read() as connection:
        found = jobs.page(connection, caller, before, query.limit + 1)
    records = [dict(job) for job in found]
    return paging.page(Job, records, query.limit, lambda job: (job["created_at"], job["id"]))


def count_jobs(service: Service) -> dict[str, int]:
    with service.database.read() as connection:
        return jobs.count_by_state(connection)


def cancel_job(service: Service, caller: Caller, job_id: str) -> AnyJob:
    """Its worker stops at its next report of progress. A job that has ended stays as it is."""
    with service.database.write() as connection:
        # An erasure that has its result has happened, and only clears up after itself.
        if _find(connection, caller, job_id)["result"] is None:
            jobs.end(connection, job_id, "cancelled")
        job = _find(connection, caller, job_id)
    service.announce_end(job_id)
    return _model(job)


def delete_job(service: Service, caller: Caller, job_id: str) -> None:
    with service.database.write() as connection:
        if _find(connection, caller, job_id, "finished_at")["finished_at"] is None:
            raise Conflict("The job has not ended. Cancel it first.")
        jobs.delete(connection, job_id)
    staging.reap(service.database)


def _find(connection: Connection, caller: Caller, job_id: str, *names: str) -> RowMapping:
    job = jobs.get(connection, caller, job_id, *names)
    if job is None:
        raise NotFound(f"There is no job {job_id!r}.")
    return job


def _model(job: RowMapping) -> AnyJob:
    return Job.model_validate(dict(job)).root
