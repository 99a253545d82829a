"""`answer=arrow` holds what the JSON answer does."""

import json

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from tests.api.caller import Api, expect, npy

LABELS = {
    "text": ["né", "=b", "c"],
    "small": [0, 1, 127],
    "just too large for a byte": [0, 1, 128],
    "negative": [-129, 0, 5],
    "huge": [-(2**63), 0, 2**63 - 1],
}


@pytest.fixture
def api(lone_server):
    with Api(lone_server) as caller:
        yield caller


def stored(api, classes):
    rng = np.random.default_rng(0)
    api.create(
        "rows",
        rng.normal(size=(90, 2)).tolist(),
        [classes[row % 3] for row in range(90)],
        ids=[f"r{row}" for row in range(90)],
        metadata=[{"row": row, "note": "odd" if row % 2 else None} for row in range(90)],
    )
    return rng.normal(size=(200, 2))


def both(api, body, **options):
    path = "/v1/datasets/rows/classify-file"
    plain = expect(api.post(path, params=options, content=body), 200)
    binary = api.post(path, params=options | {"answer": "arrow"}, content=body)
    assert binary.headers["Content-Type"] == "application/vnd.apache.arrow.stream"
    table = pa.ipc.open_stream(binary.content).read_all()
    table.validate(full=True)
    assert table["label"].to_pylist() == plain["labels"]
    assert (
        pl.read_ipc_stream(binary.content, columns=["label"])["label"].to_list() == plain["labels"]
    )
    assert table["vote_tied"].to_pylist() == plain["vote_tied"]
    report = json.loads(table.schema.metadata[b"vicinal"])
    assert all(report[name] == plain[name] for name in ("dataset", "version", "exact", "warnings"))
    return plain, table, report


@pytest.mark.parametrize("kind", LABELS)
def test_labels_ties_and_abstentions(api, kind):
    queries = npy(stored(api, LABELS[kind]))
    plain, table, _ = both(api, queries, k=3, tie_break="abstain")
    assert set(plain["labels"]) == {None, *LABELS[kind]}
    assert table.column_names == ["label", "vote_tied"]


@pytest.mark.parametrize("where", [[], ["row<2"], ["row<0"]], ids=["all", "too few", "none"])
def test_all_that_can_be_included(api, where):
    queries = stored(api, LABELS["text"])
    body = pl.DataFrame(
        {"id": [f"q{at}" for at in range(200)], "x0": queries[:, 0], "x1": queries[:, 1]}
    )
    include = ["neighbors", "metadata", "probabilities", "trace"]
    rates = {"coverage": 0.9} if where != ["row<2"] else {}
    plain, table, report = both(api, body.write_csv(), k=3, include=include, where=where, **rates)
    assert table["id"].to_pylist() == plain["ids"]
    neighbors = table["neighbors"].to_pylist()
    assert {name: [row[name] for row in neighbors] for name in neighbors[0]} == plain["neighbors"]
    shares = {"classes": report["classes"], "values": table["probabilities"].to_pylist()}
    assert shares == plain["probabilities"]
    assert list(map(json.loads, table["trace"].to_pylist())) == plain["traces"]
    if rates:
        assert table["label_set"].to_pylist() == plain["label_sets"]
