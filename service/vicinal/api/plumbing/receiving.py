"""Taking in a request's body: into memory, or onto disk if it is a large file of arrays."""

import asyncio
from collections.abc import AsyncIterator
from io import BytesIO
from typing import Any

from vicinal import admission, scratch
from vicinal.api.plumbing.call import Call
from vicinal.errors import TooLarge, Unreadable
from vicinal.files.checks import check_unstreamed
from vicinal.files.content import STREAMED_MAGIC, Content, Spool

_MAGIC_BYTES, _SPOOLED_BYTES = 64, 2**23


async def receive_body(call: Call, is_file: bool, may_spool: bool) -> Content:
    """Memory is claimed as bytes arrive, so a client cannot hold it with a promise."""
    buffer, chunks = BytesIO(), _chunks(call, is_file)
    promised, head = int(call.header(b"content-length") or 0), b""
    async for chunk in chunks:
        buffer.write(chunk)
        head += chunk[: _MAGIC_BYTES - len(head)]
        size = max(promised, buffer.tell())
        if is_file and len(head) >= min(size, _MAGIC_BYTES):
            if may_spool and head.startswith(STREAMED_MAGIC) and scratch.is_large(size):
                return await _spooled(call, buffer.getvalue(), chunks)
            check_unstreamed(size, call.service.settings)
            admission.affordable(size)
        admission.need("body", buffer.tell())
    return buffer.getvalue()


async def _next_part(call: Call) -> Any:
    """A client that stalls may not keep the memory that it holds."""
    if not (call.claim and call.claim.held):
        return await call.receive()
    seconds = call.service.settings.body_timeout_seconds
    try:
        async with asyncio.timeout(seconds):
            return await call.receive()
    except TimeoutError:
        raise Unreadable(f"No more of the body came for {seconds:g} seconds.") from None


async def _chunks(call: Call, is_file: bool) -> AsyncIterator[bytes]:
    settings = call.service.settings
    limit = settings.max_file_bytes if is_file else settings.max_json_bytes
    size, n_received, more = int(call.header(b"content-length") or 0), 0, True
    while size <= limit:
        if not more:
            return
        message = await _next_part(call)
        if message["type"] == "http.disconnect":
            raise Unreadable("The client hung up before the body was whole.")
        more, n_received = message.get("more_body", False), n_received + len(message["body"])
        if (size := max(size, n_received)) <= limit:
            yield message["body"]
    advice = "Split it." if is_file else "Send large data as a file."
    raise TooLarge(f"The body has {size} bytes or more, past the limit of {limit}. {advice}")


async def _spooled(call: Call, first: bytes, rest: AsyncIterator[bytes]) -> memoryview:
    """A thread writes some chunks while the next ones arrive."""
    admission.need("body", 2 * _SPOOLED_BYTES)
    spool, pending, n_pending = Spool(), [first], len(first)
    loop = asyncio.get_running_loop()
    writing = loop.run_in_executor(call.capacity.threads, spool.write, [])
    async for chunk in rest:
        pending.append(chunk)
        if (n_pending := n_pending + len(chunk)) >= _SPOOLED_BYTES:
            await writing
            writing = loop.run_in_executor(call.capacity.threads, spool.write, pending)
            pending, n_pending = [], 0
    await writing
    await loop.run_in_executor(call.capacity.threads, spool.write, pending)
    return spool.mapped()
