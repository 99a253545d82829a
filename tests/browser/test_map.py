"""What is drawn is what is classified."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.visitor import LEFT, MARKUP, RIGHT, blobs, ground_of, two_fields
from vicinal.plots.palette import COLOURS, ERROR_SHADES, GREY


def test_colours_are_those_of_the_pictures(visitor):
    visitor.page.goto("/")
    palette = visitor.page.evaluate(
        "import('/explorer/kit/palette.js').then(p => [p.COLOURS, p.ERROR_SHADES, p.GREY])"
    )
    assert palette == [list(COLOURS), list(ERROR_SHADES), GREY]


def test_a_click_follows_the_slice_and_the_axes(visitor, api):
    rows = [[0, 0, 0], [4, 4, 0], [0, 0, 9], [4, 4, 9], [0, 4, 0]]
    api.create("layers", rows, ["low", "low", "top", "top", "low"], columns=["a", "b", "depth"])
    page = visitor.open("layers", "classify?view=cells&x=a&y=b")
    visitor.click_map((0.3, 0.3))
    expect(visitor.verdict).to_have_text("low")
    *point, depth = visitor.query()
    assert (depth, visitor.colour_at((0.3, 0.3))) == (0, ground_of(0))

    page.get_by_text("Move the slice").click()
    page.locator(".slice").get_by_label("depth").fill("8.5")
    page.keyboard.press("Enter")
    expect(visitor.verdict).to_have_text("top")
    assert (visitor.query(), visitor.colour_at((0.4, 0.3))) == ([*point, 8.5], ground_of(1))

    page.get_by_role("combobox", name="Up").select_option("depth")
    visitor.settle()
    visitor.click_map((0.45, 0.9))
    expect(visitor.verdict).to_have_text("low")
    expect(page.locator(".query .badge")).to_contain_text(["a", "depth", "b 4"])


def test_the_map_shows_the_vote_of_k(visitor, api):
    api.create("lone", [[0, 0], [0, 4], [4, 4], [4, 0]], ["few", "many", "many", "many"])
    page, corner = visitor.open("lone"), (0.35, 0.7)
    assert visitor.colour_at(corner) == ground_of(0)
    page.get_by_label("Neighbors, k").fill("3")
    page.get_by_text("Colours show the vote of 3").wait_for()
    assert visitor.colour_at(corner) == ground_of(1)


def test_the_keyboard_is_enough(visitor, api):
    api.create("fields", *two_fields())
    page = visitor.open("fields")
    for _ in range(8):  # past the link back, the four pages and the two axes
        page.keyboard.press("Tab")
    expect(visitor.map).to_be_focused()
    page.keyboard.press("Shift+ArrowLeft")
    expect(visitor.verdict).to_have_text(MARKUP)
    for _ in range(2):
        page.keyboard.press("Shift+ArrowRight")
    expect(visitor.verdict).to_have_text("plain")

    for key in ("Tab", "Tab", "Tab", "Tab", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.get_by_role("tab", selected=True)).to_have_text("Review")


def test_zooming_and_panning_keep_clicks_true(visitor, api):
    api.create("fields", *two_fields())
    page = visitor.open("fields")
    visitor.click_map(LEFT)
    far = visitor.query()[0]
    visitor.click_map((0.5, 0.5))
    centre = visitor.query()[0]
    visitor.button("Zoom in").click()
    visitor.click_map(LEFT)
    assert visitor.query()[0] == pytest.approx((far + centre) / 2, abs=0.05)

    box = visitor.map.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + RIGHT[0] * box["width"], box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()
    visitor.click_map(RIGHT)
    assert visitor.query()[0] == pytest.approx((far + centre) / 2, abs=0.05)


def test_a_slow_answer_never_overwrites_a_newer_one(visitor, api):
    api.create("fields", *two_fields())
    page, held = visitor.open("fields"), []
    page.route("**/classify?*", lambda route: route.continue_() if held else held.append(route))
    with page.expect_request("**/classify?*") as slow:
        visitor.click_map(LEFT)
    with page.expect_event("requestfailed", lambda request: request == slow.value):
        visitor.click_map(RIGHT)
    expect(visitor.verdict).to_have_text("plain")


def test_tens_of_thousands_of_rows_are_drawn(visitor, api):
    rows = np.random.default_rng(0).uniform(-1, 1, (30_000, 2)).round(4)
    api.create("large", rows, np.where(rows[:, 0] < 0, "west", "east"))
    page = visitor.open("large")
    visitor.click_map(LEFT)
    expect(visitor.verdict).to_have_text("west")
    assert page.locator("*").count() < 500


def test_wide_data_opens_on_all_its_rows_and_a_click_picks_one(visitor, api):
    rows, labels = blobs()
    api.create("trees", rows, labels, columns=list("abcdef"))
    page = visitor.open("trees")
    expect(page.get_by_text("100% lie next to a row of their own class")).to_be_visible()
    picked = set()
    for place in ((0.02, 0.02), (0.9, 0.02), (0.02, 0.98), (0.98, 0.98)):
        visitor.click_map(place)
        row = rows.tolist().index(visitor.query())
        expect(visitor.verdict).to_have_text(labels[row])
        assert row not in visitor.neighbors()
        picked.add(labels[row])
    assert len(picked) > 1

    page.get_by_role("radio", name="Exact slice").check()
    axes = {page.get_by_role("combobox", name=axis).input_value() for axis in ("Across", "Up")}
    assert axes == {"e", "f"}


def test_a_pinch_zooms_the_map_and_a_tap_shows_its_label(on_phone, api):
    api.create("fields", *two_fields())
    page = on_phone.open("fields")
    box, touch = on_phone.map.bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for kind, gap in (("Start", 20), ("Move", 40), ("Move", 80), ("End", None)):
        fingers = [{"x": x + side * gap, "y": y} for side in (-1, 1)] if gap else []
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
    expect(page.locator(".map.zoomed")).to_be_visible()
    assert page.evaluate("visualViewport.scale") == 1

    page.touchscreen.tap(x + 100, y)
    expect(page.locator(".flag")).to_have_text("plain")
    expect(page.locator(".flag")).to_be_in_viewport(ratio=1)


def test_a_class_keeps_its_colour_when_an_earlier_one_goes(visitor, api):
    api.create("three", [[0, 0], [4, 0], [8, 1]], ["a", "b", "c"])
    api.change("three", delete=[0])
    visitor.open("three")
    assert visitor.colour_at((0.85, 0.5)) == ground_of(2)
