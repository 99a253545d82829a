"""One attempt at a job or a step. However many attempts run, one outcome is stored."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl
from numpy.typing import NDArray
from sqlalchemy import Connection, RowMapping

from vicinal import admission
from vicinal.dataset.version import Version
from vicinal.errors import TooLarge, Unavailable, VicinalError
from vicinal.jobs.deriving import plan_derived
from vicinal.jobs.erasing import erase
from vicinal.jobs.indexing import build_index
from vicinal.jobs.kinds import KINDS
from vicinal.jobs.kinds.holdout import holdout_of
from vicinal.jobs.lineage import unreduced
from vicinal.jobs.pinning import NotMine, Rewritten, patiently, pinned
from vicinal.jobs.steps import SteppedIndex, Steps
from vicinal.jobs.storing import add_model, succeed
from vicinal.knn.progress import Progress
from vicinal.schemas.analyses import JobRequest, ReductionRequest, Searched
from vicinal.schemas.erasing import EraseRequest
from vicinal.schemas.evaluation import EvaluateRequest
from vicinal.schemas.problem import Problem
from vicinal.schemas.vote import Approximable
from vicinal.service import Service
from vicinal.store import job_rows, jobs, staging, steps
from vicinal.store.access import Access
from vicinal.versions.filters import narrowed
from vicinal.versions.load import approximate, load, load_indexed

log = logging.getLogger(__name__)

_REPORT_SECONDS, _BUSY_SECONDS = 0.2, 0.3


def attempt(service: Service, worker_id: str, job: RowMapping) -> None:
    """Raises only if the database is away, in which case the job is tried again later."""
    with _failures_recorded(service, job["id"]):
        _check_attempts(service, job)
        with service.database.write() as connection:
            if not jobs.start(connection, job["id"], worker_id):
                return
        progress = _reporter(service, job["id"], worker_id)
        carry_out = {"erase": _erase, "index": build_index}.get(job["kind"], _run)
        _until_done(
            service, job["account_id"], partial(carry_out, service, job, progress), progress
        )
        service.announce_end(job["id"])
        fields = {"job": job["id"], "kind": job["kind"], "account": job["account"]}
        names = {"dataset": job["dataset"], "into": job["request"].get("into")}
        fields |= {
            key: it if ":" in it else f"{job['account']}:{it}" for key, it in names.items() if it
        }
        log.info("A job succeeded.", extra={"fields": fields})
    staging.reap(service.database)


def _until_done(
    service: Service, account_id: str, work: Callable[[], None], progress: Progress
) -> None:
    """A job waits for memory with none in hand, so that no two wait for each other."""
    n_wanted = 0
    while True:
        with closing(service.claim(account_id)) as claim, suppress(Rewritten):
            try:
                with admission.loading(n_wanted):
                    pass
                return work()
            except admission.Busy:
                n_wanted = max(n_wanted, claim.most)
        time.sleep(_BUSY_SECONDS)
        progress(0)


def attempt_step(service: Service, step_id: str) -> None:
    """Raises only if the database is away. A step that fails, fails its job."""
    with service.database.read() as connection:
        step = steps.get_undone(connection, step_id)
        job = step and jobs.get_active(connection, step["job_id"])
    if not step or not job:
        return
    with _failures_recorded(service, job["id"]), suppress(Rewritten):
        _check_attempts(service, step)
        with service.database.write() as connection:
            steps.count_attempt(connection, step_id)
            access, _, request = _opened(connection, job)
        if access.version_id != step["version_id"]:
            return
        # The next step is likely to come here too, and rows under a filter take time to index.
        key = f"{access.version_id}/{job['id']}"
        source = service.cache.get(key, lambda: _source(service, access, request)[0])
        own = Steps(service, job, access, source.training.index)
        wanted = _watcher(service, step_id)
        own.store(step_id, own.compute(step["task"], step["start"], step["stop"], wanted))


@contextmanager
def _failures_recorded(service: Service, job_id: str) -> Iterator[None]:
    try:
        yield
    except NotMine:
        return
    except Unavailable:
        raise
    except VicinalError as error:
        _fail(service, job_id, error)
    except MemoryError:
        _fail(service, job_id, TooLarge("The job needs more memory than its worker has."))
    except Exception:
        log.exception("A job failed.", extra={"fields": {"job": job_id}})
        _fail(service, job_id, VicinalError("The job hit a fault in the service."))


def _check_attempts(service: Service, work: RowMapping) -> None:
    if work["attempts"] >= service.settings.job_attempts:
        raise VicinalError(
            f"The job's worker died or lost the database in each of {work['attempts']} "
            "attempts. The job may need more memory than a worker has."
        )


def _erase(service: Service, job: RowMapping, progress: Progress) -> None:
    if job["result"] is None:
        with service.database.read() as connection:
            access = pinned(connection, job)[0]
        erase(service, job, access, EraseRequest.model_validate(job["request"]), progress)
    service.sweep()
    service.database.scrub()
    with service.database.write() as connection:
        jobs.end(connection, job["id"], "succeeded", progress=1.0)


def _fail(service: Service, job_id: str, error: VicinalError) -> None:
    with service.database.write() as connection:
        jobs.end(connection, job_id, "failed", problem=Problem.of(error).model_dump())
    service.announce_end(job_id)


def _reporter(service: Service, job_id: str, worker_id: str) -> Progress:
    most = 0.0

    def report(done: float) -> bool:
        nonlocal most
        most = min(max(most, float(done)), 0.99)
        with service.database.write(durable=False) as connection:
            return jobs.advance(connection, job_id, worker_id, most)

    return _now_and_then(report)


def _watcher(service: Service, step_id: str) -> Progress:
    def is_wanted(done: float) -> bool:
        with service.database.read() as connection:
            return steps.get_undone(connection, step_id) is not None

    return _now_and_then(is_wanted)


def _now_and_then(goes_on: Callable[[float], bool]) -> Progress:
    due = time.monotonic() + _REPORT_SECONDS

    def progress(done: float) -> None:
        nonlocal due
        if time.monotonic() < due:
            return
        with suppress(Unavailable):
            if not goes_on(done):
                raise NotMine
        due = time.monotonic() + _REPORT_SECONDS

    return progress


def _opened(connection: Connection, job: RowMapping) -> tuple[Access, Access | None, Any]:
    """The version to work on, the test version, and the request."""
    request = KINDS[job["kind"]].request.model_validate(job["request"])
    access, test_access = pinned(connection, job)
    if isinstance(request, EvaluateRequest):
        access, request = unreduced(connection, access, request)
    return access, test_access, request


def _source(service: Service, access: Access, request: Any) -> tuple[Version, NDArray[Any] | None]:
    """The rows to work on, searched as the request allows, and their indices unless all."""
    where = request.where if isinstance(request, JobRequest) else None
    source, indices = narrowed((load if where else load_indexed)(service, access), where)
    if isinstance(request, Approximable):
        recall = request.recall or source.description.defaults.get("recall")
        source = approximate(service, access, source, recall)
    return source, indices


def _run(service: Service, job: RowMapping, progress: Progress) -> None:
    kind = KINDS[job["kind"]]
    with service.database.read() as connection:
        access, test_access, request = _opened(connection, job)
    source, indices = _source(service, access, request)
    admission.need("job", kind.footprint.of(request, source.description))
    index = source.training.index
    index = SteppedIndex(index, Steps(service, job, access, index))
    source = source.searched_by(index)
    test = holdout_of(source, load(service, test_access)) if test_access else None
    if test:
        admission.need(
            "test", kind.footprint.bytes_a_row * len(test.points) + 2 * test.points.nbytes
        )
    assert kind.run is not None
    outcome = kind.run(request, source, test, service.settings, progress)
    if isinstance(outcome.result, Searched):
        outcome.result.exact = index.was_exact
    if indices is not None and outcome.rows is not None:
        outcome = replace(outcome, rows=job_rows.renumbered(outcome.rows, pl.Series(indices)))
    read = {each.version_id for each in (access, test_access) if each}
    if outcome.model:
        patiently(lambda: add_model(service, job, access, source, outcome, read))
        return
    plan = None
    if isinstance(request, ReductionRequest) and request.into and outcome.derived is not None:
        plan = plan_derived(service, access, source, kind.name, request, outcome.derived)
    patiently(lambda: succeed(service, job, request, outcome, plan, read))
