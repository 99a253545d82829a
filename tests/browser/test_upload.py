"""From a file that needs a hand to the dataset that was meant."""

import os
import time

from playwright.sync_api import expect

from tests.browser.visitor import two_fields


def crops(odd_cell="11"):
    lines = [
        f"{'ab'[n % 2]},{n % 50}.5,{n * 7 % 13},{n * 3 % 5},{'uv'[n // 30]}" for n in range(59)
    ]
    return "\n".join(["crop,east,plot size,noise,team", *lines, f"b,1.5,{odd_cell},2,v"])


def columns_of(api, name):
    dataset = api.get(f"/v1/datasets/{name}").json()
    return dataset["label_column"], {it["name"]: it["type"] for it in dataset["columns"]}


def test_a_refused_file_shows_its_cells_and_names_the_control_that_helps(visitor, api):
    page = visitor.sign_in()
    visitor.choose(("crops.csv", crops(odd_cell="broken")))
    visitor.expect_refusal(422, "“Type: categorical”")
    expect(visitor.alert).not_to_contain_text("=")
    expect(page.locator(".faulty")).to_contain_text("plot size0 · 7 · 1")
    expect(visitor.button("Store dataset")).to_be_disabled()

    page.get_by_label("Type of plot size").select_option("categorical")
    expect(visitor.figure("Cells to fill in")).to_have_text("0")
    page.get_by_label("Words for a missing cell").fill("broken")
    page.keyboard.press("Tab")
    page.get_by_label("Type of plot size").select_option("numeric")
    expect(visitor.figure("Cells to fill in")).to_have_text("1")
    visitor.errors[:] = [error for error in visitor.errors if "status of 422" not in error]
    page.get_by_label("Role of noise").select_option("metadata")
    visitor.button("Store dataset").click()
    expect(visitor.news).to_have_text("Stored 60 rows as crops.")
    types = {"crop": "categorical", "east": "numeric", "plot size": "numeric"}
    assert columns_of(api, "crops") == ("team", types)


def test_choices_outlast_other_options_a_changed_file_and_a_reload(visitor, api, tmp_path):
    (file := tmp_path / "crops.csv").write_text(crops())
    page = visitor.sign_in()
    visitor.choose(file)
    page.get_by_label("Label column").select_option(label="crop")
    (use := page.get_by_label("Use noise")).uncheck()
    expect(visitor.figure("Feature columns")).to_have_text("3")
    expect(use).to_be_focused()

    file.write_text(crops() + "\na,2.5,3,1,u")
    os.utime(file, (0, time.time() + 10))
    page.get_by_text("More reading options").click()
    page.get_by_label("Separator").select_option("comma")
    expect(visitor.alert).to_contain_text("Choose it again")
    assert "ERR_UPLOAD_FILE_CHANGED" in visitor.errors.pop()
    page.reload()
    visitor.choose(file, "Choose a file")
    expect(visitor.figure("Rows")).to_have_text("61")
    expect(page.get_by_label("Separator")).to_have_value("comma")

    visitor.urls.clear()
    page.get_by_label("Dataset name").fill("mine")
    page.keyboard.press("Tab")
    visitor.settle()
    assert [url for url in visitor.urls if "/v1/" in url] == []
    visitor.lose_answer("**/imports?*", visitor.button("Store dataset").click)
    expect(visitor.news).to_have_text("Stored 61 rows as mine.")
    types = {"east": "numeric", "plot size": "numeric", "team": "categorical"}
    assert columns_of(api, "mine") == ("crop", types)


def test_storing_shows_its_bytes_on_a_phone_and_can_be_cancelled(on_phone, api):
    page = on_phone.sign_in()
    on_phone.choose(("crops.csv", crops() + "\na,2.5,3,1,u" * 20_000))
    expect(on_phone.button("Store dataset")).to_be_enabled()
    network = page.context.new_cdp_session(page)
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 10_000}
    network.send("Network.emulateNetworkConditions", slow)
    on_phone.button("Store dataset").click()
    expect(page.get_by_text("kB of 241 kB")).to_be_in_viewport()
    expect(page.get_by_label("Use noise")).to_be_disabled()
    with page.expect_event("requestfailed"):
        on_phone.button("Cancel").click()
    expect(page.get_by_label("Use noise")).to_be_enabled()
    assert api.items("/v1/datasets") == []

    page.go_back()
    expect(page.get_by_text("No datasets yet")).to_be_visible()


def test_a_file_with_many_empty_columns_is_stored_and_then_tuned(visitor, api):
    lines = [f"{x},{y},{label}{',' * 120}" for (x, y), label in zip(*two_fields(), strict=True)]
    page = visitor.sign_in()
    visitor.choose(("wide.csv", "\n".join([f"x,y,label{',' * 120}", *lines])))
    visitor.button("Store dataset").click()
    visitor.go("Tune now")
    expect(visitor.news).to_have_text("Version 2 is tuned.")
    (tuned,) = (job for job in api.items("/v1/jobs") if job["kind"] == "tune")
    for when in ("before", "after"):
        error = tuned["result"][when]["error"]
        expect(visitor.figure(f"Error {when}")).to_have_text(f"{error:.1%}")
    expect(page.locator(".tally > span:not(.bar)").first).to_have_text("x")
    visitor.tab("Classify")
    k = tuned["result"]["defaults"]["k"]
    expect(page.get_by_label("Neighbors, k")).to_have_value(str(k))
