import json

import numpy as np
import pytest

from tests import reference
from tests.api.caller import refused
from tests.knn.assess.samples import flipped, split_plane, tied_grid


def codes(job):
    return {warning["code"] for warning in job["warnings"]}


def test_a_dataset_is_not_scored_on_itself(api):
    api.create("line", [0, 1, 3, 10, 11, 13], "AABBBA")
    result = api.run("line", "evaluate")["result"]
    assert [(score["k"], score["n_correct"]) for score in result["scores"]] == [
        (1, 4),
        (3, 2),
        (5, 0),
    ]
    assert (result["method"], result["best_k"]) == ("leave_one_out", 1)
    assert result["scores"][0]["error"] == result["bayes_error"]["upper"] == 2 / 6
    assert result["confusion"] == {
        "labels": ["A", "B"],
        "counts": [[2, 1], [1, 2]],
        "other": [0, 0],
    }


def test_a_test_set_is_scored_like_the_reference(api):
    (rows, labels), (queries, truth) = tied_grid(60, 3, seed=0), tied_grid(50, 3, seed=1)
    api.create("train", rows, labels, metric="manhattan")
    api.create("test", queries, truth)
    job = api.run("train", "evaluate", test="test", ks=[4, 1, 7], tie_break="abstain")
    for score, k in zip(job["result"]["scores"], [4, 1, 7], strict=True):
        given = reference.classify(rows, labels, queries, k, "abstain", metric="manhattan")
        assert score["n_correct"] == sum(np.array(given) == truth)
        assert score["n_abstained"] == given.count(None)


def test_a_label_that_the_dataset_lacks_is_an_error_with_its_own_line(api):
    api.create("train", [0, 10], "BD")
    api.create("test", [1, 2, 9], "BAD")
    job = api.run("train", "evaluate", test="test")
    by_class = [(c["label"], c["precision"], c["recall"]) for c in job["result"]["classes"]]
    assert by_class == [("B", 0.5, 1), ("D", 1, 1), ("A", None, 0)]
    assert job["result"]["bayes_error"] is None
    assert "unknown_labels" in codes(job)


def test_duplicates_that_flatter_the_error_are_named(api):
    api.create("twice", [0, 0, 1, 1, 2, 2, 5, 6], "AABBAAAB")
    job = api.run("twice", "evaluate", ks=[1])
    assert job["result"]["n_duplicates"] == 6
    [message] = [w["message"] for w in job["warnings"] if w["code"] == "duplicates"]
    assert "25.00% with them and 100.00% without" in message


def test_a_comparison_equals_the_datasets_that_it_stands_for(api):
    rows, labels = split_plane(200, seed=0)
    rows[:, 0] *= 1000
    api.create("raw", rows, labels)
    api.create("scaled", rows, labels, metric="manhattan", scaling="standard")
    compare = {
        "metrics": ["sqeuclidean", "manhattan"],
        "scalings": ["none", "standard"],
        "weights": ["uniform", "distance"],
    }
    result = api.run("raw", "evaluate", compare=compare)["result"]
    scores = {(c["metric"], c["scaling"], c["weights"]): c["scores"] for c in result["comparisons"]}
    alone = api.run("scaled", "evaluate", weights="distance")["result"]
    assert scores["manhattan", "standard", "distance"] == alone["scores"]
    assert scores["sqeuclidean", "none", "uniform"] == result["scores"]
    assert [c["scaling"] for c in result["comparisons"]] == ["standard"] * 4 + ["none"] * 4


def test_a_comparison_that_the_rows_rule_out_is_skipped(api, six):
    job = api.run("six", "evaluate", compare={"metrics": ["cosine", "manhattan"]})
    assert [c["metric"] for c in job["result"]["comparisons"]] == ["manhattan"]
    assert "comparison_skipped" in codes(job)


def test_cross_validation_tells_the_truth_about_editing(api):
    rows, labels = split_plane(1000, seed=0)
    api.create("noisy", rows, flipped(labels, 0.1, seed=0))
    honest = api.run("noisy", "evaluate", reduction={"kind": "edit"})["result"]
    assert (honest["method"], honest["reduction"]["n_before"]) == ("cross_validation", 800)
    assert 0.1 < honest["scores"][0]["error"] < honest["reduction"]["scores_before"][0]["error"]
    assert "Reduced" in honest["bayes_error_reason"]


def test_with_a_test_set_a_reduction_is_done_once(api):
    api.create("train", *split_plane(200, seed=0))
    api.create("test", *split_plane(200, seed=1))
    condensed = api.run("train", "condense", test="test")["result"]
    job = api.run("train", "evaluate", test="test", ks=[1, 3], reduction={"kind": "condense"})
    assert job["result"]["reduction"]["n_after"] == condensed["n_after"]
    assert job["result"]["scores"][0]["error"] == pytest.approx(condensed["test"]["error_after"])
    assert "k_on_condensed" in codes(job)


def test_the_result_stays_small_with_many_classes(api):
    api.create("many", np.arange(300), np.arange(300))
    job = api.run("many", "evaluate", ks=[1])
    assert len(job["result"]["classes"]) == len(job["result"]["confusion"]["counts"]) == 200
    assert "no bound" in job["result"]["bayes_error_reason"]
    assert "classes_truncated" in codes(job)


def test_what_cannot_be_scored_is_refused_at_once(api, six):
    refused(api.start("six", "evaluate", ks=[1, 7]), 422, "k is 7", "5 rows")
    refused(api.start("six", "evaluate", ks=[2]), 422, "tie_break")
    refused(api.start("six", "evaluate", reduction={"kind": "condense"}, folds=7), 422, "folds")
    refused(api.start("six", "evaluate", reduction={"kind": "edit", "k": 9}), 422, "k = 9")
    api.create("one", [0], "A")
    refused(api.start("one", "evaluate"), 422, "2 rows")


@pytest.mark.parametrize(
    ("options", "pointer"),
    [
        ({"reduction": {"kind": "prototypes", "size": 0}}, "/reduction/size"),
        ({"reduction": {"kind": "edit", "protect": [0.5]}}, "/reduction/protect/0"),
        ({"reduction": {"kind": "edit", "edit": 1}}, "/reduction/edit"),
        ({"reduction": {"kind": "shrink"}}, "/reduction"),
        ({"ks": [2]}, "/ks"),
    ],
)
def test_a_refusal_points_at_the_field_as_it_was_sent(api, six, options, pointer):
    problem = refused(api.start("six", "evaluate", **options), 422)
    assert [fault["pointer"] for fault in problem["errors"]] == [pointer]


@pytest.mark.parametrize(
    "settings",
    [
        {"class_weights": "balanced"},
        {"class_weights": {"0": 3}, "weights": "gaussian", "gamma": 0.5},
        {"max_distance": 0.5},
        {"min_share": 0.7, "weights": "distance"},
    ],
)
def test_it_votes_as_classify_does(api, settings):
    (rows, labels), (queries, truth) = tied_grid(60, 3, seed=0), tied_grid(50, 3, seed=1)
    api.create("train", rows, labels)
    api.create("test", queries, truth)
    given = api.classify("train", queries, k=5, **settings)["labels"]
    assert given != api.classify("train", queries, k=5)["labels"]
    [score] = api.run("train", "evaluate", test="test", ks=[5], **settings)["result"]["scores"]
    assert score["n_correct"] == sum(np.array(given) == truth)
    assert score["n_abstained"] == given.count(None)


@pytest.mark.parametrize(
    "settings", [{"gamma": 2}, {"min_share": 0}, {"class_weights": {"Z": 2}}, {"k": 7}, {"k": 2}]
)
def test_what_classify_refuses_is_refused_everywhere(api, six, settings):
    refused(api.post("/v1/datasets/six/classify", json={"queries": [[0, 0]], **settings}), 422)
    query = {name: json.dumps(value) for name, value in settings.items()}
    refused(api.get("/v1/datasets/six/decision.svg", params=query), 422)
    others = {name: value for name, value in settings.items() if name != "k"}
    refused(api.start("six", "evaluate", ks=[settings.get("k", 1)], **others), 422)
