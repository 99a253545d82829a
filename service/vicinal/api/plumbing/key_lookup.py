"""Looking up keys and permissions, on a thread and in batches.

Requests that arrive together share a batch. Every lookup so starts after its request
arrived, and sees each write and revocation that was acknowledged before then.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from vicinal.accounts.permissions import resolve_all
from vicinal.store.access import Found, Lookup
from vicinal.store.database import Database

_PATIENCE_SECONDS = 0.002


class KeyLookup:
    def __init__(self, database_url: str) -> None:
        # A connection of its own, since writers that wait for a lock can hold all of the others.
        self._database = Database(database_url, plans_once=True)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="vicinal-keys")
        self._waiting: defaultdict[Lookup, list[asyncio.Future[Found]]] = defaultdict(list)
        self._worker: asyncio.Task[None] | None = None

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
        running = self._thread.submit(resolve_all, self._database, list(lookups))
        try:
            return running.result(_PATIENCE_SECONDS)
        except TimeoutError:
            return await asyncio.wrap_future(running)

    async def _work(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, defaultdict(list)
            try:
                for found, futures in zip(await self._resolve(batch), batch.values(), strict=True):
                    for future in futures:
                        if not future.done():
                            future.set_result(found)
            except Exception as error:
                for futures in batch.values():
                    for future in futures:
                        if not future.done():
                            future.set_exception(error)
        self._worker = None
