"""What requests compete for besides memory: an account's rate, and the process's threads."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any
from weakref import WeakValueDictionary

from vicinal import machine
from vicinal.admission import Budget
from vicinal.settings import Settings

# Enough to keep the cores busy while some wait for the database.
_SPARE_THREADS = 6


class RateLimiter:
    """A token bucket for each name, which holds one second's worth."""

    def __init__(self) -> None:
        self._buckets: dict[str, tuple[float, float]] = {}

    def admits(self, name: str, per_second: int) -> bool:
        now = time.monotonic()
        tokens, then = self._buckets.get(name, (per_second, now))
        tokens = min(per_second, tokens + (now - then) * per_second)
        if tokens >= 1:
            self._buckets[name] = tokens - 1, now
        return tokens >= 1


class Capacity:
    def __init__(self, settings: Settings) -> None:
        self.rate = RateLimiter()
        self.requests = Budget(settings.max_requests, "threads", "max_requests")
        self.threads = ThreadPoolExecutor(settings.max_requests, "vicinal-request")
        self._n_each = machine.n_cores() + _SPARE_THREADS
        self._gates: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def on_thread[Result](
        self, account_id: str, work: Callable[..., Result], *args: Any
    ) -> Result:
        """An account has a few threads of its own. The rest of its requests wait without one."""
        async with self._gates.setdefault(account_id, asyncio.Semaphore(self._n_each)):
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self.threads, copy_context().run, work, *args)
