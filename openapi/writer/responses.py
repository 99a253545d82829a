"""What an operation answers, when it succeeds and when it fails."""

from collections.abc import Iterator

from openapi.writer.components import FILE, Components, Json, path_parameters
from vicinal import errors
from vicinal.api.plumbing.replies import ARROW, BINARY, CSV, JSON, PROBLEM
from vicinal.api.plumbing.route import route
from vicinal.schemas.datasets import Dataset, Tag
from vicinal.schemas.problem import Problem


def _header(description: str, kind: str = "string", required: bool = True) -> Json:
    return {"description": description, "required": required, "schema": {"type": kind}}


HEADERS = {
    "X-Request-ID": _header("Names this request in the server's log."),
    "ETag": _header("Names this version, for a later `If-Match`."),
    "Location": _header("The job's path."),
    "Content-Disposition": _header("A name for the file.", required=False),
    "Vicinal-Report": _header(
        "With a labelled file: its version, format, encoding, counts and warnings, as JSON.",
        required=False,
    ),
    "Vicinal-Version": _header("The version that the file holds.", "integer"),
    "WWW-Authenticate": _header("`Bearer`."),
    "Retry-After": _header("Seconds to wait before trying again.", "integer", required=False),
}
_ERROR_HEADERS = {401: ["WWW-Authenticate"], 429: ["Retry-After"], 503: ["Retry-After"]}


def success(operation: route, components: Components, answer: Json) -> Json:
    response: Json = {"description": "Done.", "headers": _headers(*_success_headers(operation))}
    if isinstance(operation.answer, tuple):
        response["content"] = {
            media_type: {"schema": FILE if media_type == BINARY else {"type": "string"}}
            for media_type in operation.answer
        }
    elif operation.answer:
        response["content"] = {JSON: {"schema": components.reference(operation.answer)}}
    if _may_answer_a_file(operation):
        response["content"] |= {BINARY: {"schema": FILE}, ARROW: {"schema": FILE}}
    for media_type, example in answer.items():
        response["content"][media_type]["example"] = example
    return response


def failures(operation: route, components: Components) -> Json:
    unmodified = {"304": {"description": "Not modified.", "headers": _headers("ETag")}}
    is_validated = operation.method == "GET" and "If-None-Match" in operation.headers
    return (unmodified if is_validated else {}) | {
        str(error.status): {
            "description": f"{error.title}.",
            "headers": _headers(*_ERROR_HEADERS.get(error.status, [])),
            "content": {PROBLEM: {"schema": components.reference(Problem)}},
        }
        for error in sorted(_errors(operation), key=lambda error: error.status)
    }


def _headers(*names: str) -> Json:
    return {name: {"$ref": f"#/components/headers/{name}"} for name in (*names, "X-Request-ID")}


def _may_answer_a_file(operation: route) -> bool:
    return "answer" in getattr(operation.takes.get("query"), "model_fields", ())


def _success_headers(operation: route) -> Iterator[str]:
    if _may_answer_a_file(operation):
        yield from ("Content-Disposition", "Vicinal-Report")
    answer = operation.answer
    if isinstance(answer, type) and issubclass(answer, Dataset | Tag):
        yield "ETag"
    if operation.status == 202:
        yield "Location"
    if isinstance(answer, tuple) and CSV in answer:
        yield "Content-Disposition"
        if "access" in operation.takes:
            yield "Vicinal-Version"


def _errors(operation: route) -> set[type[errors.VicinalError]]:
    kinds = {*operation.errors, errors.VicinalError}
    if not operation.public:
        kinds |= {errors.Unreadable, errors.Unauthenticated, errors.Invalid}
        kinds |= {errors.Stale, errors.TooLarge, errors.Throttled, errors.Unavailable}
    if path_parameters(operation):
        kinds.add(errors.NotFound)
    if operation.method != "GET" and errors.Forbidden in kinds:
        kinds.add(errors.StorageFull)
    return kinds
