"""Refusing work before it can hurt: an account's request rate, and the process's memory."""

import time
from threading import Lock

from vicinal.errors import Throttled, Unavailable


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
