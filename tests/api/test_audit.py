import numpy as np

from tests import reference
from tests.api.caller import refused
from tests.knn.assess.samples import blobs, flipped, normal_classes, relabelled
from vicinal.schemas.audit import AuditResult


def test_feeding_an_audit_to_changes_repairs_the_labels(api):
    points, labels = blobs(300, 3, 10, seed=0)
    names = np.array(["fig", "pear", "plum"])
    ids = [f"row-{index}" for index in range(300)]
    api.create("fruit", points, names[flipped(labels, 0.04, seed=0)], ids=ids)
    job = api.run("fruit", "audit")
    assert job["result"]["n_flagged"] == 12

    rows = api.job_rows(job, limit=1000)
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)
    assert [row["flagged"] for row in rows] == [True] * 12 + [False] * 288
    assert all(row["suggested_label"] == names[labels[row["index"]]] for row in rows)
    nearest = reference.nearest_others(points, 5)[0][rows[0]["index"]]
    assert [witness["id"] for witness in rows[0]["neighbors"]] == [ids[index] for index in nearest]

    api.change("fruit", relabel=job["result"]["relabel"])
    assert [row["label"] for row in api.rows("fruit", limit=1000)] == names[labels].tolist()
    assert api.run("fruit", "audit")["result"]["n_flagged"] == 0


def test_conflicting_duplicates_are_listed_with_each_label(api):
    api.create("twins", [9, 9, *[2] * 30], "AA" + "A" * 29 + "B")
    job = api.run("twins", "audit")
    [conflict] = job["result"]["conflicts"]
    assert (job["result"]["n_conflicts"], conflict["n_rows"], len(conflict["rows"])) == (1, 30, 20)
    assert conflict["rows"][:2] == [{"id": 2, "label": "A"}, {"id": 31, "label": "B"}]
    assert [row["conflict"] for row in api.job_rows(job, sort="index")] == [None] * 2 + [2] * 30


def test_labels_that_follow_no_pattern_are_warned_of(api):
    random = np.random.default_rng(0)
    api.create("random", random.random((300, 2)), random.integers(4, size=300))
    job = api.run("random", "audit")
    assert [warning["code"] for warning in job["warnings"]] == ["weak_evidence"]


def test_noise_in_one_direction_is_flagged_exactly(api):
    points = [[x + shift, y] for shift in (0, 100) for x in range(10) for y in range(6)]
    labels = np.repeat(["fraud", "ok"], 60)
    given = relabelled(labels, "fraud", "ok", 0.15, seed=0)
    api.create("claims", points, given)
    job = api.run("claims", "audit")
    flagged = sorted(row["id"] for row in job["result"]["relabel"])
    assert (flagged, job["warnings"]) == (np.flatnonzero(given != labels).tolist(), [])


def test_classes_that_overlap_are_named_and_left_alone(api):
    points, labels = normal_classes([400, 400, 200], [0, 1, 20], seed=0)
    api.create("loans", points, np.array(["good", "bad", "void"])[labels])
    job = api.run("loans", "audit")
    assert (job["result"]["relabel"], job["result"]["n_ambiguous_classes"]) == ([], 2)
    assert sorted(job["result"]["ambiguous_classes"], key=lambda it: it["label"]) == [
        {"label": "bad", "cause": "overlap", "confused_with": "good"},
        {"label": "good", "cause": "overlap", "confused_with": "bad"},
    ]
    [warning] = job["warnings"]
    assert (warning["code"], warning["message"].count("overlaps with")) == ("weak_evidence", 1)
    [first] = api.get(f"/v1/jobs/{job['id']}/rows?limit=1").json()["items"]
    assert (first["flagged"], first["suggested_label"]) == (False, first["label"])
    assert 0.25 < first["score"] <= 0.5
    assert api.run("loans", "cell-errors")["result"]["causes"]["wrong_label"] == 0


def test_a_class_with_no_region_of_its_own_is_named(api):
    api.create("rare", *normal_classes([480, 20], [0, 0], seed=0))
    job = api.run("rare", "audit")
    expected = [{"label": 1, "cause": "scattered", "confused_with": 0}]
    assert (job["result"]["n_flagged"], job["result"]["ambiguous_classes"]) == (0, expected)
    assert "much of 1 lies among 0" in job["warnings"][0]["message"]


def test_an_edited_dataset_points_to_its_source(api):
    api.create("fruit", *blobs(100, 2, 10, seed=0))
    api.run("fruit", "edit", into="edited")
    [warning] = api.run("edited", "audit")["warnings"]
    assert (warning["code"], "'fruit'" in warning["message"]) == ("reduced_dataset", True)


def test_a_stored_result_without_ambiguous_classes_reads():
    stored = {"n_flagged": 0, "n_rows": 6, "noise_rate": 0.03, "n_conflicts": 0}
    result = AuditResult.model_validate(stored | {"relabel": [], "conflicts": []})
    assert (result.n_ambiguous_classes, result.ambiguous_classes) == (0, [])


def test_the_threshold_decides_what_is_flagged(api):
    api.create("line", [0, 1, 2, 3, 4, 20, 21, 22, 23, 24], "AABAABBBBB")
    assert api.run("line", "audit")["result"]["relabel"] == [{"id": 2, "label": "A"}]
    assert api.run("line", "audit", threshold=1)["result"]["relabel"] == []


def test_one_row_cannot_be_audited(api):
    api.create("one", [0], "A")
    refused(api.start("one", "audit"), 422, "2 rows")
