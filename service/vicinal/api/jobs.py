"""Starting and following jobs, and reading what they found."""

import asyncio
import time
from contextlib import suppress
from typing import Any, get_args

from vicinal.api.plumbing.call import Call
from vicinal.api.plumbing.replies import CSV, SVG, Reply, download, picture, reply
from vicinal.api.plumbing.route import route
from vicinal.errors import Conflict, Forbidden, StorageFull, Unavailable
from vicinal.jobs import results, submit
from vicinal.jobs.kinds import KINDS
from vicinal.jobs.kinds.base import JobKind
from vicinal.schemas.base import Page
from vicinal.schemas.geometry import JobPictureQuery
from vicinal.schemas.jobs import AnyJob, Job, JobRow, JobRowsQuery, RowSelection
from vicinal.schemas.queries import PageQuery, StartQuery, WaitQuery
from vicinal.store.access import Access

_FIRST_POLL_SECONDS, _LAST_POLL_SECONDS = 0.05, 0.5
_JOB_MODELS = {get_args(job.__annotations__["kind"])[0]: job for job in get_args(AnyJob)}


def _starting_route(kind: JobKind[Any]) -> route:
    async def start(call: Call, access: Access, query: StartQuery, body: Any) -> Reply:
        job = await call.offload(submit.start_job, call.service, access, body, call.ticket())
        if query.wait:
            # The job is queued whatever cuts the wait short, and a 503 would invite a second one.
            with suppress(Unavailable, asyncio.CancelledError):
                job = await _wait(call, job.id, query.wait)
        location = f"{call.service.settings.path_prefix}/v1/jobs/{job.id}"
        return reply(job, 202, {"Location": location})

    start.__name__, start.__doc__ = kind.name.replace("-", "_"), kind.summary
    start.__annotations__["body"] = kind.request
    path, answer = f"/v1/datasets/{{name}}/{kind.name}", _JOB_MODELS[kind.name]
    return route("POST", path, answer, 202, (Forbidden, Conflict), ("Idempotency-Key",))(start)


STARTING_ROUTES = [_starting_route(kind) for kind in KINDS.values()]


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


@route("DELETE", "/v1/jobs/{job_id}", None, status=204, errors=(Conflict, StorageFull))
def delete_job(call: Call, job_id: str) -> None:
    """Delete a job that has ended, with its rows. What it stored as a dataset stays."""
    submit.delete_job(call.service, call.caller, job_id)


@route("GET", "/v1/jobs/{job_id}/rows", Page[JobRow], errors=(Conflict,))
def list_job_rows(call: Call, job_id: str, query: JobRowsQuery) -> dict[str, Any]:
    """Read what a job found about each row, sorted and filtered."""
    return results.list_rows(call.service, call.caller, job_id, query)


@route("GET", "/v1/jobs/{job_id}/rows.csv", (CSV,), errors=(Conflict,))
def export_job_rows(call: Call, job_id: str, query: RowSelection) -> Reply:
    """Download what a job found about each row, as CSV."""
    chunks = results.export_rows(call.service, call.caller, job_id, query)
    return download(chunks, CSV, f"{job_id}.csv")


@route("GET", "/v1/jobs/{job_id}/picture.svg", (SVG,), errors=(Conflict,))
def draw_job(call: Call, job_id: str, query: JobPictureQuery) -> Reply:
    """Draw what a job found."""
    return picture(results.picture(call.service, call.caller, job_id, query, call.progress))
