"""Sending a long answer no faster than the client reads it, and under the request's claim."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from vicinal.api.plumbing.call import Call
from vicinal.api.plumbing.replies import PIECE_BYTES, Reply


async def send_slowly(call: Call, answer: Reply, scope: Any, receive: Any, send: Any) -> None:
    """An answer that is not read for too long is left unfinished, which closes its connection."""
    seconds = call.service.settings.body_timeout_seconds
    try:
        with suppress(TimeoutError), call.watching():
            await send(answer.start())
            async for piece in _pieces(call, answer):
                for start in range(0, len(piece), PIECE_BYTES):
                    body = piece[start : start + PIECE_BYTES]
                    async with asyncio.timeout(seconds):
                        await send({"type": "http.response.body", "body": body, "more_body": True})
            async with asyncio.timeout(seconds):
                await send({"type": "http.response.body", "body": b"", "more_body": False})
    finally:
        answer.content = b""
        call.finish()


async def _pieces(call: Call, answer: Reply) -> AsyncIterator[bytes]:
    if call.method == "HEAD":
        return
    if isinstance(content := answer.content, bytes | list):
        for piece in [content] if isinstance(content, bytes) else content:
            yield piece
        return
    on_thread, account_id = call.capacity.on_thread, call.caller.account_id
    while (
        not call.hung_up and (made := await on_thread(account_id, next, content, None)) is not None
    ):
        yield made
