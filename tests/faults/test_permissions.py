"""Who may do what: a row for every operation in the schema, a column for each kind of caller."""

from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from tests.api.caller import Api, document, expect, key_of, npy, refused, share
from tests.api.conftest import SIX_ROWS

CALLERS = ("owner", "read_only", "limited", "elsewhere", "writer", "reader", "stranger", "admin")
OK = "ok"
# fmt: off
#            the owner's keys: full, read-only, limited to it, limited to another;
#                                 then other accounts: writer, reader, stranger, admin
ANYONE     = (OK,  OK,  OK,  OK,  OK,  OK,  OK,  OK)
READERS    = (OK,  OK,  OK,  404, OK,  OK,  404, 404)
WRITERS    = (OK,  403, OK,  404, OK,  403, 404, 404)
OWNER      = (OK,  403, OK,  404, 403, 403, 404, 404)
SHARER     = (OK,  403, 403, 404, 403, 403, 404, 404)
STARTER    = (OK,  404, 404, 404, 404, 404, 404, 404)
FULL_KEYS  = (OK,  403, 403, 403, OK,  OK,  OK,  OK)
KEY_HOLDER = (OK,  403, 403, 403, 404, 404, 404, 404)
ADMIN      = (403, 403, 403, 403, 403, 403, 403, OK)
# fmt: on


@dataclass
class Row:
    outcomes: tuple
    json: dict | None = None
    content: bytes | None = None
    query: str = ""


CSV = b"x0,x1,label\n1,1,A\n"
TABLE = {
    "create_dataset": Row(FULL_KEYS, {"name": "new", "rows": [[1]], "labels": [1]}),
    "import_file": Row(WRITERS, content=CSV, query="name={name}&mode=append"),
    "preview_file": Row(ANYONE, content=CSV),
    "list_datasets": Row(ANYONE),
    "get_dataset": Row(READERS),
    "update_dataset": Row(WRITERS, {"description": "Two classes."}),
    "delete_dataset": Row(OWNER),
    "list_rows": Row(READERS),
    "change_rows": Row(WRITERS, {"delete": [1]}),
    "export_dataset": Row(READERS),
    "classify": Row(READERS, {"queries": [[1, 1]]}),
    "classify_file": Row(READERS, content=npy([[1.0, 1.0]])),
    "verify_trace": Row(
        READERS, document()["components"]["schemas"]["VerifyRequest"]["examples"][0]
    ),
    "condense": Row(READERS, {}),
    "edit": Row(READERS, {}),
    "prototypes": Row(READERS, {"size": 2, "method": "kmeans"}),
    "cell_errors": Row(READERS, {}),
    "evaluate": Row(READERS, {"ks": [1]}),
    "audit": Row(READERS, {}),
    "layout": Row(READERS, {}),
    "tune": Row(WRITERS, {"learn": "nothing"}),
    "erase": Row(OWNER, {"ids": [99]}),
    "index": Row(WRITERS, {}),
    "get_index": Row(READERS),
    "delete_index": Row(WRITERS),
    "get_model": Row(READERS),
    "list_jobs": Row(ANYONE),
    "get_job": Row(STARTER),
    "cancel_job": Row(STARTER),
    "delete_job": Row(STARTER),
    "list_job_rows": Row(STARTER),
    "export_job_rows": Row(STARTER),
    "draw_job": Row(STARTER),
    "get_voronoi": Row(READERS),
    "draw_voronoi": Row(READERS),
    "draw_decisions": Row(READERS, query="resolution=16"),
    "get_bounds": Row(ANYONE, query="classes=2&bayes_error=0.1"),
    "list_versions": Row(READERS),
    "delete_version": Row(OWNER),
    "get_tag": Row(READERS),
    "set_tag": Row(WRITERS, {"version": 2}),
    "delete_tag": Row(WRITERS),
    "list_grants": Row(SHARER),
    "set_grant": Row(SHARER, {"role": "reader"}),
    "delete_grant": Row(SHARER),
    "create_account": Row(ADMIN, {"name": "made-by-the-permission-table"}),
    "list_accounts": Row(ADMIN),
    "update_account": Row(ADMIN, {"disabled": False}),
    "delete_account": Row(ADMIN),
    "create_key": Row(FULL_KEYS, {}),
    "list_keys": Row(FULL_KEYS),
    "expire_key": Row(KEY_HOLDER, {"expires_at": None}),
    "revoke_key": Row(KEY_HOLDER),
    "get_usage": Row(ANYONE),
    "check_alive": Row(ANYONE),
    "check_ready": Row(ANYONE),
    "get_metrics": Row(ADMIN),
}
PUBLIC = {"check_alive", "check_ready"}
OPERATIONS = {
    operation["operationId"]: (method, path)
    for path, methods in document()["paths"].items()
    for method, operation in methods.items()
}


@pytest.fixture(scope="module")
def callers(server):
    owner = Api(server)
    return SimpleNamespace(
        new_account=server.new_account,
        owner=owner,
        read_only=key_of(owner, server, read_only=True),
        limited=key_of(owner, server, datasets=["six"]),
        elsewhere=key_of(owner, server, datasets=["another"]),
        writer=Api(server),
        reader=Api(server),
        stranger=Api(server),
        admin=Api(server, admin=True),
    )


def lay_out(callers, path):
    """Make the owner's things as every cell of the table finds them. Returns path parameters."""
    owner = callers.owner
    owner.delete("/v1/datasets/six")
    owner.create("six", SIX_ROWS, list("AAABBB"))
    owner.change("six", relabel=[{"id": 0, "label": "A"}])
    if path.endswith("tune"):
        owner.change("six", append={"rows": SIX_ROWS, "labels": list("AAABBB")})
    if path.endswith("index"):
        owner.run("six", "index")
    owner.put("/v1/datasets/six/tags/live", json={"version": 2})
    share(owner, callers.writer.account, "writer")
    share(owner, callers.reader.account, "reader")
    return {
        "name": f"{owner.account}:six",
        "number": 1,
        "tag": "live",
        "account": callers.new_account()[0] if "accounts/" in path else callers.reader.account,
        "job_id": "job_id" in path and owner.run("six", "cell-errors")["id"],
        "key_id": "key_id" in path and owner.post("/v1/keys", json={}).json()["id"],
    }


def test_every_operation_has_a_row():
    assert TABLE.keys() == OPERATIONS.keys()


@pytest.mark.parametrize("operation", TABLE)
def test_the_table(server, callers, operation):
    row, (method, path) = TABLE[operation], OPERATIONS[operation]

    def send(caller):
        url = f"{path}?{row.query}".format(**parameters)
        return caller.request(method, url, json=row.json, content=row.content)

    outcomes, parameters = [], lay_out(callers, path)
    for name in CALLERS:
        response = send(getattr(callers, name))
        outcomes.append(OK if response.is_success else response.status_code)
        if response.is_success and row.outcomes in (WRITERS, OWNER, SHARER):
            parameters = lay_out(callers, path)
    assert dict(zip(CALLERS, outcomes, strict=True)) == dict(
        zip(CALLERS, row.outcomes, strict=True)
    )
    with Api(server, "no-such-key") as nobody:
        assert send(nobody).status_code == (200 if operation in PUBLIC else 401)


def test_lists_hold_only_what_a_caller_may_read(callers):
    lay_out(callers, "job_id")
    for name, outcome, sees_jobs in zip(CALLERS, READERS, STARTER, strict=True):
        caller = getattr(callers, name)
        listed = [each["name"] for each in caller.items("/v1/datasets")]
        assert ("six" in listed) == (outcome == OK), name
        assert bool(caller.items("/v1/jobs")) == (sees_jobs == OK), name


def test_a_hidden_dataset_answers_as_a_missing_one(api, other):
    path = f"/v1/datasets/{api.account}:secret"
    missing = refused(other.get(path), 404)
    api.create("secret", [1], [1])
    assert refused(other.get(path), 404) == missing
    assert refused(other.get(path, params={"version": 9}), 404) == missing


def test_test_sets_need_read_access_for_as_long_as_the_job_is_seen(server, api, other):
    api.create("held-out", SIX_ROWS, list("AAABBB"))
    other.create("six", SIX_ROWS, list("AAABBB"))
    theirs = f"{api.account}:held-out"
    refused(other.start("six", "cell-errors", test=theirs), 404)
    share(api, other.account, "reader", "held-out")
    refused(key_of(other, server, datasets=["six"]).start("six", "evaluate", test=theirs), 404)
    job = other.run("six", "cell-errors", test=theirs)
    api.delete(f"/v1/datasets/held-out/grants/{other.account}")
    for ending in ("", "/rows", "/rows.csv", "/picture.svg"):
        refused(other.get(f"/v1/jobs/{job['id']}{ending}"), 404)
    assert other.items("/v1/jobs") == []


def test_into_needs_a_key_that_may_write_that_name(server, api, other):
    api.create("six", SIX_ROWS, list("AAABBB"))
    refused(key_of(api, server, read_only=True).start("six", "condense", into="small"), 403)
    limited = key_of(api, server, datasets=["six", "small"])
    refused(limited.start("six", "condense", into="third"), 403)
    limited.run("six", "condense", into="small")

    share(api, other.account, "reader")
    shared = f"{api.account}:six"
    refused(other.start(shared, "condense", into=f"{api.account}:small", replace=True), 422)
    other.run(shared, "condense", into="small")
    assert expect(other.get("/v1/datasets/small"), 200)["owner"] == other.account
    assert expect(api.get("/v1/datasets/small"), 200)["version"] == 1


def test_a_cursor_carries_no_access(api, other):
    for caller in (api, other):
        caller.create("six", SIX_ROWS, list("AAABBB"))
    cursor = {"cursor": api.get("/v1/datasets/six/rows?limit=1").json()["next_cursor"]}
    refused(other.get(f"/v1/datasets/{api.account}:six/rows", params=cursor), 404)
    refused(other.get("/v1/datasets/six/rows", params=cursor), 422, "cursor")


def test_an_idempotency_key_replays_only_to_one_who_may_still_ask(server, api, other):
    def append(caller, name):
        body = {"append": {"rows": [[5, 5]], "labels": ["B"]}}
        return caller.post(
            f"/v1/datasets/{name}/changes", json=body, headers={"Idempotency-Key": "1"}
        )

    api.create("six", SIX_ROWS, list("AAABBB"))
    shared = f"{api.account}:six"
    share(api, other.account, "writer")
    assert [expect(append(each, shared), 201)["version"] for each in (api, other, api)] == [2, 3, 2]
    refused(append(key_of(api, server, read_only=True), shared), 403)
    api.delete(f"/v1/datasets/six/grants/{other.account}")
    refused(append(other, shared), 404)


def test_a_name_that_is_used_again_inherits_nothing(api, other):
    once = {"Idempotency-Key": "1"}
    expect(api.post("/v1/imports?name=six", content=CSV + b"2,2,A\n", headers=once), 201)
    share(api, other.account, "writer")
    api.put("/v1/datasets/six/tags/live", json={"version": 1})
    job = api.run("six", "condense")
    cursor = api.get("/v1/datasets/six/rows?limit=1").json()["next_cursor"]
    assert api.classify("six", [[1, 1]])["labels"] == ["A"]

    expect(api.delete("/v1/datasets/six"), 204)
    expect(api.post("/v1/imports?name=six", content=CSV.replace(b"A", b"Z"), headers=once), 201)
    assert api.classify("six", [[1, 1]])["labels"] == ["Z"]
    refused(other.get(f"/v1/datasets/{api.account}:six"), 404)
    refused(api.get("/v1/datasets/six?version=live"), 404)
    refused(api.get(f"/v1/jobs/{job['id']}"), 404)
    refused(api.get("/v1/datasets/six/rows", params={"cursor": cursor}), 422)
