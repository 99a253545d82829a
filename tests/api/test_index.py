"""The `index` job and the `recall` option."""

import json

import numpy as np
import pytest

from tests.api.caller import Api, expect, npy, npz, refused
from tests.knn.approximate.samples import WIDTH, surface
from tests.processes import wait_for
from vicinal import Client

N_ROWS = 16_000
ALL = surface(N_ROWS + 400)
ROWS, QUERIES = ALL[:N_ROWS], ALL[N_ROWS:]
LABELS = ROWS[:, ::8].argmax(axis=1)


def indexed(api, name="rows", **options):
    api.upload(name, npz(X=ROWS, y=LABELS), **options)
    return api.run(name, "index")


def search(api, queries=QUERIES, name="rows", **options):
    options = {"k": 9, "include": "neighbors", **options}
    path = f"/v1/datasets/{name}/classify-file"
    return expect(api.post(path, params=options, content=npy(queries)), 200)


def recall_of(api, recall=0.9, **options):
    found, truth = search(api, recall=recall, **options), search(api, recall=1, **options)
    assert (found["exact"], truth["exact"]) == (False, True)
    pairs = zip(found["neighbors"]["id"], truth["neighbors"]["id"], strict=True)
    return np.mean([len({*own} & {*true}) / len(true) for own, true in pairs])


def index_of(api, name="rows", **params):
    return api.get(f"/v1/datasets/{name}/index", params=params)


def wait_for_index(api, version):
    wait_for(lambda: index_of(api).json().get("version") == version)


@pytest.fixture(scope="module")
def reader(lone_server):
    """An account with an indexed dataset that no test changes."""
    with Api(lone_server) as api:
        api.job = indexed(api)
        yield api


@pytest.fixture
def own(lone_server):
    with Api(lone_server) as api:
        yield api


def test_the_job_reports_what_it_measured(reader):
    result = reader.job["result"]
    assert (result["n_rows"], result["version"], reader.job["warnings"]) == (N_ROWS, 1, [])
    assert expect(index_of(reader), 200) == result
    assert not result["curve"][0]["exact"]
    for point in result["curve"]:
        assert point["asked"] <= point["recall"] <= 1
        assert 0.9 < point["label_agreement"] <= 1
    assert result["curve"][0]["recall"] < 1


def test_the_recall_is_met_and_exact_is_the_default(reader):
    assert 0.8 <= recall_of(reader, 0.8) < 1
    assert search(reader)["exact"]


def test_every_interface_gives_the_same_answer(reader, lone_server):
    expected = search(reader, recall=0.8)
    options = {"k": 9, "recall": 0.8, "include": ["neighbors"]}
    assert reader.classify("rows", QUERIES, **options) == expected
    for _ in range(2):  # The second is answered on the event loop.
        one = reader.classify("rows", QUERIES[:1], k=9, recall=0.8)
        assert (one["labels"], one["exact"]) == (expected["labels"][:1], False)
    with Client(lone_server.url, reader.key) as client:
        found = client.classify("rows", QUERIES, **options)
        assert (found.neighbors.index, found.exact) == (expected["neighbors"]["index"], False)
        assert client.index_of("rows").n_rows == N_ROWS
    path, asked = "/v1/datasets/rows/classify-file", {"recall": 0.8, "answer": "csv"}
    report = reader.post(path, params=asked, content=npy(QUERIES)).headers["Vicinal-Report"]
    assert json.loads(report)["exact"] is False


def test_a_trace_is_exact_and_verifies(reader):
    answer = reader.classify("rows", QUERIES[:1], k=9, recall=0.5, include=["trace"])
    verdict = reader.post("/v1/datasets/rows/verify", json={"trace": answer["traces"][0]})
    assert answer["exact"] and expect(verdict, 200)["valid"]


def test_a_filter_keeps_the_promise(reader):
    assert recall_of(reader, where="id>=4000") >= 0.9
    assert search(reader, recall=0.9, where="id<100")["exact"]


@pytest.mark.parametrize(
    ("kind", "asked", "figure"),
    [
        ("audit", {}, "noise_rate"),
        ("audit", {"where": {"id": {"gte": 2000}}}, "noise_rate"),
        ("edit", {"method": "repeated"}, "n_after"),
        ("evaluate", {"ks": [1, 5]}, "best_k"),
        ("cell-errors", {}, "error"),
        ("tune", {"learn": "nothing", "dry_run": True}, "error_after"),
    ],
)
def test_jobs_take_a_recall(reader, kind, asked, figure):
    near, exact = (reader.run("rows", kind, **asked, recall=it)["result"] for it in (0.8, None))
    assert (near["exact"], exact["exact"]) == (False, True)
    assert near[figure] == pytest.approx(exact[figure], rel=0.03, abs=0.01)


@pytest.mark.parametrize("recall", [0, -0.5, 1.01, "high"])
def test_a_recall_lies_between_0_and_1(reader, recall):
    body = {"queries": QUERIES[:1].tolist(), "recall": recall}
    refused(reader.post("/v1/datasets/rows/classify", json=body), 422, "recall")


def test_without_an_index_or_a_gain_the_answer_is_exact(own):
    own.upload("rows", npz(X=ROWS[:300], y=LABELS[:300]))
    refused(index_of(own), 404, "No index")
    assert search(own, recall=0.5)["exact"]
    assert [it["code"] for it in own.run("rows", "index")["warnings"]] == ["index_unused"]
    assert search(own, recall=0.5)["exact"]
    own.change("rows", model={"metric": "manhattan"})
    refused(own.start("rows", "index"), 422, "manhattan")
    assert len(own.items("/v1/jobs")) == 1


def test_later_versions_share_the_index_until_it_is_built_again(api):
    indexed(api, metric="cosine")
    expect(api.put("/v1/datasets/rows/tags/live", json={"version": 1}), 200)
    before, nearest = search(api, recall=0.8), search(api, k=1)["neighbors"]["id"]
    api.change("rows", delete=sorted({ids[0] for ids in nearest[:100]}))
    api.change("rows", append={"rows": QUERIES[:5].tolist(), "labels": [0] * 5})
    api.change("rows", model={"defaults": {"recall": 0.9}})
    assert (index_of(api).json()["version"], len(api.items("/v1/jobs"))) == (1, 1)
    assert recall_of(api) >= 0.9
    answer = search(api, k=1)
    assert not answer["exact"]
    assert [ids[0] for ids in answer["neighbors"]["id"][:5]] == list(range(N_ROWS, N_ROWS + 5))

    elsewhere = surface(N_ROWS // 5 + 200, seed=9)
    api.upload("rows", npz(X=elsewhere[200:], y=LABELS[: N_ROWS // 5]), mode="append")
    for _ in range(2):  # While the next index is being built, and after.
        assert min(recall_of(api), recall_of(api, queries=elsewhere[:200])) >= 0.9
        wait_for_index(api, 5)
    assert search(api, recall=0.8, version="live") == before

    expect(api.delete("/v1/datasets/rows/index"), 204)
    assert search(api)["exact"] and search(api, recall=0.8, version="live")["exact"]
    refused(api.delete("/v1/datasets/rows/index"), 404)


def test_another_model_and_other_rows_get_an_index_of_their_own(own):
    indexed(own)
    own.run("rows", "tune", learn="columns")
    assert expect(own.get("/v1/datasets/rows"), 200)["learned"]
    own.change("rows", model={"column_weights": {f"x{at}": 0.5 for at in range(WIDTH // 2)}})
    wait_for_index(own, 3)
    assert recall_of(own, 0.8) >= 0.8
    own.upload("rows", npz(X=ROWS[::-1], y=LABELS[::-1]), mode="replace")
    wait_for_index(own, 4)
    assert recall_of(own, 0.8) >= 0.8


def test_an_erasure_builds_the_index_again(own):
    indexed(own)
    own.run("rows", "erase", ids=list(range(50)))
    wait_for(lambda: index_of(own).json().get("n_rows") == N_ROWS - 50)
    assert recall_of(own) >= 0.9
