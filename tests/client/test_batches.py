"""Batches past the server's limits get the answer that a server without them gives."""

from io import BytesIO

import numpy as np
import pandas as pd
import polars as pl
import pytest

import vicinal
from tests.api.caller import npy
from vicinal.client.bodies import Body
from vicinal.client.classifying import classify

RNG = np.random.default_rng(0)
ROWS, LABELS = RNG.normal(size=(100, 3)), RNG.integers(3, size=100)
QUERIES = RNG.normal(size=(130, 3))
FRAME = pd.DataFrame(QUERIES, columns=list("abc"), index=[f"q{n}" for n in range(130)])
MESSY = "Title\n\n" + FRAME.to_csv(sep=";", decimal=",").replace("\nq50", "\n\nq50")


def parquet(frame):
    frame.to_parquet(file := BytesIO())
    return file.getvalue()


FORMS = {
    "array": QUERIES,
    "lists": QUERIES.tolist(),
    "pandas": FRAME,
    "polars": pl.from_pandas(FRAME),
    "npy": npy(QUERIES),
    "csv": MESSY.encode("utf-16"),
    "parquet": parquet(FRAME),
}


@pytest.mark.parametrize("form", FORMS)
def test_pieces_join_to_the_whole_answer(client, strict_client, form):
    answers = []
    for each in (client, strict_client):
        each.upload("blobs", ROWS, LABELS, columns=list("abc"))
        answer = each.classify("blobs", FORMS[form], k=3, include=["neighbors", "probabilities"])
        answers.append(answer.model_dump(exclude={"warnings"}))
    assert len(answers[0]["labels"]) == 130
    assert answers[0] == answers[1]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (MESSY.encode(), {}),
        (FRAME.to_csv(header=False, index=False).encode(), {}),
        (FRAME.assign(note='one,\n"two"').to_csv().encode() + b"Total,1\n", {"skip_footer": 1}),
        (FORMS["npy"], {}),
        (FORMS["parquet"], {"answer": "csv"}),
        (FORMS["parquet"], {}),
    ],
    ids=["messy", "bare", "long cells and a footer", "npy", "parquet as csv", "parquet"],
)
def test_labelled_pieces_join_to_the_whole_file(client, strict_client, content, options):
    files = []
    for each in (client, strict_client):
        each.upload("blobs", ROWS, LABELS, columns=list("abc"))
        answer = classify(each.connection, "blobs", content, {"answer": "file", **options})
        assert answer["n_rows"] == 130
        file = answer["content"]
        files.append(file if answer["encoding"] else pd.read_parquet(BytesIO(file)).to_csv())
    assert files[0] == files[1]


def test_other_files_are_not_split(strict_client):
    strict_client.upload("blobs", ROWS, LABELS, columns=list("abc"))
    with pytest.raises(vicinal.TooLarge):
        strict_client.classify("blobs", FRAME.to_json(orient="records", lines=True).encode())


def test_a_body_past_the_limit_is_split(strict_client):
    wide = RNG.normal(size=(10, 200))
    strict_client.upload("wide", wide, np.arange(10))
    assert strict_client.classify("wide", np.tile(wide, (300, 1))).labels == list(range(10)) * 300


def test_a_write_between_pieces_changes_no_answer(strict_client):
    strict_client.upload("blobs", ROWS, LABELS)
    before = strict_client.classify("blobs", QUERIES).labels

    def replace(_):
        strict_client.upload("blobs", ROWS, LABELS + 10, mode="replace")

    answer = strict_client.classify("blobs", QUERIES, progress=replace)
    assert strict_client.dataset("blobs").version > 2
    assert (answer.version, answer.labels) == (1, before)


def test_a_fault_in_a_later_piece_says_where_that_starts(strict_client):
    strict_client.upload("one", [[0], [1]], ["A", "B"])
    with pytest.raises(vicinal.Invalid, match=r"/queries/10/0.*from query 50"):
        strict_client.classify("one", [[0]] * 60 + [["x"]] + [[0]] * 60)


def test_a_single_query_that_is_too_large_is_refused(strict_client):
    strict_client.upload("blobs", ROWS, LABELS)
    with pytest.raises(vicinal.TooLarge):
        strict_client.classify("blobs", QUERIES, include=["trace"], trace_rows=100)


@pytest.mark.parametrize("names", [[-3, 0, 300], ["a", "né", "c"]])
@pytest.mark.parametrize("options", [{}, {"where": {"label": {"in": []}}}, {"min_share": 0.9}])
def test_a_large_batch_comes_as_arrow_and_equals_its_json(client, names, options):
    ids = [f"{names[1]}{row}" for row in range(100)]
    client.upload("blobs", ROWS, np.array(names)[LABELS], ids=ids, columns=list("abc"))
    frame = pd.DataFrame(RNG.normal(size=(6000, 3)), columns=list("abc")).rename(index="q{}".format)
    asked, kinds = {"k": 3, "include": ["neighbors", "probabilities"], **options}, []
    hooks = client.connection._http.event_hooks["response"]
    hooks.append(lambda response: kinds.append(response.headers["Content-Type"]))
    found = classify(client.connection, "blobs", frame, asked)
    path, body = "/v1/datasets/blobs/classify-file", Body((parquet(frame),))
    assert found == client.connection.call("POST", path, asked, body)
    assert kinds == ["application/vnd.apache.arrow.stream", "application/json"]
