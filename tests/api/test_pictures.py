from xml.etree import ElementTree

import numpy as np
import pytest

from tests.api.caller import refused


def words_in(response):
    assert response.status_code == 200, response.text
    assert response.headers["content-type"].startswith("image/svg+xml")
    root = ElementTree.fromstring(response.content)
    assert not root.findall(".//{*}script")
    return {node.text for node in root.findall(".//{*}text")}


@pytest.fixture
def halves(api):
    rows = np.random.default_rng(0).random((200, 2))
    labels = np.where((rows[:, 0] > 0.5) ^ (np.arange(200) % 20 == 0), "<script>", "b")
    api.create("halves", rows, labels, columns=["width", "height"])


def test_cells_by_class(api, halves):
    words = words_in(api.get("/v1/datasets/halves/voronoi.svg"))
    assert {"Voronoi cells of halves", "width", "height", "<script>", "b"} <= words


def test_the_decision_map_follows_the_even_k_rule(api, halves):
    path = "/v1/datasets/halves/decision.svg"
    refused(api.get(path, params={"k": 4}), 422, "even k")
    refused(api.get(path, params={"k": 201}), 422, "200 rows")
    words = words_in(api.get(path, params={"k": 4, "tie_break": "abstain", "resolution": 64}))
    assert {"4-NN decisions of halves", "no answer"} <= words


def test_the_decision_map_takes_any_metric(api):
    api.create("rays", [[1, 0], [0, 1]], "AB", metric="cosine")
    params = {"box": "-17,-17,17,17", "resolution": 17}  # One tile is centred on the origin.
    assert {"A", "B"} <= words_in(api.get("/v1/datasets/rays/decision.svg", params=params))


@pytest.mark.parametrize(
    ("kind", "params", "word"),
    [
        ("cell-errors", {}, "wrong label"),
        ("cell-errors", {"view": "distance"}, "counted, in bins"),
        ("condense", {}, "boundary after"),
        ("edit", {"x": "height", "box": "0,0,1,0.5"}, "removed"),
        ("evaluate", {}, "95% interval"),
    ],
)
def test_a_job_is_drawn_on_its_own_version(api, halves, kind, params, word):
    job = api.run("halves", kind)
    api.change("halves", append={"rows": [[2, 2]], "labels": ["late"]})
    words = words_in(api.get(f"/v1/jobs/{job['id']}/picture.svg", params=params))
    assert word in words
    assert "late" not in words


def test_a_job_without_that_picture_names_the_others(api, other, halves):
    audit, edit = api.run("halves", "audit"), api.run("halves", "edit")
    refused(api.get(f"/v1/jobs/{audit['id']}/picture.svg"), 422, "cell-errors", "evaluate")
    refused(api.get(f"/v1/jobs/{edit['id']}/picture.svg", params={"view": "k"}), 422, "kept")
    refused(other.get(f"/v1/jobs/{edit['id']}/picture.svg"), 404)
