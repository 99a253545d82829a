"""What is drawn is what is classified."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.visitor import LEFT, MARKUP, RIGHT, ground_of, two_fields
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
    page = visitor.open("layers")
    visitor.click_map((0.3, 0.3))
    expect(visitor.verdict).to_have_text("low")
    *point, depth = visitor.query()
    assert (depth, visitor.colour_at((0.3, 0.3))) == (0, ground_of(0))

    page.get_by_text("Move the slice").click()
    page.get_by_label("depth", exact=True).fill("8.5")
    page.keyboard.press("Enter")
    expect(visitor.verdict).to_have_text("top")
    assert (visitor.query(), visitor.colour_at((0.4, 0.3))) == ([*point, 8.5], ground_of(1))

    page.get_by_role("combobox", name="Up").select_option("depth")
    page.get_by_text("Click anywhere on the map").wait_for()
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
    for _ in range(4):  # past the link back and the two axes
        page.keyboard.press("Tab")
    expect(visitor.map).to_be_focused()
    page.keyboard.press("Shift+ArrowLeft")
    expect(visitor.verdict).to_have_text(MARKUP)
    for _ in range(2):
        page.keyboard.press("Shift+ArrowRight")
    expect(visitor.verdict).to_have_text("plain")

    for key in ("Tab", "Tab", "Tab", "ArrowLeft"):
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


def test_a_narrow_screen_never_scrolls_sideways(visitor, api):
    rows, labels = two_fields()
    api.create("fields", rows, [label * 8 for label in labels])
    visitor.page.set_viewport_size({"width": 340, "height": 700})
    page = visitor.open("fields")
    visitor.click_map(RIGHT)
    for tab in ("Classify", "Errors", "Reduce", "Review"):
        visitor.tab(tab)
        visitor.settle()
        assert page.evaluate("document.documentElement.scrollWidth") == 340, tab


def test_a_refused_slice_hides_the_map_until_it_is_corrected(visitor, api):
    rows = [[0, 0, "red", True], [4, 4, "blue", False]]
    api.create("mixed", rows, ["A", "B"], columns=["x", "y", "team", "home"])
    page = visitor.open("mixed")
    page.get_by_text("Move the slice").click()
    team = page.locator(".slice").get_by_label("team")
    team.fill("green")
    team.press("Enter")
    visitor.expect_refusal(422, "not 'green'")
    expect(page.get_by_text("No map to show")).to_be_visible()

    team.fill("red")
    team.press("Enter")
    visitor.click_map((0.5, 0.5))
    expect(visitor.verdict).to_have_text("A")
    expect(page.locator(".query .badge")).to_contain_text(["team red", "home missing"])
