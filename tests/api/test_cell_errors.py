import pytest

from tests.api.caller import refused
from tests.knn.assess.samples import flipped, split_plane


def test_each_cell_counts_its_test_rows(api):
    api.create("train", [0, 10, 20], "ABA", ids=["left", "middle", "right"])
    api.create("test", [1, 2, 3, 5, 9], "AAABZ")
    job = api.run("train", "cell-errors", test="test", threshold=0.25)
    expected = {"error": 0.4, "n_test": 5, "n_cells": 3, "n_empty": 1, "n_high_error": 1}
    assert job["result"].items() >= expected.items()
    assert {warning["code"] for warning in job["warnings"]} >= {"unknown_labels", "few_test_rows"}

    rows = api.job_rows(job)
    fields = ["id", "count", "errors", "mass", "error_rate", "high_error", "error_share"]
    assert [[row[field] for field in fields] for row in rows] == [
        ["left", 4, 1, 0.8, 0.25, False, 0.5],
        ["middle", 1, 1, 0.2, 1, True, 0.5],
        ["right", 0, 0, 0, None, False, 0],
    ]
    assert rows[0]["interval"] == pytest.approx([0.0456, 0.6994], abs=1e-4)
    assert (rows[2]["interval"], rows[2]["other_class_distance"]) == (None, 100)


def test_cells_add_up_to_the_nn_error_and_the_bad_ones_have_a_cause(api):
    points, labels = split_plane(400, seed=0)
    noisy = flipped(labels, 0.1, seed=0)
    api.create("plane", points, noisy)
    job = api.run("plane", "cell-errors")
    [score] = api.run("plane", "evaluate", ks=[1])["result"]["scores"]
    rows = api.job_rows(job, limit=1000)
    total = sum(row["mass"] * row["error_rate"] for row in rows if row["count"])
    assert job["result"]["error"] == score["error"] == pytest.approx(total)
    for row in rows:
        assert (row["cause"] is not None) == (row["high_error"] or row["estimated_error"] > 0.3)

    blamed = [row["index"] for row in api.job_rows(job, where="cause=wrong_label")]
    assert len(blamed) == job["result"]["causes"]["wrong_label"] > 30
    assert (noisy != labels)[blamed].mean() > 0.85


def test_one_class_has_no_errors_and_no_other_class(api):
    api.create("plain", [0, 1, 2], [7, 7, 7])
    rows = api.job_rows(api.run("plain", "cell-errors"))
    fields = ["estimated_error", "error_share", "other_class_distance", "cause"]
    assert [[row[field] for field in fields] for row in rows] == [[0, 0, None, None]] * 3


def test_one_row_needs_a_test_set(api):
    api.create("one", [0], "A")
    refused(api.start("one", "cell-errors"), 422, "2 rows")
    api.create("test", [1, 2, 3, 4, 5], "AAAAB")
    job = api.run("one", "cell-errors", test="test")
    assert job["result"]["error"] == 0.2
    assert "few_test_rows" not in {warning["code"] for warning in job["warnings"]}


def test_a_row_left_out_names_the_row_that_it_is_taken_for(api):
    api.create("line", [0, 1, 3, 7], "AABB")
    rows = api.job_rows(api.run("line", "cell-errors"))
    found = [(row["neighbor"], row["taken_for"], row["mistaken"]) for row in rows]
    assert found == [(1, "A", False), (0, "A", False), (1, "A", True), (2, "B", False)]
