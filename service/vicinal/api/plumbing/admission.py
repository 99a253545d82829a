"""Refusing work before it can hurt: an account's request rate, the process's memory and threads."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from threading import Lock
from typing import Any, TypeVar

from litestar.types import Receive

from vicinal.errors import Throttled, Unavailable, Unreadable
from vicinal.settings import Settings

Result = TypeVar("Result")

_THREADS = 64
# So much of each request is not counted: small and large requests never shut each other out.
_SMALL_REQUEST_BYTES = 2**18


class RateLimiter:
    """A token bucket for each account, which holds one second's worth."""

    def __init__(self, per_second: int) -> None:
        self._rate = per_second
        self._buckets: dict[str, tuple[float, float]] = {}

    def admit(self, account_id: str) -> None:
        now = time.monotonic()
        tokens, then = self._buckets.get(account_id, (self._rate, now))
        tokens = min(self._rate, tokens + (now - then) * self._rate)
        if tokens < 1:
            detail = f"The account is past its quota of {self._rate} requests a second."
            raise Throttled(detail, retry_after=1)
        self._buckets[account_id] = tokens - 1, now


class Budget:
    """An amount that requests claim parts of while they run."""

    def __init__(self, total: int, what: str) -> None:
        self.claimed = 0
        self._total, self._what = total, what
        self._lock = Lock()

    def claim(self, amount: int, held: int = 0) -> None:
        """A request that is alone gets what it asks for, since waiting could never help it."""
        with self._lock:
            if self.claimed + amount > self._total and self.claimed > held:
                raise Unavailable(f"The server has no {self._what} to spare.", retry_after=1)
            self.claimed += amount

    def release(self, amount: int) -> None:
        with self._lock:
            self.claimed -= amount


class Capacity:
    """What the requests of one process compete for."""

    def __init__(self, settings: Settings) -> None:
        self.rate = RateLimiter(settings.quota_requests_per_second)
        self.memory = Budget(settings.request_memory_bytes, "memory")
        self.slots = Budget(settings.max_requests, "threads")
        self.threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="vicinal-request")
        self.stall_seconds = settings.body_timeout_seconds


class Admission:
    """One request's share of the capacity, held for a `with` block."""

    capacity: Capacity
    receive: Receive
    _hung_up, _needed, _claimed = False, 0, 0

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if self._claimed:
            self.capacity.memory.release(self._claimed)
        self._needed = self._claimed = 0
        if kind is asyncio.CancelledError:
            raise Unavailable("The server is stopping.", retry_after=1) from None

    def reserve(self, nbytes: int) -> None:
        self._needed += nbytes
        if (more := self._needed - _SMALL_REQUEST_BYTES - self._claimed) > 0:
            self.capacity.memory.claim(more, self._claimed)
            self._claimed += more

    async def next_part(self) -> Any:
        """Of the body. A client that stalls may not keep the memory that it holds."""
        if not self._claimed:
            return await self.receive()
        seconds = self.capacity.stall_seconds
        try:
            async with asyncio.timeout(seconds):
                return await self.receive()
        except TimeoutError:
            raise Unreadable(f"No more of the body came for {seconds:g} seconds.") from None

    def progress(self, done: float) -> None:
        if self._hung_up:
            raise Unreadable("The client hung up.")

    async def offload(self, work: Callable[..., Result], *args: Any) -> Result:
        """Run blocking work on a thread. Its `progress` raises if the client hangs up."""

        def run() -> Result:
            self.progress(0)
            return work(*args)

        self.capacity.slots.claim(1)
        loop = asyncio.get_running_loop()
        watcher = loop.create_task(self._watch())
        try:
            return await loop.run_in_executor(self.capacity.threads, copy_context().run, run)
        finally:
            watcher.cancel()
            self.capacity.slots.release(1)

    async def _watch(self) -> None:
        while (await self.receive())["type"] != "http.disconnect":
            pass
        self._hung_up = True
