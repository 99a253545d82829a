"""HEAD, on every route that has a GET."""

import socket

import pytest

from tests.api.caller import Api, document, refused
from tests.api.conftest import SIX_ROWS

PATHS = [path for path, methods in document()["paths"].items() if "get" in methods]
QUERIES = {"/v1/bounds": {"classes": 2, "nn_error": 0.1}}
_MAY_DIFFER = {"date", "x-request-id", "transfer-encoding"}


@pytest.fixture(scope="module")
def api(lone_server):
    with Api(lone_server, admin=True) as caller:
        caller.create("six", SIX_ROWS, list("AAABBB"))
        caller.put("/v1/datasets/six/tags/live", json={"version": 1})
        caller.run("six", "index")
        caller.job_id = caller.run("six", "cell-errors")["id"]
        yield caller


def told(response):
    # The metrics grow with each request.
    ignored = _MAY_DIFFER | ({"content-length"} if response.url.path == "/metrics" else set())
    return response.status_code, {n: v for n, v in response.headers.items() if n not in ignored}


@pytest.mark.parametrize("path", [*PATHS, "/", "/docs", "/openapi.json"])
def test_it_has_the_status_and_headers_of_get(api, path):
    url, query = path.format(name="six", tag="live", job_id=api.job_id), QUERIES.get(path)
    got = api.get(url, params=query)
    assert got.status_code == 200
    assert told(api.head(url, params=query)) == told(got)
    assert "HEAD" in api.options(url).headers["allow"]


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("six", {"Authorization": "Bearer wrong"}, 401),
        ("seven", {}, 404),
        ("six", {"If-None-Match": "*"}, 304),
        ("six/rows", {"If-None-Match": "*"}, 200),
        ("six/rows", {"If-Match": '"2"'}, 412),
    ],
)
def test_it_is_checked_as_get_is(api, path, headers, status):
    head = api.head(f"/v1/datasets/{path}", headers=headers)
    assert head.status_code == status
    assert told(head) == told(api.get(f"/v1/datasets/{path}", headers=headers))


@pytest.mark.parametrize("path", ["six", "six/export", "seven"])
def test_nothing_follows_the_headers(api, path):
    request = (
        f"HEAD /v1/datasets/{path} HTTP/1.1\r\nHost: vicinal\r\nConnection: close\r\n"
        f"Authorization: Bearer {api.key}\r\n\r\n"
    )
    with socket.create_connection((api.base_url.host, api.base_url.port), 60) as connection:
        connection.sendall(request.encode())
        head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    assert (head[:9], body) == (b"HTTP/1.1 ", b"")


def test_a_405_allows_head_only_beside_get(api):
    refused(answer := api.put("/v1/usage"), 405)
    assert set(answer.headers["allow"].split(", ")) == {"GET", "HEAD", "OPTIONS"}
    answer = api.head("/v1/datasets/six/classify")
    assert (answer.status_code, "HEAD" in answer.headers["allow"]) == (405, False)
