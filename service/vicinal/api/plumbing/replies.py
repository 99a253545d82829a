"""From results and errors to HTTP answers."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from litestar import Response
from litestar.exceptions import HTTPException
from pydantic import BaseModel

from vicinal.errors import (
    MethodNotAllowed,
    NotFound,
    Unauthenticated,
    Unavailable,
    Unreadable,
    VicinalError,
)
from vicinal.schemas.datasets import Dataset, Tag
from vicinal.schemas.encoding import to_json
from vicinal.schemas.problem import Problem
from vicinal.store.preconditions import Preconditions, etag
from vicinal.store.versions import Record

log = logging.getLogger(__name__)

JSON = "application/json"
PROBLEM = "application/problem+json"
SVG = "image/svg+xml"
CSV = "text/csv"
ARROW = "application/vnd.apache.arrow.stream"
BINARY = "application/octet-stream"
PIECE_BYTES = 2**21


@dataclass(slots=True)
class Reply:
    """An answer that sends itself, as Litestar's would add a twentieth to a small request."""

    content: bytes | list[bytes] | Iterator[bytes]  # The last is made while it is sent.
    media_type: str | None
    status: int = 200
    headers: dict[str, str] | None = None

    def start(self) -> dict[str, Any]:
        headers, content = [], self.content
        if self.media_type:
            charset = "; charset=utf-8" * self.media_type.startswith("text/")
            headers.append((b"content-type", (self.media_type + charset).encode()))
            if isinstance(content, bytes | list):
                size = len(content) if isinstance(content, bytes) else sum(map(len, content))
                headers.append((b"content-length", b"%d" % size))
        if self.headers:
            headers += [(name.lower().encode(), it.encode()) for name, it in self.headers.items()]
        return {"type": "http.response.start", "status": self.status, "headers": headers}

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        await send(self.start())
        await send({"type": "http.response.body", "body": self.content, "more_body": False})


def reply(
    result: Any, status: int = 200, headers: dict[str, str] | None = None, is_long: bool = False
) -> Reply:
    """A model, or plain values and arrays, as JSON. What may be long may hold JSON as bytes."""
    if isinstance(result, Reply):
        return result
    if result is None:
        return Reply(b"", None, status, headers)
    if isinstance(result, BaseModel):
        return Reply(result.__pydantic_serializer__.to_json(result), JSON, status, headers)
    if not is_long:
        return Reply(to_json(result), JSON, status, headers)
    pieces = list(_pieces(result))
    is_short = sum(map(len, pieces)) <= PIECE_BYTES
    return Reply(b"".join(pieces) if is_short else pieces, JSON, status, headers)


def _pieces(value: Any) -> Iterator[bytes]:
    """orjson holds the GIL, so long lists are written a run of items at a time."""
    if isinstance(value, dict) and value:
        for at, (name, member) in enumerate(value.items()):
            yield (b"," if at else b"{") + to_json(name) + b":"
            yield from _pieces(member)
        yield b"}"
    elif isinstance(value, list | np.ndarray) and len(value) > 1:
        start, size = 0, 1
        while start < len(value):
            run = to_json(value[start : start + size])
            yield b"".join([b"," if start else b"[", memoryview(run)[1:-1]])
            start, size = start + size, 1 + size * PIECE_BYTES // (2 * len(run))
        yield b"]"
    else:
        yield value if isinstance(value, bytes) else to_json(value)


def with_etag(result: Dataset | Tag, fingerprint: str, status: int = 200) -> Reply:
    about = getattr(result, "description", None)
    return reply(result, status, {"ETag": etag(result.version, fingerprint, about)})


def validated(result: Dataset | Tag, subject: str, record: Record, asked: Preconditions) -> Reply:
    """The answer to a GET of something that has a version's ETag."""
    asked.check_match(subject, record)
    answer = with_etag(result, record.description.fingerprint)
    is_unmodified = asked.is_cached(record, (answer.headers or {})["ETag"])
    return reply(None, 304, answer.headers) if is_unmodified else answer


def picture(svg: bytes) -> Reply:
    return Reply(svg, SVG, headers={"Content-Security-Policy": "default-src 'none'"})


def download(
    content: bytes | Iterator[bytes], media_type: str, filename: str, **headers: str
) -> Reply:
    headers["Content-Disposition"] = f'attachment; filename="{filename}"'
    return Reply(content, media_type, headers=headers)


def problem(request: Any, error: Exception) -> Response[Any]:
    """The one place where an error becomes a status."""
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    known = _explained(request, error)
    if known.status in (500, 507):
        log.error("A request failed.", exc_info=error, extra={"fields": {"problem": known.code}})
    if known.retry_after is not None:
        headers["Retry-After"] = str(known.retry_after)
    if isinstance(known, Unauthenticated):
        headers["WWW-Authenticate"] = "Bearer"
    fields = Problem.of(known).model_dump(exclude_none=True)
    return Response(fields, status_code=known.status, headers=headers, media_type=PROBLEM)


def _explained(request: Any, error: Exception) -> VicinalError:
    if isinstance(error, VicinalError):
        return error
    if isinstance(error, MemoryError):
        return Unavailable("The server has no memory to spare.", retry_after=1)
    status = error.status_code if isinstance(error, HTTPException) else 500
    if status == 404:
        return NotFound("There is no such route. See /docs for all of them.")
    if status == 405:
        return MethodNotAllowed(f"This route does not take {request.method}.")
    if status < 500:
        return Unreadable(str(error))
    return VicinalError("The service hit a fault. Its log has this request's X-Request-ID.")
