"""Datasets as a whole, keys and accounts."""

from playwright.sync_api import expect

from tests.api.caller import Api, key_of, share
from tests.browser.visitor import MARKUP, two_fields


def test_rows_are_appended_filtered_replaced_and_restored(visitor, api):
    api.upload("notes", b"x,y,who,label\n0,0,ann,A\n5,5,bob,B\n", metadata="who")
    page = visitor.sign_in("datasets/notes/manage")
    visitor.choose(("more.csv", f"x,y,who,label\n1,1,{MARKUP},A\n"), "Append a file")
    visitor.button("Append rows").click()
    expect(visitor.news).to_have_text("Version 2 has 1 row more.")

    visitor.go("Rows")
    page.get_by_label("Value").fill("A")
    visitor.button("Filter").click()
    expect(page.locator("tbody tr")).to_have_text(["0Aann00", f"2A{MARKUP}11"])

    visitor.go("Manage")
    visitor.choose(("new.csv", "x,y,label\n0,1,A\n3,2,B\n"), "Replace the rows")
    visitor.button("Replace rows").click()
    expect(visitor.news).to_contain_text("Version 3")
    visitor.go("History")
    visitor.button("Undo the last change").click()
    expect(visitor.news).to_have_text("Version 4 equals version 2.")
    assert api.rows("notes") == api.rows("notes", version=2)

    page.get_by_label("Tag", exact=True).fill("live")
    visitor.button("Set tag").click()
    expect(page.locator("tbody tr").first).to_contain_text("live")
    expect(page.locator("tbody td:nth-child(3)")).to_have_text([api.account] * 4)


def test_a_dataset_is_renamed_downloaded_shared_and_deleted(visitor, api, lone_server):
    api.create("fields", *two_fields())
    page = visitor.sign_in("datasets/fields/manage")
    page.get_by_label("Name", exact=True).fill("plots")
    page.get_by_label("Description").fill(MARKUP)
    visitor.button("Save").click()
    expect(page.locator(".description")).to_have_text(MARKUP)

    with page.expect_download() as download:
        visitor.button("CSV").click()
    assert download.value.path().read_bytes() == api.get("/v1/datasets/plots/export").content

    with Api(lone_server) as friend:
        page.get_by_label("Account", exact=True).fill(friend.account)
        visitor.button("Share").click()
        visitor.button(f"Stop sharing with {friend.account}").wait_for()
        assert [dataset["name"] for dataset in friend.items("/v1/datasets")] == ["plots"]

    for answer, n_left in (("Keep", 1), ("Delete", 0)):
        visitor.button("Delete dataset").click()
        visitor.button(answer).click()
        visitor.settle()
        assert len(api.items("/v1/datasets")) == n_left


def test_what_a_key_may_not_do_is_not_offered(visitor, api, lone_server):
    with Api(lone_server) as owner, key_of(api, lone_server, read_only=True) as reader:
        owner.create("fields", *two_fields())
        share(owner, api.account, "writer", "fields")
        visitor.key = reader.key
    page = visitor.sign_in()
    page.get_by_role("link", name=f"{owner.account}:fields").wait_for()
    expect(page.locator(".chooser")).to_have_count(0)
    page.get_by_role("link", name=f"{owner.account}:fields").click()
    for tab, shown in (("Accuracy", "Balanced error"), ("Review", "Row 14")):
        visitor.tab(tab)
        page.get_by_text(shown, exact=True).wait_for()
        expect(page.locator(".panel :is(.primary, input)")).to_have_count(0)
    visitor.go("Manage")
    expect(page.get_by_role("heading", level=2)).to_have_text(["Download"])
    visitor.go(f"Signed in as {api.account}")
    expect(page.get_by_text("may read all datasets")).to_be_visible()
    expect(page.get_by_role("heading", level=2)).to_have_count(0)


def test_an_admin_makes_and_ends_keys_and_accounts(visitor, lone_server):
    admin, visitor.key = lone_server.new_account(admin=True)
    page = visitor.sign_in("account")
    page.get_by_label("What it is for").fill("shop")
    page.get_by_label("Read-only").check()
    visitor.button("Make a key").click()
    with Api(lone_server, page.get_by_label("The new key").input_value()) as shop:
        assert shop.get("/v1/usage").json()["key"]["read_only"]
        visitor.button("Revoke shop").click()
        visitor.button("Revoke").click()
        expect(visitor.button("Revoke shop")).to_have_count(0)
        assert shop.get("/v1/usage").status_code == 401

    page.get_by_label("New account").fill(name := f"{admin}-guest")
    visitor.button("Create").click()
    with Api(lone_server, page.get_by_label(f"The key of {name}").input_value()) as guest:
        guest.create("left", *two_fields())
        page.get_by_label(f"Quota of {name}").fill("2")
        page.keyboard.press("Enter")
        visitor.settle()
        assert guest.get("/v1/usage").json()["storage_bytes"]["limit"] == 2 * 10**9
    visitor.button(f"Delete: {name}").click()
    visitor.button("Delete").click()
    visitor.settle()
    visitor.go("Vicinal")
    expect(page.locator(".datasets h2")).to_have_text(["left"])
