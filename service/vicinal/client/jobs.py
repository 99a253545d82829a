"""Starting jobs, waiting for them, and reading what they found."""

import math
import time
from collections.abc import Iterator, Sequence
from typing import Any, overload

from vicinal.client.bodies import Progress, given, json_body
from vicinal.client.calls import PAGE_OF_ROWS, Calls, VersionName
from vicinal.client.connection import route
from vicinal.client.errors import JobFailed
from vicinal.client.saving import FilePath, save
from vicinal.schemas.audit import AuditRow
from vicinal.schemas.cells import CellRow
from vicinal.schemas.jobs import (
    AnyJob,
    AuditJob,
    BaseJob,
    CellErrorsJob,
    CondenseJob,
    EditJob,
    EraseJob,
    EvaluateJob,
    IndexJob,
    Job,
    JobRow,
    LayoutJob,
    PrototypesJob,
    TuneJob,
)
from vicinal.schemas.layout import LayoutRow
from vicinal.schemas.reductions import ReductionRow

_LOOK_SECONDS = 30.0
_LOOK_SECONDS_WITH_PROGRESS = 0.5


def job_route(job: BaseJob | str, *steps: str) -> str:
    return route("jobs", job if isinstance(job, str) else job.id, *steps)


class JobCalls(Calls):
    """The methods named after a kind of job `start` it and `wait` for it."""

    def tune(self, dataset: str, **request: Any) -> TuneJob:
        """Learn the distance and the vote, and add them as a new version."""
        return self._run(TuneJob, "tune", dataset, **request)

    def condense(self, dataset: str, **request: Any) -> CondenseJob:
        """Keep only the rows that 1-NN needs. Without `into`, this is a preview."""
        return self._run(CondenseJob, "condense", dataset, **request)

    def edit(self, dataset: str, **request: Any) -> EditJob:
        """Remove the rows that their neighbors contradict. Without `into`, this is a preview."""
        return self._run(EditJob, "edit", dataset, **request)

    def prototypes(self, dataset: str, size: int, **request: Any) -> PrototypesJob:
        """Replace the rows with `size` well-placed ones. Without `into`, this is a preview."""
        return self._run(PrototypesJob, "prototypes", dataset, size=size, **request)

    def audit(self, dataset: str, **request: Any) -> AuditJob:
        """Rank the rows by how likely their label is wrong."""
        return self._run(AuditJob, "audit", dataset, **request)

    def evaluate(self, dataset: str, **request: Any) -> EvaluateJob:
        """Measure the error for several k, and bound the Bayes error."""
        return self._run(EvaluateJob, "evaluate", dataset, **request)

    def cell_errors(self, dataset: str, **request: Any) -> CellErrorsJob:
        """Find which Voronoi cells make the errors."""
        return self._run(CellErrorsJob, "cell-errors", dataset, **request)

    def layout(self, dataset: str, **request: Any) -> LayoutJob:
        """Place the rows in a plane in which neighbors stay neighbors. `plot_job` draws it."""
        return self._run(LayoutJob, "layout", dataset, **request)

    def index(self, dataset: str, **request: Any) -> IndexJob:
        """Build the index that `recall` uses. The server then keeps it up to date."""
        return self._run(IndexJob, "index", dataset, **request)

    def erase(self, dataset: str, **request: Any) -> EraseJob:
        """Remove the rows that `ids` or `where` names from every version and subset, for good."""
        return self._run(EraseJob, "erase", dataset, **request)

    def _run[SomeJob: BaseJob](
        self,
        model: type[SomeJob],
        kind: str,
        dataset: str,
        progress: Progress | None = None,
        **request: Any,
    ) -> SomeJob:
        job = self.wait(self.start(kind, dataset, **request), progress=progress)
        assert isinstance(job, model), "a job has the kind that it was started as"
        return job

    def start(self, kind: str, dataset: str, version: VersionName = None, **request: Any) -> AnyJob:
        """Start a job, and do not wait for it."""
        path, body = route("datasets", dataset, kind), json_body(given(request))
        answer = self.connection.call("POST", path, {"version": version}, body, repeat="with_key")
        return Job.model_validate(answer).root

    def wait(
        self, job: BaseJob | str, timeout: float = math.inf, progress: Progress | None = None
    ) -> AnyJob:
        """The job once it has succeeded. After a `TimeoutError` it is still running."""
        deadline = time.monotonic() + timeout
        look = _LOOK_SECONDS_WITH_PROGRESS if progress else _LOOK_SECONDS
        look = min(look, self.connection.timeout / 2)
        while True:
            found = self.job(job, wait=max(0, min(look, deadline - time.monotonic())))
            if progress:
                progress(found.progress)
            if found.ended:
                return _succeeded(found)
            if time.monotonic() >= deadline:
                raise TimeoutError(f"Job {found.id} is still {found.state} after {timeout} s.")

    def job(self, job: BaseJob | str, wait: float = 0) -> AnyJob:
        answer = self.connection.call("GET", job_route(job), {"wait": round(wait, 3)})
        return Job.model_validate(answer).root

    def jobs(self) -> Iterator[AnyJob]:
        """Your jobs, newest first."""
        return (Job.model_validate(item).root for item in self._items(route("jobs"), limit=100))

    def cancel(self, job: BaseJob | str) -> AnyJob:
        return Job.model_validate(self.connection.call("POST", job_route(job, "cancel"))).root

    def delete_job(self, job: BaseJob | str) -> None:
        """Delete a job that has ended, with its rows."""
        self.connection.call("DELETE", job_route(job), repeat="never")

    @overload
    def job_rows(
        self, job: AuditJob, where: Sequence[str] = ..., sort: str | None = ...
    ) -> Iterator[AuditRow]: ...
    @overload
    def job_rows(
        self, job: CellErrorsJob, where: Sequence[str] = ..., sort: str | None = ...
    ) -> Iterator[CellRow]: ...
    @overload
    def job_rows(
        self, job: LayoutJob, where: Sequence[str] = ..., sort: str | None = ...
    ) -> Iterator[LayoutRow]: ...
    @overload
    def job_rows(
        self, job: CondenseJob | EditJob, where: Sequence[str] = ..., sort: str | None = ...
    ) -> Iterator[ReductionRow]: ...
    @overload
    def job_rows(
        self, job: BaseJob | str, where: Sequence[str] = ..., sort: str | None = ...
    ) -> Iterator[AuditRow | CellRow | LayoutRow | ReductionRow]: ...
    def job_rows(
        self, job: BaseJob | str, where: Sequence[str] = (), sort: str | None = None
    ) -> Iterator[AuditRow | CellRow | LayoutRow | ReductionRow]:
        """What a job found about each row, as in `where=["count>=5"], sort="-errors"`."""
        items = self._items(job_route(job, "rows"), PAGE_OF_ROWS, where=where, sort=sort)
        return (JobRow.model_validate(item).root for item in items)

    def export_job_rows(
        self, job: BaseJob | str, path: FilePath, where: Sequence[str] = (), sort: str | None = None
    ) -> None:
        """Download `job_rows` as CSV."""
        query = {"where": where, "sort": sort}
        save(self.connection.download(job_route(job, "rows.csv"), query), path)

    def plot_job(self, job: BaseJob | str, **options: Any) -> str:
        """An SVG picture of what a job found."""
        return b"".join(self.connection.download(job_route(job, "picture.svg"), options)).decode()


def _succeeded(job: AnyJob) -> AnyJob:
    if job.state == "succeeded":
        return job
    cause = job.problem.as_error() if job.problem else None
    outcome = f"failed: {cause}" if job.state == "failed" else "was cancelled."
    error = JobFailed(f"The {job.kind} job {job.id} {outcome}", cause.faults if cause else ())
    error.job = job
    raise error from cause
