"""The whole document."""

import inspect
from importlib.metadata import metadata

import orjson

from openapi.writer import requests, responses
from openapi.writer.components import Components, Json
from openapi.writer.links import links
from vicinal.api.plumbing.route import route
from vicinal.api.routes import ROUTES


def write_document(answers: dict[str, Json]) -> bytes:
    """`answers` are the examples of what is answered, by operation and media type."""
    components, package = Components(), metadata("vicinal")
    paths: dict[str, Json] = {}
    for operation in ROUTES:
        entry = _entry(operation, components, answers.get(operation.id, {}))
        paths.setdefault(operation.path, {})[operation.method.lower()] = entry
    document = {
        "openapi": "3.1.0",
        "info": {"title": "Vicinal", "version": package["Version"], "summary": package["Summary"]},
        # Relative to the document, so that it is right under any path prefix.
        "servers": [{"url": "."}],
        "security": [{"apiKey": []}],
        "paths": paths,
        "components": {
            "schemas": components.schemas,
            "headers": responses.HEADERS,
            "securitySchemes": {"apiKey": {"type": "http", "scheme": "bearer"}},
        },
    }
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _entry(operation: route, components: Components, answer: Json) -> Json:
    summary, _, description = (inspect.getdoc(operation.handler) or "").partition("\n\n")
    success = responses.success(operation, components, answer)
    if onward := dict(links(operation)):
        success["links"] = onward
    entry: Json = {
        "operationId": operation.id,
        "summary": summary.rstrip("."),
        "description": description or summary,
        "tags": [operation.handler.__module__.rpartition(".")[2]],
        "parameters": list(requests.parameters(operation)),
        "responses": {str(operation.status): success, **responses.failures(operation, components)},
    }
    if "body" in operation.takes:
        entry["requestBody"] = requests.request_body(operation, components)
    if operation.public:
        entry["security"] = []
    return entry
