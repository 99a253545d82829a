"""Every operation, and the document that describes them."""

from functools import cache

import orjson
from litestar import Response, get

from vicinal.api import accounts, classifying, datasets, geometry, grants, health, jobs, versions
from vicinal.api.plumbing import openapi
from vicinal.api.plumbing.operation import Operation
from vicinal.api.plumbing.replies import JSON

OPERATIONS = [
    member
    for module in (datasets, classifying, jobs, geometry, versions, grants, accounts, health)
    for member in vars(module).values()
    if isinstance(member, Operation)
]


@cache
def openapi_json() -> bytes:
    layout = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    return orjson.dumps(openapi.document(OPERATIONS), option=layout)


@get("/openapi.json", sync_to_thread=True)
def serve_openapi() -> Response[bytes]:
    return Response(openapi_json(), media_type=JSON)
