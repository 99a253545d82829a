"""Starting and following jobs, and reading what they found."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from vicinal.api.plumbing.call import Call
from vicinal.api.plumbing.operation import route
from vicinal.api.plumbing.replies import CSV, SVG, Reply, download, picture, reply
from vicinal.errors import Conflict, Forbidden, StorageFull, TooLarge, Unavailable
from vicinal.jobs import results, submit
from vicinal.schemas.analyses import JobRequest
from vicinal.schemas.audit import AuditRequest
from vicinal.schemas.base import Page
from vicinal.schemas.cells import CellErrorsRequest
from vicinal.schemas.evaluation import EvaluateRequest
from vicinal.schemas.geometry import JobPictureQuery
from vicinal.schemas.jobs import (
    AnyJob,
    AuditJob,
    CellErrorsJob,
    CondenseJob,
    EditJob,
    EvaluateJob,
    Job,
    JobRow,
    JobRowsQuery,
    PrototypesJob,
    RowSelection,
)
from vicinal.schemas.queries import PageQuery, StartQuery, WaitQuery
from vicinal.schemas.reductions import CondenseRequest, EditRequest, PrototypesRequest
from vicinal.store.access import Access

_FIRST_POLL_SECONDS, _LAST_POLL_SECONDS = 0.05, 0.5
_STARTS = {"status": 202, "errors": (Forbidden, Conflict), "headers": ("Idempotency-Key",)}


async def _start(call: Call, access: Access, query: StartQuery, body: JobRequest) -> Reply:
    job = await call.offload(submit.start_job, call.service, access, body, call.ticket())
    if query.wait:
        # The job is queued whatever cuts the wait short, and a 503 would invite a second one.
        with suppress(Unavailable, asyncio.CancelledError):
            job = await _wait(call, job.id, query.wait)
    return reply(job, 202, {"Location": f"/v1/jobs/{job.id}"})


async def _wait(call: Call, job_id: str, seconds: float) -> AnyJob:
    """Hold no thread and no connection between looks."""
    deadline, pause = time.monotonic() + seconds, _FIRST_POLL_SECONDS
    ending = call.service.ending(job_id)
    ended_here = asyncio.wrap_future(ending)
    while True:
        job = await call.offload(submit.get_job, call.service, call.caller, job_id)
        left = deadline - time.monotonic()
        if job.ended or left <= 0:
            return job
        if ended_here.done():
            await asyncio.sleep(min(pause, left))
        await asyncio.wait([ended_here], timeout=min(pause, left))
        pause = min(1.3 * pause, _LAST_POLL_SECONDS)


@route("POST", "/v1/datasets/{name}/condense", CondenseJob, **_STARTS)
async def condense(call: Call, access: Access, query: StartQuery, body: CondenseRequest) -> Reply:
    """Keep only the rows that 1-NN needs."""
    return await _start(call, access, query, body)


@route("POST", "/v1/datasets/{name}/edit", EditJob, **_STARTS)
async def edit(call: Call, access: Access, query: StartQuery, body: EditRequest) -> Reply:
    """Remove the rows that their neighbors contradict."""
    return await _start(call, access, query, body)


@route("POST", "/v1/datasets/{name}/prototypes", PrototypesJob, **_STARTS)
async def prototypes(
    call: Call, access: Access, query: StartQuery, body: PrototypesRequest
) -> Reply:
    """Replace the rows with a few that are placed to classify as well."""
    return await _start(call, access, query, body)


@route("POST", "/v1/datasets/{name}/cell-errors", CellErrorsJob, **_STARTS)
async def cell_errors(
    call: Call, access: Access, query: StartQuery, body: CellErrorsRequest
) -> Reply:
    """Find which Voronoi cells make the errors, and why."""
    return await _start(call, access, query, body)


@route("POST", "/v1/datasets/{name}/evaluate", EvaluateJob, **_STARTS)
async def evaluate(call: Call, access: Access, query: StartQuery, body: EvaluateRequest) -> Reply:
    """Measure the error for several k, and bound the Bayes error."""
    return await _start(call, access, query, body)


@route("POST", "/v1/datasets/{name}/audit", AuditJob, **_STARTS)
async def audit(call: Call, access: Access, query: StartQuery, body: AuditRequest) -> Reply:
    """Rank the rows by how likely their label is wrong."""
    return await _start(call, access, query, body)


@route("GET", "/v1/jobs", Page[Job])
def list_jobs(call: Call, query: PageQuery) -> Page[Job]:
    """List your jobs, newest first."""
    return submit.list_jobs(call.service, call.caller, query)


@route("GET", "/v1/jobs/{job_id}", Job)
async def get_job(call: Call, job_id: str, query: WaitQuery) -> AnyJob:
    """Get a job's state, progress and result."""
    return await _wait(call, job_id, query.wait)


@route("POST", "/v1/jobs/{job_id}/cancel", Job, errors=(StorageFull,))
def cancel_job(call: Call, job_id: str) -> AnyJob:
    """Cancel a job. One that has ended stays as it is."""
    return submit.cancel_job(call.service, call.caller, job_id)


@route("GET", "/v1/jobs/{job_id}/rows", Page[JobRow], errors=(Conflict,))
def list_job_rows(call: Call, job_id: str, query: JobRowsQuery) -> dict[str, Any]:
    """Read what a job found about each row, sorted and filtered."""
    return results.list_rows(call.service, call.caller, job_id, query)


@route("GET", "/v1/jobs/{job_id}/rows.csv", (CSV,), errors=(Conflict,))
def export_job_rows(call: Call, job_id: str, query: RowSelection) -> Reply:
    """Download what a job found about each row, as CSV."""
    chunks = results.export_rows(call.service, call.caller, job_id, query)
    return download(chunks, CSV, f"{job_id}.csv")


@route("GET", "/v1/jobs/{job_id}/picture.svg", (SVG,), errors=(Conflict, TooLarge))
def draw_job(call: Call, job_id: str, query: JobPictureQuery) -> Reply:
    """Draw what a job found."""
    return picture(results.picture(call.service, call.caller, job_id, query))
