import numpy as np
import pytest

from tests import reference
from tests.knn.test_search import STRATEGIES, assert_same, rows_and_queries
from vicinal.knn.search import Index, Space, build_part


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("shape", ["normal", "duplicates", "scales"])
@pytest.mark.parametrize("scaled", [False, True])
def test_float32_rows_answer_as_their_widened_copy_does(strategy, metric, shape, scaled):
    rng = np.random.default_rng(8)
    singles = np.vstack(rows_and_queries(shape, 900, 11)).astype(np.float32)
    singles[:, 4] = rng.integers(3, size=len(singles))
    singles[rng.random(singles.shape) < 0.01] = np.nan
    singles = np.frombuffer(singles.tobytes(), np.float32).reshape(singles.shape)
    doubles, categorical = singles.astype(float), np.arange(11) == 4
    fill, shift, scale = (
        rng.normal(size=11),
        scaled * rng.normal(size=11),
        1 + scaled * rng.random(11),
    )
    filled = np.where(np.isnan(doubles), np.where(categorical, -1, fill), doubles)
    points = np.where(categorical, filled, (filled - shift) / scale)

    space = Space.of(metric, categorical, fill, shift, scale)
    runs = singles[:700], doubles[700:800], singles[800:900]
    index = Index(space, tuple(build_part(run, space, strategy) for run in runs))
    assert np.shares_memory(index.parts[0].rows.values, singles)
    for step in (1, 2, 40):
        indices, distances = reference.nearest(points[:900:step], points[900:], 6, metric, (4,))
        found = index.where(np.arange(900) % step == 0).nearest(space.prepare(singles[900:]), 6)
        assert_same(found, (indices * step, distances))

    picks = np.array([699, 0], np.int32)
    for some in (index, Index(space, index.parts[:1])):
        widened = doubles[: len(some)]
        np.testing.assert_array_equal(some.values(), widened, strict=True)
        np.testing.assert_array_equal(some.values(picks), widened[picks], strict=True)
        np.testing.assert_array_equal(some.points(), space.prepare(widened), strict=True)


def test_values_of_another_type_are_refused():
    with pytest.raises(TypeError, match="int64"):
        Index.build(np.ones((3, 2), np.int64), Space.plain(2))
