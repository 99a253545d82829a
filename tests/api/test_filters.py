import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests import reference
from tests.api.caller import expect, npy, refused

ROWS = [
    {"size": 1, "skin": "smooth", "ripe": True, "picked": "2020-01-01"},
    {"size": 2.5, "skin": "rough", "ripe": False, "picked": "2021-06-01"},
    {"size": None, "skin": None, "ripe": True, "picked": "2022-01-01"},
    {"size": 4, "skin": "smooth", "ripe": None, "picked": None},
]
METADATA = [
    {"customer": "acme", "year": 2019, "note": "'; DROP TABLE rows; --"},
    {"customer": "Acme", "year": 2**62 + 1, "paid": True},
    {"customer": "acme", "year": 2021, "price": 0.5},
    {},
]


@pytest.fixture
def fruit(api):
    return api.create("fruit", ROWS, "aabc", ids=list("wxyz"), metadata=METADATA)


def ids(api, *where):
    return "".join(row["id"] for row in api.rows("fruit", where=list(where), limit=1))


def test_metadata_is_kept_listed_and_never_measured(api, fruit):
    assert fruit["metadata_columns"] == {
        "customer": "text",
        "year": "integer",
        "note": "text",
        "paid": "boolean",
        "price": "number",
    }
    whole = [dict.fromkeys(fruit["metadata_columns"]) | each for each in METADATA]
    assert [row["metadata"] for row in api.rows("fruit")] == whole
    api.create("bare", ROWS, "aabc", ids=list("wxyz"))
    answer = api.classify("fruit", ROWS[:2], k=3, include=["metadata", "trace"])
    found = answer["neighbors"].pop("metadata")
    assert (
        answer["neighbors"]
        == api.classify("bare", ROWS[:2], k=3, include=["neighbors"])["neighbors"]
    )
    assert found == [
        [whole[index] for index in indices] for indices in answer["neighbors"]["index"]
    ]
    assert [row["metadata"] for row in answer["traces"][0]["rows"]] == whole

    job = api.run("fruit", "condense", into="small")
    assert [row["metadata"] for row in api.job_rows(job)] == whole
    assert all(row["metadata"] == whole["wxyz".index(row["id"])] for row in api.rows("small"))


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"customer": "acme"}, "wy"),
        ({"customer": {"ne": "acme"}}, "xz"),
        ({"customer": None}, "z"),
        ({"customer": {"in": ["Acme", None]}}, "xz"),
        ({"customer": "acme", "year": {"gte": 2020}}, "y"),
        ({"year": {"gt": 2**62}}, "x"),
        ({"year": {"gt": 2018.5, "lt": 2019.5}}, "w"),
        ({"year": {"in": [2019.0, 0.5, 2**70]}}, "w"),
        ({"note": "'; DROP TABLE rows; --"}, "w"),
        ({"note": ".*"}, ""),
        ({"paid": True, "price": None}, "x"),
        ({"id": {"not_in": ["x", "q"]}}, "wyz"),
        ({"id": {"in": []}}, ""),
        ({"label": {"lte": "b"}}, "wxy"),
        ({"size": {"lt": 3}}, "wx"),
        ({"skin": {"not_in": ["smooth"]}}, "xy"),
        ({"ripe": True, "picked": {"gt": "2020-01-01"}}, "y"),
    ],
)
def test_conditions(api, fruit, where, expected):
    assert ids(api, json.dumps(where)) == expected
    found = api.classify("fruit", ROWS[:1], k=3, where=where, include=["neighbors"])
    assert "".join(sorted(found["neighbors"]["id"][0])) == expected


def test_conditions_in_a_url(api, fruit):
    assert ids(api, "year>=2020", "customer=acme") == "y"
    assert ids(api, "id!=w", "id!=z", "ripe=FALSE") == "x"
    assert ids(api, "label=a", "label=b") == ids(api, "note==") == ""
    assert api.get("/v1/datasets/fruit/export?where=size>2").text.count("\n") == 3
    for condition in ("year=soon", "colour=red", "{not json"):
        refused(api.get("/v1/datasets/fruit/rows", params={"where": condition}), 422, "where")


@pytest.mark.parametrize(
    "where",
    [
        {"colour": 1},
        {"year": "2020"},
        {"customer": 1},
        {"paid": 1},
        {"size": True},
        {"year": {}},
        {"year": {"lt": None}},
        {"picked": "soon"},
        {"year": {"like": 1}},
    ],
)
def test_an_unknown_column_or_a_wrong_type_is_refused(api, fruit, where):
    problem = refused(
        api.post("/v1/datasets/fruit/classify", json={"queries": ROWS[:1], "where": where}), 422
    )
    assert problem["errors"][0]["pointer"].startswith(f"/where/{next(iter(where))}")
    refused(api.start("fruit", "audit", where=where), 422)


@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("width", [2, 20])
def test_filtered_neighbors_equal_the_reference_through_appends_and_deletes(api, metric, width):
    rng = np.random.default_rng(width)
    rows, ranks = rng.integers(1, 4, (900, width)), rng.permutation(900)
    about, queries = [{"rank": rank} for rank in ranks.tolist()], rng.integers(1, 4, (7, width))
    api.create("set", rows[:850], ranks[:850] % 3, metric=metric, metadata=about[:850])
    api.classify("set", queries)
    api.change("set", delete=list(range(0, 850, 9)))
    api.change(
        "set", append={"rows": rows[850:].tolist(), "labels": [0] * 50, "metadata": about[850:]}
    )
    api.change("set", delete_where={"rank": {"gte": 880}})
    left = np.array([row["id"] for row in api.rows("set")])
    assert left.tolist() == [it for it in range(900) if (it % 9 or it >= 850) and ranks[it] < 880]
    for limit in (0, 3, 40, 500, 900):
        passed, where = np.flatnonzero(ranks[left] < limit), {"rank": {"lt": limit}}
        answer = api.classify(
            "set", queries, k=5, where=where, include=["neighbors", "trace", "probabilities"]
        )
        found, expected = answer["neighbors"], ([[]] * 7, [[]] * 7)
        if len(passed):
            indices, distances = reference.nearest(
                rows[left[passed]] * 1.0, queries * 1.0, min(5, len(passed)), metric
            )
            expected = passed[indices].tolist(), distances.tolist()
        assert (found["index"], found["distance"]) == expected
        assert (None in answer["labels"]) == (not len(passed))
        trace = answer["traces"][0]
        assert expect(api.post("/v1/datasets/set/verify", json={"trace": trace}), 200)["valid"]
        assert trace.get("nearest_other") is None or trace["nearest_other"]["index"] in passed
        query = {"k": 5, "where": f"rank<{limit}"}
        filed = api.post("/v1/datasets/set/classify-file", params=query, content=npy(queries * 1.0))
        assert expect(filed, 200)["labels"] == answer["labels"]


def test_requests_with_different_filters_never_share_an_answer(api):
    api.create("set", [0] * 20, range(20), metadata=[{"owner": owner} for owner in range(20)])

    def ask(owner):
        return api.classify("set", [0], where={"owner": owner % 20} if owner % 3 else None)[
            "labels"
        ]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(90))) == [[it % 20 if it % 3 else 0] for it in range(90)]


def test_a_job_works_on_the_rows_that_pass_and_names_them_as_the_source_does(api):
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(200, 2)), rng.integers(2, size=200)
    api.create("all", rows, labels, metadata=[{"odd": bool(row % 2)} for row in range(200)])
    api.create("odd", rows[1::2], labels[1::2])
    for kind in ("edit", "audit", "cell-errors"):
        job, alone = api.run("all", kind, where={"odd": True}), api.run("odd", kind)
        found, expected = api.job_rows(job), api.job_rows(alone)
        assert [(row["index"], row["id"]) for row in found] == [
            (2 * row["index"] + 1,) * 2 for row in expected
        ]
        assert [row.get("kept") for row in found] == [row.get("kept") for row in expected]
        assert all(
            near["index"] == near["id"] for row in found for near in row.get("neighbors", [])
        )
    assert api.get(f"/v1/jobs/{job['id']}/picture.svg").is_success
    sets = api.classify("all", rows, where={"odd": True}, coverage=0.9)["label_sets"]
    assert len(sets) == 200


def test_annotating_sets_and_clears_values_and_leaves_the_rest(api, fruit):
    changes = [
        {"id": "w", "metadata": {"note": None, "price": 1.5}},
        {"id": "z", "metadata": {"new": "x" * 50_000}},
    ]
    changed = api.change("fruit", annotate=changes)
    assert changed["fingerprint"] != fruit["fingerprint"]
    first, *_, last = (row["metadata"] for row in api.rows("fruit"))
    assert (first["customer"], first["note"], first["price"], len(last["new"])) == (
        "acme",
        None,
        1.5,
        50_000,
    )
    for metadata, words in (
        ({"paid": "yes"}, "boolean"),
        ({"size": 1}, "'size'"),
        ({"note": "x" * 2**20}, "1,000,000"),
    ):
        body = {"annotate": [{"id": "w", "metadata": metadata}]}
        refused(api.post("/v1/datasets/fruit/changes", json=body), 422, words)
