import numpy as np
import pytest

from tests.api.caller import expect, refused


def voronoi(api, name, **params):
    return expect(api.get(f"/v1/datasets/{name}/voronoi", params=params), 200)


def areas(answer):
    return [cell["area"] for cell in answer["cells"]]


def holds(polygon, point):
    x, y = (np.array(polygon) - point).T
    return (x * np.roll(y, -1) - y * np.roll(x, -1) >= -1e-9).all()


@pytest.fixture
def mixed(api):
    rng = np.random.default_rng(0)
    rows = [
        {
            "kind": str(rng.choice(["p", "q=r"])),
            "mass": None if row % 9 == 0 else rng.normal(4000, 500),
            "ripe": bool(row % 2),
            "size": rng.normal(),
            "day": f"2020-01-{1 + row % 28:02}",
            "a=b": rng.normal(),
        }
        for row in range(120)
    ]
    api.create("mixed", rows, rng.integers(3, size=120), scaling="standard")


def test_the_six_rows(api, six):
    answer = voronoi(api, "six", box="-1,-1,4,4")
    assert (answer["dataset"], answer["version"], answer["box"]) == ("six", 1, [-1, -1, 4, 4])
    assert (answer["axes"], answer["warnings"]) == ({"x": "x0", "y": "x1"}, [])
    assert areas(answer) == [4, 4.25, 4.25, 4, 4.25, 4.25]
    first = answer["cells"][0]
    assert (first["index"], first["id"], first["label"], first["site"]) == (0, 0, "A", [0, 0])
    assert sorted(first["polygon"]) == [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    assert [(edge["a"], edge["b"], sorted(edge["segment"])) for edge in answer["boundary"]] == [
        (1, 4, [[1.5, 1.5], [4, -1]]),
        (2, 5, [[-1, 4], [1.5, 1.5]]),
    ]
    regions = [(each["label"], each["area"], len(each["rings"])) for each in answer["regions"]]
    assert regions == [("A", 12.5, 1), ("B", 12.5, 1)]


def test_collinear_rows_and_a_later_duplicate(api):
    api.create("line", [[1, 1], [3, 1], [7, 1], [3, 1]], [1, 1, 1, 2], ids=list("wxyz"))
    answer = voronoi(api, "line", box="0,0,8,2")
    assert areas(answer) == [4, 6, 6, 0]
    assert (answer["cells"][3]["id"], answer["cells"][3]["polygon"]) == ("z", [])
    assert answer["boundary"] == []
    assert answer["regions"][1] == {"label": 2, "area": 0, "rings": []}


def test_far_from_the_origin(api):
    api.create("far", np.add([(0, 0), (2, 0), (0, 2), (2, 2), (1, 1)], (1.8e9, 0)), "AAAAB")
    assert areas(voronoi(api, "far", box="1.8e9,0,1800000002,2")) == [0.5, 0.5, 0.5, 0.5, 2]


def test_an_enclosed_class_is_a_hole(api):
    api.create("ring", [[x, y] for x in range(3) for y in range(3)], "AAAABAAAA")
    outer, inner = voronoi(api, "ring")["regions"]
    assert (len(outer["rings"]), len(inner["rings"]), inner["area"]) == (2, 1, 1)


def test_an_earlier_version_keeps_its_cells(api, six):
    api.change("six", append={"rows": [[9, 9]], "labels": ["C"]})
    assert [len(voronoi(api, "six", version=version)["cells"]) for version in (1, 2)] == [6, 7]


@pytest.mark.parametrize(
    "params",
    [{}, {"x": "size", "y": "1", "at": ["kind=q=r", "ripe=true", "day=2020-01-05", "a=b=0.5"]}],
)
def test_points_of_a_slice_lie_in_the_cell_that_classify_names(api, mixed, params):
    answer = voronoi(api, "mixed", **params)
    low, high = np.reshape(answer["box"], (2, 2))
    assert sum(areas(answer)) == pytest.approx(np.prod(high - low))
    assert [warning["code"] for warning in answer["warnings"]] == ["slice"]
    if params:
        assert answer["through"] == ["q=r", None, True, None, "2020-01-05", 0.5]

    # What `at` leaves out is missing.
    others = dict(
        zip(("kind", "ripe", "day", "a=b"), ("q=r", True, "2020-01-05", 0.5), strict=True)
    )
    axes = answer["axes"]
    points = np.random.default_rng(1).uniform(low, high, (300, 2)).tolist()
    queries = [{axes["x"]: x, axes["y"]: y} | (others if params else {}) for x, y in points]
    nearest = api.classify("mixed", queries, include=["neighbors"])["neighbors"]["index"]
    for point, (index,) in zip(points, nearest, strict=True):
        assert holds(answer["cells"][index]["polygon"], point)


def test_a_bad_plane_is_refused(api, mixed):
    for params, words in [
        ({"box": "0,0,1"}, ""),
        ({"box": "0,0,nan,1"}, ""),
        ({"box": "2,0,1,1"}, "xmin,ymin,xmax,ymax"),
        ({"box": "0,0,1e999,1"}, "within"),
        ({"x": "weight"}, "no column 'weight'"),
        ({"x": "kind"}, "'kind' is categorical"),
        ({"x": "size", "y": "3"}, "must differ"),
        ({"at": "mass=1"}, "is an axis"),
        ({"at": "ripe"}, "column=value"),
        ({"at": "ripe=maybe"}, "true or false"),
        ({"at": "kind=z"}, "one of"),
        ({"at": "day=soon"}, "ISO 8601"),
        ({"at": "a=b=inf"}, "a number"),
    ]:
        refused(api.get("/v1/datasets/mixed/voronoi", params=params), 422, words)


def test_cells_need_two_columns_and_straight_walls(api):
    api.create("narrow", [1, 2], "AB")
    api.create("blocks", [[0, 0], [1, 2]], "AB", metric="manhattan")
    refused(api.get("/v1/datasets/narrow/voronoi"), 422, "two numeric columns")
    refused(api.get("/v1/datasets/blocks/voronoi"), 422, "sqeuclidean", "decision.svg")


def test_another_account_sees_nothing(six, other):
    refused(other.get(f"/v1/datasets/{six['owner']}:six/voronoi"), 404)


def test_a_slice_through_an_evenly_split_boolean_is_still_a_query(api):
    api.create("flags", [[0, 0, True], [2, 2, False]], ["A", "B"])
    through = voronoi(api, "flags")["through"]
    assert through == [None, None, None]
    assert api.classify("flags", [[0.9, 1, through[2]]])["labels"] == ["A"]
