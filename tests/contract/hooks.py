"""What Schemathesis needs to know beyond the document."""

import json
import os
import zlib
from urllib.parse import urljoin, urlsplit

import httpx
import numpy as np
import schemathesis
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from tests.api.caller import document, npy, npz
from vicinal.api.plumbing.parsing import parse_body, parse_query
from vicinal.api.routes import ROUTES
from vicinal.errors import Invalid
from vicinal.files.content import Content
from vicinal.schemas.base import Request

_ROUTES = {route.id: route for route in ROUTES}
_HTTP = httpx.Client(timeout=90, headers={"X-Request-ID": "hook"})
_SPOILERS = {"change_rows", "import_file", "delete_version", "erase"}
# A rule across query parameters has no place, and `class_weights` is JSON within a string.
_BEYOND_SCHEMAS = {"", "class_weights"}

_cells = st.integers(-9, 9) | st.floats() | st.sampled_from(["", "a", "b", "NA", '"', "2024-02-30"])
_tables = st.integers(2, 3).flatmap(
    lambda width: st.lists(st.tuples(*[_cells] * width), min_size=1, max_size=8)
)
_points = st.lists(st.tuples(st.floats(), st.floats()), min_size=1, max_size=8)
_files = (
    _tables.map(lambda rows: "\n".join(",".join(map(str, row)) for row in rows).encode())
    | _points.map(npy)
    | _points.map(lambda rows: npz(X=rows, y=[row % 2 for row in range(len(rows))]))
)


@schemathesis.hook.apply_to(operation_id=["import_file", "preview_file", "classify_file"])
def flatmap_body(context, body):
    """Random bytes alone would never get past the readers."""
    return _files | st.just(body)


def _mix_in_dataset(case):
    """Random rows and labels rarely fit each other, and links start from a new dataset."""
    seed = zlib.crc32(ascii(case.body).encode())
    if case.meta.generation.mode.is_positive and seed % 3:
        rows = np.random.default_rng(seed).integers(-9, 10, (4 + seed % 20, 2)).tolist()
        labels = ["AB"[row % 2] for row in range(len(rows))]
        case.body = {"name": f"made-{seed}", "rows": rows, "labels": labels}


@schemathesis.hook
def before_call(context, case, kwargs):
    """Turn what would end the run's own key, or spoil the dataset `demo`, on a spare one."""
    if case.path_parameters.get("key_id") == os.environ["OWN_KEY_ID"]:
        case.path_parameters["key_id"] = os.environ["SPARE_KEY_ID"]
    if _id_of(case) == "create_dataset":
        _mix_in_dataset(case)
    if _id_of(case) in _SPOILERS:
        _rename(case, ("demo", "me:demo"), "spare")
    if _id_of(case) in ("delete_dataset", "update_dataset"):
        _rename(case, ("demo", "me:demo", "spare", "me:spare", "docs-example"), "fruit")


def _id_of(case):
    return case.operation.definition.raw["operationId"]


def _rename(case, names, instead):
    for parameters in (case.path_parameters, case.query):
        if isinstance(parameters, dict) and parameters.get("name") in names:
            parameters["name"] = instead


@schemathesis.check
def schema_states_every_field_rule(context, response, case):
    """Where a 422 is expected for valid input, it must not be for the form of a field."""
    if response.status_code != 422 or not case.meta.generation.mode.is_positive:
        return
    takes = _ROUTES[_id_of(case)].takes
    try:
        parse_query(takes.get("query", Request), urlsplit(response.request.url).query.encode())
        if takes.get("body", bytes) not in (bytes, Content):
            parse_body(takes["body"], response.request.body)
    except Invalid as refusal:
        places = {fault.pointer or fault.parameter for fault in refusal.faults}
        is_stated = places <= _BEYOND_SCHEMAS or _breaks_the_schema(response.request.body, case)
        assert is_stated, f"The schema allows what is refused. {refusal.detail}"


def _breaks_the_schema(body, case):
    """Under a `not`, Schemathesis may take a body for valid that is not."""
    content = case.operation.definition.raw.get("requestBody", {}).get("content", {})
    if not body or list(content) != ["application/json"]:
        return False
    schema = content["application/json"]["schema"] | {"components": document()["components"]}
    return not Draft202012Validator(schema).is_valid(json.loads(body))


@schemathesis.hook
def after_call(context, case, response):
    """Let each job end, or later answers, and so the search, would depend on how fast it ran."""
    if response.status_code == 202:
        job = urljoin(response.request.url, response.headers["location"][0])
        headers = {"Authorization": response.request.headers["Authorization"]}
        _HTTP.get(job, params={"wait": 60}, headers=headers).raise_for_status()
