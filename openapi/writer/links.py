"""Which operations an answer leads on to, and with which of its values."""

from collections.abc import Iterator

from openapi.writer.components import Json, path_parameters
from vicinal.api.plumbing.route import route
from vicinal.api.routes import ROUTES

_ID, _NAME = "$response.body#/id", "$response.body#/name"
_SAME_DATASET = {"name": "$request.path.name"}
_TAG = "$response.body#/tag"

# What each operation makes. It leads to all those whose path takes just that.
_MADE = {
    "create_dataset": {"name": _NAME},
    "import_file": {"name": _NAME},
    "create_key": {"key_id": _ID},
}
_PARAMETERS = {
    "change_rows": {
        "list_rows": _SAME_DATASET | {"version": "$response.body#/version"},
        "delete_version": _SAME_DATASET | {"number": "1", "If-Match": "$response.header.ETag"},
    },
    "get_dataset": {"change_rows": _SAME_DATASET | {"If-Match": "$response.header.ETag"}},
    "classify": {"verify_trace": _SAME_DATASET},
    "set_tag": {
        "get_dataset": _SAME_DATASET | {"version": _TAG},
        "get_tag": _SAME_DATASET | {"tag": _TAG},
        "delete_tag": _SAME_DATASET | {"tag": _TAG},
    },
    "set_grant": {"delete_grant": _SAME_DATASET | {"account": "$response.body#/account"}},
    "create_account": {"create_key": {"account": _NAME}, "list_keys": {"account": _NAME}},
}
_BODIES = {"verify_trace": {"trace": "$response.body#/traces/0"}}


def links(source: route) -> Iterator[tuple[str, Json]]:
    made = {"job_id": _ID} if source.status == 202 else _MADE.get(source.id)
    for target in ROUTES:
        if made and path_parameters(target) == list(made):
            yield (
                target.id,
                {"operationId": target.id, "parameters": made},
            )
    for target_id, parameters in _PARAMETERS.get(source.id, {}).items():
        body = {"requestBody": _BODIES[target_id]} if target_id in _BODIES else {}
        yield target_id, {"operationId": target_id, "parameters": parameters, **body}
    if "cursor" in getattr(source.takes.get("query"), "model_fields", ()):
        same = {name: f"$request.path.{name}" for name in path_parameters(source)}
        parameters = same | {"cursor": "$response.body#/next_cursor"}
        yield "next_page", {"operationId": source.id, "parameters": parameters}
