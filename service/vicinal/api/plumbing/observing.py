"""An id, a log line and a latency for every request, routed or not."""

import os
import re
import time
from typing import Any

from litestar.types import ASGIApp

from vicinal import logs
from vicinal.api.plumbing.metrics import Metrics

_USABLE_ID = re.compile(rb"[A-Za-z0-9._-]{1,64}")


def observed(app: ASGIApp, metrics: Metrics) -> ASGIApp:
    async def observe(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        start, status, request_id = time.perf_counter(), 500, _request_id(scope)
        logs.request_id.set(request_id.decode())
        state = scope.setdefault("state", {})

        async def send_marked(message: Any) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message["headers"], *marks]
            await send(message)

        try:
            return await app(scope, receive, send_marked)
        finally:
            # The operation and not the path, which may hold what a user typed.
            operation, seconds = state.get("operation", "other"), time.perf_counter() - start
            metrics.observe(operation, status, seconds)
            account, ms = state.get("account"), round(1000 * seconds, 2)
            logs.answered(operation=operation, status=status, ms=ms, account=account)

    return observe


def _request_id(scope: Any) -> bytes:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _USABLE_ID.fullmatch(value):
            return bytes(value)
    return os.urandom(8).hex().encode()
