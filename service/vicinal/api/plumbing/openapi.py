"""The OpenAPI document, written from the operations and their pydantic models."""

import inspect
from collections.abc import Iterator, Sequence
from importlib.metadata import metadata
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from vicinal import errors
from vicinal.api.plumbing.call import IDEMPOTENCY_KEY_PATTERN
from vicinal.api.plumbing.operation import PATH_PARAMETERS, Operation
from vicinal.api.plumbing.replies import BINARY, JSON, PROBLEM
from vicinal.schemas.problem import Problem

Json = dict[str, Any]

_REFERENCE = "#/components/schemas/{model}"
_FILE = {"type": "string", "format": "binary"}
_HEADERS = {
    "If-Match": (
        {"type": "string"},
        "Write only if the latest version is this one: its ETag, number or fingerprint.",
    ),
    "Idempotency-Key": (
        {"type": "string", "pattern": f"^{IDEMPOTENCY_KEY_PATTERN}$"},
        "Repeating the request with this key within a day gives the first answer, and no more.",
    ),
}


class _Untitled(GenerateJsonSchema):
    """SDK generators turn a field's title into a type's name, and those names collide."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def normalize_name(self, name: str) -> str:
        """`Page[Row]` becomes `RowPage`."""
        outer, _, inner = name.rstrip("]").partition("[")
        return super().normalize_name(inner + outer)


def document(operations: Sequence[Operation]) -> Json:
    models = dict.fromkeys([Problem, *(model for each in operations for model in _models(each))])
    references, components = models_json_schema(
        [(model, "validation") for model in models],
        ref_template=_REFERENCE,
        schema_generator=_Untitled,
    )
    schemas = {name: {**schema, "title": name} for name, schema in components["$defs"].items()}
    by_model = {model: reference for (model, _), reference in references.items()}
    paths: dict[str, Json] = {}
    for operation in operations:
        paths.setdefault(operation.path, {})[operation.method.lower()] = _entry(operation, by_model)
    package = metadata("vicinal")
    return {
        "openapi": "3.1.0",
        "info": {"title": "Vicinal", "version": package["Version"], "summary": package["Summary"]},
        "security": [{"apiKey": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"apiKey": {"type": "http", "scheme": "bearer"}},
        },
    }


def _models(operation: Operation) -> Iterator[type[BaseModel]]:
    for model in (operation.takes.get("body"), operation.answer):
        if isinstance(model, type) and issubclass(model, BaseModel):
            yield model


def _entry(operation: Operation, references: dict[Any, Json]) -> Json:
    summary, _, description = (inspect.getdoc(operation.handler) or "").partition("\n\n")
    entry: Json = {
        "operationId": operation.id,
        "summary": summary.rstrip("."),
        "description": description or summary,
        "tags": [operation.handler.__module__.rpartition(".")[2]],
        "parameters": list(_parameters(operation)),
        "responses": _responses(operation, references),
    }
    if body := operation.takes.get("body"):
        content = (
            {BINARY: {"schema": _FILE}} if body is bytes else {JSON: {"schema": references[body]}}
        )
        required = body is bytes or any(field.is_required() for field in body.model_fields.values())
        entry["requestBody"] = {"required": required, "content": content}
    if operation.public:
        entry["security"] = []
    return entry


def _parameters(operation: Operation) -> Iterator[Json]:
    for name in operation.path_parameters:
        pattern, description, example = PATH_PARAMETERS[name]
        schema = {"type": "string", "pattern": f"^{pattern}$", "examples": [example]}
        yield _parameter(name, "path", schema, description, required=True)
    if query := operation.takes.get("query"):
        fields = query.model_json_schema(schema_generator=_Untitled)
        for name, schema in fields["properties"].items():
            description = schema.pop("description", "")
            required = name in fields.get("required", ())
            yield _parameter(name, "query", _without_null(schema), description, required)
    for header in operation.headers:
        yield _parameter(header, "header", *_HEADERS[header], required=False)


def _parameter(name: str, place: str, schema: Json, description: str, required: bool) -> Json:
    parameter = {"name": name, "in": place, "required": required, "schema": schema}
    return parameter | ({"description": description} if description else {})


def _without_null(schema: Json) -> Json:
    """A query string has no null. A parameter is left out instead."""
    choices = [choice for choice in schema.pop("anyOf", []) if choice != {"type": "null"}]
    rest = {key: value for key, value in schema.items() if value is not None}
    return rest | ({"anyOf": choices} if len(choices) > 1 else choices[0] if choices else {})


def _responses(operation: Operation, references: dict[Any, Json]) -> Json:
    success: Json = {"description": "Done."}
    if isinstance(operation.answer, tuple):
        success["content"] = {media_type: {"schema": _FILE} for media_type in operation.answer}
    elif operation.answer:
        success["content"] = {JSON: {"schema": references[operation.answer]}}
    problem = {PROBLEM: {"schema": references[Problem]}}
    failures = {
        str(error.status): {"description": f"{error.title}.", "content": problem}
        for error in sorted(_errors(operation), key=lambda error: error.status)
    }
    return {str(operation.status): success, **failures}


def _errors(operation: Operation) -> set[type[errors.VicinalError]]:
    kinds = {*operation.errors, errors.VicinalError}
    if not operation.public:
        kinds |= {errors.Unreadable, errors.Unauthenticated, errors.Invalid}
        kinds |= {errors.Throttled, errors.Unavailable}
    if operation.path_parameters:
        kinds.add(errors.NotFound)
    if "body" in operation.takes:
        kinds.add(errors.TooLarge)
    if "If-Match" in operation.headers:
        kinds.add(errors.Stale)
    if operation.method != "GET" and errors.Forbidden in kinds:
        kinds.add(errors.StorageFull)
    return kinds
