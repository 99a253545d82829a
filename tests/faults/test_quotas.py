"""Quotas on storage and on the request rate, and CORS. The job quotas are in test_workers.py."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.caller import expect, refused
from tests.faults.support import cloud
from tests.processes import Server

RATE, ORIGIN = 10, "https://app.example"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(
        f"sqlite:///{tmp_path_factory.mktemp('quotas')}/vicinal.db",
        quota_storage_bytes=100_000,
        quota_requests_per_second=RATE,
        cors_origins=f"https://other.example, {ORIGIN}",
    ) as running:
        yield running


def test_storage_past_the_quota_is_refused_until_room_is_made(api, other):
    file = cloud(1000)
    api.upload("first", file)
    response = api.post("/v1/imports?name=second", content=file)
    refused(response, 429, "storage quota")
    assert int(response.headers["retry-after"]) > 0
    other.upload("first", file)
    expect(api.delete("/v1/datasets/first"), 204)
    api.upload("second", file)


def test_a_writer_and_a_job_count_against_the_storage_quota(api, other):
    api.upload("rows", cloud(1250))
    expect(api.put(f"/v1/datasets/rows/grants/{other.account}", json={"role": "writer"}), 200)
    options = {"name": f"{api.account}:rows", "mode": "append"}
    refused(other.post("/v1/imports", params=options, content=cloud(200)), 429, "storage quota")
    job = expect(api.start("rows", "condense", wait=60, into="small"), 202)
    assert (job["state"], job["problem"]["status"]) == ("failed", 429)
    refused(api.get("/v1/datasets/small"), 404)


def test_requests_past_the_rate_are_told_when_to_come_back(api, other):
    with ThreadPoolExecutor(20) as pool:
        responses = list(pool.map(api.get, ["/v1/usage"] * 10 * RATE))
    throttled = [response for response in responses if response.status_code != 200]
    assert 0 < len(throttled) <= 9 * RATE
    for response in throttled:
        refused(response, 429, f"{RATE} requests a second")
    expect(other.get("/v1/usage"), 200)
    time.sleep(int(throttled[-1].headers["retry-after"]))
    expect(api.get("/v1/usage"), 200)


def test_cors_admits_the_configured_origins_only(api):
    def preflight(origin):
        headers = {
            "Origin": origin,
            "Access-Control-Request-Method": "DELETE",
            "Access-Control-Request-Headers": "authorization,if-match",
        }
        return api.options("/v1/datasets/six", headers=headers).headers

    allowed = preflight(ORIGIN)
    assert allowed["access-control-allow-origin"] == ORIGIN
    assert "authorization" in allowed["access-control-allow-headers"].lower()
    assert "access-control-allow-origin" not in preflight("https://stranger.example")
    for path in ("/v1/usage", "/v1/datasets/absent"):
        headers = api.get(path, headers={"Origin": ORIGIN}).headers
        assert headers["access-control-allow-origin"] == ORIGIN
        assert "Retry-After" in headers["access-control-expose-headers"]
    stranger = api.get("/v1/usage", headers={"Origin": "https://stranger.example"})
    assert "access-control-allow-origin" not in stranger.headers
