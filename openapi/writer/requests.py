"""What an operation takes."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from openapi.writer import examples
from openapi.writer.components import FILE, Components, Json, SchemaWriter, path_parameters
from vicinal.api.plumbing.call import IDEMPOTENCY_KEY_PATTERN
from vicinal.api.plumbing.replies import BINARY, JSON
from vicinal.api.plumbing.route import PATH_PATTERNS, route
from vicinal.files.content import Content

_PATH = {
    "name": "Your dataset, or `owner:name`.",
    "account": "An account's name.",
    "tag": "A name for a version. It starts with a letter.",
    "number": "A version's number.",
    "job_id": "A job's id.",
    "key_id": "A key's id.",
}
_HEADERS = {
    "If-Match": (
        {"type": "string"},
        "Go on only if the dataset or tag is at this version: an ETag, number or fingerprint.",
    ),
    "If-None-Match": (
        {"type": "string"},
        "Go on only if it is at none of these versions. `*` means that it must not exist.",
    ),
    "Idempotency-Key": (
        {"type": "string", "pattern": f"^{IDEMPOTENCY_KEY_PATTERN}$"},
        "Repeating the request with this key within a day gives the first answer, and no more.",
    ),
}


def request_body(operation: route, components: Components) -> Json:
    body, example = operation.takes["body"], examples.body(operation)
    if body in (bytes, Content):
        return {"required": True, "content": {BINARY: {"schema": FILE, "example": example}}}
    return {
        "required": not _may_be_empty(body),
        "content": {JSON: {"schema": components.reference(body), "example": example}},
    }


def _may_be_empty(body: type[BaseModel]) -> bool:
    with suppress(ValidationError):
        body.model_validate({})
        return True
    return False


def parameters(operation: route) -> Iterator[Json]:
    values = examples.parameters(operation)
    for parameter in _parameters(operation):
        name = parameter["name"]
        parameter |= {"example": values[name]} if name in values else {}
        # The reference page leaves these for the reader to fill in.
        yield parameter | (
            {"x-placeholder": True} if examples.is_placeholder(operation, name) else {}
        )


def _parameters(operation: route) -> Iterator[Json]:
    for name in path_parameters(operation):
        schema = {"type": "string", "pattern": f"^{PATH_PATTERNS[name]}$"}
        yield _parameter(name, "path", schema, _PATH[name], required=True)
    if query := operation.takes.get("query"):
        fields = query.model_json_schema(schema_generator=SchemaWriter)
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
