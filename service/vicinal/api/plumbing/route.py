"""Declaring a route, and a request's way to its handler: key and permissions before the body."""

import asyncio
import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Self, cast

from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp, Method
from pydantic import BaseModel

from vicinal.accounts import permissions
from vicinal.api.plumbing import parsing
from vicinal.api.plumbing.call import Call
from vicinal.api.plumbing.replies import PIECE_BYTES, reply
from vicinal.api.plumbing.sending import send_slowly
from vicinal.errors import (
    Fault,
    Invalid,
    NotFound,
    Throttled,
    Unauthenticated,
    Unavailable,
    VicinalError,
)
from vicinal.schemas.base import NAME_PATTERN, Request
from vicinal.schemas.datasets import TAG_PATTERN
from vicinal.store.access import Caller
from vicinal.versions.catalog import get_record

Header = Literal["If-Match", "If-None-Match", "Idempotency-Key"]

# A route with these checks them itself, in the transaction that they guard.
CONDITIONAL: tuple[Header, ...] = ("If-Match", "If-None-Match")
PATH_PATTERNS = {
    "name": f"({NAME_PATTERN}:)?{NAME_PATTERN}",
    "account": NAME_PATTERN,
    "tag": TAG_PATTERN,
    "number": "[1-9][0-9]{0,8}",
    "job_id": "[0-9a-f]{32}",
    "key_id": "[0-9a-f]{32}",
}


class route(HTTPRouteHandler):
    """The handler's name is the operation's id, and its docstring is the summary and description.

    It takes `call`, and any of: `access` to the dataset that the path names, `query` and `body`
    as models (or `body` as bytes), and other path parameters. Unless it is async, it runs on a
    thread.
    """

    def __init__(
        self,
        method: Method,
        path: str,
        answer: type[BaseModel] | tuple[str, ...] | None,  # a model, or the media types of a file
        status: int = 200,
        errors: tuple[type[VicinalError], ...] = (),  # beside those that any request can meet
        headers: tuple[Header, ...] = (),
        public: bool = False,
    ) -> None:
        super().__init__(
            path.replace("}", ":str}"),
            http_method=["GET", "HEAD"] if method == "GET" else method,
            status_code=200,  # Litestar would refuse a 204 from a function that returns a reply.
            before_request=None if public else cast(Any, authorize),  # It is given a Call.
            request_class=Call,
        )
        self.method, self.path, self.answer, self.status = method, path, answer, status
        self.errors, self.headers, self.public = errors, headers, public
        self.writes = status != 200 or method not in ("GET", "POST")

    def __call__(self, handler: Callable[..., Any]) -> Self:
        self.handler, self.id = handler, handler.__name__
        self.takes = inspect.get_annotations(handler)
        self.is_async = inspect.iscoroutinefunction(handler)
        super().__call__(respond)
        return self


class _Guarded:
    """A request that fails lets go of all that it holds."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if kind:
            self._call.finish()
        if kind is asyncio.CancelledError:
            raise Unavailable("The server is stopping.", retry_after=1) from None


async def authorize(call: Call) -> None:
    """Nothing is said about a request until its key is known to be good."""
    declared, keys = cast(route, call.route_handler), call.shared.keys
    scheme, _, key = (call.header(b"authorization") or "").partition(" ")
    key_hash = permissions.hash_key(key.strip()) if scheme.lower() == "bearer" else ""
    with _Guarded(call):
        if key_hash not in keys.known:
            await keys.admit_stranger(key_hash)
        if not key_hash:
            raise Unauthenticated("Send an API key in the header `Authorization: Bearer KEY`.")
        model, query, refusal = declared.takes.get("query", Request), None, None
        try:
            query = parsing.parse_query(model, call.scope["query_string"])
        except VicinalError as error:
            refusal = error
        path = dict(call.path_params)
        name, version = path.pop("name", None), getattr(query, "version", None)

        found = await keys.find(permissions.lookup(key_hash, name, version))
        _admit(call, permissions.caller_of(found))
        if name is not None:
            call.arguments["access"] = access = permissions.access_of(found, name, version)
            if declared.writes:
                call.log_dataset(access.reference)
        if refusal:
            raise refusal
        _check_path(call, path)
        call.arguments |= path if model is Request else {"query": query, **path}
        if "If-Match" not in declared.headers and call.is_conditional:
            await call.offload(_check_preconditions, call)


def _admit(call: Call, caller: Caller) -> None:
    call.caller, call.scope["state"]["account"] = caller, caller.account
    rate = caller.requests_per_second or call.service.settings.quota_requests_per_second
    if not call.capacity.rate.admits(caller.account_id, rate):
        detail = f"The account is past its quota of {rate} requests a second."
        raise Throttled(detail, retry_after=1)
    call.claim = call.service.claim(caller.account_id)


def _check_path(call: Call, path: dict[str, str]) -> None:
    for parameter, value in path.items():
        if not re.fullmatch(pattern := PATH_PATTERNS[parameter], value):
            detail = f"The {parameter} {value[:120]!r} does not have the form {pattern}."
            if call.method == "PUT":
                raise Invalid(detail, [Fault(detail, parameter=parameter)])
            raise NotFound(detail)


def _check_preconditions(call: Call) -> None:
    """Against the version that the request reads. Nothing else has an ETag."""
    access, asked = call.arguments.get("access"), call.preconditions
    state = get_record(call.service, access) if access else True
    check = asked.check_match if call.method in ("GET", "HEAD") else asked.check
    check("the dataset" if access else "the resource", state)


async def respond(request: Call) -> ASGIApp:
    declared, call = cast(route, request.route_handler), request
    handler, arguments, status = declared.handler, call.arguments, declared.status
    with _Guarded(call):
        if model := declared.takes.get("body"):
            arguments["body"] = await parsing.read_body(call, model)
        if declared.is_async:
            answer = reply(await handler(call, **arguments), status)
        else:
            answer = await call.offload(
                lambda: reply(handler(call, **arguments), status, is_long=True)
            )
    if isinstance(answer.content, bytes) and len(answer.content) <= PIECE_BYTES:
        call.finish()
        return answer
    call.let_go_of_body()
    return partial(send_slowly, call, answer)
