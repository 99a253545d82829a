"""Looking up keys and permissions, in batches.

Requests that arrive together share a batch. Every lookup so starts after its request
arrived, and sees each write and revocation that was acknowledged before then.

Keys that were not good the last time share one rate. Past it they are held for a moment and
screened all together, so a flood of bad keys costs the database little and shuts out no good one.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from vicinal.accounts.permissions import resolve_all
from vicinal.api.plumbing.capacity import RateLimiter
from vicinal.errors import Throttled
from vicinal.settings import Settings
from vicinal.store.access import Found, Lookup, valid_among
from vicinal.store.database import Database

_PATIENCE_SECONDS, _SCREENING_SECONDS = 0.002, 0.1
_MAX_KNOWN = 200_000
_MAX_WAITS, _TURNS_A_WAIT = 4, 2


class KeyLookup:
    def __init__(self, settings: Settings) -> None:
        # A connection of its own, since writers that wait for a lock can hold all of the others.
        self._database = Database(settings.database_url, plans_once=True)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="vicinal-keys")
        self._waiting: defaultdict[Lookup, list[asyncio.Future[Found]]] = defaultdict(list)
        self._worker: asyncio.Task[None] | None = None
        self.known: set[str] = set()  # the hashes of keys that were good
        self._strangers, self._rate = RateLimiter(), settings.unauthenticated_per_second
        self._screening: tuple[set[str], asyncio.Task[set[str]]] | None = None

    async def admit_stranger(self, key_hash: str) -> None:
        if self._strangers.admits("", self._rate):
            return
        self._screening = self._screening or (set(), asyncio.create_task(self._screen()))
        asked, screening = self._screening
        asked.add(key_hash)
        if key_hash not in await asyncio.shield(screening):
            detail = f"The server answers {self._rate} requests a second that have no valid key."
            raise Throttled(detail, retry_after=1)

    async def _screen(self) -> set[str]:
        def valid(key_hashes: set[str]) -> set[str]:
            with self._database.read() as connection:
                return valid_among(connection, key_hashes)

        await asyncio.sleep(_SCREENING_SECONDS)
        assert self._screening
        (asked, _), self._screening = self._screening, None
        return await asyncio.wrap_future(self._thread.submit(valid, asked))

    def _note(self, key_hash: str, found: Found) -> None:
        if len(self.known) > _MAX_KNOWN:
            self.known.clear()
        (self.known.add if found.caller else self.known.discard)(key_hash)

    def find(self, lookup: Lookup) -> asyncio.Future[Found]:
        loop = asyncio.get_running_loop()
        self._waiting[lookup].append(future := loop.create_future())
        self._worker = self._worker or loop.create_task(self._work())
        return future

    def close(self) -> None:
        self._thread.shutdown()
        self._database.close()

    async def _resolve(self, lookups: Iterable[Lookup]) -> list[Found]:
        """Waiting a moment is cheaper than having the two threads pass the GIL back and forth."""
        if self._database.is_sqlite:  # Its readers wait for no one.
            return resolve_all(self._database, list(lookups))
        running = self._thread.submit(resolve_all, self._database, list(lookups))
        try:
            return running.result(_PATIENCE_SECONDS)
        except TimeoutError:
            return await asyncio.wrap_future(running)

    def _count_waiting(self) -> int:
        return sum(map(len, self._waiting.values()))

    async def _let_others_join(self) -> None:
        """While the event loop keeps bringing more. They then share a search too."""
        for _ in range(_MAX_WAITS):
            n_waiting = self._count_waiting()
            for _ in range(_TURNS_A_WAIT):
                await asyncio.sleep(0)
            if self._count_waiting() == n_waiting:
                return

    async def _work(self) -> None:
        while self._waiting:
            await self._let_others_join()
            batch, self._waiting = self._waiting, defaultdict(list)
            try:
                for found, lookup in zip(await self._resolve(batch), batch, strict=True):
                    self._note(lookup.key_hash, found)
                    for future in batch[lookup]:
                        if not future.done():
                            future.set_result(found)
            except Exception as error:
                for futures in batch.values():
                    for future in futures:
                        if not future.done():
                            future.set_exception(error)
        self._worker = None
