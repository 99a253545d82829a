"""Figures that must not flatter, nor contradict each other."""

import numpy as np
import pytest

from tests.api.caller import expect, refused
from tests.knn.assess.samples import flipped, split_plane


def codes(job):
    return {warning["code"] for warning in job["warnings"]}


def test_a_rare_class_cannot_hide_in_any_error(api):
    rng = np.random.default_rng(0)
    for name in ("train", "test"):
        api.create(name, rng.random((1000, 2)), np.arange(1000) % 100 // 99)
    job = api.run("train", "evaluate", ks=[15], compare={"metrics": ["manhattan"]})
    [score], [other] = job["result"]["scores"], job["result"]["comparisons"]
    for each in (score, other):
        assert (each["error"], each["baseline_error"], each["balanced_error"]) == (0.01, 0.01, 0.5)
    assert score["recalls"] == [1, 0]
    assert {"no_better_than_guessing", "class_never_found"} <= codes(job)
    assert job["result"]["bayes_error"]["upper"] <= 0.01

    nearest = api.run("train", "evaluate", ks=[1], test="test")["result"]
    cells = api.run("train", "cell-errors", test="test")["result"]
    condensed = api.run("train", "condense", test="test")["result"]
    recalls = [each["recall"] for each in nearest["classes"]]
    assert cells["classes"] == nearest["classes"]
    assert [each["recall_before"] for each in condensed["classes"]] == recalls
    balanced = (cells["balanced_error"], condensed["test"]["balanced_error_before"])
    assert balanced == pytest.approx([1 - np.mean(recalls)] * 2)
    assert cells["baseline_error"] == condensed["test"]["baseline_error"] == 0.01


def test_no_bound_on_the_bayes_error_lies_above_an_error_that_was_measured(api):
    rng = np.random.default_rng(0)
    labels = np.arange(2000) % 2
    api.create("noise", np.column_stack([labels, rng.normal(labels * 5e8, 1e9)]), labels)
    alone = api.run("noise", "evaluate")["result"]
    assert alone["bayes_error"]["lower"] <= min(score["error"] for score in alone["scores"])
    result = api.run("noise", "evaluate", compare={"scalings": ["standard"]})["result"]
    assert result["comparisons"][0]["error"] == 0
    assert [result["bayes_error"][end] for end in ("lower", "upper", "settled")] == [0, 0, False]


def test_only_a_settled_curve_bounds_the_bayes_error_from_below(api):
    rows, labels = split_plane(4000, seed=0)
    api.create("flat", rows, flipped(labels, 0.1, seed=0))
    settled = api.run("flat", "evaluate", ks=[1])["result"]["bayes_error"]
    assert settled["settled"]
    assert settled["lower"] == pytest.approx(0.1, abs=0.02)
    wide = np.random.default_rng(0).normal(size=(300, 30))
    api.create("wide", wide, (wide[:, 0] > 0).astype(int))
    assert api.run("wide", "evaluate")["result"]["bayes_error"]["lower"] == 0


def test_labels_that_an_audit_changed_are_not_scored_as_the_truth(api):
    rows, labels = split_plane(1000, seed=0)
    api.create("noisy", rows, flipped(labels, 0.1, seed=0))
    relabel = api.run("noisy", "audit")["result"]["relabel"]
    api.change("noisy", relabel=relabel)
    api.change("noisy", append={"rows": [[0.5, 0.5]], "labels": [0]}, delete=[relabel[0]["id"]])
    api.upload("copy", api.get("/v1/datasets/noisy/export?format=npz").content)
    api.create("clean", *split_plane(1000, seed=1))

    for name, test in (("noisy", None), ("copy", None), ("clean", "noisy")):
        job = api.run(name, "evaluate", ks=[1], test=test)
        assert job["result"]["scores"][0]["error"] == pytest.approx(0.11, abs=0.03)
        assert f"{len(relabel) - 1} test rows" in str(job["warnings"])
    assert api.run("noisy", "cell-errors")["result"]["error"] == pytest.approx(0.11, abs=0.03)


def test_labels_that_a_person_changed_are_the_truth(api):
    api.create("line", [0, 1, 2, 10, 11, 12], "AAABBB")
    api.run("line", "audit")
    api.change("line", relabel=[{"id": id, "label": "C"} for id in range(3)])
    job = api.run("line", "evaluate", ks=[1])
    assert (job["result"]["scores"][0]["error"], "audited_labels" in codes(job)) == (0, False)


def test_a_reduced_dataset_is_judged_by_folds_of_its_source(api, other):
    rows, labels = split_plane(1000, seed=0)
    api.create("noisy", rows, flipped(labels, 0.1, seed=0))
    api.run("noisy", "edit", into="edited")
    api.run("edited", "condense", into="small")
    honest = api.run("noisy", "evaluate", reduction={"kind": "edit"})["result"]
    job = api.run("edited", "evaluate", ks=[1])
    assert (job["result"], "reduced_dataset" in codes(job)) == (honest, True)
    small = api.run("small", "evaluate")["result"]
    assert small["scores"][0]["error"] == pytest.approx(honest["scores"][0]["error"], abs=0.03)
    refused(api.start("small", "cell-errors"), 422, "test dataset")
    refused(api.start("small", "audit"), 422, "source")

    expect(api.put(f"/v1/datasets/small/grants/{other.account}", json={"role": "reader"}), 200)
    refused(other.start(f"{api.account}:small", "evaluate"), 422, "test dataset")
    api.change("edited", delete=[api.rows("edited")[0]["id"]])
    refused(api.start("edited", "evaluate"), 422, "test dataset")
    api.run("edited", "evaluate", test="noisy")
