"""Declaring a route, and a request's way to its handler: key and permissions before the body."""

import inspect
import re
from collections.abc import Callable
from typing import Any, Literal, Self, cast

from litestar.handlers import HTTPRouteHandler
from litestar.response.streaming import ASGIStreamingResponse
from litestar.types import ASGIApp, Method
from pydantic import BaseModel

from vicinal.accounts import permissions
from vicinal.api.plumbing import parsing
from vicinal.api.plumbing.call import Call
from vicinal.api.plumbing.replies import reply
from vicinal.errors import Fault, Invalid, NotFound, Unauthenticated, VicinalError
from vicinal.schemas.base import NAME_PATTERN, Request
from vicinal.schemas.datasets import TAG_PATTERN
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
            before_request=None if public else cast(Any, _authorize),  # It is given a Call.
            request_class=Call,
        )
        self.method, self.path, self.answer, self.status = method, path, answer, status
        self.errors, self.headers, self.public = errors, headers, public

    def __call__(self, handler: Callable[..., Any]) -> Self:
        self.handler, self.id = handler, handler.__name__
        self.takes = inspect.get_annotations(handler)
        self.is_async = inspect.iscoroutinefunction(handler)
        super().__call__(_respond)
        return self


async def _authorize(call: Call) -> None:
    """Nothing is said about a request until its key is known to be good."""
    declared = cast(route, call.route_handler)
    scheme, _, key = (call.header(b"authorization") or "").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated("Send an API key in the header `Authorization: Bearer KEY`.")
    model, query, refusal = declared.takes.get("query", Request), None, None
    try:
        query = parsing.parse_query(model, call.scope["query_string"])
    except VicinalError as error:
        refusal = error
    path = dict(call.path_params)
    name, version = path.pop("name", None), getattr(query, "version", None)

    with call:
        lookup = permissions.lookup(permissions.hash_key(key.strip()), name, version)
        found = await call.shared.keys.find(lookup)
        call.caller = permissions.caller_of(found)
        call.scope["state"]["account"] = call.caller.account
        call.capacity.rate.admit(call.caller.account_id)
        if name is not None:
            call.arguments["access"] = permissions.access_of(found, name, version)
        if refusal:
            raise refusal
        _check_path(call, path)
        call.arguments |= path if model is Request else {"query": query, **path}
        if "If-Match" not in declared.headers and call.is_conditional:
            await call.offload(_check_preconditions, call)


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


async def _respond(request: Call) -> ASGIApp:
    declared, call = cast(route, request.route_handler), request
    handler, arguments, status = declared.handler, call.arguments, declared.status
    with call:
        if model := declared.takes.get("body"):
            arguments["body"] = await parsing.read_body(call, model)
        if declared.is_async:
            answer = reply(await handler(call, **arguments), status)
        else:
            answer = await call.offload(lambda: reply(handler(call, **arguments), status))
    if isinstance(answer, ASGIStreamingResponse):
        # uvicorn drops the body of any answer to HEAD, but a download would still be written.
        answer.is_head_response = call.method == "HEAD"
    return answer
