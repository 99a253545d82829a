"""What the panels say is what the service found."""

from playwright.sync_api import expect

from tests.browser.visitor import MARKUP, blobs, two_fields


def test_inputs_and_answer_agree_and_outlast_a_reload(visitor, api):
    api.create("fields", *two_fields(), columns=["x", "y"])
    page = visitor.open("fields")
    k, votes = page.get_by_label("Neighbors, k"), page.locator(".verdict > span")
    for name, value in (("x", "1"), ("y", "3"), ("x", "10")):
        page.get_by_label(name, exact=True).fill(value)
    k.fill("")
    k.press_sequentially("100")
    expect(votes).to_contain_text("of 100 votes")
    assert visitor.query() == [10, 3]
    expect(k).to_be_focused()

    k.fill("145")
    expect(page.get_by_text("k is a whole number from 1 to 144.")).to_be_visible()
    expect(votes).to_have_count(0)
    k.fill("7")
    visitor.tab("Errors")
    page.go_back()
    page.reload()
    expect(votes).to_contain_text("of 7 votes")
    assert visitor.query() == [10, 3]


def test_a_typed_query_shows_each_part_and_what_was_filled_in(visitor, api):
    rows = [[0, 5, "red"], [4, 5, "blue"], [9, 5, "blue"]]
    api.create("teams", rows, list("ABC"), columns=["x", "y", "team"], scaling="none")
    page = visitor.open("teams")
    page.get_by_label("x", exact=True).fill("1")
    page.get_by_role("combobox", name="team").select_option(label="red")
    expect(page.locator(".comparison tbody tr")).to_have_text(
        ["x10+1", "yfilled in5+0", "teamredred+0"]
    )


def test_a_file_comes_back_labelled(visitor, api):
    api.create("fields", *two_fields(), columns=["x", "y"])
    with visitor.open("fields").expect_download() as download:
        visitor.choose(("new.csv", "y,x\n3,10\n3,1\n"), "Label a file")
    assert download.value.suggested_filename == "new-labelled.csv"
    assert download.value.path().read_text().split()[1:] == ["3,10,plain", f"3,1,{MARKUP}"]


def test_accuracy_has_the_error_by_k_and_the_confusion(visitor, api):
    api.create("fields", *two_fields())
    page = visitor.open("fields", "accuracy")
    result = api.run("fields", "evaluate")["result"]
    counts = [str(count or "·") for line in result["confusion"]["counts"] for count in line]
    expect(page.locator(".confusion tbody td")).to_have_text(counts)
    expect(page.locator(".curve circle")).to_have_count(len(result["scores"]))
    expect(visitor.figure("Always guessing")).to_have_text("50.0%")


def test_an_error_is_explained_in_its_own_panel(visitor, api):
    api.create("fields", *two_fields(), columns=["x", "y"])
    page = visitor.open("fields", "errors")
    visitor.button("14").first.click()
    card = page.locator(".inset")
    expect(card.locator(".badge")).to_have_text(["x 1", "y 2"])
    expect(card).to_contain_text(f"It is taken for{MARKUP}")
    expect(card).to_contain_text("Likely cause: wrong label.")

    visitor.click_map((0.99, 0.01))
    expect(card.get_by_role("heading")).to_have_text("Row 143")
    expect(page.get_by_role("tab", selected=True)).to_have_text("Errors")


def test_prototypes_are_previewed_with_their_cost(visitor, api):
    api.create("trees", *blobs())
    page = visitor.open("trees", "reduce")
    page.get_by_label("Prototypes", exact=True).check()
    page.get_by_label("How many").fill("6")
    visitor.button("Preview").click()
    expect(visitor.figure("Error after")).to_have_text("0.0%")
    visitor.button("Save").click()
    expect(visitor.news).to_have_text("Saved 6 rows as trees-prototypes.")
