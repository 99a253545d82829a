"""How the pages are served, and the API reference."""

import pytest

from tests.api.caller import refused


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_pages_need_no_key_and_allow_only_their_own_code(api, path):
    del api.headers["Authorization"]
    response = api.get(path)
    assert response.headers["content-type"] == "text/html; charset=utf-8"
    policy = response.headers["content-security-policy"]
    assert policy.startswith("default-src 'none'; script-src 'self'; style-src 'self';")
    assert "unsafe" not in policy


def test_an_unchanged_file_is_not_sent_again(api):
    etag = api.get("/explorer/main.js").headers["etag"]
    assert api.get("/explorer/main.js", headers={"If-None-Match": etag}).status_code == 304
    assert api.get("/explorer/icon.svg", headers={"If-None-Match": etag}).status_code == 200
    assert api.head("/explorer/main.js").headers["etag"] == etag


@pytest.mark.parametrize(
    "path", ["/nothing", "/explorer", "/explorer/nothing.js", "/docs/LICENSE", "/v1/nothing"]
)
def test_other_paths_are_problems(api, path):
    refused(api.get(path), 404, "no such route")


def test_the_reference_can_authorize_and_try(visitor, api):
    visitor.page.goto("/docs")
    visitor.execute("Create a dataset from rows of JSON", 201)
    assert len(api.rows("six")) == 6
