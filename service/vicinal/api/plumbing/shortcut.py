"""The way of the busiest route, past Litestar's layers, which are a fifth of a small request."""

import re
from typing import Any

from litestar import Litestar
from litestar.types import ASGIApp

from vicinal.api.plumbing.call import Call
from vicinal.api.plumbing.replies import problem
from vicinal.api.plumbing.route import authorize, respond, route


def with_shortcut(app: Litestar, busiest: route) -> ASGIApp:
    """Litestar has the route too, for other spellings of its path and for browsers' CORS."""
    matched = re.compile(busiest.path.replace("{name}", "(?P<name>[^/]+)")).fullmatch

    async def serve(scope: Any, receive: Any, send: Any) -> None:
        if scope.get("method") != busiest.method or not (path := matched(scope["path"])):
            return await app(scope, receive, send)
        scope.update(litestar_app=app, route_handler=busiest, path_params=path.groupdict())
        call = Call(scope, receive, send)
        if call.header(b"origin"):
            return await app(scope, receive, send)
        try:
            await authorize(call)
            answer = await respond(call)
        except Exception as error:
            answer = problem(call, error).to_asgi_response(None, call)
        return await answer(scope, receive, send)

    return serve
