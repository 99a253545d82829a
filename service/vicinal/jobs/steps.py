"""Cutting a large task into durable steps, which any worker may take.

The worker that runs the job times a sample of the task. If the whole is long, it keeps a window of
steps queued, and reads their outcomes in order. Those stay stored until the job ends, so after a
kill the job goes on from the steps that were done.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from sqlalchemy import Connection, RowMapping

from vicinal.errors import Throttled, Unavailable
from vicinal.jobs import tasks
from vicinal.jobs.pinning import NotMine, Rewritten, hold, patiently
from vicinal.knn.compiled import Ints, Matrix
from vicinal.knn.flattening import Arrays
from vicinal.knn.progress import Progress, unwatched
from vicinal.knn.search import Index, Neighbors
from vicinal.knn.search.shortcut import Shortcut
from vicinal.service import Service
from vicinal.store import accounts, blobs, codec, jobs, staging, steps, usage
from vicinal.store.access import Access
from vicinal.store.schema import blobs as blob_rows

_WINDOW, _MIN_STEPS, _MAX_STEP_BYTES = 32, 3, 2**25
_FIRST_SAMPLE, _SAMPLE_SHARE = 64, 1 / 20
# No machine scans fewer cells than this in a second.
_SLOWEST_CELLS = 5e9
_POLL_SECONDS = 0.1


class Steps:
    """The tasks of one job, on one version."""

    def __init__(self, service: Service, job: RowMapping, access: Access, index: Index) -> None:
        self._service, self._job, self._index = service, job, index
        self._place = job["id"], access.version_id
        self._sizes: dict[str, int | None] = {}  # of each task's steps, if it has any
        self._cells: Arrays | None = None
        self._last: tuple[str, Arrays] = "", {}  # the step that was read last, and its outcome

    def cells(self, progress: Progress = unwatched) -> Arrays:
        """Made once, by this worker, and stored for the steps that need them."""
        if self._cells is None:
            if done := [step for step in self._listed(tasks.CELLS) if step["blob_id"]]:
                self._cells = self._outcome(done[0])
            else:
                self._cells = self.compute(tasks.CELLS, 0, 1, progress)
                with self._service.database.write() as connection:
                    self._add(connection, tasks.CELLS, [(0, 1)], is_queued=False)
                self.store(self._listed(tasks.CELLS)[0]["id"], self._cells)
        return self._cells

    def compute(self, task: str, start: int, stop: int, progress: Progress) -> Arrays:
        return tasks.compute(task, self._index, start, stop, self.cells, progress)

    def store(self, step_id: str, outcome: Arrays) -> None:
        service, account_id = self._service, self._job["account_id"]

        def write() -> None:
            pieces = codec.encode_arrays(outcome)
            staged = staging.staged(service.database, account_id, pieces, service.settings)
            with staged as blob, service.database.write() as connection:
                accounts.lock(connection, account_id)
                steps.finish(connection, step_id, blobs.write(connection, account_id, blob))
                usage.check(connection, service.settings, account_id)

        patiently(write)

    def between(self, task: str, n_items: int, start: int, stop: int, progress: Progress) -> Arrays:
        """The lines of a task from `start` to `stop`, which must be asked for in order."""
        if task not in self._sizes:
            self._sizes[task] = self._step_size(task, n_items)
        if (size := self._sizes[task]) is None:
            return self.compute(task, start, stop, progress)
        found = []
        for first in range(start - start % size, stop, size):
            report = partial(progress, max(first - start, 0) / (stop - start))
            step = self._awaited(task, n_items, size, first, report)
            lines = slice(max(start - first, 0), stop - first)
            found.append({name: array[lines] for name, array in self._outcome(step).items()})
        return {name: np.concatenate([each[name] for each in found]) for name in found[0]}

    def _step_size(self, task: str, n_items: int) -> int | None:
        """None for a task that is short, or whose outcome would cost much to store."""
        if begun := self._listed(task):
            return int(begun[0]["stop"])
        seconds, index = self._service.settings.job_step_seconds, self._index
        if n_items * len(index) * len(index.space.fill) < _MIN_STEPS * seconds * _SLOWEST_CELLS:
            return None
        n_timed, elapsed, outcome = _FIRST_SAMPLE // 2, 0.0, {}
        while elapsed < _SAMPLE_SHARE * seconds and 2 * n_timed * _MIN_STEPS <= n_items:
            n_timed, began = 2 * n_timed, time.perf_counter()
            outcome = self.compute(task, 0, n_timed, unwatched)
            elapsed = time.perf_counter() - began
        if not outcome:
            return None
        item_bytes = sum(array.nbytes for array in outcome.values()) // n_timed
        by_time, by_bytes = 1 + int(n_timed * seconds / elapsed), _MAX_STEP_BYTES // item_bytes
        if n_items < _MIN_STEPS * by_time or 2 * by_bytes < by_time:
            return None
        with suppress(Throttled), self._service.database.write() as connection:
            settings, account_id = self._service.settings, self._job["account_id"]
            usage.check(connection, settings, account_id, 2 * n_items * item_bytes)
            return min(by_time, by_bytes)
        return None

    def _awaited(
        self, task: str, n_items: int, size: int, first: int, report: Callable[[], None]
    ) -> RowMapping:
        while True:
            report()
            with suppress(Unavailable):
                listed = self._listed(task)
                end = listed[-1]["stop"] if listed else 0
                # An erasure has deleted the steps, or another attempt has cut them otherwise.
                if end < first or (listed and listed[0]["stop"] != size):
                    raise Rewritten
                starts = range(end, min(n_items, first + _WINDOW * size), size)
                if starts:
                    with self._service.database.write() as connection:
                        self._add(
                            connection, task, [(at, min(at + size, n_items)) for at in starts]
                        )
                    if runner := self._service.runner:
                        runner.wake_steps()
                    continue
                if (step := listed[first // size])["blob_id"]:
                    return step
                if self._service.runner is None:  # A worker that is stopping takes none.
                    self.store(
                        step["id"], self.compute(task, first, step["stop"], lambda _: report())
                    )
                    continue
            time.sleep(_POLL_SECONDS)

    def _add(
        self, connection: Connection, task: str, runs: list[tuple[int, int]], is_queued: bool = True
    ) -> None:
        """Two attempts at one job may overlap, so they take turns and add only what is missing."""
        job_id, version_id = self._place
        hold(connection, {version_id})
        if not jobs.lock_active(connection, job_id):
            raise NotMine
        listed = steps.of_task(connection, *self._place, task)
        end = listed[-1]["stop"] if listed else 0
        for start, stop in runs:
            if start == end:
                step_id, end = steps.add(connection, *self._place, task, start, stop), stop
                if is_queued:
                    self._service.queue.enqueue(connection, step_id, self._job["account_id"], True)

    def _listed(self, task: str) -> Sequence[RowMapping]:
        with self._service.database.read() as connection:
            return steps.of_task(connection, *self._place, task)

    def _outcome(self, step: RowMapping) -> Arrays:
        if step["id"] != self._last[0]:
            with self._service.database.frozen() as connection:
                if not (found := blobs.find(connection, blob_rows.c.id, [step["blob_id"]])):
                    raise Rewritten
                (content,) = blobs.read(connection, [*found.values()])
            self._last = step["id"], codec.decode_arrays(content)
        return self._last[1]


class SteppedIndex(Shortcut):
    """Finds the neighbors of all rows in steps, and remembers whether every search was exact."""

    def __init__(self, inner: Index, job_steps: Steps) -> None:
        super().__init__(inner)
        self._steps, self._next = job_steps, dict[int, int]()
        self.was_exact = True

    def nearest(self, queries: Matrix, k: int, progress: Progress = unwatched) -> Neighbors:
        self.was_exact &= self.inner.is_exact(k)
        return self.inner.nearest(queries, k, progress)

    def nearest_others(
        self, k: int, progress: Progress = unwatched, rows: Ints | None = None
    ) -> Neighbors:
        """Whoever asks for the first rows, in order, goes on to ask for all."""
        start = 0 if rows is None else int(rows[0]) if len(rows) else -1
        stop = len(self) if rows is None else start + len(rows)
        is_run = rows is None or np.array_equal(rows, np.arange(start, stop))
        self.was_exact &= self.inner.is_exact(k)
        if k >= len(self) or not is_run or start not in (0, self._next.get(k)):
            return self.inner.nearest_others(k, progress, rows)
        self._next[k] = stop
        return Neighbors(
            **self._steps.between(tasks.neighbors(k), len(self), start, stop, progress)
        )
