"""How the pages are served, and the API reference."""

import pytest
from playwright.sync_api import expect

from tests.api.caller import refused
from tests.browser.visitor import two_fields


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


def test_the_reference_is_filled_in_to_read_the_demo_and_to_destroy_nothing(visitor, api):
    api.create("demo", *two_fields(), columns=["x", "y"])
    visitor.page.goto("/docs")
    visitor.authorize()
    assert visitor.execute("list_rows") == 200
    expect(visitor.expand("delete_dataset").get_by_placeholder("name")).to_have_value("")
