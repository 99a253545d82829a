import asyncio
import copy

import httpx
import numpy as np
import pytest

from tests import reference
from tests.api.caller import expect, npy, npz, refused


def traced(api, name, query, **options):
    return api.classify(name, [query], include=["trace"], **options)["traces"][0]


def verdict(api, name, trace):
    return expect(api.post(f"/v1/datasets/{name}/verify", json={"trace": trace}), 200)


def test_the_six_row_trace(api, six):
    answer = api.classify("six", [[1, 1]], k=3, include=["trace"])
    (trace,) = answer.pop("traces")
    assert answer == {
        "dataset": "six",
        "version": 1,
        "labels": ["A"],
        "vote_tied": [False],
        "exact": True,
        "warnings": [],
    }
    assert trace.pop("safe_radius") == pytest.approx((2 - 2**0.5) / 2)
    assert trace == {
        "version": 1,
        "fingerprint": six["fingerprint"],
        "metric": "sqeuclidean",
        "query": [1, 1],
        "rule": {"k": 3, "weights": "uniform", "tie_break": "nearest"},
        "rows": [
            {"index": 0, "id": 0, "values": [0, 0], "label": "A", "distance": 2, "rank": 1},
            {"index": 1, "id": 1, "values": [2, 0], "label": "A", "distance": 2, "rank": 2},
            {"index": 2, "id": 2, "values": [0, 2], "label": "A", "distance": 2, "rank": 3},
            {"index": 3, "id": 3, "values": [3, 3], "label": "B", "distance": 8, "rank": 6},
            {"index": 4, "id": 4, "values": [3, 1], "label": "B", "distance": 4, "rank": 4},
            {"index": 5, "id": 5, "values": [1, 3], "label": "B", "distance": 4, "rank": 5},
        ],
        "nearest": [0, 1, 2],
        "distance_tied": False,
        "contributions": [{"index": index, "weight": 1, "parts": [1, 1]} for index in range(3)],
        "votes": [{"label": "A", "weight": 3}],
        "strict_majority": True,
        "vote_tied": False,
        "label": "A",
        "abstained": None,
        "nearest_other": {"index": 4, "id": 4, "label": "B", "distance": 4},
    }


@pytest.mark.parametrize(
    ("pointer", "claim"),
    [
        ("/label", "B"),
        ("/votes/0/weight", 2),
        ("/votes/0/label", "B"),
        ("/rows/3/rank", 5),
        ("/rows/1/distance", 2.0000000000000004),
        ("/rows/0/values/1", 7),
        ("/nearest/2", 4),
        ("/fingerprint", "another"),
        ("/safe_radius", 9),
        ("/nearest_other/index", 5),
        ("/contributions/0/parts/0", 0),
    ],
)
def test_verify_points_at_what_was_changed(api, six, pointer, claim):
    trace = traced(api, "six", [1, 1], k=3)
    assert verdict(api, "six", trace)["valid"]
    *steps, last = (int(step) if step.isdigit() else step for step in pointer.split("/")[1:])
    holder = forged = copy.deepcopy(trace)
    for step in steps:
        holder = holder[step]
    actual, holder[last] = holder[last], claim
    answer = verdict(api, "six", forged)
    assert not answer["valid"]
    assert answer["mismatches"] == [{"pointer": pointer, "claimed": claim, "actual": actual}]


@pytest.mark.parametrize(
    ("part", "pointer", "opening"),
    [
        ({"query": [1]}, "/trace/query", "/trace/query: "),
        ({"query": [None, None]}, "/trace/query", "/trace/query: "),
        ({"query": [1, "far"]}, "/trace/query/1", "/trace/query/1, "),
        ({"rule": {"k": 7, "weights": "uniform", "tie_break": "nearest"}}, "/trace/rule/k", "k is"),
    ],
)
def test_verify_points_into_a_trace_that_cannot_be_made(api, six, part, pointer, opening):
    trace = traced(api, "six", [1, 1]) | part
    problem = refused(api.post("/v1/datasets/six/verify", json={"trace": trace}), 422)
    assert [fault["pointer"] for fault in problem["errors"]] == [pointer]
    assert problem["detail"].startswith(opening)


def test_verify_uses_the_version_that_the_trace_names(api, six):
    trace = traced(api, "six", [1, 1], k=3)
    api.change("six", delete=[0, 1])
    assert verdict(api, "six", trace)["valid"]
    assert not verdict(api, "six", {**trace, "version": 2})["valid"]
    assert not verdict(api, "six", {**trace, "rows": trace["rows"][1:]})["valid"]


RULES = [
    {"k": 5},
    {"k": 4, "tie_break": "abstain"},
    {"k": 4, "tie_break": "nearest"},
    {"k": 6, "weights": "distance"},
    {"k": 5, "weights": "gaussian", "gamma": 0.3},
    {"k": 3, "class_weights": "balanced"},
    {"k": 3, "class_weights": {"1": 2.5}, "min_share": 0.7},
    {"k": 7, "min_share": 0.8},
    {"k": 1, "max_distance": 0.2},
]


@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan", "cosine"])
def test_traces_of_mixed_tables_verify_and_add_up(api, metric):
    rng = np.random.default_rng(0)
    rows = [
        {"x": rng.normal(), "y": rng.normal(9, 3), "kind": "abc"[i % 3], "on": bool(i % 2)}
        | {"day": f"2024-01-{1 + i % 28:02}"}
        for i in range(80)
    ]
    rows[3]["x"] = rows[4]["kind"] = None
    api.create("mixed", rows, rng.integers(0, 3, 80), metric=metric, scaling="standard")
    query = {"day": "2024-01-05", "on": True, "kind": "new", "y": None, "x": 0.3}
    for rule in RULES:
        trace = traced(api, "mixed", query, trace_rows=80, **rule)
        assert verdict(api, "mixed", trace)["valid"], rule
        assert trace["query"] == [0.3, None, "new", True, "2024-01-05"]
        assert (trace["missing"], trace["rows"][3]["missing"]) == (["y"], ["x"])
        for part in trace["contributions"]:
            assert sum(part["parts"]) == pytest.approx(trace["rows"][part["index"]]["distance"])
            assert part["parts"][2] == 1


@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan"])
def test_no_step_within_the_safe_radius_changes_the_label(api, metric):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(200, 2)).round(1)
    api.create(
        "noisy", rows, (rows[:, 0] > rng.normal(0, 0.4, 200)) + (rows[:, 1] > 1) * 1, metric=metric
    )
    for rule in RULES:
        traces = api.classify("noisy", rng.normal(size=(60, 2)), include=["trace"], **rule)[
            "traces"
        ]
        proven = [trace for trace in traces if trace["safe_radius"]]
        assert len(proven) > 10
        steps = rng.normal(size=(len(proven), 50, 2))
        steps /= np.linalg.norm(steps, 1 if metric == "manhattan" else 2, axis=2, keepdims=True)
        moved = [t["query"] + s * t["safe_radius"] for t, s in zip(proven, steps, strict=True)]
        labels = api.classify("noisy", np.vstack(moved), **rule)["labels"]
        assert labels == [trace["label"] for trace in proven for _ in range(50)], rule


def test_the_nearest_other_class_is_found_beyond_the_listed_rows(api):
    api.create("far", [*range(50), 1000], ["A"] * 50 + ["B"])
    trace = traced(api, "far", 0)
    assert trace["nearest_other"] == {"index": 50, "id": 50, "label": "B", "distance": 1e6}
    assert trace["safe_radius"] == pytest.approx(500)
    assert len(trace["rows"]) == 20
    assert len(traced(api, "far", 0, k=31)["rows"]) == 32


@pytest.mark.parametrize("tie_break", ["nearest", "lowest_label", "abstain"])
@pytest.mark.parametrize("n_columns", [2, 20])
def test_files_and_json_agree_with_the_reference(api, tie_break, n_columns):
    rng = np.random.default_rng(2)
    rows, queries = (rng.integers(0, 4, (n, n_columns)).astype(float) for n in (400, 60))
    labels = rng.choice([-3, 2, 10], 400)
    api.upload("grid", npz(X=rows, y=labels))
    options = {"k": 4, "tie_break": tie_break, "include": ["neighbors", "probabilities"]}
    answer = api.classify("grid", queries, **options)
    by_file = api.post("/v1/datasets/grid/classify-file", params=options, content=npy(queries))
    assert expect(by_file, 200) == answer

    indices, distances = reference.nearest(rows, queries, 4)
    assert answer["labels"] == reference.classify(rows, labels.tolist(), queries, 4, tie_break)
    assert answer["neighbors"] == {
        "index": indices.tolist(),
        "id": indices.tolist(),
        "distance": distances.tolist(),
    }
    shares = [[(labels[line] == label).mean() for label in (-3, 2, 10)] for line in indices]
    assert answer["probabilities"] == {"classes": [-3, 2, 10], "values": shares}


def test_a_query_file_matches_by_name_and_its_ids_come_back(api):
    api.upload("plants", b"height,width,label\n1,10,low\n9,1,tall\n")
    response = api.post(
        "/v1/datasets/plants/classify-file", content=b"Width;ID;Height\n2;b;8\n9;a;2"
    )
    answer = expect(response, 200)
    assert (answer["ids"], answer["labels"]) == (["b", "a"], ["tall", "low"])


@pytest.mark.parametrize("names", [("pear", "fig", "apple"), ("a", "z", "m"), (3, 1, 2)])
def test_a_tied_vote_does_not_depend_on_class_names(api, names):
    api.create("fruit", [1, 4, 6], names)
    answer = api.classify("fruit", [0], k=3)
    assert (answer["labels"], answer["vote_tied"]) == ([names[0]], [True])


def test_equal_distances_go_by_index(api):
    api.create("line", [2, 1, -2, 2, 1], list("ABCDE"))
    trace = traced(api, "line", 0, k=3)
    assert (trace["nearest"], trace["distance_tied"]) == ([1, 4, 0], True)


def test_a_large_offset_does_not_cancel(api):
    api.create("times", [1.8e9, 1.8e9 + 7, 1.8e9 + 100], ["idle", "busy", "idle"])
    answer = api.classify("times", [1.8e9 + 5], include=["neighbors"])
    assert (answer["labels"], answer["neighbors"]["distance"]) == (["busy"], [[4]])


def test_the_batch_size_changes_nothing(api):
    api.create("close", [30000, 30003], ["A", "B"])
    assert api.classify("close", [30002])["labels"] == ["B"]
    assert api.classify("close", [30002] * 130_000)["labels"] == ["B"] * 130_000


def test_a_row_is_at_zero_from_itself(api):
    rows = np.random.default_rng(3).normal(100, 30, (50, 20)).round(3)
    api.create("decimals", rows, range(50), scaling="standard")
    assert (
        api.classify("decimals", rows, include=["neighbors"])["neighbors"]["distance"] == [[0]] * 50
    )


def test_any_number_of_ties(api):
    api.create("ties", [1] * 1200, ["A"] * 700 + ["B"] * 500)
    answer = api.classify("ties", [0], k=3, include=["neighbors"])
    assert (answer["labels"], answer["neighbors"]["index"]) == (["A"], [[0, 1, 2]])


def test_abstaining(api):
    api.create("two", [0, 1, 2], ["A", "B", "B"])
    assert api.classify("two", [1000, 7], max_distance=25)["labels"] == [None, "B"]
    assert traced(api, "two", 1000, max_distance=25)["abstained"] == "max_distance"
    assert traced(api, "two", 0, k=3, min_share=0.7)["abstained"] == "min_share"
    assert traced(api, "two", 0, k=2, tie_break="abstain")["abstained"] == "tie"


def test_balanced_class_weights_save_a_rare_class(api):
    api.create(
        "rare", [1, 2, 3, 20, 21, 22, 23, 24], ["rare", "common", "common", "rare"] + ["common"] * 4
    )
    assert api.classify("rare", [0], k=3)["labels"] == ["common"]
    assert api.classify("rare", [0], k=3, class_weights={})["labels"] == ["common"]
    assert api.classify("rare", [0], k=3, class_weights="balanced")["labels"] == ["rare"]
    options = {"k": 3, "class_weights": '{"rare": 3}'}
    by_file = api.post("/v1/datasets/rare/classify-file", params=options, content=npy([[0.0]]))
    assert expect(by_file, 200)["labels"] == ["rare"]


def test_weighted_votes(api):
    api.create("line", [1, 4, 5], ["A", "B", "B"])
    votes = traced(api, "line", 0, k=3, weights="distance")["votes"]
    assert votes == [{"label": "A", "weight": 1}, {"label": "B", "weight": 1 / 4 + 1 / 5}]
    exact = api.classify("line", [4], k=3, weights="distance", include=["probabilities"])
    assert exact["probabilities"]["values"] == [[0, 1]]

    soft = api.classify("line", [0], k=3, weights="gaussian", gamma=0.1, include=["probabilities"])
    kernel = np.exp(-0.1 * np.array([1, 16, 25]))
    assert soft["probabilities"]["values"][0][0] == pytest.approx(kernel[0] / kernel.sum())
    sharp = api.classify("line", [-1e9], k=3, weights="gaussian", gamma=1e300)
    assert sharp["labels"] == ["A"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('{"queries": [[1, 1]], "k": 7}', ["k is 7", "6 rows"]),
        ('{"queries": [[1, 1]], "k": 2}', ["even", "tie_break"]),
        ('{"queries": [[1, 1]], "k": 0}', ["/k"]),
        ('{"queries": [[1, 1]], "k": "3"}', ["/k", "integer"]),
        ('{"queries": [[1, 1]], "kay": 3}', ["/kay", "no such field"]),
        ('{"queries": [[1, 1, 1]]}', ["3", "2"]),
        ('{"queries": [[1, Infinity]]}', ["/queries/0/1", "finite"]),
        ('{"queries": [[1, 1e999]]}', ["/queries/0/1", "finite"]),
        ('{"queries": [[1, [1]]]}', ["/queries/0/1"]),
        ('{"queries": [[null, null]]}', ["missing"]),
        ('{"queries": []}', ["/queries"]),
        ('{"queries": [[1, 1]], "gamma": 2}', ["gamma", "gaussian"]),
        ('{"queries": [[1, 1]], "class_weights": {"C": 2}}', ["'C'"]),
    ],
)
def test_bad_requests_name_their_cause(api, six, body, words):
    refused(api.post("/v1/datasets/six/classify", content=body), 422, *words)


def test_requests_that_arrive_together_get_what_they_would_alone(server, api):
    rows = [[number, "ab"[number % 2]] for number in range(40)]
    api.create("line", rows, range(40))
    bodies = [{"queries": rows[n : n + 1 + n % 3], "k": 1 + 2 * (n % 2)} for n in range(36)]
    odd = [{"queries": [[1, "unseen"]]}, {"queries": [[1]]}]

    async def send_at_once(bodies):
        async with httpx.AsyncClient(base_url=server.url, headers=api.headers) as client:
            calls = (client.post("/v1/datasets/line/classify", json=body) for body in bodies)
            return [response.json() for response in await asyncio.gather(*calls)]

    for batch in (bodies, bodies + odd):
        alone = [api.post("/v1/datasets/line/classify", json=body).json() for body in batch]
        assert asyncio.run(send_at_once(batch)) == alone
