"""What the use cases of one process share."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from vicinal import scratch
from vicinal.admission import Budget, Claim
from vicinal.cache import Cache
from vicinal.disk import DiskCache
from vicinal.errors import VicinalError
from vicinal.queue import Queue, Runner
from vicinal.settings import Settings
from vicinal.store import blobs, staging, versions
from vicinal.store.database import Database
from vicinal.store.schema import blobs as blob_rows

_SWEEP_SECONDS = 10


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.database_url)
        self.queue = Queue(settings.database_url)
        self.runner: Runner | None = None  # if this process runs jobs
        self.cache = Cache(settings.cache_bytes)
        self.disk = DiskCache(settings.own_cache_folder, settings.cache_folder_bytes)
        scratch.configure(settings.own_cache_folder, settings.mapped_bytes)
        self.memory = Budget(
            settings.request_memory_bytes, "bytes of memory", "request_memory_bytes"
        )
        self._scratch = Budget(settings.scratch_bytes, "bytes of scratch files", "scratch_bytes")
        self._lock = Lock()
        self._turns: WeakValueDictionary[str, Lock] = WeakValueDictionary()
        self._endings: WeakValueDictionary[str, Future[None]] = WeakValueDictionary()
        self._closing = Event()
        Thread(target=self._sweep_now_and_then, name="vicinal-sweeper", daemon=True).start()

    def claim(self, account_id: str) -> Claim:
        return Claim(self.memory, self._scratch, account_id)

    def sweep(self) -> None:
        """Let go of the rows of versions that have been deleted or erased, by any process."""
        staging.reap(self.database)
        # A key starts with the id of its version or its index.
        if owner_of := {key: key.partition("/")[0] for key in self.cache.held()}:
            with self.database.read() as connection:
                left = versions.existing(connection, set(owner_of.values()))
                left |= _stored(connection, set(owner_of.values()) - left)
            self.cache.discard(key for key, owner in owner_of.items() if owner not in left)
        if on_disk := self.disk.blob_ids():
            with self.database.read() as connection:
                self.disk.discard(on_disk - _stored(connection, on_disk))

    def _sweep_now_and_then(self) -> None:
        while not self._closing.wait(_SWEEP_SECONDS):
            with suppress(VicinalError, OSError):
                self.sweep()

    @contextmanager
    def turn(self, dataset_id: str) -> Iterator[None]:
        """Spare this process's writers to one dataset from racing and trying again."""
        with self._lock:
            lock = self._turns.setdefault(dataset_id, Lock())
        with lock:
            yield

    def ending(self, job_id: str) -> Future[None]:
        """Done as soon as this process ends the job. Other processes' jobs must be polled."""
        with self._lock:
            ending: Future[None] = Future()
            ending.set_running_or_notify_cancel()  # So that no one waiter can cancel it.
            return self._endings.setdefault(job_id, ending)

    def announce_end(self, job_id: str) -> None:
        with self._lock:
            ending = self._endings.pop(job_id, None)
        if ending:
            ending.set_result(None)

    def close(self) -> None:
        self._closing.set()
        self.queue.close()
        self.disk.flush()
        # SQLite folds in its log on the last close, but a thread that is cut off never closes.
        self.database.checkpoint()
        self.database.close()


def _stored(connection: Connection, blob_ids: set[str]) -> set[str]:
    return set(blobs.find(connection, blob_rows.c.id, blob_ids))
