"""The way of a request to its handler: key and permissions first, and only then the body."""

import asyncio
import inspect
import re
from collections.abc import Sequence
from typing import Any

from litestar import Response
from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp, Method

from vicinal.accounts import permissions
from vicinal.api.plumbing import parsing
from vicinal.api.plumbing.call import Call, HttpRequest, Server
from vicinal.api.plumbing.operation import PATH_PARAMETERS, Operation
from vicinal.api.plumbing.replies import Json, Reply, reply
from vicinal.errors import Fault, Invalid, NotFound, Unauthenticated, Unavailable, VicinalError
from vicinal.schemas.base import Request
from vicinal.store.access import Access
from vicinal.versions.catalog import get_record

# Parsing more than this would hold up the event loop's other requests.
_INLINE_BYTES = 32 * 2**10


def endpoints(operations: Sequence[Operation], server: Server) -> list[HTTPRouteHandler]:
    paths = dict.fromkeys(operation.path for operation in operations)
    options = [_options(path, operations) for path in paths]
    return options + [_endpoint(operation, server) for operation in operations]


def _endpoint(operation: Operation, server: Server) -> HTTPRouteHandler:
    is_async = inspect.iscoroutinefunction(operation.handler)

    def respond(arguments: dict[str, Any]) -> Reply:
        return reply(operation.handler(**arguments), operation.status)

    async def handle(request: HttpRequest) -> ASGIApp:
        request.scope["state"]["operation"] = operation.id
        call = Call(server, request)
        try:
            arguments = {} if operation.public else await _admit(operation, call)
            arguments |= await _body(operation, call)
            arguments["call"] = call
            if is_async:
                answer = reply(await operation.handler(**arguments), operation.status)
            else:
                answer = await call.offload(respond, arguments)
            return answer if isinstance(answer, Json) else answer.to_asgi_response(None, request)
        except asyncio.CancelledError:
            raise Unavailable("The server is stopping.", retry_after=1) from None
        finally:
            call.release()

    return _route(operation.path, operation.method)(handle)


def _options(path: str, operations: Sequence[Operation]) -> HTTPRouteHandler:
    """Litestar's own answer to OPTIONS names only the first method that the path was given."""
    methods = sorted({"OPTIONS", *(each.method for each in operations if each.path == path)})

    async def handle() -> Response[bytes]:
        return Response(b"", status_code=204, headers={"Allow": ", ".join(methods)})

    return _route(path, "OPTIONS")(handle)


def _route(path: str, method: Method) -> HTTPRouteHandler:
    return HTTPRouteHandler(path.replace("}", ":str}"), http_method=method, status_code=200)


async def _admit(operation: Operation, call: Call) -> dict[str, Any]:
    """Nothing is said about a request until its key is known to be good."""
    scheme, _, key = (call.header(b"authorization") or "").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated("Send an API key in the header `Authorization: Bearer KEY`.")
    scope, query, refusal = call.request.scope, None, None
    try:
        query = parsing.parse_query(operation.takes.get("query", Request), scope["query_string"])
    except VicinalError as error:
        refusal = error
    path = dict(scope["path_params"])
    name, version = path.pop("name", None), getattr(query, "version", None)

    lookup = permissions.lookup(permissions.hash_key(key.strip()), name, version)
    found = await call.server.gate.enter(lookup)
    call.caller = permissions.caller_of(found)
    scope["state"]["account"] = call.caller.account
    call.server.rate.admit(call.caller.account_id)

    arguments: dict[str, Any] = {"query": query} if "query" in operation.takes else {}
    if name is not None:
        arguments["access"] = permissions.access_of(found, name, version)
    if refusal:
        raise refusal
    for parameter, value in path.items():
        arguments[parameter] = _path_parameter(operation, parameter, value)
    if "If-Match" not in operation.headers and call.preconditions:
        await call.offload(_check_preconditions, operation, call, arguments.get("access"))
    return arguments


def _check_preconditions(operation: Operation, call: Call, access: Access | None) -> None:
    """Against the version that the request reads. Nothing else has an ETag."""
    state = get_record(call.service, access) if access else True
    check = (
        call.preconditions.check_match if operation.method == "GET" else call.preconditions.check
    )
    check("the dataset" if access else "the resource", state)


def _path_parameter(operation: Operation, parameter: str, value: str) -> str:
    pattern = PATH_PARAMETERS[parameter][0]
    if re.fullmatch(pattern, value):
        return value
    detail = f"The {parameter} {value[:120]!r} does not have the form {pattern}."
    if operation.method == "PUT":
        raise Invalid(detail, [Fault(detail, parameter=parameter)])
    raise NotFound(detail)


async def _body(operation: Operation, call: Call) -> dict[str, Any]:
    model = operation.takes.get("body")
    if model is None:
        return {}
    call.body = await parsing.read_body(call, is_file=model is bytes)
    if call.header(b"content-encoding"):
        call.body = await call.offload(parsing.decoded, call, model is bytes)
    if model is bytes:
        return {"body": call.body}
    if len(call.body) <= _INLINE_BYTES:
        return {"body": parsing.parse_body(model, call.body)}
    return {"body": await call.offload(parsing.parse_body, model, call.body)}
