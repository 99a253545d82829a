"""A caller of the HTTP API that checks every answer against the committed OpenAPI document."""

import json
import re
from functools import cache
from io import BytesIO
from pathlib import Path

import httpx
import numpy as np
from jsonschema import Draft202012Validator

OPENAPI = Path(__file__).parents[2] / "openapi" / "openapi.json"
# Checking is slow, and the first items of a long list have the shape of the rest.
_CHECKED_ITEMS = 40


@cache
def document():
    return json.loads(OPENAPI.read_text())


def operation_of(request):
    for path, methods in document()["paths"].items():
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), request.url.path):
            return methods.get(request.method.lower())
    return None


def _shortened(value):
    if isinstance(value, list):
        return [_shortened(item) for item in value[:_CHECKED_ITEMS]]
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    return value


@cache
def _closed_components():
    """Answers may gain fields, but the server must not send one that the document lacks."""
    schemas = document()["components"]["schemas"]
    closed = {"additionalProperties": False}
    return {"schemas": {n: s | closed if "properties" in s else s for n, s in schemas.items()}}


def check_answer(response):
    if not (operation := operation_of(response.request)):
        return
    response.read()
    status = str(response.status_code)
    assert status in operation["responses"], f"{status} is not documented: {response.text}"
    content = operation["responses"][status].get("content")
    if not content:
        assert not response.content
        return
    media_type = response.headers["content-type"].partition(";")[0]
    schema = {**content[media_type]["schema"], "components": _closed_components()}
    if media_type.endswith("json"):
        Draft202012Validator(schema).validate(_shortened(response.json()))


def npy(array):
    np.save(buffer := BytesIO(), array)
    return buffer.getvalue()


def npz(**arrays):
    np.savez(buffer := BytesIO(), **arrays)
    return buffer.getvalue()


def expect(response, status):
    """The JSON of an answer that must have this status."""
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status, *words):
    """The problem in an answer that must have this status, and these words in its detail."""
    problem = expect(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    for word in words:
        assert word in problem["detail"], problem
    return problem


def _plain(values):
    return values.tolist() if isinstance(values, np.ndarray) else list(values)


class Api(httpx.Client):
    """With a given key, or else as a new account."""

    def __init__(self, server, key=None, admin=False):
        self.account, self.key = (None, key) if key else server.new_account(admin=admin)
        super().__init__(
            base_url=server.url,
            headers={"Authorization": f"Bearer {self.key}"},
            timeout=120,
            verify=False,  # Plain HTTP needs no certificates, and loading them is slow.
            event_hooks={"response": [check_answer]},
        )

    def create(self, name, rows, labels, **options):
        """A bare number is a row of one column."""
        rows = [row if isinstance(row, list | dict) else [row] for row in _plain(rows)]
        body = {"name": name, "rows": rows, "labels": _plain(labels), **options}
        return expect(self.post("/v1/datasets", json=body), 201)

    def upload(self, name, content, **options):
        return expect(
            self.post("/v1/imports", params={"name": name, **options}, content=content), 201
        )

    def change(self, name, **changes):
        return expect(self.post(f"/v1/datasets/{name}/changes", json=changes), 201)

    def classify(self, name, queries, version=None, **options):
        queries = [
            query if isinstance(query, list | dict) else [query] for query in _plain(queries)
        ]
        response = self.post(
            f"/v1/datasets/{name}/classify",
            params={"version": version} if version else {},
            json={"queries": queries, **options},
        )
        return expect(response, 200)

    def items(self, path, **params):
        """All items of a list, through every page."""
        page = expect(self.get(path, params=params), 200)
        rest = {**params, "cursor": page["next_cursor"]}
        return page["items"] + (self.items(path, **rest) if page["next_cursor"] else [])

    def rows(self, name, **params):
        return self.items(f"/v1/datasets/{name}/rows", **params)

    def start(self, name, kind, wait=0, **request):
        """The response to starting a job."""
        return self.post(f"/v1/datasets/{name}/{kind}", params={"wait": wait}, json=request)

    def run(self, name, kind, **request):
        """A job that has succeeded."""
        job = expect(self.start(name, kind, wait=60, **request), 202)
        assert job["state"] == "succeeded", job
        return job

    def job_rows(self, job, **params):
        return self.items(f"/v1/jobs/{job['id']}/rows", **params)


def key_of(api, server, **options):
    return Api(server, expect(api.post("/v1/keys", json=options), 201)["key"])


def share(api, account, role, name="six"):
    expect(api.put(f"/v1/datasets/{name}/grants/{account}", json={"role": role}), 200)
