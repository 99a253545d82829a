"""The OpenAPI document, written from the operations and their pydantic models."""

import inspect
from collections.abc import Sequence
from importlib.metadata import metadata

from vicinal.api.plumbing.openapi import requests, responses
from vicinal.api.plumbing.openapi.components import Components, Json
from vicinal.api.plumbing.openapi.links import links
from vicinal.api.plumbing.operation import Operation


def document(operations: Sequence[Operation]) -> Json:
    components, package = Components(operations), metadata("vicinal")
    paths: dict[str, Json] = {}
    for operation in operations:
        entry = _entry(operation, components, dict(links(operation, operations)))
        paths.setdefault(operation.path, {})[operation.method.lower()] = entry
    return {
        "openapi": "3.1.0",
        "info": {"title": "Vicinal", "version": package["Version"], "summary": package["Summary"]},
        "security": [{"apiKey": []}],
        "paths": paths,
        "components": {
            "schemas": components.schemas,
            "headers": responses.HEADERS,
            "securitySchemes": {"apiKey": {"type": "http", "scheme": "bearer"}},
        },
    }


def _entry(operation: Operation, components: Components, onward: Json) -> Json:
    summary, _, description = (inspect.getdoc(operation.handler) or "").partition("\n\n")
    success = responses.success(operation, components) | ({"links": onward} if onward else {})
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
