"""Taking in a request's body: into memory, or onto disk if it is a large file of arrays."""

import asyncio
from io import BytesIO
from typing import Any

from vicinal import admission, scratch
from vicinal.api.plumbing.call import Call
from vicinal.errors import TooLarge, Unreadable
from vicinal.files.checks import check_unstreamed
from vicinal.files.content import STREAMED_MAGIC, Content, Spool

_MAGIC_BYTES, _SPOOLED_BYTES = 64, 2**23


class _Chunks:
    """A body as it arrives, within its limit of size. `size` is the least that it will have."""

    def __init__(self, call: Call, is_file: bool) -> None:
        settings = call.service.settings
        self._call, self._is_file, self._n_received, self.more = call, is_file, 0, True
        self._limit = settings.max_file_bytes if is_file else settings.max_json_bytes
        self._grow(int(call.header(b"content-length") or 0))

    def _grow(self, size: int) -> None:
        self.size = size
        if size > self._limit:
            advice = "Split it." if self._is_file else "Send large data as a file."
            detail = f"The body has {size} bytes or more, past the limit of {self._limit}."
            raise TooLarge(f"{detail} {advice}")

    async def next(self) -> bytes:
        call = self._call
        message: Any = await (_in_time(call) if call.claim and call.claim.held else call.receive())
        if message["type"] == "http.disconnect":
            raise Unreadable("The client hung up before the body was whole.")
        chunk: bytes = message["body"]
        self.more, self._n_received = message.get("more_body", False), self._n_received + len(chunk)
        if self._n_received > self.size:
            self._grow(self._n_received)
        return chunk


async def _in_time(call: Call) -> Any:
    """A client that stalls may not keep the memory that it holds."""
    seconds = call.service.settings.body_timeout_seconds
    try:
        async with asyncio.timeout(seconds):
            return await call.receive()
    except TimeoutError:
        raise Unreadable(f"No more of the body came for {seconds:g} seconds.") from None


async def receive_body(call: Call, is_file: bool, may_spool: bool) -> Content:
    """Memory is claimed as bytes arrive, so a client cannot hold it with a promise."""
    buffer, chunks, head = BytesIO(), _Chunks(call, is_file), b""
    while chunks.more:
        buffer.write(chunk := await chunks.next())
        if is_file:
            head += chunk[: _MAGIC_BYTES - len(head)]
        if is_file and len(head) >= min(size := chunks.size, _MAGIC_BYTES):
            if may_spool and head.startswith(STREAMED_MAGIC) and scratch.is_large(size):
                return await _spooled(call, buffer.getvalue(), chunks)
            check_unstreamed(size, call.service.settings)
            admission.affordable(size)
        admission.need("body", buffer.tell())
    return buffer.getvalue()


async def _spooled(call: Call, first: bytes, rest: _Chunks) -> memoryview:
    """A thread writes some chunks while the next ones arrive."""
    admission.need("body", 2 * _SPOOLED_BYTES)
    spool, pending, n_pending = Spool(), [first], len(first)
    loop = asyncio.get_running_loop()
    writing = loop.run_in_executor(call.capacity.threads, spool.write, [])
    while rest.more:
        pending.append(chunk := await rest.next())
        if (n_pending := n_pending + len(chunk)) >= _SPOOLED_BYTES:
            await writing
            writing = loop.run_in_executor(call.capacity.threads, spool.write, pending)
            pending, n_pending = [], 0
    await writing
    await loop.run_in_executor(call.capacity.threads, spool.write, pending)
    return spool.mapped()
