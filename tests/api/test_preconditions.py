from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.caller import expect, refused

SIX = "/v1/datasets/six"
ONE_MORE = {"append": {"rows": [[9, 9]], "labels": ["B"]}}
CSV = b"x0,x1,label\n1,2,A\n3,4,B\n"


def test_a_write_needs_the_latest_version(api, six):
    etag = api.get(SIX).headers["etag"]
    expect(api.post(f"{SIX}/changes", json=ONE_MORE, headers={"If-Match": etag}), 201)
    weak = f"W/{api.get(SIX).headers['etag']}"
    for stale in (etag, '"1"', six["fingerprint"], weak):
        guard = {"If-Match": stale}
        refused(api.post(f"{SIX}/changes", json=ONE_MORE, headers=guard), 412, "version 2")
        refused(api.post("/v1/imports?name=six&mode=replace", content=CSV, headers=guard), 412)
        refused(api.post(f"{SIX}/condense", json={}, headers=guard), 412)
        refused(api.get(f"{SIX}/rows", headers=guard), 412)
        refused(api.delete(SIX, headers=guard), 412)
    expect(api.delete(SIX, headers=[("If-Match", '"7"'), ("If-Match", '"1", "2"')]), 204)


@pytest.mark.parametrize("tag", ["*", '"1"'])
def test_what_does_not_exist_matches_nothing(api, six, tag):
    guard, new = {"If-Match": tag}, {"name": "new", "rows": [[1]], "labels": [1]}
    refused(api.post("/v1/datasets", json=new, headers=guard), 412, "does not exist")
    refused(api.post("/v1/imports?name=new", content=CSV, headers=guard), 412)
    refused(api.put(f"{SIX}/tags/live", json={"version": 1}, headers=guard), 412, "'live'")
    assert [dataset["name"] for dataset in api.items("/v1/datasets")] == ["six"]


def test_if_none_match_stops_a_write_to_what_exists(api, other, six):
    guard = {"If-None-Match": "*"}
    for mode in ("create", "append", "replace"):
        refused(api.post(f"/v1/imports?name=six&mode={mode}", content=CSV, headers=guard), 412)
    expect(api.post("/v1/imports?name=new", content=CSV, headers=guard), 201)
    for path, body in (
        ("tags/live", {"version": 1}),
        (f"grants/{other.account}", {"role": "reader"}),
    ):
        expect(api.put(f"{SIX}/{path}", json=body, headers=guard), 200)
        refused(api.put(f"{SIX}/{path}", json=body, headers=guard), 412)
        refused(api.delete(f"{SIX}/{path}", headers=guard), 412)
        expect(api.delete(f"{SIX}/{path}", headers={"If-Match": "*"}), 204)
    assert expect(api.get(SIX), 200)["version"] == 1


def test_a_read_of_what_the_caller_has_is_not_modified(api, six):
    etag = api.get(SIX).headers["etag"]
    for tag in (etag, f"W/{etag}", "*"):
        answer = api.get(SIX, headers={"If-None-Match": tag})
        assert (answer.status_code, answer.headers["etag"], answer.content) == (304, etag, b"")
    api.change("six", **ONE_MORE)
    expect(api.get(SIX, headers={"If-None-Match": etag}), 200)


def test_of_racing_promotions_from_one_version_one_lands(api, six):
    for _ in range(6):
        api.change("six", **ONE_MORE)
    etag = api.put(f"{SIX}/tags/live", json={"version": 1}).headers["etag"]
    assert etag == api.get(f"{SIX}/tags/live").headers["etag"]
    assert etag == api.get(SIX, params={"version": "live"}).headers["etag"]

    def promote(version):
        return api.put(f"{SIX}/tags/live", json={"version": version}, headers={"If-Match": etag})

    with ThreadPoolExecutor(6) as pool:
        statuses = [answer.status_code for answer in pool.map(promote, range(2, 8))]
    assert sorted(statuses) == [200, 412, 412, 412, 412, 412]
    assert expect(api.get(f"{SIX}/tags/live"), 200)["version"] == 2 + statuses.index(200)
