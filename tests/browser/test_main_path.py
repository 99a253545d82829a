"""From a key and a messy file to a clean, small dataset."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import installed
from tests.browser.visitor import LEFT, MARKUP, RIGHT, shade, two_fields
from vicinal.plots.palette import ERROR_SHADES


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, playwright, browser):
    if request.param == "chromium":
        return browser
    firefox = installed("firefox-esr", "firefox")
    return playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)


def messy_file():
    lines = [
        f"{x},0;{y},0;{label};{x * y % 7};{'ab'[y % 2]}"
        for (x, y), label in zip(*two_fields(), strict=True)
    ]
    return "\n".join(["Field survey", "", "east;north;crop;noise;team", *lines])


def test_main_path(visitor, api):
    page = visitor.sign_in()
    expect(page.get_by_text("No datasets yet")).to_be_visible()
    upload(visitor, api)
    classify(visitor, api)
    colour_by_error(visitor, api)
    relabel(visitor, api)
    condense(visitor, api)

    page.get_by_role("link", name="Datasets").click()
    expect(page.locator(".datasets h2")).to_have_text(["survey", "survey-condensed"])
    assert page.locator("body script").count() == 0


def upload(visitor, api):
    page = visitor.page
    visitor.drop("survey.csv", messy_file())
    expect(page.get_by_text("Labels come from team")).to_be_visible()
    expect(page.get_by_text("decimal commas", exact=True)).to_be_visible()

    page.get_by_label("Label column").select_option(label="crop")
    expect(page.locator(".legend .chip")).to_have_text([MARKUP, "plain"])
    for column, n_left in (("noise", "3"), ("team", "2")):
        page.get_by_label(f"Use {column}").uncheck()
        expect(visitor.figure("Feature columns")).to_have_text(n_left)
    page.get_by_label("Scaling").select_option("standard")
    visitor.settle()
    assert api.items("/v1/datasets") == []

    visitor.button("Store dataset").click()
    expect(page.get_by_role("status")).to_have_text("Stored 144 rows as survey.")
    (stored,) = api.items("/v1/datasets")
    assert [column["name"] for column in stored["columns"]] == ["east", "north"]
    assert (stored["label_column"], stored["scaling"]) == ("crop", "standard")


def classify(visitor, api):
    page = visitor.page
    page.get_by_text("Click anywhere on the map").wait_for()
    visitor.click_map(RIGHT)
    expect(visitor.verdict).to_have_text("plain")
    visitor.click_map(LEFT)
    expect(visitor.verdict).to_have_text(MARKUP)
    expect(page.locator(".steps > li")).to_have_count(4)

    for key in ("Control+a", "4"):
        page.get_by_label("Neighbors, k").press(key)
    expect(page.get_by_text("Colours show the vote of 4")).to_be_visible()
    options = {"k": 4, "tie_break": "nearest", "include": ["neighbors"]}
    answer = api.classify("survey", [visitor.query()], **options)
    assert [visitor.neighbors()] == answer["neighbors"]["id"]


def colour_by_error(visitor, api):
    visitor.tab("Errors")
    error = api.run("survey", "cell-errors")["result"]["error"]
    expect(visitor.figure("1-NN error")).to_have_text(f"{error:.1%}")
    assert visitor.colour_at((0.05, 0.05)) == shade(ERROR_SHADES[0])


def relabel(visitor, api):
    page = visitor.page
    visitor.tab("Review")
    expect(visitor.figure("Suspect labels")).to_have_text("2")
    card = page.locator(".suspects > li", has=page.get_by_role("heading", name="Row 14"))
    expect(card.locator(".witnesses .chip")).to_have_text([MARKUP] * 5)
    card.get_by_role("button", name="Show on map").click()
    for row in (14, 129):
        page.get_by_label(f"Relabel row {row}").check()
    visitor.button("Relabel 2 rows").click()

    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert [row["label"] for row in api.rows("survey")] == two_fields(wrong=())[1].tolist()


def condense(visitor, api):
    page = visitor.page
    visitor.tab("Reduce")
    page.get_by_label("Condense", exact=True).check()
    visitor.button("Preview").click()
    n_after = api.run("survey", "condense")["result"]["n_after"]
    expect(visitor.figure("After")).to_have_text(str(n_after))
    cost = api.run("survey", "evaluate", reduction={"kind": "condense"}, ks=[1])["result"]
    expect(visitor.figure("Error after")).to_have_text(f"{cost['scores'][0]['error']:.1%}")

    page.get_by_role("radio", name="Before and after").check()
    picture = page.get_by_role("img", name="before and after")
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    assert len(api.items("/v1/datasets")) == 1

    visitor.button("Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("survey-condensed")
    assert len(api.rows("survey-condensed")) == n_after
