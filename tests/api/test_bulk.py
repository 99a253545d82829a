"""A body that is parsed in pieces reads as it does whole, and is refused where that is."""

import json
import random
from functools import partial

import pytest

from vicinal.api.plumbing import bulk
from vicinal.api.plumbing.parsing import parse_body
from vicinal.errors import Invalid, TooLarge, Unreadable, VicinalError
from vicinal.knn.progress import unwatched
from vicinal.schemas.classifying import ClassifyRequest
from vicinal.schemas.datasets import Changes, NewDataset

TEXTS = ["a", "],[", '"},', "\\", '\\"', "ü{", ""]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(bulk, "_PIECE_VALUES", 7)
    monkeypatch.setattr(bulk, "_FEW_VALUES", 3)


def in_pieces(model, body):
    parser = bulk.Bulk(body, model)
    try:
        return parser.parse(partial(parse_body, model), unwatched)
    finally:
        parser.free()


def outcome(parse, model, body):
    try:
        return parse(model, body).model_dump(exclude_unset=True)
    except VicinalError:
        return "refused"


def random_request(rng):
    def cell():
        return rng.choice([rng.random(), rng.randrange(9), None, True, [1, 2.5], rng.choice(TEXTS)])

    def some(make):
        return [make() for _ in range(rng.randint(1, 30))]

    def row():
        return rng.choice([[cell(), cell()], {rng.choice(TEXTS): cell()}])

    new = {"rows": some(row), "labels": some(partial(rng.choice, TEXTS)), "ids": None}
    relabel = some(lambda: {"id": rng.randrange(9), "label": rng.choice(TEXTS)})
    model, fields = rng.choice(
        [
            (ClassifyRequest, {"k": 3, "queries": some(row), "where": {"a": {"in": TEXTS}}}),
            (NewDataset, {**new, "name": "rows", "columns": TEXTS}),
            (
                Changes,
                {"delete": some(partial(rng.randrange, 9)), "append": new, "relabel": relabel},
            ),
        ]
    )
    return model, json.dumps(fields, indent=rng.choice([None, 1])).encode()


def test_it_agrees_with_parsing_whole_also_where_a_byte_is_wrong():
    rng, n_refused = random.Random(0), 0
    for _ in range(300):
        model, body = random_request(rng)
        assert in_pieces(model, body) == parse_body(model, body)
        for _ in range(10):
            at = rng.choice([rng.randrange(len(body)), len(body) - rng.randrange(4)])
            new = rng.choice([b"", *(bytes([it]) for it in b'[]{},:" \\1')])
            damaged = body[:at] + new + body[at + rng.randrange(2) :]
            expected = outcome(parse_body, model, damaged)
            assert outcome(in_pieces, model, damaged) == expected, damaged
            n_refused += expected == "refused"
    assert 1000 < n_refused < 2900


def test_a_fault_is_pointed_at_in_the_whole_list():
    body = json.dumps({"append": {"rows": [[1, 2]] * 40 + [[1, {}]], "labels": [1] * 41}})
    with pytest.raises(Invalid, match=r"^/append/rows/40/1"):
        in_pieces(Changes, body.encode())


INDEXED = {str(row): {"x": 1, "y": 2} for row in range(100)}


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        (INDEXED, Invalid, "/queries: Field required"),
        ({"queries": INDEXED}, Invalid, "/queries: Input should be a valid array"),
        ({"queries": [[1]], "data": [[1]] * 9}, Invalid, "/data: There is no such field"),
        ([[1]] * 9, Invalid, "should be an object"),
        ({"queries": [[0] * 300_000]}, TooLarge, "in one row"),
        ({"queries": [[0]], "include": [0] * 300_000}, TooLarge, "outside its lists"),
        ({"queries": [[0]], "include": [0] * 30_000}, Invalid, "too many faults"),
        ('{"queries": [[1], [2], [3]], "queries": [[4]]}', Unreadable, "twice"),
    ],
)
def test_a_body_of_another_shape_is_refused_unread(body, error, words):
    with pytest.raises(error, match=words):
        in_pieces(ClassifyRequest, (body if isinstance(body, str) else json.dumps(body)).encode())
