import numpy as np
import pytest

from tests.api.caller import expect, refused
from tests.knn.reduce import slow

PLANE = slow.noisy(0, 200, levels=30)


def create(api, name, text, **options):
    values, labels = zip(*(pair.split(":") for pair in text.split()), strict=True)
    return api.create(name, [float(value) for value in values], labels, **options)


def dataset(api, name):
    return expect(api.get(f"/v1/datasets/{name}"), 200)


def warnings_of(answer):
    return {warning["code"]: warning["message"] for warning in answer["warnings"]}


def test_a_condensed_dataset_is_consistent_and_keeps_ids_and_scaling(api):
    ids = [f"r{index}" for index in range(len(PLANE))]
    rows = PLANE.rows * [1, 1000]
    source = api.create("plane", rows, PLANE.labels, ids=ids, scaling="standard")
    job = api.run("plane", "condense", prune=True, into="small")
    findings, result = api.job_rows(job), job["result"]
    kept = [row["id"] for row in findings if row["kept"]]
    assert [row["id"] for row in api.rows("small")] == kept
    assert (result["n_before"], result["n_after"], result["into"]) == (200, len(kept), "small")
    assert result["consistent"]

    answers = api.classify("small", rows)["labels"]
    wrong = [row for row in findings if row["label"] != answers[row["index"]]]
    assert [row["reason"] for row in wrong] == ["conflict"] * result["n_conflicts"] != []
    derivation = dataset(api, "small")["derived_from"]
    assert (derivation["kind"], derivation["version"]) == ("condense", 1)
    assert derivation["fingerprint"] == source["fingerprint"]
    assert derivation["parameters"]["prune"]


def test_a_conflict_is_listed(api):
    create(api, "twins", "2:A 2:B 9:B")
    job = api.run("twins", "condense")
    assert [(row["kept"], row["reason"], row["neighbor"]) for row in api.job_rows(job)] == [
        (True, "needed", None),
        (False, "conflict", 0),
        (True, "needed", None),
    ]
    assert (job["result"]["n_conflicts"], job["result"]["into"]) == (1, None)
    assert job["warnings"] == []


def test_a_larger_k_on_a_condensed_dataset_warns(api):
    create(api, "line", "0:A 1:A 2:A 10:B 11:B 12:B 20:C 21:C 22:C")
    api.run("line", "condense", into="small")
    answer = api.classify("small", [21], k=3)
    assert answer["labels"] == ["C"]
    assert "k_on_condensed" in warnings_of(answer)


def test_condensing_noise_warns_unless_it_is_edited_first(api):
    api.create("plane", PLANE.rows, PLANE.labels)
    plain, edited = api.run("plane", "condense"), api.run("plane", "condense", edit_first=True)
    assert "edit_first" in warnings_of(plain)["noisy_labels"]
    assert edited["warnings"] == []
    assert edited["result"]["n_edited"] == 200 - len(slow.wilson(PLANE, 3, "nearest"))
    assert edited["result"]["n_after"] < plain["result"]["n_after"] == len(slow.hart(PLANE))


def test_a_class_that_vanishes_is_named_and_can_be_protected(api):
    create(api, "rare", "0:A 1:A 3:A 4:A 50:R 51:R")
    job = api.run("rare", "edit", into="clean")
    assert "'R'" in warnings_of(job)["class_vanished"]
    assert (
        job["result"]["classes"][1].items() >= {"label": "R", "n_before": 2, "n_after": 0}.items()
    )
    assert dataset(api, "clean")["classes"] == [{"label": "A", "count": 4}]
    last = api.job_rows(job)[5]
    assert [last[name] for name in ("reason", "vote", "n_votes", "n_voters")] == [
        "outvoted", "A", 2, 3
    ]  # fmt: skip

    spared = api.run("rare", "edit", protect=["R"])
    assert [row["reason"] for row in api.job_rows(spared)] == 4 * ["agreed"] + 2 * ["protected"]
    assert spared["warnings"] == []


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("condense", {"method": "fcnn"}),
        ("condense", {"method": "boundary"}),
        ("edit", {"method": "repeated"}),
        ("prototypes", {"size": 9, "seed": 3}),
    ],
)
def test_the_test_error_is_that_of_the_stored_rows_which_are_repeatable(api, kind, options):
    unseen = slow.noisy(1, 100, levels=30)
    api.create("plane", PLANE.rows, PLANE.labels, scaling="minmax")
    api.create("unseen", unseen.rows, unseen.labels)
    measured = api.run("plane", kind, into="first", test="unseen", **options)["result"]["test"]
    for name, error in [("plane", "error_before"), ("first", "error_after")]:
        answers = api.classify(name, unseen.rows)["labels"]
        assert measured[error] == np.mean(answers != unseen.labels)
    api.run("plane", kind, into="second", **options)
    assert dataset(api, "first")["fingerprint"] == dataset(api, "second")["fingerprint"]


def test_prototypes_are_in_the_users_own_terms(api):
    rows = [
        [100, "red", True, "2024-01-01"],
        [104, "red", True, "2024-01-02"],
        [108, "green", False, "2024-01-07"],
        [900, "blue", False, "2024-06-01"],
    ]
    columns = ["weight", "colour", "ripe", {"name": "picked", "type": "date"}]
    api.create("fruit", rows, list("AAAB"), columns=columns, scaling="standard")
    api.run("fruit", "prototypes", method="kmeans", size=2, into="centres")
    first, second = api.rows("centres")
    assert [(row["id"], row["label"]) for row in (first, second)] == [(0, "A"), (1, "B")]
    assert first["values"][:3] == [pytest.approx(104), "red", True]
    assert first["values"][3].startswith("2024-01-03")


@pytest.mark.parametrize(
    ("kind", "options", "words"),
    [
        ("edit", {"k": 7}, ["k = 7", "6"]),
        ("edit", {"k": 2}, ["tie_break"]),
        ("edit", {"protect": ["Z"]}, ["'Z'"]),
        ("prototypes", {"size": 1}, ["size is 1", "2 classes"]),
        ("prototypes", {"size": 7}, ["size is 7", "6 rows"]),
        ("condense", {"method": "boundary", "prune": True}, ["prune"]),
    ],
)
def test_an_impossible_request_is_refused_at_once(api, six, kind, options, words):
    refused(api.start("six", kind, **options), 422, *words)


@pytest.mark.parametrize(
    ("rows", "metric", "word"),
    [
        ([[1, 2], [3, 4]], "manhattan", "sqeuclidean"),
        ([[1, "red"], [3, "blue"]], "sqeuclidean", "categorical"),
        ([[1] * 12, [2] * 12], "sqeuclidean", "has 12"),
    ],
)
def test_boundary_names_its_alternatives(api, rows, metric, word):
    api.create("unfit", rows, ["A", "B"], metric=metric)
    refused(api.start("unfit", "condense", method="boundary"), 422, word, "hart", "fcnn")


def test_an_edit_that_would_leave_nothing_fails_and_stores_nothing(api):
    create(api, "pair", "0:A 1:B")
    job = expect(api.start("pair", "edit", wait=60, k=1, into="nothing"), 202)
    assert (job["state"], job["problem"]["status"]) == ("failed", 422)
    refused(api.get("/v1/datasets/nothing"), 404)
