"""Vector and metadata columns, from the request to the export."""

from io import BytesIO

import numpy as np
import polars as pl
import pytest

from tests.api.caller import expect, npy, npz, refused

RNG = np.random.default_rng(0)
LABELS = np.array(list("ab") * 30)
X = (RNG.normal(size=(60, 4)) * [1, 1000, 1, 1] + 9 * (LABELS == "a")[:, None]).astype("f4")
ABOUT = pl.DataFrame(
    {
        "text": ["=1+1", " NA", "", None, "'quoted", 'a,"b"\nc', *(f"t{n}" for n in range(54))],
        "digits": list(map(str, range(60))),
        "big": [2**62 + 1, None] * 30,
        "share": [1.0, 2.0] * 30,
        "open": [True, None, False] * 20,
        "at": pl.Series([1_700_000_000_123_457, 0] * 30).cast(pl.Datetime("us", "UTC")),
    }
)


def parquet(frame):
    frame.write_parquet(buffer := BytesIO())
    return buffer.getvalue()


@pytest.fixture
def tickets(api):
    return api.upload("t", parquet(ABOUT.with_columns(label=LABELS, e=pl.Series(X))))


def export(api, name, format):
    return api.get(f"/v1/datasets/{name}/export", params={"format": format}).content


def test_a_vector_is_one_unscaled_column(api, tickets):
    assert tickets["columns"] == [{"name": "e", "type": "vector", "width": 4}]
    assert (tickets["n_features"], tickets["scaling"], tickets["id_column"]) == (4, "none", None)
    assert list(tickets["metadata_columns"]) == ABOUT.columns
    assert [row["values"] for row in api.rows("t")] == [[row] for row in X.tolist()]
    through = expect(api.get("/v1/datasets/t/voronoi"), 200)["through"]
    assert [[cell is None for cell in vector] for vector in through] == [[True, True, False, False]]


def test_every_form_of_query_gives_a_trace_that_verifies(api, tickets):
    vector = X[7].tolist()
    queries = [vector, [vector], {"e": vector}, {"e": vector, "text": "why"}]
    answer = api.classify("t", queries, include=["trace"])
    trace = answer["traces"][0]
    assert (answer["traces"], answer["warnings"]) == ([trace] * 4, [])
    assert (trace["query"], trace["nearest"]) == ([vector], [7])
    assert expect(api.post("/v1/datasets/t/verify", json={"trace": trace}), 200)["valid"]
    trace["rows"][0]["values"][0][2] += 1
    verdict = expect(api.post("/v1/datasets/t/verify", json={"trace": trace}), 200)
    assert [it["pointer"] for it in verdict["mismatches"]] == ["/rows/0/values/0/2"]
    for file in (npy(X), parquet(ABOUT.with_columns(e=pl.Series(X)))):
        answer = expect(api.post("/v1/datasets/t/classify-file", content=file), 200)
        assert (answer["labels"], answer["warnings"]) == (LABELS.tolist(), [])


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ([1, 2, 3], ["/queries/0,", "3 numbers, not 4"]),
        ([1, 2, 3, None], ["null is not a number"]),
        ({"e": [1, 2, 3, "4"]}, ["/queries/0/e/3"]),
        ({"e": 1}, ["/queries/0/e", "not a vector"]),
        ({"text": "a"}, ["missing"]),
        ({"e": [1, 2, 3, 4], "txet": "a"}, ["no column 'txet'"]),
        ([[1, 2, 3, 1e200]], ["too large"]),
    ],
)
def test_faulty_queries(api, tickets, query, words):
    refused(api.post("/v1/datasets/t/classify", json={"queries": [query]}), 422, *words)


def test_json_rows(api):
    rows = [{"e": [0, 1], "who": "x", "size": 1}, {"e": [2, 3.5], "size": 2}]
    made = api.create("a", rows, ["p", "q"], metadata=[{"n": 1}, {}])
    assert made["metadata_columns"] == {"who": "text", "size": "integer", "n": "integer"}
    api.change("a", append={"rows": [[4, 5], {"e": [6, 7], "new": True}], "labels": ["p", "q"]})
    last = api.rows("a")[-1]
    assert (last["values"], last["metadata"]["new"]) == ([[6, 7]], True)

    api.create("b", rows, ["p", "q"], columns=["e", "who", {"name": "size", "type": "numeric"}])
    api.create("c", [[[0, 1], 1], [[2, 3.5], 2]], ["p", "q"])
    for name in "bc":
        assert [row["values"] for row in api.rows(name)] == [[[0, 1], 1], [[2, 3.5], 2]]
        assert api.classify(name, [[[2, 3], 2]])["labels"] == ["q"]
        response = api.post(f"/v1/datasets/{name}/classify", json={"queries": [[2, 3, 2]]})
        refused(response, 422, "3 values")
    made = api.create("d", [[0, 1], [2, 3]], ["p", "q"], columns=[{"name": "e", "type": "vector"}])
    assert made["columns"] == [{"name": "e", "type": "vector", "width": 2}]


@pytest.mark.parametrize("kind", [None, "categorical", "numeric"])
def test_a_list_among_single_values_is_refused(api, kind):
    body = {"name": "a", "rows": [["x"], [[1, 2]]], "labels": [1, 2]}
    response = api.post("/v1/datasets", json=body | {"columns": [{"name": "c", "type": kind}]})
    refused(response, 422, "/rows/")


@pytest.mark.parametrize("format", ["parquet", "npz"])
def test_exports_read_back_whole_with_their_model(api, tickets, format):
    api.change("t", model={"column_weights": {"e": 2}, "defaults": {"k": 3}})
    tuned, data = expect(api.get("/v1/datasets/t"), 200), export(api, "t", format)
    assert tuned["fingerprint"] != tickets["fingerprint"]
    assert api.upload("copy", data)["fingerprint"] == tuned["fingerprint"]
    assert api.rows("copy") == api.rows("t")
    if format == "parquet":
        assert pl.read_parquet(data).schema["e"] == pl.Array(pl.Float32, 4)
    else:
        assert np.load(BytesIO(data))["X"].dtype == np.float32


@pytest.mark.parametrize("format", ["parquet", "npz", "csv"])
@pytest.mark.parametrize("features", [[], ["open:boolean", "share:numeric"]])
def test_exports_keep_vectors_features_and_metadata_apart(api, format, features):
    frame = ABOUT.with_columns(e=pl.Series(X), kind=LABELS)
    made = api.upload("t", parquet(frame), label="kind", type=features)
    data = export(api, "t", format)
    assert api.upload("copy", data)["fingerprint"] == made["fingerprint"]
    assert format != "csv" or b",'=1+1," in data


@pytest.mark.parametrize("format", ["parquet", "npz", "csv"])
def test_exports_of_a_plain_table_keep_its_metadata(api, format):
    about = [{"class": "u", "user_id": 1, "n": -0.5}, {"class": "v", "user_id": 2}]
    made = api.create("t", [[0.5, "x"], [2, "y"]], [1, 2], metadata=about, scaling="none")
    told = {"metadata": list(about[0]), "scaling": "none"} if format == "csv" else {}
    assert (
        api.upload("copy", export(api, "t", format), **told)["fingerprint"] == made["fingerprint"]
    )


def test_bare_matrices_extend_and_replace_a_vector(api, tickets):
    data = npz(X=X[:2], y=LABELS[:2])
    assert api.upload("t", data, mode="append")["n_rows"] == 62
    assert set(api.rows("t")[-1]["metadata"].values()) == {None}
    assert api.upload("t", data, mode="replace")["columns"] == tickets["columns"]


def test_a_replacement_with_vectors_does_not_inherit_a_tables_scaling(api):
    api.upload("t", b"a,b,label\n1,2,x\n3,4,y\n", scaling="standard")
    data = parquet(pl.DataFrame({"e": X, "label": LABELS}))
    assert api.upload("t", data, mode="replace")["scaling"] == "none"
