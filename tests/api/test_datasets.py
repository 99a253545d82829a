import gzip

import numpy as np
import pytest

from tests.api.caller import expect, npz, refused
from tests.api.conftest import SIX_ROWS
from tests.faults.support import ONE_KEY, used

CSV = b"""id,size,color,ripe,picked,label
a,1.5,red,true,2024-03-01,7
b,,green,false,2024-03-05,8
c,4,,true,,7
"""


def test_create_list_read_and_delete(api, six):
    assert six | {"fingerprint": None} == {
        "name": "six",
        "owner": api.account,
        "role": "owner",
        "description": None,
        "version": 1,
        "fingerprint": None,
        "n_rows": 6,
        "n_features": 2,
        "columns": [{"name": "x0", "type": "numeric"}, {"name": "x1", "type": "numeric"}],
        "classes": [{"label": "A", "count": 3}, {"label": "B", "count": 3}],
        "metric": "sqeuclidean",
        "scaling": "none",
        "column_weights": {},
        "learned": None,
        "defaults": {},
        "metadata_columns": {},
        "label_column": None,
        "id_column": None,
        "file_defaults": {"missing": []}
        | dict.fromkeys(["date_order", "letter_case", "decimal", "layout"]),
        "derived_from": None,
        "warnings": [],
    }
    assert expect(api.get("/v1/datasets/six"), 200) == six
    others = [api.create(name, [1], [1]) for name in ("a", "b")]
    assert api.items("/v1/datasets", limit=2) == [*others, six]
    assert api.rows("six", limit=4) == [
        {"index": i, "id": i, "values": row, "label": "AAABBB"[i]} for i, row in enumerate(SIX_ROWS)
    ]
    refused(
        api.post("/v1/datasets", json={"name": "six", "rows": [[1]], "labels": [1]}), 409, "six"
    )
    expect(api.delete("/v1/datasets/six"), 204)
    refused(api.get("/v1/datasets/six"), 404, "six")
    assert api.items("/v1/datasets") == others


def test_json_csv_gzip_and_npz_give_the_same_dataset(api):
    rows, labels = np.random.default_rng(0).normal(size=(30, 3)), np.arange(30) % 4
    lines = (
        ",".join(map(repr, [*row, label]))
        for row, label in zip(rows.tolist(), labels.tolist(), strict=True)
    )
    text = "\n".join(["x0,x1,x2,label", *lines]).encode()
    made = [
        api.create("json", rows, labels),
        api.upload("csv", text),
        api.upload("gzip", gzip.compress(text)),
        api.upload("npz", npz(X=rows, y=labels)),
    ]
    assert len({dataset["fingerprint"] for dataset in made}) == 1


def test_the_fingerprint_covers_everything_that_changes_an_answer(api):
    base = {"rows": [[1, 2], [3, 5]], "labels": [1, 2]}
    variations = [
        {},
        {"rows": [[1, 2], [3, 6]]},
        {"rows": [[3, 5], [1, 2]], "labels": [2, 1], "ids": [1, 0]},
        {"labels": [2, 1]},
        {"labels": ["1", "2"]},
        {"ids": [0, 2]},
        {"ids": ["0", "1"]},
        {"metric": "manhattan"},
        {"scaling": "minmax"},
        {"columns": ["x0", {"name": "x1", "type": "categorical"}]},
    ]
    made = [api.create(f"v{i}", **base | each) for i, each in enumerate(variations)]
    assert len({dataset["fingerprint"] for dataset in made}) == len(variations)


def test_values_read_back_as_they_were_sent(api):
    rows = [[16777217, 0.1], [3, 4], [2**53, -1e-300]]
    api.create(
        "exact",
        rows,
        ["01", "1", "<b>"],
        ids=["x", "y y", "é"],
        metric="cosine",
        scaling="standard",
    )
    assert [(row["id"], row["values"], row["label"]) for row in api.rows("exact")] == [
        ("x", rows[0], "01"),
        ("y y", rows[1], "1"),
        ("é", rows[2], "<b>"),
    ]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ('"rows": [[1], [Infinity]], "labels": [1, 2]', ["/rows/1/0", "finite"]),
        ('"rows": [[1, 2], [3]], "labels": [1, 2]', ["1", "2"]),
        ('"rows": [], "labels": []', ["/rows"]),
        ('"rows": [[1], [2]], "labels": [1]', ["label"]),
        ('"rows": [[1], [2]], "labels": [1, null]', ["/labels/1"]),
        ('"rows": [[1], [2]], "labels": [1, "1"]', ["integers", "text"]),
        ('"rows": [[1], [2]], "labels": [1, 2], "ids": [5, 5]', ["5"]),
        ('"rows": [[1e200], [2]], "labels": [1, 2]', ["1e+200", "too large"]),
        ('"rows": [[9007199254740993], [2]], "labels": [1, 2]', ["9007199254740993"]),
        ('"rows": [[1], [0]], "labels": [1, 2], "metric": "cosine"', ["Row 1", "zero vector"]),
        ('"rows": [[1]], "labels": [1], "metric": "euclid"', ["/metric", "manhattan"]),
    ],
)
def test_bad_rows_are_refused_and_nothing_is_stored(api, fields, words):
    refused(api.post("/v1/datasets", content=f'{{"name": "bad", {fields}}}'), 422, *words)
    assert api.items("/v1/datasets") == []
    assert used(api) == ONE_KEY


def test_a_mixed_file_is_read_and_reported(api):
    dataset = api.upload("fruit", CSV)
    types = [column["type"] for column in dataset["columns"]]
    assert types == ["numeric", "categorical", "boolean", "date"]
    assert dataset["reading"]["missing_cells"] == {"size": 1, "color": 1, "picked": 1}
    assert api.rows("fruit")[1:] == [
        {"index": 1, "id": "b", "values": [None, "green", False, "2024-03-05"], "label": 8},
        {"index": 2, "id": "c", "values": [4, None, True, None], "label": 7},
    ]
    query = {"size": 2.75, "color": "blue", "ripe": False, "picked": "2024-03-07"}
    neighbors = api.classify("fruit", [query], k=3, include=["neighbors"])["neighbors"]
    assert neighbors["id"] == [["b", "c", "a"]]
    assert neighbors["distance"] == [[1 + 2**2, 1.25**2 + 2 + 4**2, 1.25**2 + 2 + 6**2]]


def test_a_dry_run_stores_nothing(api):
    preview = api.upload("fruit", CSV, dry_run=True)
    assert api.items("/v1/datasets") == []
    assert api.upload("fruit", CSV) == preview | {"dry_run": False}
    assert api.upload("fruit", CSV, mode="replace", dry_run=True)["version"] == 2
    assert expect(api.get("/v1/datasets/fruit"), 200)["version"] == 1


@pytest.mark.parametrize(
    ("scaling", "scales"), [("none", [1, 1]), ("standard", [(8 / 3) ** 0.5, 1]), ("minmax", [4, 1])]
)
def test_scaling_is_fitted_once_and_spares_a_constant_column(api, scaling, scales):
    api.create("scaled", [[0, 0.1], [2, 0.1], [4, 0.1]], [1, 2, 3], scaling=scaling)
    api.change("scaled", append={"rows": [[1000, 50]], "labels": [4]})
    distance = api.classify("scaled", [[-1, 2.1]], include=["neighbors"])["neighbors"]["distance"]
    assert distance[0][0] == pytest.approx((1 / scales[0]) ** 2 + (2 / scales[1]) ** 2)


def test_one_column_that_decides_nearly_all_gets_a_warning(api):
    rows = np.random.default_rng(0).normal(size=(50, 3)) * [1, 1000, 1]
    options = {"columns": ["a", "salary", "c"], "scaling": "none"}
    (warning,) = api.create("lopsided", rows, range(50), **options)["warnings"]
    assert warning["code"] == "dominant_column"
    assert "salary" in warning["message"]
    assert api.create("scaled", rows, range(50), scaling="standard")["warnings"] == []


@pytest.mark.parametrize("format", ["parquet", "npz"])
def test_an_export_imports_to_the_same_fingerprint_and_answers(api, format):
    api.upload("fruit", CSV, scaling="standard", metric="manhattan")
    added = {"rows": [[90, "plum", False, "2025-01-01"]], "labels": [9], "ids": ["d"]}
    api.change("fruit", append=added, delete=["a"])
    api.run("fruit", "condense", into="small")
    for name in ("fruit", "small"):
        original = expect(api.get(f"/v1/datasets/{name}"), 200)
        exported = api.get(f"/v1/datasets/{name}/export", params={"format": format})
        copy = api.upload(f"{name}-copy", exported.content)
        for field in ("fingerprint", "derived_from", "columns", "metric", "scaling"):
            assert copy[field] == original[field]
        queries = [[3, "red", True, None]]
        answers = [api.classify(n, queries, include=["neighbors"]) for n in (name, copy["name"])]
        assert answers[0]["neighbors"] == answers[1]["neighbors"]


def test_a_csv_export_holds_the_values(api):
    api.upload("fruit", CSV)
    exported = api.get("/v1/datasets/fruit/export")
    assert exported.headers["content-disposition"] == 'attachment; filename="fruit-v1.csv"'
    api.upload("copy", exported.content)
    assert api.rows("copy") == api.rows("fruit")
