"""The pages behind a proxy's path prefix."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import visiting
from tests.browser.visitor import LEFT, MARKUP, two_fields
from tests.proxy import proxied


@pytest.fixture
def url(lone_server):
    with proxied(lone_server) as address:
        yield address


@pytest.fixture
def visitor(browser, url, api):
    with visiting(browser, url, api.key) as arrived:
        yield arrived


def test_the_explorer_classifies_and_links_to_the_reference(visitor, api, url):
    api.create("fields", *two_fields())
    page = visitor.open("fields")
    visitor.click_map(LEFT)
    expect(visitor.verdict).to_have_text(MARKUP)
    page.get_by_role("link", name="API reference").click()
    expect(page).to_have_url(f"{url}/docs")
    visitor.button("Authorize").wait_for()


def test_the_reference_executes_even_from_its_address_with_a_slash(visitor, api):
    visitor.page.goto("docs/")
    visitor.authorize()
    assert visitor.execute("create_dataset") == 201
    assert len(api.rows("docs-example")) == 6
