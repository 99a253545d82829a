"""The algorithms give one answer, however the index holds its rows."""

import numpy as np
import pytest

from tests.knn.test_search import in_parts
from vicinal.knn.assess.audit import audit
from vicinal.knn.progress import unwatched
from vicinal.knn.reduce.condensing import condense
from vicinal.knn.reduce.editing import edit
from vicinal.knn.reduce.prototyping import prototypes
from vicinal.knn.search import Index, Space
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule

JOBS = {
    "audit": lambda rows: audit(rows, unwatched).disagreement,
    "wilson": lambda rows: edit(rows, "wilson", VoteRule(k=3), unwatched).reasons,
    "hart": lambda rows: condense(rows, "hart", unwatched, prune=True).verdicts.reasons,
    "fcnn": lambda rows: condense(rows, "fcnn", unwatched).verdicts.reasons,
    "kmeans": lambda rows: prototypes(rows, "kmeans", 9, unwatched).points,
    "lvq": lambda rows: prototypes(rows, "lvq", 9, unwatched).points,
}


def sample(n_columns, metric, weights=None):
    rng = np.random.default_rng(10)
    rows = rng.normal(size=(400, n_columns)).astype(np.float32)
    rows[:, 1] = rng.integers(4, size=400)
    labels = (rows[:, 0] + rng.normal(0, 0.3, 400) > rows[:, 1] - 1.5).astype(np.int32)
    zeros = np.zeros(n_columns)
    space = Space.of(metric, np.arange(n_columns) == 1, zeros, zeros, zeros + 1, weights)
    return rows, labels, space


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize(
    ("n_columns", "metric", "strategy"), [(3, "sqeuclidean", "tree"), (9, "cosine", "scan")]
)
def test_float32_parts_with_deleted_rows_are_as_good_as_a_fresh_index(
    job, n_columns, metric, strategy
):
    rows, labels, space = sample(n_columns, metric)
    dead = np.arange(0, 400, 7)
    labels, fresh = np.delete(labels, dead), np.delete(rows, dead, axis=0).astype(float)
    found, expected = (
        JOBS[job](TrainingSet(index, labels, 2))
        for index in (
            in_parts(rows, [350], space, strategy).without(dead),
            Index.build(fresh, space),
        )
    )
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("job", ["kmeans", "lvq"])
@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan", "cosine"])
def test_weighted_prototypes_keep_to_the_categories(job, metric):
    rows, labels, space = sample(4, metric, [3, 5, 0, 0.5])
    points = JOBS[job](TrainingSet(Index.build(rows, space), labels, 2))
    assert set(space.restore(points)[:, 1]) == {0, 1, 2, 3}
    assert not points[:, 2].any()
