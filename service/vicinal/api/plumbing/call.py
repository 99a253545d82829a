"""One request while it is handled, and what the requests of one process share."""

import asyncio
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

from blake3 import blake3
from litestar import Request

from vicinal.api.plumbing.admission import Budget, RateLimiter
from vicinal.api.plumbing.gate import Gate
from vicinal.api.plumbing.metrics import Metrics
from vicinal.api.plumbing.pooling import Pool
from vicinal.errors import Invalid, Unreadable
from vicinal.service import Service
from vicinal.store.access import Caller
from vicinal.store.preconditions import Preconditions
from vicinal.store.receipts import Ticket
from vicinal.versions.commit import Guards

Result = TypeVar("Result")
HttpRequest = Request[Any, Any, Any]

IDEMPOTENCY_KEY_PATTERN = "[!-~]([ -~]{0,253}[!-~])?"
_THREADS = 64
# So much of each request is not counted: small and large requests never shut each other out.
_SMALL_REQUEST_BYTES = 2**18


class Server:
    def __init__(self, service: Service) -> None:
        settings = service.settings
        self.service = service
        self.gate = Gate(settings.database_url)
        self.pool = Pool()
        self.rate = RateLimiter(settings.quota_requests_per_second)
        self.memory = Budget(settings.request_memory_bytes, "memory")
        self.slots = Budget(settings.max_requests, "threads")
        self.threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="vicinal-request")
        self.metrics = Metrics(service)


class Call:
    caller: Caller  # on every route that is not public

    def __init__(self, server: Server, request: HttpRequest) -> None:
        self.server, self.service, self.request = server, server.service, request
        self.body = b""
        self.hung_up = False
        self._needed = self._claimed = 0

    def header(self, name: bytes) -> str | None:
        for key, value in self.request.scope["headers"]:
            if key == name:
                return value.decode("latin-1")
        return None

    @property
    def preconditions(self) -> Preconditions:
        """A header that comes in several lines is one list."""
        lists: dict[bytes, list[str]] = {b"if-match": [], b"if-none-match": []}
        for key, value in self.request.scope["headers"]:
            if key in lists:
                lists[key].append(value.decode("latin-1"))
        return Preconditions(*(", ".join(lines) if lines else None for lines in lists.values()))

    @property
    def charset(self) -> str | None:
        return self.request.content_type[1].get("charset")

    def ticket(self) -> Ticket | None:
        """The Idempotency-Key, tied to all that the request asks for. How long it waits is not."""
        key = self.header(b"idempotency-key")
        if key is None:
            return None
        if not re.fullmatch(IDEMPOTENCY_KEY_PATTERN, key):
            raise Invalid("An Idempotency-Key is 1 to 255 printable ASCII characters.")
        query = [pair for pair in self.request.query_params.multi_items() if pair[0] != "wait"]
        asked = blake3(repr((self.request.scope["path"], query)).encode()).update(self.body)
        return Ticket(self.caller.account_id, key, asked.hexdigest())

    def guards(self) -> Guards:
        return Guards(self.preconditions, self.ticket())

    def progress(self, done: float) -> None:
        if self.hung_up:
            raise Unreadable("The client hung up.")

    def reserve(self, nbytes: int) -> None:
        self._needed += nbytes
        if (more := self._needed - _SMALL_REQUEST_BYTES - self._claimed) > 0:
            self.server.memory.claim(more, self._claimed)
            self._claimed += more

    def release(self) -> None:
        self.server.memory.release(self._claimed)
        self._needed = self._claimed = 0

    async def receive(self) -> Any:
        """The next part of the body. A client that stalls may not keep the memory that it holds."""
        if not self._claimed:
            return await self.request.receive()
        seconds = self.service.settings.body_timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                return await self.request.receive()
        except TimeoutError:
            raise Unreadable(f"No more of the body came for {seconds:g} seconds.") from None

    async def offload(self, work: Callable[..., Result], *args: Any) -> Result:
        """Run blocking work on a thread. Its `progress` raises if the client hangs up."""
        self.server.slots.claim(1)
        loop = asyncio.get_running_loop()
        watcher = loop.create_task(self._watch())
        try:
            run = partial(copy_context().run, self._unless_hung_up, work, *args)
            return await loop.run_in_executor(self.server.threads, run)
        finally:
            watcher.cancel()
            self.server.slots.release(1)

    def _unless_hung_up(self, work: Callable[..., Result], *args: Any) -> Result:
        self.progress(0)
        return work(*args)

    async def _watch(self) -> None:
        while (await self.request.receive())["type"] != "http.disconnect":
            pass
        self.hung_up = True
