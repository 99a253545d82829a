import csv
import io

import numpy as np

from tests.api.caller import expect, npz, refused
from tests.faults.support import cloud
from tests.processes import wait_for


def test_a_job_is_accepted_followed_and_listed(api, six):
    response = api.start("six", "condense", into="small")
    job = expect(response, 202)
    assert (job["state"], job["result"], job["version"]) == ("queued", None, 1)
    done = expect(api.get(response.headers["location"], params={"wait": 60}), 200)
    assert (done["state"], done["progress"], done["into_version"]) == ("succeeded", 1, 1)
    later = api.run("six", "cell-errors")
    assert api.items("/v1/jobs", limit=1) == [later, done]
    assert expect(api.post(f"/v1/jobs/{job['id']}/cancel"), 200) == done


def test_a_job_pins_its_version_and_records_its_lineage(api, six):
    api.change("six", delete=[0])
    response = api.post("/v1/datasets/six/condense?version=1&wait=60", json={"into": "small"})
    assert expect(response, 202)["result"]["n_before"] == 6
    origin = expect(api.get("/v1/datasets/small"), 200)["derived_from"]
    assert (origin["dataset"], origin["version"], origin["kind"]) == ("six", 1, "condense")
    assert (origin["fingerprint"], origin["parameters"]["method"]) == (six["fingerprint"], "hart")


def test_into_needs_a_free_name_or_replace_and_is_never_the_source(api, six):
    api.create("taken", [1], [1])
    refused(api.start("six", "condense", into="taken"), 409, "taken")
    refused(api.start("six", "condense", into="six", replace=True), 422, "never")
    assert api.run("six", "condense", into="taken", replace=True)["into_version"] == 2
    assert api.rows("taken", version=1)[0]["values"] == [1]


def test_a_test_set_is_matched_by_column_and_category_name(api):
    api.create("train", [{"x": 0, "c": "a"}, {"x": 0, "c": "b"}], ["A", "B"])
    api.create("test", [{"C": "b", "x": 0}, {"C": "a", "x": 0}, {"C": "z", "x": 0}], list("BAA"))
    assert api.run("train", "cell-errors", test="test")["result"]["error"] == 0
    api.create("wrong", [{"x": 0, "d": "a"}], ["A"])
    refused(api.start("train", "cell-errors", test="wrong"), 422, "'c'")
    refused(api.start("train", "cell-errors", test="none"), 404, "none")


def test_a_cancelled_job_stops_and_stores_nothing(api):
    rng = np.random.default_rng(0)
    api.upload("big", npz(X=rng.normal(size=(150_000, 64)), y=rng.integers(0, 2, 150_000)))
    job = expect(api.start("big", "edit", method="repeated", into="never"), 202)
    path = f"/v1/jobs/{job['id']}"
    wait_for(lambda: api.get(path).json()["progress"] > 0)
    refused(api.get(f"{path}/rows"), 409, "running")
    assert expect(api.post(f"{path}/cancel"), 200)["state"] == "cancelled"
    assert expect(api.get(path, params={"wait": 5}), 200)["state"] == "cancelled"
    refused(api.get("/v1/datasets/never"), 404)


def test_rows_are_paged_sorted_filtered_and_exported(api):
    api.create("line", [0, 1, 3, 10, 11, 13], ["=A", "=A", "B", "B", "B", "=A"])
    job = api.run("line", "cell-errors")
    rows = api.job_rows(job, limit=4)
    assert [row["index"] for row in rows] == list(range(6))
    chosen = api.job_rows(job, where=["count>=1", "label=B"], sort="-count")
    assert [row["index"] for row in chosen] == [4, 3]
    assert api.job_rows(job, where="high_error=true") == [row for row in rows if row["high_error"]]
    refused(api.get(f"/v1/jobs/{job['id']}/rows?sort=size"), 422, "size", "error_rate")
    refused(api.get(f"/v1/jobs/{job['id']}/rows?where=count>many"), 422, "number")

    text = api.get(f"/v1/jobs/{job['id']}/rows.csv").content.decode("utf-8-sig")
    exported = list(csv.DictReader(io.StringIO(text)))
    assert [int(row["count"]) for row in exported] == [row["count"] for row in rows]
    assert exported[0]["label"] == "'=A"


def test_a_job_that_finds_nothing_about_rows_exports_an_empty_file(api, six):
    job = api.run("six", "evaluate")
    response = api.get(f"/v1/jobs/{job['id']}/rows.csv")
    assert (response.status_code, response.content) == (200, b"")


def test_pages_of_many_rows_agree_with_the_file(api):
    api.upload("rows", cloud(35_000, 2))
    job = api.run("rows", "audit")
    for selection in ({}, {"sort": "-index", "where": "label>0"}):
        text = api.get(f"/v1/jobs/{job['id']}/rows.csv", params=selection).text
        expected = [int(line.partition(",")[0]) for line in text.splitlines()[1:]]
        assert len(expected) > 20_000
        assert [row["index"] for row in api.job_rows(job, limit=7000, **selection)] == expected
