"""One rule for what accounts compete for: an account may hold three times what stays free.

So the first account gets at most three quarters, the next three quarters of the rest, and there is
always some for one more. A request or a job has a `Claim`. Code at any depth says what it is about
to spend, by estimate, and is refused before it spends it. Without a claim, nothing is counted.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import RLock

from vicinal.errors import TooLarge, Unavailable

_HELD_TO_FREE = 3
# So much of each claim is not counted: small and large requests never shut each other out.
_SMALL_BYTES = 2**18


class Busy(Unavailable):
    """It would fit, were it not for other work."""


class Budget:
    def __init__(self, total: int, what: str, setting: str) -> None:
        self.total, self.claimed = total, 0
        self.share = max(1, total * _HELD_TO_FREE // (1 + _HELD_TO_FREE))
        self._what, self._setting = what, setting
        self._held = Counter[str]()
        self._lock = RLock()  # The collector may end a lease at any moment.

    def check(self, amount: int) -> None:
        if amount > self.share:
            raise TooLarge(
                f"This would take about {amount:,} {self._what}, but one account may use "
                f"{self.share:,}, three quarters of VICINAL_{self._setting.upper()}."
            )

    def take(self, account_id: str, amount: int) -> None:
        with self._lock:
            free = self.total - self.claimed - amount
            if self.claimed and self._held[account_id] + amount > _HELD_TO_FREE * free:
                detail = f"The server has no more {self._what} to spare for this account."
                raise Busy(detail, retry_after=1)
            self._held[account_id] += amount
            self.claimed += amount

    def give_back(self, account_id: str, amount: int) -> None:
        with self._lock:
            self._held[account_id] -= amount
            self.claimed -= amount


class Claim:
    """What one request or job holds. It serves the context that opens it, until it is closed."""

    __slots__ = ("account_id", "disk", "held", "is_open", "memory", "most", "needs")

    def __init__(self, memory: Budget, disk: Budget, account_id: str) -> None:
        self.memory, self.disk, self.account_id = memory, disk, account_id
        self.held = self.most = 0  # the second is what it has asked for, granted or not
        self.needs: dict[str, int] = {}
        self.is_open = True
        _claim.set(self)

    def set(self, purpose: str, nbytes: int, capped: bool = False) -> None:
        """What is `capped` is never too large, and takes at most all of the account's share."""
        others = sum(self.needs.values()) - self.needs.get(purpose, 0) - _SMALL_BYTES
        nbytes = min(nbytes, self.memory.share - others) if capped else nbytes
        wanted = others + nbytes if self.is_open and others + nbytes > 0 else 0
        if wanted > self.held:
            self.memory.check(wanted)
            self.most = max(self.most, wanted)
            self.memory.take(self.account_id, wanted - self.held)
        elif wanted < self.held:
            self.memory.give_back(self.account_id, self.held - wanted)
        self.needs[purpose], self.held = nbytes, wanted

    def close(self) -> None:
        self.is_open = False
        if self.held:
            self.set("", 0)


_claim: ContextVar[Claim | None] = ContextVar("claim", default=None)


def need(purpose: str, nbytes: int, capped: bool = False) -> None:
    """Claim memory until the request or job ends. Of the calls for one purpose, the most counts."""
    if (claim := _claim.get()) and nbytes > claim.needs.get(purpose, 0):
        claim.set(purpose, nbytes, capped)


def affordable(nbytes: int) -> None:
    """Refuse now what could never be claimed."""
    if claim := _claim.get():
        claim.memory.check(nbytes)


@contextmanager
def loading(nbytes: int) -> Iterator[None]:
    """Claim memory until the cache counts it. Stored data must open, so none is too large."""
    if (claim := _claim.get()) is None:
        yield
        return
    before = claim.needs.get("loading", 0)
    claim.set("loading", before + nbytes, capped=True)
    try:
        yield
    finally:
        claim.set("loading", before)


class Lease:
    """Room for a scratch file, which is given back when this is collected."""

    def __init__(self) -> None:
        claim = _claim.get()
        self._claim, self._nbytes = claim if claim and claim.is_open else None, 0

    def grow(self, nbytes: int) -> None:
        if claim := self._claim:
            claim.disk.check(self._nbytes + nbytes)
            claim.disk.take(claim.account_id, nbytes)
            self._nbytes += nbytes

    def __del__(self) -> None:
        if self._claim:
            self._claim.disk.give_back(self._claim.account_id, self._nbytes)
