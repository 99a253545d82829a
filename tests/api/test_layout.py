import numpy as np
import pytest

from tests import reference
from tests.api.caller import expect


def rings(n_rows=600):
    """Rings around one another, which no projection parts, in ten columns."""
    rng = np.random.default_rng(0)
    labels, angles = np.arange(n_rows) % 3, rng.uniform(0, 2 * np.pi, n_rows)
    circles = np.zeros((n_rows, 10))
    circles[np.arange(n_rows), 2 * labels] = np.cos(angles)
    circles[np.arange(n_rows), 2 * labels + 1] = np.sin(angles)
    return (circles + rng.normal(0, 0.03, circles.shape)) @ rng.normal(size=(10, 10)), labels


def places_of(api, job):
    return np.array([(row["x"], row["y"]) for row in api.job_rows(job)])


def test_neighbors_stay_neighbors_whatever_their_labels(api):
    rows, labels = rings()
    api.create("rings", rows, labels, scaling="none")
    api.create("blind", rows, np.zeros(len(rows), int), scaling="none")
    job = api.run("rings", "layout")
    places = places_of(api, job)
    nearest = np.array(reference.nearest_others(places, 1)[0])[:, 0]
    assert job["result"]["label_agreement"] == np.mean(labels[nearest] == labels) > 0.97
    assert (places_of(api, api.run("blind", "layout", seed=0)) == places).all()
    assert (places_of(api, api.run("rings", "layout", seed=1)) != places).any()


@pytest.mark.parametrize(
    "rows",
    [[[1, 2]], [[1], [2]], [[3, 3]] * 30, [["a", None], ["b", 1], ["a", 2]], [[1e99], [0], [-1]]],
    ids=["one row", "one column", "duplicates", "categories and gaps", "far out"],
)
def test_any_dataset_is_placed_and_drawn(api, rows):
    api.create("odd", rows, ["<b>"] * len(rows))
    job = api.run("odd", "layout")
    assert np.isfinite(places := places_of(api, job)).all()
    assert places.shape == (len(rows), 2)
    assert "&lt;b&gt;" in api.get(f"/v1/jobs/{job['id']}/picture.svg").text


def test_the_columns_that_part_the_classes_come_first(api):
    rows, labels = np.random.default_rng(0).normal(size=(90, 4)), np.arange(90) % 2
    rows[:, 0], rows[:, 1:] = 0, rows[:, 1:] * [900, 1, 1] + np.outer(labels, [0, 2, 9])
    api.create("four", rows, labels, columns=["flat", "loud", "some", "most"])
    assert api.run("four", "layout")["result"]["separating_columns"] == ["most", "some", "loud"]


def test_a_preview_has_the_cells_of_a_file_that_has_no_label(api):
    content = b"Sizes\n\na;b\n0.5;1.5\n;2.25\n"
    preview = expect(api.post("/v1/previews", content=content), 200)
    assert preview["columns"] == [
        {"name": "a", "cells": ["0.5", None]},
        {"name": "b", "cells": ["1.5", "2.25"]},
    ]
    assert api.post("/v1/imports?name=sizes", content=content).status_code == 422
