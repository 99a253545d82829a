import json
import math
from io import BytesIO

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.api.caller import Api, expect, npz, refused

COLOURS = ["red", "green", "blue", "grey"]


def orchard(n_rows, seed):
    """The class lies in a band of one column and in a pair of colours. The rest is loud noise."""
    rng = np.random.default_rng(seed)
    band, colours, noise = (
        rng.normal(size=n_rows),
        rng.integers(4, size=n_rows),
        rng.normal(0, 50, (n_rows, 6)),
    )
    labels = np.where(abs(band) < 0.7, "in", np.where(colours < 2, "warm", "cold"))
    labels = np.where(rng.random(n_rows) < 0.1, rng.permutation(labels), labels)
    rows = [
        {"band": b, "colour": COLOURS[c], **{f"n{at}": x for at, x in enumerate(rest)}}
        for b, c, rest in zip(band.tolist(), colours, noise.tolist(), strict=True)
    ]
    return rows, labels.tolist()


QUERIES, TRUTH = orchard(2000, seed=1)


@pytest.fixture(scope="module")
def tuned(lone_server):
    """An account whose dataset `set` has been tuned, and the job that did it."""
    with Api(lone_server) as api:
        api.create("set", *orchard(1500, seed=0))
        api.create("test", QUERIES, TRUTH)
        yield api, api.run("set", "tune", learn="columns")


def error_of(api, name, version=None):
    return np.mean(np.array(api.classify(name, QUERIES, version)["labels"]) != TRUTH)


def copy_of(api, name):
    return api.upload(name, api.get("/v1/datasets/set/export?format=parquet").content)


def test_it_adds_a_version_whose_errors_are_those_of_new_rows(tuned):
    api, job = tuned
    result = job["result"]
    assert result["version"] == job["into_version"] == 2
    assert result["error_before"] == pytest.approx(error_of(api, "set", 1), abs=0.04)
    assert result["error_after"] == pytest.approx(error_of(api, "set"), abs=0.025)
    assert result["error_after"] < 0.5 * result["error_before"]
    assert set(list(result["column_importance"])[:2]) == {"band", "colour"}
    [chosen] = [each["name"] for each in result["candidates"] if each["chosen"]]
    assert expect(api.get("/v1/datasets/set"), 200)["learned"] == chosen

    evaluated = api.run(
        "set", "evaluate", ks=[result["defaults"]["k"]], compare={"scalings": ["none"]}
    )["result"]
    assert evaluated["method"] == "cross_validation"
    assert evaluated["scores"][0]["error"] == pytest.approx(error_of(api, "set"), abs=0.025)
    assert evaluated["comparisons"][0]["error"] > 0.4


def point_by_hand(model, values):
    point = [0.0] * model["n_coordinates"]
    for column, value in zip(model["columns"], values, strict=True):
        knots, lines = (learned := column["learned"])["knots"], learned["lines"]
        if value is None:
            line = learned["missing"]
        elif column["type"] == "categorical":
            line = lines[knots.index(value)] if value in knots else learned["unseen"]
        else:
            at = max([0, *(at for at, knot in enumerate(knots[:-1]) if knot <= value)])
            t = (value - knots[at]) / (knots[at + 1] - knots[at])
            line = [
                low + t * (high - low) for low, high in zip(lines[at], lines[at + 1], strict=True)
            ]
        for place, number in enumerate(line, learned["start"]):
            point[place] += number
    return point


def test_a_trace_can_be_checked_by_hand_from_the_model(tuned):
    api, _ = tuned
    model = expect(api.get("/v1/datasets/set/model"), 200)
    queries = [QUERIES[0], QUERIES[1] | {"band": None, "colour": "pink"}, QUERIES[2] | {"band": 99}]
    for trace in api.classify("set", queries, include=["trace"])["traces"]:
        query, rows = (
            point_by_hand(model, trace["query"]),
            {row["index"]: row for row in trace["rows"]},
        )
        assert query == trace["prepared_query"]
        for row in rows.values():
            pairs = zip(query, point_by_hand(model, row["values"]), strict=True)
            assert sum((q - x) * (q - x) for q, x in pairs) == pytest.approx(
                row["distance"], rel=1e-15
            )
        nearest = math.sqrt(rows[trace["nearest"][0]]["distance"])
        for each in trace["contributions"]:
            distance = rows[each["index"]]["distance"]
            assert sum(each["parts"]) == pytest.approx(distance)
            excess = math.sqrt(distance) - nearest
            assert each["weight"] == pytest.approx(math.exp(-trace["rule"]["gamma"] * excess))
        assert expect(api.post("/v1/datasets/set/verify", json={"trace": trace}), 200)["valid"]


def test_probabilities_are_never_0_and_mean_what_they_say(tuned):
    answer = tuned[0].classify("set", QUERIES, include=["probabilities"])
    values = np.array(answer["probabilities"]["values"])
    assert values.min() > 0
    assert values.sum(axis=1) == pytest.approx(1)
    assert values.max(axis=1).mean() == pytest.approx(1 - error_of(tuned[0], "set"), abs=0.03)


@pytest.mark.parametrize("version", [1, 2])
def test_label_sets_and_rejection_hold_their_rates(tuned, version):
    api, _ = tuned
    answer = api.classify("set", QUERIES, version, coverage=0.95, reject_rate=0.05)
    covered = [label in found for label, found in zip(TRUTH, answer["label_sets"], strict=True)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)
    # Along one column, near rows are strange together, so 1,500 of them count as far fewer.
    assert answer["labels"].count(None) / len(QUERIES) == pytest.approx(0.05, abs=0.035)
    stranger = QUERIES[0] | {"band": 40}
    [trace] = api.classify("set", [stranger], version, reject_rate=0.05, include=["trace"])[
        "traces"
    ]
    assert (trace["label"], trace["abstained"]) == (None, "reject_rate")
    assert expect(api.post("/v1/datasets/set/verify", json={"trace": trace}), 200)["valid"]


def test_what_was_learned_follows_categories_through_exports_deletes_and_replacements(tuned):
    api, _ = tuned
    assert (
        copy_of(api, "copy")["fingerprint"]
        == expect(api.get("/v1/datasets/set"), 200)["fingerprint"]
    )
    first = api.rows("set", limit=10_000)[0]["values"][1]
    queries = [query for query in QUERIES[:40] if query["colour"] != first]
    traces = api.classify("set", queries, include=["trace"])["traces"]
    api.change("copy", delete_where={"colour": first})
    api.change("copy", append={"rows": [QUERIES[0] | {"colour": "pink"}], "labels": ["new"]})
    csv = api.get("/v1/datasets/test/export").content
    for step in (lambda: None, lambda: api.upload("copy", csv, mode="replace")):
        step()
        later = api.classify("copy", queries, include=["trace"], coverage=0.9)["traces"]
        assert [it["prepared_query"] for it in later] == [it["prepared_query"] for it in traces]
    plain = api.change("copy", model={"scaling": "standard"})
    assert (plain["learned"], plain["defaults"], plain["warnings"][-1]["code"]) == (
        None,
        {},
        "model_dropped",
    )


def test_every_other_job_and_picture_works_on_it(tuned):
    api, _ = tuned
    assert api.run("set", "condense", into="small", edit_first=True)["result"]["consistent"]
    api.run("set", "edit", into="clean")
    api.run("set", "prototypes", into="few", size=15)
    for name in ("small", "clean", "few"):
        assert error_of(api, name) < 0.15
    assert api.run("small", "evaluate")["result"]["scores"][0]["error"] < 0.15
    assert api.run("set", "audit")["result"]["n_flagged"] > 50
    cells = api.run("set", "cell-errors", test="test")
    for path in (
        f"jobs/{cells['id']}/picture.svg",
        "datasets/set/decision.svg",
        "datasets/few/voronoi.svg",
    ):
        assert api.get(f"/v1/{path}").text.startswith("<svg")

    diagram = expect(api.get("/v1/datasets/few/voronoi", params={"box": "-2,-50,2,50"}), 200)
    assert "sampled" in [warning["code"] for warning in diagram["warnings"]]
    assert sum(cell["area"] for cell in diagram["cells"]) == pytest.approx(400)
    assert sum(region["area"] for region in diagram["regions"]) == pytest.approx(400)
    for cell in (cell for cell in diagram["cells"] if cell["area"] > 20):
        query = list(diagram["through"])
        query[0], query[2] = np.mean(cell["polygon"], axis=0)
        assert api.classify("few", [query], k=1, include=["neighbors"])["neighbors"]["index"] == [
            [cell["index"]]
        ]


def test_a_column_that_was_left_out_stays_out(tuned):
    api, _ = tuned
    copy_of(api, "blind")
    api.change("blind", model={"scaling": "standard", "column_weights": {"band": 0}})
    result = api.run("blind", "tune", test="test")["result"]
    assert (result["column_importance"]["band"], result["after"]["n_test"]) == (0, 2000)
    assert result["error_after"] == error_of(api, "blind") > 0.3


def test_only_a_writer_adds_the_version_and_anyone_may_try(api, other):
    api.create("set", *orchard(30, seed=0))
    expect(api.put(f"/v1/datasets/set/grants/{other.account}", json={"role": "reader"}), 200)
    refused(other.start(f"{api.account}:set", "tune"), 403)
    assert other.run(f"{api.account}:set", "tune", dry_run=True)["result"]["version"] is None
    api.change("set", append=dict(zip(("rows", "labels"), orchard(5, seed=1), strict=True)))
    job = expect(api.post("/v1/datasets/set/tune?version=1&wait=60", json={}), 202)
    assert job["result"]["version"] == 3
    assert expect(api.get("/v1/datasets/set"), 200)["n_rows"] == 35


def test_an_export_with_a_damaged_model_is_refused(tuned):
    api, _ = tuned
    table = pq.read_table(BytesIO(api.get("/v1/datasets/set/export?format=parquet").content))
    for damage in (
        lambda learned: learned["transform"].pop("knots"),
        lambda learned: learned["transform"].update(starts=learned["transform"]["offsets"]),
        lambda learned: learned["transform"]["lines"].__setitem__(0, "object"),
        lambda learned: learned.update(classes=["in"]),
    ):
        manifest = json.loads(table.schema.metadata[b"vicinal"])
        damage(manifest["provenance"]["preparation"]["learned"])
        pq.write_table(
            table.replace_schema_metadata({"vicinal": json.dumps(manifest)}), file := BytesIO()
        )
        refused(api.post("/v1/imports?name=bad", content=file.getvalue()), 422)


def halves(n_rows, seed, flipped=0.0):
    """The label is the side of one column, but for a share of the rows."""
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(n_rows, 4))
    return rows, ((rows[:, 0] > 0) ^ (rng.random(n_rows) < flipped)).astype(int)


def covered(api, queries, truth, **options):
    sets = api.classify("set", queries, coverage=0.9, **options)["label_sets"]
    return np.mean([label in found for label, found in zip(truth, sets, strict=True)])


def test_rows_that_the_fit_never_saw_renew_its_evidence(lone_server):
    clean, noisy, (queries, truth) = halves(600, 0), halves(1500, 1, 0.3), halves(1500, 2, 0.3)
    with Api(lone_server) as api:
        api.create("set", *clean)
        api.run("set", "tune", learn="columns")
        api.upload("set", npz(X=noisy[0], y=noisy[1]), mode="replace")
        assert expect(api.get("/v1/datasets/set"), 200)["learned"]
        assert covered(api, queries, truth) == pytest.approx(0.9, abs=0.03)

        api.change("set", append={"rows": clean[0].tolist(), "labels": clean[1].tolist()})
        job = api.run("set", "tune", learn="columns", where={"id": {"gte": 1500}})
        assert job["warnings"][0]["code"] == "tuned_on_some"
        assert covered(api, queries, truth) >= 0.87
        api.change("set", model={"column_weights": {"x0": 2}})
        assert (
            api.classify("set", queries[:1], coverage=0.9)["warnings"][0]["code"] == "uncalibrated"
        )


def test_the_rates_hold_under_a_filter_though_the_fit_has_learned_its_rows_by_heart(lone_server):
    rng = np.random.default_rng(0)
    centres, labels = rng.normal(size=(30, 80)), rng.integers(30, size=3000)
    rows = centres[labels] * 0.45 + rng.normal(size=(3000, 80)) * np.geomspace(0.5, 3, 80)
    with Api(lone_server) as api:
        api.upload("set", npz(X=rows[:1500], y=labels[:1500]))
        api.run("set", "tune")
        assert expect(api.get("/v1/datasets/set"), 200)["learned"]
        queries, truth = rows[1500:], labels[1500:]
        assert covered(api, queries, truth, where={"id": {"gte": 0}}) == covered(
            api, queries, truth
        )
        half = {"id": {"lt": 750}}
        assert covered(api, queries, truth, where=half) == pytest.approx(0.9, abs=0.04)
        api.change("set", delete_where={"label": 0})
        others = truth != 0
        assert covered(api, queries[others], truth[others]) == pytest.approx(0.9, abs=0.03)
