"""Quotas on storage and on the request rate, and CORS. The job quotas are in test_workers.py."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.caller import Api, expect, refused
from tests.faults.support import cloud, sql, used
from tests.processes import Server

RATE, ORIGIN = 10, "https://app.example"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(
        f"sqlite:///{tmp_path_factory.mktemp('quotas')}/vicinal.db",
        quota_storage_bytes=100_000,
        quota_requests_per_second=RATE,
        unauthenticated_per_second=RATE,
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
    api.upload("rows", cloud(1200))
    expect(api.put(f"/v1/datasets/rows/grants/{other.account}", json={"role": "writer"}), 200)
    options = {"name": f"{api.account}:rows", "mode": "append"}
    refused(other.post("/v1/imports", params=options, content=cloud(200)), 429, "storage quota")
    job = expect(api.start("rows", "condense", wait=60, into="small"), 202)
    assert (job["state"], job["problem"]["status"]) == ("failed", 429)
    refused(api.get("/v1/datasets/small"), 404)


@pytest.fixture
def unhurried(server, api):
    with Api(server, admin=True) as admin:
        admin.patch(f"/v1/accounts/{api.account}", json={"quotas": {"requests_per_second": 9999}})
    api.create("line", range(20), [0, 1] * 10)
    return api


@pytest.mark.parametrize(
    "add",
    [
        lambda api, at: api.put(f"/v1/datasets/line/tags/t{at}", json={"version": 1}),
        lambda api, at: api.post("/v1/keys", json={"datasets": ["x" * 100] * 10}),
        lambda api, at: api.start("line", "evaluate", where={"id": {"not_in": [99] * 3000}}),
        lambda api, at: api.post(
            "/v1/datasets", json={"name": f"d{at}", "rows": [[0]], "labels": [0]}
        ),
    ],
)
def test_every_kind_of_row_counts(unhurried, add):
    api = unhurried
    api.put("/v1/datasets/line/tags/live", json={"version": 1})
    responses = (add(api, at) for at in range(200))
    refused(next(it for it in responses if not it.is_success), 429, "storage quota")
    assert 85_000 < used(api) <= 100_000
    # What makes room, or rolls back, still works.
    expect(api.put("/v1/datasets/line/tags/live", json={"version": 1}), 200)
    api.run("line", "erase", ids=[0])


def test_long_lists_of_classes_count_and_are_freed_with_their_versions(server, unhurried):
    def append(key):
        change, once = {"append": {"rows": [[0]], "labels": [0]}}, {"Idempotency-Key": str(key)}
        return api.post("/v1/datasets/many/changes", json=change, headers=once)

    api = unhurried
    api.create("many", range(600), range(600))
    first, responses = append(0), (append(key) for key in range(1, 9))
    refused(next(it for it in responses if not it.is_success), 429, "storage quota")
    assert append(0).json() == first.json()
    for old in api.items("/v1/datasets/many/versions")[:-1]:
        expect(api.delete(f"/v1/datasets/many/versions/{old['version']}"), 204)
    own = "dataset_id IN (SELECT id FROM datasets WHERE name = 'many')"
    lengths = [
        f"SELECT sum(length({it})) FROM {table} WHERE {own}"
        for table, it in (("versions", "contents"), ("receipts", "answer"))
    ]
    assert sum(sql(server.database_url, it)[0][0] for it in lengths) < used(api) < 50_000
    assert expect(append(0), 201)["version"] == 2


def test_a_flood_without_valid_keys_is_bounded_and_shuts_out_no_new_key(server, api):
    def guess(number):
        return api.get(
            "/v1/usage", headers={"Authorization": f"Bearer {number}" if number % 2 else ""}
        )

    with ThreadPoolExecutor(20) as pool:
        flood = pool.map(guess, range(20 * RATE))
        for _ in range(3):
            with Api(server) as newcomer:
                expect(newcomer.get("/v1/usage"), 200)
        statuses = [response.status_code for response in flood]
    assert set(statuses) == {401, 429} and statuses.count(429) > statuses.count(401)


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
    for method, path in [
        ("GET", "/v1/usage"),
        ("GET", "/v1/datasets/absent"),
        ("POST", "/v1/datasets/absent/classify"),
    ]:
        headers = api.request(method, path, headers={"Origin": ORIGIN}).headers
        assert headers["access-control-allow-origin"] == ORIGIN
        assert "Retry-After" in headers["access-control-expose-headers"]
    stranger = api.get("/v1/usage", headers={"Origin": "https://stranger.example"})
    assert "access-control-allow-origin" not in stranger.headers
