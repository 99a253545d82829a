"""Keys, refusals, and datasets that are out of the ordinary."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.api.caller import Api, npz
from tests.browser.visitor import LEFT, MARKUP, two_fields


def test_the_key_stays_in_its_tab_until_signing_out(visitor):
    page = visitor.page
    page.goto("/")
    page.get_by_label("API key").fill("vk_wrong")
    visitor.button("Sign in").click()
    visitor.expect_refusal(401, "key")

    visitor.sign_in().reload()
    expect(page.get_by_role("heading", name="Datasets")).to_be_visible()
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    assert not any(visitor.key in url for url in visitor.urls)

    visitor.button("Sign out").click()
    expect(page.get_by_label("API key")).to_be_focused()
    assert page.evaluate("sessionStorage.length") == 0


def test_a_revoked_key_signs_out(visitor, api):
    api.create("fields", *two_fields())
    limited = api.post("/v1/keys", json={"read_only": True, "datasets": ["fields"]}).json()
    visitor.key = limited["key"]
    page = visitor.open("fields")
    api.delete(f"/v1/keys/{limited['id']}")
    visitor.click_map(LEFT)
    expect(page.get_by_role("status")).to_have_text("The key is no longer accepted.")
    expect(page.get_by_label("API key")).to_be_visible()
    assert "status of 401" in visitor.errors.pop()


def test_a_lost_connection_can_be_retried(visitor, api):
    api.create("fields", *two_fields())
    page = visitor.open("fields")
    page.context.set_offline(True)
    visitor.click_map(LEFT)
    expect(visitor.alert).to_contain_text("did not answer")
    assert "ERR_INTERNET_DISCONNECTED" in visitor.errors.pop()
    page.context.set_offline(False)
    visitor.button("Try again").click()
    expect(visitor.verdict).to_have_text(MARKUP)


def test_a_file_with_no_obvious_label_can_be_corrected(visitor):
    page = visitor.sign_in()
    content = b"kind,a,b\nx,0.5,1.5\ny,2.5,3.5\nx,1.5,0.25\n"
    file = {"name": "odd.csv", "mimeType": "text/csv", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)
    visitor.expect_refusal(422, "Columns that look like classes")
    expect(visitor.button("Store dataset")).to_be_disabled()
    page.get_by_label("Label column").fill("kind")
    page.keyboard.press("Tab")
    expect(visitor.figure("Classes")).to_have_text("2")
    expect(visitor.button("Store dataset")).to_be_enabled()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"metric": "manhattan"}, "uses the Manhattan distance"),
        ({"columns": ["x", {"name": "y", "type": "categorical"}]}, "has 1 numeric column"),
    ],
)
def test_a_dataset_with_no_map_still_classifies_and_reviews(visitor, api, options, reason):
    api.create("fields", *two_fields(), **({"columns": ["x", "y"]} | options))
    page = visitor.open("fields")
    expect(page.get_by_text(reason)).to_be_visible()
    visitor.button("Classify").click()
    expect(visitor.verdict).to_have_text(MARKUP)
    page.get_by_label("x", exact=True).fill("8.5")
    page.keyboard.press("Enter")
    expect(visitor.verdict).to_have_text("plain")

    visitor.tab("Review")
    n_flagged = api.run("fields", "audit")["result"]["n_flagged"]
    expect(visitor.figure("Suspect labels")).to_have_text(str(n_flagged))


def test_a_dataset_too_large_to_draw_still_classifies(visitor, api):
    rows = np.random.default_rng(0).random((100_001, 2))
    api.upload("huge", npz(X=rows, y=np.arange(len(rows)) % 2))
    page = visitor.open("huge")
    expect(page.get_by_text("this dataset has 100,001")).to_be_visible()
    visitor.button("Classify").click()
    expect(visitor.verdict).to_have_text("0")


def test_editing_a_shared_dataset_saves_a_copy(visitor, api, lone_server):
    with Api(lone_server) as owner:
        owner.create("fields", *two_fields())
        owner.put(f"/v1/datasets/fields/grants/{api.account}", json={"role": "reader"})
    page = visitor.sign_in()
    page.get_by_role("link", name=f"{owner.account}:fields").click()
    visitor.tab("Reduce")
    visitor.button("Preview").click()
    visitor.button("Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("fields-edited")
    assert {14, 129}.isdisjoint(row["id"] for row in api.rows("fields-edited"))


def test_relabelling_keeps_long_ids_and_integer_labels_exact(visitor, api):
    rows, labels = two_fields()
    ids = [2**60 + index for index in range(len(rows))]
    api.create("fields", rows, (labels == "plain").astype(int), ids=ids)
    page = visitor.open("fields", "review")
    page.get_by_label(f"Relabel row {ids[14]}").check()
    visitor.button("Relabel 1 row").click()
    expect(page.get_by_role("status")).to_have_text("Relabelled 1 row in version 2.")
    assert api.rows("fields")[14]["label"] == 0


def test_relabelling_does_not_write_over_a_newer_version(visitor, api):
    api.create("fields", *two_fields())
    page = visitor.open("fields", "review")
    api.change("fields", delete=[0])
    page.get_by_label("Relabel row 14").check()
    visitor.button("Relabel 1 row").click()
    visitor.expect_refusal(412, "version 2")
    assert len(api.items("/v1/datasets/fields/versions")) == 2


def test_a_tuned_version_opens_with_its_own_vote(visitor, api):
    rows = np.random.default_rng(0).normal(size=(400, 4))
    api.create("band", rows, np.where(rows[:, 0] < 0, "left", "right"))
    k = api.run("band", "tune")["result"]["defaults"]["k"]
    page = visitor.open("band")
    expect(page.get_by_label("Neighbors, k")).to_have_value(str(k))
    visitor.click_map(LEFT)
    expect(visitor.verdict).to_have_text("left")
    expect(page.get_by_text("by the learned distance")).to_be_visible()


def test_a_vector_is_typed_and_a_default_may_abstain(visitor, api):
    api.create("pair", [{"embedding": [0, 0]}, {"embedding": [9, 9]}], ["near", "far"])
    api.change("pair", model={"defaults": {"max_distance": 4}})
    page = visitor.open("pair")
    for text, verdict in (("[9, 8]", "far"), ("5 5", "No label")):
        page.get_by_label("embedding").fill(text)
        visitor.button("Classify").click()
        expect(visitor.verdict).to_have_text(verdict)
