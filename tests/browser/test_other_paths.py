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


@pytest.mark.parametrize(
    "options", [{"metric": "manhattan"}, {"columns": ["x", {"name": "y", "type": "categorical"}]}]
)
def test_a_dataset_with_no_cells_is_laid_out(visitor, api, options):
    api.create("fields", *two_fields(), **({"columns": ["x", "y"]} | options))
    page = visitor.open("fields")
    expect(page.get_by_text("Every row lies among its nearest rows")).to_be_visible()
    visitor.button("Take a row").click()
    expect(visitor.verdict).to_have_text(MARKUP)
    page.get_by_label("x", exact=True).fill("8.5")
    expect(visitor.verdict).to_have_text("plain")


def test_a_dataset_too_large_to_draw_still_classifies(visitor, api):
    rows = np.random.default_rng(0).random((100_001, 2))
    api.upload("huge", npz(X=rows, y=np.where(rows[:, 0] < rows[0, 0] + 0.1, "near", "far")))
    page = visitor.open("huge")
    expect(page.get_by_text("has 100,001 rows, which is too many to draw")).to_be_visible()
    visitor.button("Take a row").click()
    expect(visitor.verdict).to_have_text("near")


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


def test_ticks_are_carried_to_a_version_that_someone_else_made(visitor, api):
    api.create("fields", *two_fields())
    page = visitor.open("fields", "review")
    page.get_by_label("Relabel row 14").check()
    api.change("fields", delete=[0])
    visitor.button("Relabel 1 row").click()
    expect(visitor.news).to_contain_text("Your ticks are on the new version")
    assert "status of 412" in visitor.errors.pop()
    expect(page.get_by_label("Relabel row 14")).to_be_checked()
    assert len(api.items("/v1/datasets/fields/versions")) == 2

    visitor.button("Relabel 1 row").click()
    expect(visitor.news).to_have_text("Relabelled 1 row in version 3.")


def test_a_write_whose_answer_is_lost_lands_once(visitor, api):
    api.create("fields", *two_fields())
    page = visitor.open("fields", "review")
    page.get_by_label("Relabel row 14").check()
    visitor.lose_answer("**/changes?*", visitor.button("Relabel 1 row").click)
    expect(visitor.news).to_have_text("Relabelled 1 row in version 2.")

    visitor.tab("Reduce")
    visitor.button("Preview").click()
    visitor.button("Save").wait_for()
    visitor.lose_answer("**/edit?*", visitor.button("Save").click)
    expect(page.get_by_role("heading", level=1)).to_have_text("fields-edited")
    assert [dataset["version"] for dataset in api.items("/v1/datasets")] == [2, 1]


def test_a_vector_is_typed_and_a_default_may_abstain(visitor, api):
    api.create("pair", [{"embedding": [0, 0]}, {"embedding": [9, 9]}], ["near", "far"])
    api.change("pair", model={"defaults": {"max_distance": 4}})
    page = visitor.open("pair")
    for text, verdict in (("[9, 8]", "far"), ("5 5", "No label")):
        page.get_by_label("embedding").fill(text)
        expect(visitor.verdict).to_have_text(verdict)
