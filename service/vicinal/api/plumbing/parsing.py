"""From the bytes of a request to models, or to an error that points at what is wrong."""

import re
import zlib
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from gzip import GzipFile
from io import BytesIO
from typing import Any, get_origin
from urllib.parse import parse_qs

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from vicinal import admission
from vicinal.api.plumbing.bulk import Bulk, Path
from vicinal.api.plumbing.call import Call
from vicinal.api.plumbing.receiving import receive_body
from vicinal.errors import Fault, Invalid, TooLarge, Unreadable, pointer_step
from vicinal.files.content import Content

_MAX_PARAMETERS = 2000
# Parsing more than this would hold up the event loop's other requests.
_INLINE_BYTES = 32 * 2**10
# And more than this would hold the GIL for too long.
_WHOLE_BYTES, _GROWTH = 256 * 2**10, 16
# Listing more faults than this takes longer than parsing did.
_MAX_PROBLEMS = 20_000
# Fields of a body that hold a tagged union.
_TAGGED = {"reduction"}


async def read_body(call: Call, model: Any) -> BaseModel | Content:
    """A file is `bytes`, or `Content` if it may be larger than memory."""
    is_file = model in (bytes, Content)
    call.content = await receive_body(call, is_file, may_spool=model == Content)
    if coding := call.header(b"content-encoding"):
        call.content = await call.offload(_decoded, call, coding.strip().lower(), is_file)
    if is_file:
        return call.content
    if len(body := bytes(call.content)) > _WHOLE_BYTES:
        call.bulk = Bulk(body, model)
        return await call.offload(call.bulk.parse, partial(parse_body, model), call.progress)
    admission.need("parsed", _GROWTH * len(body))
    if len(body) <= _INLINE_BYTES:
        return parse_body(model, body)
    return await call.offload(parse_body, model, body)


def _decoded(call: Call, coding: str, is_file: bool) -> Content:
    """The body without its Content-Encoding. The limits hold for what it expands to."""
    if coding == "identity":
        return call.content
    if coding not in ("gzip", "x-gzip"):
        raise Unreadable(f"The Content-Encoding is {coding[:60]!r}, but only gzip is read.")
    if is_file:
        return call.content  # A file's reader knows gzip, and reports it.
    limit = call.service.settings.max_json_bytes
    # Deflate expands at most about 1,032 times.
    with admission.loading(min(limit, 1032 * len(call.content))):
        try:
            body = GzipFile(fileobj=BytesIO(call.content)).read(limit + 1)
        except (OSError, EOFError, zlib.error) as error:
            detail = f"The body is not the gzip that its Content-Encoding says: {error}."
            raise Unreadable(detail) from None
    if len(body) > limit:
        raise TooLarge(f"The body expands past the limit of {limit} bytes. Send it as a file.")
    admission.need("body", len(body))
    return body


def parse_body(
    model: type[BaseModel], body: bytes, listed: Path | None = None, n_before: int = 0
) -> BaseModel:
    """With `listed`, the body is a piece of one, in which that list lacks its first items."""
    try:
        # A job whose options all have defaults may be started without a body.
        return model.model_validate_json(body or b"{}", strict=True, extra="forbid")
    except ValidationError as error:
        if error.error_count() > _MAX_PROBLEMS:
            detail = "The body has too many faults to list. Check its shape against /docs."
            raise Invalid(detail) from None
        problems = error.errors(include_url=False, include_context=False)
        if problems[0]["type"] == "json_invalid":
            message = problems[0]["msg"]
            if listed is not None:
                place = f" in /{'/'.join(listed)}, from item {n_before} on" if listed else ""
                message = re.sub(r" at line \d+ column \d+", place, message)
            raise Unreadable(f"The body is not JSON. {message}.") from None
        for problem in problems[:200] if n_before else ():
            _shift(problem, n_before)
        faults = [Fault(detail, pointer=place) for place, detail in _faults(problems)]
        raise _invalid(faults[0].pointer or "The body", faults) from None


def _shift(problem: ErrorDetails, n_before: int) -> None:
    steps = problem["loc"]
    if at := next((at for at, step in enumerate(steps) if isinstance(step, int)), None):
        problem["loc"] = (*steps[:at], int(steps[at]) + n_before, *steps[at + 1 :])


@lru_cache(maxsize=256)
def parse_query(model: type[BaseModel], query: bytes) -> BaseModel:
    try:
        text = query.decode()
        given = parse_qs(text, True, errors="strict", max_num_fields=_MAX_PARAMETERS)
    except ValueError as error:
        raise Unreadable(f"The query string cannot be read: {error}.") from None
    values: dict[str, Any] = {}
    for name, texts in given.items():
        if name not in _list_fields(model) and len(texts) > 1:
            raise _invalid(name, [Fault("Given more than once", parameter=name)])
        values[name] = texts if name in _list_fields(model) else texts[0]
    try:
        return model.model_validate(values, strict=False)
    except ValidationError as error:
        found = _faults(error.errors(include_url=False, include_context=False))
        faults = [Fault(detail, parameter=f"{place}/".split("/")[1]) for place, detail in found]
        raise _invalid(faults[0].parameter or "The query", faults) from None


@cache
def _list_fields(model: type[BaseModel]) -> set[str]:
    return {name for name, it in model.model_fields.items() if get_origin(it.annotation) is list}


def _invalid(place: str, faults: list[Fault]) -> Invalid:
    return Invalid(f"{place}: {faults[0].detail}.", faults)


def _faults(problems: list[ErrorDetails]) -> Iterator[tuple[str, str]]:
    """One fault for each place. Of the ways that a value fails a union, the deepest is told."""
    details: dict[str, list[ErrorDetails]] = {}
    for problem in problems[:200]:
        details.setdefault(_pointer(problem), []).append(problem)
    for pointer, found in details.items():
        if not any(other.startswith(f"{pointer}/") for other in details):
            yield pointer, _detail(found)


def _pointer(problem: ErrorDetails) -> str:
    steps = list(problem["loc"])
    if len(steps) > 1 and steps[0] in _TAGGED:
        del steps[1]  # The tag, which pydantic adds and the body has no step for.
    return "".join(f"/{pointer_step(str(s))}" for s in steps if not _names_a_type(s, problem))


def _names_a_type(step: int | str, problem: ErrorDetails) -> bool:
    """pydantic puts the member of a union that was tried into an error's location."""
    if isinstance(step, int) or (
        problem["type"] == "extra_forbidden" and step == problem["loc"][-1]
    ):
        return False
    return step in ("int", "float", "str", "bool") or "[" in step or step[:1].isupper()


def _detail(problems: list[ErrorDetails]) -> str:
    if problems[0]["type"] == "extra_forbidden":
        return "There is no such field"
    if any(problem["type"] == "finite_number" for problem in problems):
        return "Numbers must be finite, not infinite or NaN. A missing value is null"
    messages = dict.fromkeys(problem["msg"].removeprefix("Value error, ") for problem in problems)
    detail = ", or ".join(messages).replace(", or Input should be", ", or").rstrip(".")
    value = problems[0]["input"]
    return detail if isinstance(value, dict | list) else f"{detail}, not {repr(value)[:60]}"
