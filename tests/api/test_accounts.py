import httpx

from tests.api.caller import Api, expect, refused


def test_an_admin_creates_accounts_and_their_keys(server, api):
    with Api(server, admin=True) as admin:
        name = f"{admin.account}-made"
        made = expect(admin.post("/v1/accounts", json={"name": name}), 201)
        refused(admin.post("/v1/accounts", json={"name": name}), 409, name)
        assert name in [account["name"] for account in admin.items("/v1/accounts")]
        expect(admin.post("/v1/keys", params={"account": name}, json={}), 201)
    with Api(server, made["key"]) as newcomer:
        assert len(newcomer.items("/v1/keys", limit=1)) == 2
    refused(api.get("/v1/keys", params={"account": name}), 403)


def test_keys_expire_and_are_revoked(server, api, six):
    made = expect(api.post("/v1/keys", json={"name": "shop"}), 201)
    assert made["key"].startswith(made["prefix"])
    assert made["key"] not in api.get("/v1/keys").text
    path = f"/v1/keys/{made['id']}"
    with Api(server, made["key"]) as app:
        for expiry, status in [("2001-01-01T00:00:00Z", 401), ("2999-01-01T00:00:00Z", 200)]:
            assert expect(api.patch(path, json={"expires_at": expiry}), 200)["expires_at"] == expiry
            expect(app.get("/v1/datasets/six"), status)
        expect(api.delete(path), 204)
        refused(api.patch(path, json={"expires_at": None}), 404)
        refused(app.get("/v1/datasets/six"), 401, "revoked")


def test_grants_share_a_dataset_until_they_are_taken_back(api, other, six):
    shared, path = f"{api.account}:six", f"/v1/datasets/six/grants/{other.account}"
    refused(other.get(f"/v1/datasets/{shared}"), 404)
    expect(api.put(path, json={"role": "reader"}), 200)
    assert other.classify(shared, [[0, 0]])["dataset"] == shared
    assert other.items("/v1/datasets") == [six | {"role": "reader"}]
    refused(other.post(f"/v1/datasets/{shared}/changes", json={"delete": [0]}), 403, "reading")
    expect(api.put(path, json={"role": "writer"}), 200)
    assert other.change(shared, delete=[0])["owner"] == api.account
    assert api.items("/v1/datasets/six/grants") == [{"account": other.account, "role": "writer"}]
    expect(api.delete(path), 204)
    assert other.items("/v1/datasets") == []


def test_a_missing_or_wrong_key_is_a_401(server):
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic abc"}):
        response = httpx.post(f"{server.url}/v1/datasets?bad=1", headers=headers, content=b"{")
        refused(response, 401)
        assert response.headers["www-authenticate"] == "Bearer"
