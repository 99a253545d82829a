"""Every route of the API."""

from types import ModuleType

from litestar import Response, Router
from litestar.handlers import HTTPRouteHandler

from vicinal.api import accounts, classifying, datasets, geometry, grants, health, jobs, versions
from vicinal.api.plumbing.route import route


def _declared(*modules: ModuleType) -> list[route]:
    return [each for module in modules for each in vars(module).values() if isinstance(each, route)]


ROUTES = [
    *_declared(datasets, classifying),
    *jobs.STARTING_ROUTES,
    *_declared(jobs, geometry, versions, grants, accounts, health),
]


def router() -> Router:
    paths = {path for each in ROUTES for path in each.paths}
    return Router("/", route_handlers=[*map(_options, paths), *ROUTES])


def _options(path: str) -> HTTPRouteHandler:
    """Litestar's own answer to OPTIONS names only the first methods that the path was given."""
    methods = {method for each in ROUTES if path in each.paths for method in each.http_methods}
    allowed = ", ".join(sorted({"OPTIONS", *methods}))

    async def handle() -> Response[bytes]:
        return Response(b"", status_code=204, headers={"Allow": allowed})

    return HTTPRouteHandler(path, http_method="OPTIONS", status_code=200)(handle)
