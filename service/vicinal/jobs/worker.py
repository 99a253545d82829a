"""A process's life as a worker: running jobs, rescuing others' jobs, and leaving cleanly."""

import logging
from collections import deque
from collections.abc import Callable
from contextlib import nullcontext, suppress
from threading import Event, Lock, Thread

from vicinal.errors import StorageFull, Unavailable
from vicinal.jobs import execute
from vicinal.queue import Runner
from vicinal.service import Service
from vicinal.store import jobs, receipts, steps, workers
from vicinal.store.schema import new_id
from vicinal.versions import history

log = logging.getLogger(__name__)

_BEATS_A_TIMEOUT, _MISSED_BEATS = 5, 3


class Worker:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._id = new_id()
        self._timeout = service.settings.worker_timeout_seconds
        self._running: list[str] = []
        self._retrying = Lock()
        self._stopping, self._stopped = Event(), Event()
        self._idle: set[str] = set()
        self._beats = deque[float](maxlen=1 + _MISSED_BEATS)
        self._dead_before = 0.0  # A worker that has been silent since then is dead.
        self._beat()
        self._runner = service.runner = Runner(service.settings, self._id, self._run, self._step)
        # A thread each, so that housekeeping that waits for a lock does not stop the heartbeat.
        self._heart = self._repeating(self._beat)
        self._repeating(self._keep_house)
        log.info("Waiting for jobs.", extra={"fields": {"worker": self._id}})

    def stop(self) -> None:
        """Let running jobs end for a while, and hand the rest back to the queue."""
        log.info("Stopping, with %d jobs running.", len(self._running))
        self._service.runner = None
        self._stopping.set()
        self._runner.stop(self._service.settings.drain_seconds if self._running else 0)
        self._stopped.set()
        self._heart.join()
        with suppress(Unavailable, StorageFull), self._service.database.write() as connection:
            jobs.hand_back(connection, self._id)
            workers.leave(connection, self._id)

    def _run(self, job_id: str) -> None:
        self._running.append(job_id)
        try:
            with self._service.database.read() as connection:
                job = jobs.get_active(connection, job_id)
            if job is None:
                return
            # Last tries run one at a time, so a job that kills workers does not doom its neighbors.
            is_last_try = 0 < job["attempts"] == self._service.settings.job_attempts - 1
            with self._retrying if is_last_try else nullcontext():
                if not self._stopped.is_set():
                    execute.attempt(self._service, self._id, job)
        finally:
            self._running.remove(job_id)

    def _step(self, step_id: str) -> None:
        self._running.append(step_id)
        try:
            execute.attempt_step(self._service, step_id)
        finally:
            self._running.remove(step_id)

    def _repeating(self, chore: Callable[[], None]) -> Thread:
        def repeat() -> None:
            while not self._stopped.is_set():
                try:
                    chore()
                except Exception as error:
                    log.warning("Housekeeping failed, and will be tried again: %s", error)
                self._stopped.wait(self._timeout / _BEATS_A_TIMEOUT)

        thread = Thread(target=repeat, name="vicinal-keeper", daemon=True)
        thread.start()
        return thread

    def _keep_house(self) -> None:
        if not self._stopping.is_set():
            self._rescue()
            self._expire()

    def _beat(self) -> None:
        """A slow or absent database holds up all hearts, so others are judged by this one too."""
        with self._service.database.write() as connection:
            now = workers.beat(connection, self._id)
        self._beats.append(now)
        if len(self._beats) in (1, 1 + _MISSED_BEATS):
            self._dead_before = min(self._beats[0], now - self._timeout)

    def _rescue(self) -> None:
        """Queue again the work of dead workers, and unfinished work that the queue has lost."""
        database, queue = self._service.database, self._service.queue
        queue.forget_ended()
        with database.read() as connection:
            unfinished = jobs.active_owners(connection)
            undone = steps.undone_owners(connection)
            holders = queue.holders()
            alive = workers.seen_since(connection, self._dead_before)
        self._drop_stranded(holders)
        if dead := {worker for worker in holders.values() if worker} - alive:
            self._runner.recover(dead)
        for work_id, account_id in (unfinished | undone).items():
            if work_id not in holders:
                with database.write() as connection:
                    queue.enqueue(connection, work_id, account_id, is_step=work_id in undone)

    def _drop_stranded(self, holders: dict[str, str | None]) -> None:
        """A run whose end the queue failed to record would hold its account's turn for good."""
        idle = {job for job, worker in holders.items() if worker == self._id} - {*self._running}
        self._service.queue.forget(list(idle & self._idle))
        self._idle = idle

    def _expire(self) -> None:
        with self._service.database.write() as connection:
            workers.expire(connection, self._dead_before)
            receipts.expire(connection)
            jobs.expire(connection, self._service.settings.job_retention_seconds)
        if seconds := self._service.settings.version_retention_seconds:
            history.prune(self._service, seconds)
        self._service.database.shrink(self._timeout / 50)
