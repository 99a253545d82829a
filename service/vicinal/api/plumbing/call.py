"""One request while it is handled, and what the requests of one process share."""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from blake3 import blake3
from litestar import Request
from litestar.types import Receive, Scope, Send

from vicinal.admission import Claim
from vicinal.api.plumbing.batching import ClassifyBatcher
from vicinal.api.plumbing.bulk import Bulk
from vicinal.api.plumbing.capacity import Capacity
from vicinal.api.plumbing.key_lookup import KeyLookup
from vicinal.api.plumbing.observing import Metrics
from vicinal.errors import Invalid, Unreadable
from vicinal.service import Service
from vicinal.store.access import Caller
from vicinal.store.preconditions import Preconditions
from vicinal.store.receipts import Ticket
from vicinal.versions.commit import Guards

IDEMPOTENCY_KEY_PATTERN = "[!-~]([ -~]{0,253}[!-~])?"


class AppState:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.capacity = Capacity(service.settings)
        self.keys = KeyLookup(service.settings)
        self.batcher = ClassifyBatcher()
        self.metrics = Metrics(service)


class Call(Request[Any, Any, Any]):
    """The request that handlers are given."""

    caller: Caller  # on every route that is not public
    claim: Claim | None = None  # likewise
    content: bytes | memoryview = b""  # the body, once it is read
    bulk: Bulk | None = None  # the long lists of a large JSON body
    hung_up = False

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        super().__init__(scope, receive, send)
        self.shared: AppState = self.app.state["shared"]
        self.service: Service = self.shared.service
        self.capacity: Capacity = self.shared.capacity
        self._headers: dict[bytes, bytes] = dict(reversed(list(scope["headers"])))
        self.arguments: dict[str, Any] = {}  # the handler's, as far as they are known

    def let_go_of_body(self) -> None:
        self.arguments.clear()
        self.content = b""
        if self.bulk:
            self.capacity.threads.submit(self.bulk.free)
            self.bulk = None

    def finish(self) -> None:
        self.let_go_of_body()
        if self.claim:
            self.claim.close()

    def progress(self, done: float) -> None:
        if self.hung_up:
            raise Unreadable("The client hung up.")

    async def offload[Result](self, work: Callable[..., Result], *args: Any) -> Result:
        """Run blocking work on a thread. Its `progress` raises if the client hangs up."""

        def run() -> Result:
            self.progress(0)
            return work(*args)

        self.capacity.requests.take(account_id := self.caller.account_id, 1)
        try:
            with self.watching():
                return await self.capacity.on_thread(account_id, run)
        finally:
            self.capacity.requests.give_back(account_id, 1)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """For a hang-up. What is left of the body is dropped."""

        async def watch() -> None:
            while (await self.receive())["type"] != "http.disconnect":
                pass
            self.hung_up = True

        watcher = asyncio.create_task(watch())
        try:
            yield
        finally:
            watcher.cancel()

    def header(self, name: bytes) -> str | None:
        """Its first line. Litestar's `headers` would add a twentieth to a small request."""
        value = self._headers.get(name)
        return None if value is None else value.decode("latin-1")

    @property
    def is_conditional(self) -> bool:
        return b"if-match" in self._headers or b"if-none-match" in self._headers

    @property
    def preconditions(self) -> Preconditions:
        """A header that comes in several lines is one list."""
        lists = (self.headers.getall(name, []) for name in ("if-match", "if-none-match"))
        return Preconditions(*(", ".join(lines) if lines else None for lines in lists))

    @property
    def charset(self) -> str | None:
        return self.content_type[1].get("charset")

    def ticket(self) -> Ticket | None:
        """The Idempotency-Key, tied to all that the request asks for. How long it waits is not."""
        key = self.header(b"idempotency-key")
        if key is None:
            return None
        if not re.fullmatch(IDEMPOTENCY_KEY_PATTERN, key):
            raise Invalid("An Idempotency-Key is 1 to 255 printable ASCII characters.")
        query = [pair for pair in self.query_params.multi_items() if pair[0] != "wait"]
        asked = blake3(repr((self.scope["path"], query)).encode()).update(self.content)
        return Ticket(self.caller.account_id, key, asked.hexdigest())

    def log_dataset(self, reference: str) -> None:
        """Name it in the request's log line, with its owner."""
        owner = "" if ":" in reference else f"{self.caller.account}:"
        self.scope["state"]["dataset"] = owner + reference

    def guards(self) -> Guards:
        return Guards(self.preconditions, self.ticket(), progress=self.progress)
