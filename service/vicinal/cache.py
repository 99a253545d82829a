"""Versions and indexes in memory, least recently used out first, bounded in bytes.

They never change and their ids are never reused, so nothing here is ever stale.
"""

from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from threading import Lock
from typing import Any, Protocol, cast

from vicinal import allocator

# Trimming takes milliseconds, so it waits until this much has been evicted.
_TRIM_BYTES = 16 * 2**20


class Sized(Protocol):
    def memory(self) -> dict[int, int]:
        """The bytes of each piece, by an identity that entries which share it have in common."""


class Cache:
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.nbytes = 0
        self.events = Counter({"hit": 0, "load": 0, "eviction": 0})
        self._entries: OrderedDict[str, tuple[Any, dict[int, int]]] = OrderedDict()
        self._holders: Counter[int] = Counter()
        self._loading: dict[str, Future[Any]] = {}
        self._untrimmed = 0
        self._lock = Lock()

    def peek(self, key: str) -> Any:
        """Counts as no use of the entry."""
        with self._lock:
            return self._entries[key][0] if key in self._entries else None

    def get[Entry: Sized](self, key: str, load: Callable[[], Entry]) -> Entry:
        """Of many threads that ask for one missing entry, one loads it and the rest wait."""
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                self.events["hit"] += 1
                return cast(Entry, self._entries[key][0])
            mine: Future[Entry] = Future()
            loading = self._loading.setdefault(key, mine)
            self.events["load"] += loading is mine
        if loading is not mine:
            return cast(Entry, loading.result())
        try:
            entry = load()
            self.put(key, entry)
            mine.set_result(entry)
            return entry
        except BaseException as error:
            mine.set_exception(error)
            raise
        finally:
            with self._lock:
                del self._loading[key]

    def put(self, key: str, entry: Sized, superseding: str | None = None) -> None:
        """Keep an entry unless it alone is past the budget. One it supersedes goes out first.

        Putting an entry again measures it again.
        """
        pieces = entry.memory()
        with self._lock:
            if key in self._entries:
                self._remove(key)
            if sum(pieces.values()) > self.budget:
                return
            self._entries[key] = entry, pieces
            self.nbytes += sum(size for piece, size in pieces.items() if not self._holders[piece])
            self._holders.update(pieces.keys())
            if superseding and superseding in self._entries:
                self._entries.move_to_end(superseding, last=False)
            while self.nbytes > self.budget:
                self.events["eviction"] += 1
                self._untrimmed += self._remove(next(iter(self._entries)))
            if self._untrimmed < _TRIM_BYTES:
                return
            self._untrimmed = 0
        allocator.trim()

    def held(self) -> list[str]:
        with self._lock:
            return list(self._entries)

    def discard(self, keys: Iterable[str]) -> None:
        with self._lock:
            n_freed = sum(self._remove(key) for key in keys if key in self._entries)
        if n_freed >= _TRIM_BYTES:
            allocator.trim()

    def _remove(self, key: str) -> int:
        """Returns the bytes that no other entry holds."""
        before = self.nbytes
        for piece, size in self._entries.pop(key)[1].items():
            self._holders[piece] -= 1
            if not self._holders[piece]:
                del self._holders[piece]
                self.nbytes -= size
        return before - self.nbytes
