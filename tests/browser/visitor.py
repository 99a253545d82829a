"""Someone at the explorer, and data for them to look at."""

import numpy as np
import pytest
from playwright.sync_api import expect

from vicinal.plots.palette import COLOURS, tint

MARKUP = "<script>alert(1)</script>"
LEFT, RIGHT = (0.3, 0.5), (0.7, 0.5)

_COLOUR_AT = """(canvas, [across, down]) => {
    const {width, height} = canvas;
    return [...canvas.getContext("2d").getImageData(across * width, down * height, 1, 1).data];
}"""


def two_fields(wrong=(14, 129)):
    """A 12 × 12 grid whose left half has markup for a label, with a few labels swapped."""
    rows = np.mgrid[:12, :12].reshape(2, -1).T
    is_left = rows[:, 0] < 6
    is_left[list(wrong)] ^= True
    return rows, np.where(is_left, MARKUP, "plain")


def blobs():
    """Three far groups of 40 rows in six columns, which only the last two columns tell apart."""
    labels = np.arange(120) % 3
    rows = np.random.default_rng(0).normal(size=(120, 6)).round(2)
    rows[:, 4:] += 30 * np.array([[0, 0], [1, 0], [0, 1]])[labels]
    return rows, np.array(["ash", "elm", "oak"])[labels]


def shade(colour):
    """Equal to a colour's channels, however they were rounded."""
    return pytest.approx(list(bytes.fromhex(colour[1:])), abs=1)


def ground_of(class_number):
    """The colour of a class's region in the service's own pictures."""
    return shade(tint(COLOURS[class_number]))


class Visitor:
    def __init__(self, page, key):
        self.page, self.key = page, key
        self.errors, self.urls = [], []
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.on("dialog", lambda dialog: (self.errors.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: self.urls.append(request.url.removeprefix("blob:")))
        self.map = page.get_by_role("application")
        self.verdict = page.locator(".verdict strong")
        self.alert = page.get_by_role("alert")
        self.news = page.get_by_role("status")

    def sign_in(self, place=""):
        self.page.goto(f"./#/{place}")
        self.page.get_by_label("API key").fill(self.key)
        self.page.keyboard.press("Enter")
        self.button("Sign out").wait_for()
        return self.page

    def open(self, name, tab="classify"):
        self.sign_in(f"datasets/{name}/{tab}")
        self.page.get_by_role("tablist").wait_for()
        self.settle()
        return self.page

    def authorize(self):
        """Give the key to the API reference."""
        self.button("Authorize").click()
        self.page.locator(".modal-ux input").fill(self.key)
        self.page.locator(".modal-ux button.authorize").click()
        self.button("Close").click()

    def expand(self, operation):
        block = self.page.locator(f".opblock[id$='-{operation}']")
        block.locator(".opblock-summary-control").click()
        return block

    def execute(self, operation):
        """The status of an operation in the API reference, when sent as it is filled in."""
        block = self.expand(operation)
        block.locator(".execute").click()
        return int(block.locator(".live-responses-table tbody .response-col_status").inner_text())

    def settle(self):
        expect(self.page.locator(".loading")).to_have_count(0)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def figure(self, name):
        return self.page.locator(f"dt:text-is('{name}') + dd")

    def drop(self, name, text):
        files = self.page.evaluate_handle(
            """([name, text]) => {
                const transfer = new DataTransfer();
                transfer.items.add(new File([text], name));
                return transfer;
            }""",
            [name, text],
        )
        self.page.locator(".drop-zone").dispatch_event("drop", {"dataTransfer": files})

    def go(self, name):
        self.page.get_by_role("link", name=name, exact=True).click()
        self.settle()

    def choose(self, file, chooser="choose one"):
        """A file is a path, or a name and a text."""
        if isinstance(file, tuple):
            file = {"name": file[0], "mimeType": "text/csv", "buffer": file[1].encode()}
        self.page.locator(".chooser", has_text=chooser).locator("input").set_input_files(file)

    def lose_answer(self, pattern, act):
        """Let the next such request land with no answer, and then press "Try again"."""
        self.page.route(pattern, lambda route: (route.fetch(), route.abort()), times=1)
        act()
        expect(self.alert).to_contain_text("did not answer")
        assert "ERR_FAILED" in self.errors.pop()
        self.button("Try again").click()

    def click_map(self, place):
        """A place is a share of the map's width and of its height."""
        box = self.map.bounding_box()
        self.map.click(position={"x": place[0] * box["width"], "y": place[1] * box["height"]})

    def colour_at(self, place):
        return self.page.locator(".ground").evaluate(_COLOUR_AT, place)[:3]

    def query(self):
        """The values in the trace's first step."""
        self.settle()
        return [float(text) for text in self.page.locator(".query b").all_inner_texts()]

    def neighbors(self):
        """The ids in the trace's third step."""
        self.settle()
        names = self.page.locator(".neighbors .chip").all_inner_texts()
        return [int(name.removeprefix("row ")) for name in names]

    def expect_refusal(self, status, words):
        """Chromium logs every refused request as an error, so this takes that line away."""
        expect(self.alert).to_contain_text(words)
        assert f"status of {status}" in self.errors.pop()
