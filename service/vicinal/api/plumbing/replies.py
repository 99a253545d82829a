"""From results and errors to HTTP answers."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson
from litestar import Response
from litestar.exceptions import HTTPException
from litestar.response.base import ASGIResponse
from litestar.response.streaming import ASGIStreamingResponse
from pydantic import BaseModel

from vicinal.errors import MethodNotAllowed, NotFound, Unauthenticated, Unreadable, VicinalError
from vicinal.schemas.problem import Problem
from vicinal.store.preconditions import Preconditions, etag
from vicinal.store.versions import Record

log = logging.getLogger(__name__)

JSON = "application/json"
PROBLEM = "application/problem+json"
SVG = "image/svg+xml"
CSV = "text/csv"
BINARY = "application/octet-stream"


@dataclass(slots=True)
class Json:
    """An answer that sends itself, as Litestar's would add a twentieth to a small request."""

    content: bytes
    status: int
    headers: dict[str, str]

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        headers = [(b"content-type", JSON.encode()), (b"content-length", b"%d" % len(self.content))]
        headers += [(name.lower().encode(), value.encode()) for name, value in self.headers.items()]
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        await send({"type": "http.response.body", "body": self.content, "more_body": False})


Reply = Json | ASGIResponse


def reply(result: Any, status: int = 200, headers: dict[str, str] | None = None) -> Reply:
    """A model, or plain values and arrays, as JSON."""
    if isinstance(result, Reply):
        return result
    if result is None:
        return ASGIResponse(status_code=status, headers=headers)
    if isinstance(result, BaseModel):
        content = result.__pydantic_serializer__.to_json(result)
    else:
        content = orjson.dumps(result, option=orjson.OPT_SERIALIZE_NUMPY, default=_plain)
    return Json(content, status, headers or {})


def with_etag(result: Any, version: int, fingerprint: str, status: int = 200) -> Reply:
    return reply(result, status, {"ETag": etag(version, fingerprint)})


def validated(result: Any, subject: str, record: Record, preconditions: Preconditions) -> Reply:
    """The answer to a GET of something that has a version's ETag."""
    preconditions.check_match(subject, record)
    result, status = (None, 304) if preconditions.is_unmodified(record) else (result, 200)
    return with_etag(result, record.number, record.description.fingerprint, status)


def _plain(value: Any) -> Any:
    """What orjson leaves over: models, and arrays that are not contiguous."""
    return value.model_dump(mode="json") if isinstance(value, BaseModel) else value.tolist()


def picture(svg: bytes) -> Reply:
    headers = {"Content-Security-Policy": "default-src 'none'"}
    return ASGIResponse(body=svg, media_type=SVG, headers=headers)


def download(chunks: Iterator[bytes], media_type: str, filename: str, **headers: str) -> Reply:
    headers["Content-Disposition"] = f'attachment; filename="{filename}"'
    return ASGIStreamingResponse(iterator=chunks, media_type=media_type, headers=headers)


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
    status = error.status_code if isinstance(error, HTTPException) else 500
    if status == 404:
        return NotFound("There is no such route. See /docs for all of them.")
    if status == 405:
        return MethodNotAllowed(f"This route does not take {request.method}.")
    if status < 500:
        return Unreadable(str(error))
    return VicinalError("The service hit a fault. Its log has this request's X-Request-ID.")
