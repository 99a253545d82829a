"""What a team needs: renaming, authors, deleting jobs, and looking after accounts."""

import json

import pytest

from tests.api.caller import Api, expect, key_of, refused, share
from tests.api.conftest import SIX_ROWS
from tests.faults.support import answers, ended, sql, start_job, used
from tests.processes import Server, Worker, wait_for

pytestmark = pytest.mark.usefixtures("six")


@pytest.fixture(scope="module")
def admin(server):
    with Api(server, admin=True) as caller:
        yield caller


def update(api, name, /, **fields):
    return api.patch(f"/v1/datasets/{name}", json=fields)


def test_all_that_names_a_dataset_follows_a_rename(server, api, other):
    old, new = f"{api.account}:six", f"{api.account}:half-dozen"
    share(api, other.account, "writer")
    api.put("/v1/datasets/six/tags/live", json={"version": 1})
    mine, theirs = key_of(api, server, datasets=["six"]), key_of(other, server, datasets=[old])
    with Api(server) as stranger:
        outside = expect(stranger.post("/v1/keys", json={"datasets": [old]}), 201)
        jobs = api.run("six", "condense", into="small"), other.run(old, "cell-errors")
        assert expect(update(api, "six", name="half-dozen"), 200)["name"] == "half-dozen"
        assert {it["id"]: it["datasets"] for it in stranger.items("/v1/keys")}[outside["id"]] == [
            old
        ]

    api.create("six", [1], ["secret"])
    for caller, before, after in ((mine, "six", "half-dozen"), (theirs, old, new)):
        assert caller.classify(after, [[1, 1]], version="live")["labels"] == ["A"]
        refused(caller.get(f"/v1/datasets/{before}"), 404)
    for caller, job, name in zip((api, other), jobs, ("half-dozen", new), strict=True):
        assert caller.get(f"/v1/jobs/{job['id']}").json()["dataset"] == name
        assert caller.get(f"/v1/jobs/{job['id']}/picture.svg").is_success
    assert api.run("small", "evaluate", folds=2)["warnings"][0]["code"] == "reduced_dataset"


def test_a_rename_needs_the_owner_and_a_free_name(server, api, other):
    share(api, other.account, "writer")
    api.create("taken", [1], [1])
    refused(update(api, "six", name="taken", description="Lost."), 409, "taken")
    refused(update(other, f"{api.account}:six", name="mine"), 403, "owner")
    refused(update(key_of(api, server, datasets=["six"]), "six", name="mine"), 403)
    refused(api.patch("/v1/datasets/six", json={"name": "b"}, headers={"If-Match": "2"}), 412)
    assert expect(update(api, "six", name="six"), 200)["description"] is None


def test_a_description_stays_with_the_dataset_and_no_cache_keeps_an_old_one(api):
    def get(etag):
        return api.get("/v1/datasets/six", headers={"If-None-Match": etag})

    first = api.get("/v1/datasets/six").headers["etag"]
    described = update(api, "six", description="<b>Two</b>\nclasses").headers["etag"]
    assert [get(first).status_code, get(described).status_code] == [200, 304]
    changed = api.post(
        "/v1/datasets/six/changes", json={"delete": [0]}, headers={"If-Match": described}
    )
    assert (
        changed.json()["description"]
        == api.items("/v1/datasets")[0]["description"]
        == "<b>Two</b>\nclasses"
    )
    assert expect(update(api, "six"), 200)["description"]
    assert expect(update(api, "six", description=None), 200)["description"] is None
    expect(get(changed.headers["etag"]), 200)
    refused(update(api, "six", description="\0"), 422)


def test_versions_and_log_lines_say_who_wrote_what(server, api, other):
    shared = f"{api.account}:six"
    share(api, other.account, "writer")
    other.change(shared, delete=[0])
    other.run(shared, "edit", into="edited", k=1)
    other.classify(shared, [[0, 0]])
    assert [it["author"] for it in api.items("/v1/datasets/six/versions")] == [
        api.account,
        other.account,
    ]

    def logged():
        lines = [json.loads(it) for it in server.log.splitlines() if f'"{shared}"' in it]
        return any("into" in line for line in lines) and lines

    assert {(it["account"], it.get("operation") or it["into"]) for it in wait_for(logged)} == {
        (api.account, "create_dataset"),
        (api.account, "set_grant"),
        (other.account, "change_rows"),
        (other.account, "edit"),
        (other.account, f"{other.account}:edited"),
    }


def test_deleting_a_job_frees_its_rows(api):
    before = used(api)
    job = expect(api.post("/v1/datasets/six/audit?wait=60", headers={"Idempotency-Key": "1"}), 202)
    assert api.job_rows(job, sort="index") and used(api) > before
    expect(api.delete(f"/v1/jobs/{job['id']}"), 204)
    refused(api.get(f"/v1/jobs/{job['id']}/rows?sort=index"), 404)
    assert used(api) == before


def test_an_admin_limits_and_disables_an_account(admin, api, other):
    def set_account(**fields):
        return expect(admin.patch(f"/v1/accounts/{api.account}", json=fields), 200)

    stored = used(api)
    listed = {it["name"]: it for it in admin.items("/v1/accounts", limit=1000)}[api.account]
    assert (listed["n_datasets"], listed["storage_bytes"]["used"]) == (1, stored)
    refused(other.get("/v1/usage", params={"account": api.account}), 403)

    set_account(quotas={"queued_jobs": 0})
    refused(api.start("six", "audit"), 429, "0 queued")
    assert set_account(quotas={"storage_bytes": stored})["quotas"]["queued_jobs"] == 0
    usage = admin.get("/v1/usage", params={"account": api.account}).json()
    assert usage["storage_bytes"] == {"used": stored, "limit": stored}
    refused(api.post("/v1/datasets/six/changes", json={"delete": [0]}), 429, "storage quota")
    set_account(quotas={"storage_bytes": None, "requests_per_second": 1})
    assert 429 in {api.get("/v1/usage").status_code for _ in range(9)}

    set_account(disabled=True, quotas={"requests_per_second": None})
    refused(api.get("/v1/usage"), 401, "disabled")
    set_account(disabled=False)
    wait_for(lambda: api.post("/v1/datasets/six/changes", json={"delete": [0]}).is_success)
    refused(admin.patch(f"/v1/accounts/{admin.account}", json={"disabled": True}), 409, "own")


def test_a_leavers_datasets_pass_whole_to_an_heir(server, admin, api, other):
    path, old = f"/v1/accounts/{api.account}", f"{api.account}:six"
    with Api(server) as heir:
        for each in (heir, other):
            share(api, each.account, "writer")
        api.run("six", "index")
        other.change(old, delete=[0])
        apps = [key_of(each, server, datasets=[old]) for each in (heir, other)]
        (before,), n_bytes = answers(heir).values(), used(heir)
        refused(admin.delete(path), 409, "'six'", "transfer_to")
        heir.create("six", [1], [1])
        refused(admin.delete(path, params={"transfer_to": heir.account}), 409, "'six'")
        heir.delete("/v1/datasets/six")
        expect(admin.delete(path, params={"transfer_to": heir.account}), 204)

        refused(api.get("/v1/usage"), 401)
        (after,) = answers(heir).values()
        assert (after["versions"], after["rows"]) == (before["versions"], before["rows"])
        assert used(heir) > n_bytes + 5000
        assert heir.items("/v1/datasets/six/grants") == [
            {"account": other.account, "role": "writer"}
        ]
        for app, name in zip(apps, ("six", f"{heir.account}:six"), strict=True):
            assert app.classify(name, [[1, 1]], recall=0.9)["labels"] == ["A"]
        expect(heir.get("/v1/datasets/six/index"), 200)


def test_a_leaver_is_deleted_with_all_of_its_bytes_only_if_that_is_asked(server, admin, api, other):
    share(api, other.account, "reader")
    other.run(f"{api.account}:six", "condense", into="small")
    api.run("six", "audit")
    owner = f"SELECT id FROM accounts WHERE name = '{api.account}'"
    blob_ids = set(sql(server.database_url, f"SELECT id FROM blobs WHERE account_id = ({owner})"))
    refused(admin.delete(f"/v1/accounts/{admin.account}"), 409, "own")
    expect(admin.delete(f"/v1/accounts/{api.account}?delete_datasets=true"), 204)
    assert len(blob_ids) == 2 and not blob_ids & set(
        sql(server.database_url, "SELECT blob_id FROM segments")
    )
    assert [it["name"] for it in other.items("/v1/datasets")] == ["small"]
    assert other.items("/v1/jobs") == []


def test_retention_keeps_what_is_latest_tagged_recent_or_read_by_a_job(new_database):
    def left():
        return [it["version"] for it in api.items("/v1/datasets/renamed/versions")]

    with Server(url := new_database(), "--no-jobs") as server, Api(server) as api:
        api.create("six", SIX_ROWS * 2, list("AAABBB") * 2)
        api.change("six", delete=[0])
        job_id = start_job(api, "six", "tune", learn="nothing")
        for row in range(1, 5):
            api.change("six", delete=[row])
        api.put("/v1/datasets/six/tags/live", json={"version": 3})
        refused(api.delete(f"/v1/jobs/{job_id}"), 409, "Cancel")
        expect(update(api, "six", name="renamed"), 200)
        sql(url, "UPDATE versions SET created_at = created_at - 7200 WHERE number < 6")
        with Worker(url, version_retention_seconds=3600, worker_timeout_seconds=1) as worker:
            assert ended(api, job_id)["into_version"] == 7
            wait_for(lambda: left() == [3, 5, 6, 7])
            wait_for(lambda: f'"{api.account}:renamed","version":4' in worker.log)
        assert len(api.rows("renamed", version="live")) == 10
