from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.api.caller import expect, npz, refused
from tests.faults.support import ONE_KEY, used

ONE_MORE = {"append": {"rows": [[9, 9]], "labels": ["C"]}}


def test_ids_do_not_shift_and_are_not_reused(api):
    api.create("line", [10, 20, 30], list("ABC"))
    api.change("line", delete=[0])
    neighbors = api.classify("line", [29], include=["neighbors"])["neighbors"]
    assert (neighbors["id"], neighbors["index"]) == ([[2]], [[1]])
    api.change("line", delete=[2])
    api.change("line", append={"rows": [[5]], "labels": ["D"]})
    assert [row["id"] for row in api.rows("line")] == [1, 3]
    api.upload("line", b"x,label\n1,A\n", mode="replace")
    assert [row["id"] for row in api.rows("line")] == [4]


def test_old_versions_stay_and_tags_promote_and_roll_back(api, six):
    changed = api.change("six", relabel=[{"id": 0, "label": "Z"}], delete=[1], **ONE_MORE)
    assert (changed["version"], [each["label"] for each in changed["classes"]]) == (2, list("ABCZ"))
    for version, label in [(2, "Z"), (1, "A")]:
        expect(api.put("/v1/datasets/six/tags/live", json={"version": version}), 200)
        answer = api.classify("six", [[0, 0]], version="live")
        assert (answer["version"], answer["labels"]) == (version, [label])
    fields = ("version", "parent", "operation", "n_appended", "n_deleted", "n_relabelled", "tags")
    history = api.items("/v1/datasets/six/versions", limit=1)
    assert [tuple(each[field] for field in fields) for each in history] == [
        (1, None, "create", 6, 0, 0, ["live"]),
        (2, 1, "change", 1, 1, 1, []),
    ]
    expect(api.delete("/v1/datasets/six/tags/live"), 204)
    for missing in ("live", 3):
        refused(api.get("/v1/datasets/six", params={"version": missing}), 404, str(missing))
    refused(api.put("/v1/datasets/six/tags/live", json={"version": 3}), 404)
    refused(api.put("/v1/datasets/six/tags/12", json={"version": 1}), 422, "tag")


@pytest.mark.parametrize(
    ("changes", "status", "words"),
    [
        ({}, 422, ["nothing"]),
        ({"delete": [6]}, 422, ["6"]),
        ({"delete": ["0"]}, 422, ["'0'"]),
        ({"delete": [1, 1]}, 422, ["twice"]),
        ({"delete": list(range(6))}, 422, ["no rows"]),
        ({"delete": [0], "relabel": [{"id": 2**70, "label": "A"}]}, 422, [str(2**70)]),
        ({"relabel": [{"id": 0, "label": 1}]}, 422, ["integers", "text"]),
        ({"relabel": [{"id": 0, "label": "a\0"}]}, 422, []),
        ({"append": {"rows": [[1, 1]], "labels": ["A"], "ids": [3]}}, 409, ["3"]),
        ({"append": {"rows": [[1, 1]], "labels": ["A"], "ids": ["x"]}}, 422, ["ids"]),
        ({"append": {"rows": [[1]], "labels": ["A"]}, "delete": [0]}, 422, []),
    ],
)
def test_a_bad_change_changes_nothing(api, six, changes, status, words):
    refused(api.post("/v1/datasets/six/changes", json=changes), status, *words)
    assert expect(api.get("/v1/datasets/six"), 200) == six


def test_files_append_by_name_and_replace_with_the_same_measure(api):
    api.upload("pets", b"mass,kind,label\n1,cat,01\n3,dog,x\n", scaling="minmax")
    api.upload("pets", b"LABEL,Kind,Mass\n1,fish,5\n", mode="append")
    assert api.rows("pets")[2] == {"index": 2, "id": 2, "values": [5, "fish"], "label": "1"}
    options = {"name": "pets", "mode": "append", "scaling": "none"}
    refused(
        api.post("/v1/imports", params=options, content=b"mass,kind,label\n1,a,x"), 422, "replace"
    )
    replaced = api.upload("pets", b"a,label\n1,x\n", mode="replace")
    assert (replaced["version"], replaced["n_features"], replaced["scaling"]) == (3, 1, "minmax")
    refused(api.post("/v1/imports?name=none&mode=append", content=b"a,label\n1,x\n"), 404)


def test_the_fingerprint_does_not_depend_on_history(api):
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(700, 200)), rng.integers(3, 9, 700)
    labels[-1] = 0
    api.upload("grown", npz(X=rows[:150], y=labels[:150]))
    for start, stop in [(150, 161), (161, 162), (162, 699), (699, 700)]:
        grown = api.upload("grown", npz(X=rows[start:stop], y=labels[start:stop]), mode="append")
    exported = api.get("/v1/datasets/grown/export", params={"format": "npz"}).content
    assert api.upload("whole", exported)["fingerprint"] == grown["fingerprint"]


def test_an_append_writes_in_proportion_to_its_size(api):
    api.upload("big", npz(X=np.random.default_rng(0).normal(size=(50_000, 2)), y=["A"] * 50_000))
    before = used(api)
    api.change("big", **ONE_MORE)
    assert used(api) - before < 2000


def test_deleting_versions_frees_only_what_nothing_needs(api):
    api.upload("big", npz(X=np.random.default_rng(0).normal(size=(5000, 2)), y=["A"] * 5000))
    api.change("big", **ONE_MORE)
    expect(api.delete("/v1/datasets/big/versions/1"), 204)
    refused(api.get("/v1/datasets/big", params={"version": 1}), 404)
    assert len(api.rows("big", limit=10_000)) == 5001
    refused(api.delete("/v1/datasets/big/versions/2"), 409, "latest")

    api.upload("big", b"a,label\n1,x\n", mode="replace")
    api.put("/v1/datasets/big/tags/kept", json={"version": 2})
    refused(api.delete("/v1/datasets/big/versions/2"), 409, "kept")
    api.delete("/v1/datasets/big/tags/kept")
    expect(api.delete("/v1/datasets/big/versions/2"), 204)
    assert used(api) < 5000
    expect(api.delete("/v1/datasets/big"), 204)
    assert used(api) == ONE_KEY


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/datasets", b'{"name": "new", "rows": [[1]], "labels": [1]}'),
        ("/v1/imports?name=new", b"a,label\n1,x\n"),
        ("/v1/datasets/six/changes", b'{"delete": [0]}'),
        ("/v1/datasets/six/condense?wait=60", b'{"into": "new"}'),
    ],
)
def test_a_repeated_request_is_done_once(api, six, path, body):
    def send(content=body):
        return api.post(path, content=content, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(4) as pool:
        responses = [*pool.map(send, [body] * 4), send()]
    assert all(response.is_success for response in responses), [r.text for r in responses]
    assert all(response.json() == responses[0].json() for response in responses)
    assert sum(dataset["version"] for dataset in api.items("/v1/datasets")) == 2
    refused(send(body + b" "), 422, "different request")


def test_concurrent_appends_all_land(api, six):
    def append(number):
        return api.change("six", append={"rows": [[number, 0]], "labels": ["C"]})["version"]

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(append, range(40))) == list(range(2, 42))
    rows = api.rows("six")
    assert sorted(row["values"][0] for row in rows[6:]) == list(range(40))
    assert [row["id"] for row in rows] == list(range(46))


def test_a_cursor_stays_on_its_version(api, six):
    first = expect(api.get("/v1/datasets/six/rows", params={"limit": 3}), 200)
    api.change("six", delete=[0, 4])
    assert [row["id"] for row in api.rows("six", cursor=first["next_cursor"])] == [3, 4, 5]
    refused(api.get("/v1/datasets/six/rows", params={"cursor": "nonsense"}), 422, "cursor")
