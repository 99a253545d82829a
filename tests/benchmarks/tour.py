"""Timing a feature through each interface.

The page needs Chromium. Its times run until nothing on it is loading.
"""

import itertools
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import orjson
from playwright.sync_api import expect, sync_playwright

import vicinal
from tests.benchmarks.bench import Bench, duration, line, once
from tests.browser.visitor import Visitor
from tests.processes import VICINAL, environment

WAYS = ("JSON", "file", "client", "CLI", "page")
_PATIENCE_MS = 60_000


@dataclass
class Tour:
    bench: Bench
    client: vicinal.Client
    visitor: Visitor

    @classmethod
    @contextmanager
    def of(cls, bench):
        expect.set_options(timeout=_PATIENCE_MS)
        url, key = bench.server.url, bench.api.key
        with sync_playwright() as playwright, vicinal.Client(url, key) as client:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(base_url=f"{url}/")
            page.set_default_timeout(_PATIENCE_MS)
            (visitor := Visitor(page, key)).sign_in()
            yield cls(bench, client, visitor)

    def __post_init__(self):
        self.names = (f"copy-{number}" for number in itertools.count())

    def time(self, feature, *works, place=None):
        """In the order of WAYS. The quicker of two runs, or one that takes long.

        The page is opened at `place` just before its turn, so that what it shows is not stale.
        """

        def cell(work, way):
            if way == "page" and place is not None:
                self.go(place)
            first = once(work)
            least = first if first > 1 else min(first, once(work))
            assert not self.visitor.page.locator(".failure").count(), feature
            return duration(least)

        line(
            feature,
            *(cell(it, way) if it else "" for it, way in itertools.zip_longest(works, WAYS)),
        )

    def json(self, route, **body):
        return partial(self.bench.post, route, content=orjson.dumps(body))

    def get(self, path):
        return lambda: self.bench.api.get(f"/v1/{path}").raise_for_status()

    def cli(self, *arguments):
        env = environment("", url=self.bench.server.url, api_key=self.bench.api.key)
        command = [VICINAL, *map(str, arguments)]
        return partial(subprocess.run, command, env=env, check=True, capture_output=True)

    def go(self, place):
        self.visitor.page.goto(f"./#/{place}")
        self.visitor.page.reload()
        self.visitor.page.get_by_role("heading", level=1).wait_for()
        self.visitor.settle()
