import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.api.caller import Api
from tests.browser.visitor import Visitor

# Generous, because other tests may be using every core.
PATIENCE_MS = 60_000


def installed(*names):
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"{names[0]} is not installed.")
    return path


@pytest.fixture(scope="module")
def playwright():
    """Not for the session: while Playwright runs, no other test can start an event loop."""
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="module")
def browser(playwright):
    chromium = installed("chromium", "chromium-browser")
    return playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture(scope="session")
def axe(tmp_path_factory):
    """The source of axe-core."""
    folder = tmp_path_factory.mktemp("axe")
    for name in ("package.json", "package-lock.json", ".npmrc"):
        shutil.copy(Path(__file__).with_name(name), folder)
    subprocess.run([installed("npm"), "ci", "--prefer-offline"], cwd=folder, check=True)
    return (folder / "node_modules/axe-core/axe.min.js").read_text()


@pytest.fixture
def api(lone_server):
    with Api(lone_server) as caller:
        yield caller


@contextmanager
def visiting(browser, url, key, **device):
    """A new tab. The test fails if the page logs an error or asks for anything outside `url`."""
    with browser.new_context(base_url=f"{url}/", **device) as context:
        context.set_default_timeout(PATIENCE_MS)
        visitor = Visitor(context.new_page(), key)
        yield visitor
        assert visitor.errors == []
        assert [asked for asked in visitor.urls if not asked.startswith(f"{url}/")] == []


@pytest.fixture
def visitor(browser, lone_server, api):
    with visiting(browser, lone_server.url, api.key) as arrived:
        yield arrived


@pytest.fixture
def on_phone(browser, lone_server, api):
    device = {"viewport": {"width": 340, "height": 700}, "has_touch": True, "is_mobile": True}
    with visiting(browser, lone_server.url, api.key, **device) as arrived:
        yield arrived
