import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.api.caller import Api
from tests.browser.visitor import Visitor

# Generous, because other tests may be using every core.
PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright runs, no other test can start an event loop."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def api(lone_server):
    with Api(lone_server) as caller:
        yield caller


@pytest.fixture
def visitor(browser, lone_server, api):
    """A new tab. The test fails if the page logs an error or asks another host for anything."""
    with browser.new_context(base_url=lone_server.url) as context:
        context.set_default_timeout(PATIENCE_MS)
        visitor = Visitor(context.new_page(), api.key)
        yield visitor
        assert visitor.errors == []
        assert [url for url in visitor.urls if not url.startswith(f"{lone_server.url}/")] == []
