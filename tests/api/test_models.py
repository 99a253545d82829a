"""A version's model, set by hand."""

import numpy as np
import pytest

from tests.api.caller import expect, refused
from tests.faults.support import used

FRUIT = [
    {"width": w, "weight": 10 * g, "skin": s} for w, g, s in ((1, 9, "a"), (2, 1, "b"), (6, 2, "a"))
]


def distances(api, name, query, version=None):
    found = api.classify(name, [query], version, k=3, include=["neighbors"])["neighbors"]
    return [far for _, far in sorted(zip(found["index"][0], found["distance"][0], strict=True))]


def test_an_app_sends_only_its_queries_and_its_own_options_win(api):
    api.create("line", [0, 1, 2, 3], "ABBB")
    changed = api.change("line", model={"defaults": {"k": 3, "weights": "gaussian", "gamma": 0.1}})
    assert changed["defaults"] == {"k": 3, "weights": "gaussian", "gamma": 0.1}
    assert api.classify("line", [0])["labels"] == ["B"]
    assert (
        api.classify("line", [0], k=1)["labels"] == api.classify("line", [0], 1)["labels"] == ["A"]
    )
    assert api.classify("line", [0], weights="distance")["labels"] == ["A"]
    assert 3 in [score["k"] for score in api.run("line", "evaluate")["result"]["scores"]]

    [trace] = api.classify("line", [0], weights="uniform", include=["trace"])["traces"]
    assert trace["rule"] == {"k": 3, "weights": "uniform", "tie_break": "nearest"}
    api.change("line", model={"defaults": {"max_distance": 1}}, delete=[3])
    assert expect(api.post("/v1/datasets/line/verify", json={"trace": trace}), 200)["valid"]


def test_defaults_outlive_the_rows_and_classes_that_they_name(api):
    api.create("line", [0, 1, 2, 3, 4], "ABBBC")
    api.change("line", model={"defaults": {"k": 5, "class_weights": {"C": 9}}})
    api.change("line", delete=[4])
    assert api.classify("line", [0])["labels"] == ["B"]


@pytest.mark.parametrize(
    ("metric", "expected"),
    [("sqeuclidean", [4 * 1, 4 * 4 + 0.5, 4 * 36]), ("manhattan", [4 * 1, 4 * 2 + 0.5, 4 * 6])],
)
def test_a_weight_multiplies_its_columns_part_and_0_leaves_it_out(api, metric, expected):
    api.create("fruit", FRUIT, "xyz", scaling="none")
    weights = {"width": 4, "weight": 0, "skin": 0.5}
    changed = api.change("fruit", model={"metric": metric, "column_weights": weights})
    assert (changed["metric"], changed["column_weights"]) == (metric, weights)
    assert distances(api, "fruit", {"width": 0, "weight": 5, "skin": "a"}) == expected
    model = expect(api.get("/v1/datasets/fruit/model"), 200)
    assert [(it["weight"], it["scale"]) for it in model["columns"]] == [(4, 1), (0, 1), (0.5, None)]


def test_a_new_model_shares_the_rows_and_a_restore_brings_all_back(api):
    rows = np.random.default_rng(0).normal(size=(3000, 2)) * [1, 100]
    first = api.create("set", rows, np.arange(3000) % 2)
    at_first = used(api)
    scaled = api.change("set", model={"scaling": "standard"})
    assert (
        scaled["fingerprint"]
        == api.create("own", rows, np.arange(3000) % 2, scaling="standard")["fingerprint"]
    )
    expect(api.delete("/v1/datasets/own"), 204)
    assert api.change("set", restore=1)["fingerprint"] == first["fingerprint"]
    assert used(api) < at_first + 5000

    api.change("set", delete=[0], append={"rows": [[0, 0]], "labels": [5]})
    assert api.change("set", restore=2)["fingerprint"] == scaled["fingerprint"]
    api.change("set", append={"rows": [[0, 0]], "labels": [5]})
    assert api.rows("set", limit=10_000)[-1]["id"] == 3001
    history = api.items("/v1/datasets/set/versions")
    assert [it["restored"] for it in history] == [None, None, 1, None, 2, None]
    assert history[1]["model_changed"]


def test_a_replacement_and_an_export_keep_the_model(api):
    api.upload("set", b"a,b,label\n1,2,x\n3,4,y\n5,9,y\n")
    model = {"column_weights": {"b": 0}, "defaults": {"k": 3}}
    changed = api.change("set", model=model)
    copy = api.upload("copy", api.get("/v1/datasets/set/export?format=parquet").content)
    assert copy["fingerprint"] == changed["fingerprint"]
    replaced = api.upload("set", b"a,b,label\n1,2,x\n3,4,y\n7,7,x\n", mode="replace")
    assert replaced.items() >= model.items()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"model": {}}, "nothing to change"),
        ({"model": {"column_weights": {"x9": 1}}}, "'x9'"),
        ({"model": {"column_weights": {"x0": 0, "x1": 0}}}, "every column"),
        ({"model": {"defaults": {"k": 7}}}, "6 rows"),
        ({"model": {"defaults": {"k": 2}}}, "tie_break"),
        ({"model": {"metric": "cosine"}}, "zero vector"),
        ({"restore": 1, "delete": [0]}, "no other change"),
    ],
)
def test_a_model_that_cannot_work_is_refused(api, six, change, words):
    refused(api.post("/v1/datasets/six/changes", json=change), 422, words)
