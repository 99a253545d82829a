import numpy as np
import pytest
from scipy.stats import binomtest, norm

from tests.knn.assess.samples import training_set
from vicinal.errors import Invalid
from vicinal.knn.assess.bounds import bayes_error_bounds, nn_error_bounds
from vicinal.knn.assess.evaluation import predict
from vicinal.knn.assess.intervals import wilson_interval
from vicinal.knn.assess.split import Split
from vicinal.knn.progress import unwatched
from vicinal.knn.vote import VoteRule


@pytest.mark.parametrize(
    ("bayes", "most"), [(0, 0), (0.05, 0.095), (0.1, 0.18), (0.2, 0.32), (0.3, 0.42), (0.5, 0.5)]
)
def test_the_two_class_table(bayes, most):
    assert nn_error_bounds(bayes, 2) == pytest.approx((bayes, most))


@pytest.mark.parametrize("n_classes", [2, 3, 26, 100_000])
@pytest.mark.parametrize("share", [0, 1e-18, 0.3, 1])
def test_the_two_directions_are_inverses(n_classes, share):
    bayes = share * (n_classes - 1) / n_classes
    _, most = nn_error_bounds(bayes, n_classes)
    assert bayes_error_bounds(most, n_classes) == pytest.approx((bayes, most), rel=1e-9, abs=0)


@pytest.mark.parametrize("bounds", [nn_error_bounds, bayes_error_bounds])
def test_there_is_no_bound_above_guessing(bounds):
    with pytest.raises(Invalid, match=r"is 0\.7, but with 3 classes .* above 0\.666667"):
        bounds(0.7, 3)


def test_the_bounds_hold_the_bayes_error_of_two_gaussians():
    labels = np.arange(20_000) % 2
    rows = np.random.default_rng(0).normal(size=(len(labels), 2)) + labels[:, None] * [1.6, 0]
    split = Split.leaving_one_out(training_set(rows, labels))
    nn_error = predict(split, [VoteRule()], unwatched).nn_errors / len(split)
    lower, upper = bayes_error_bounds(nn_error, 2)
    assert lower < norm.cdf(-0.8) < upper


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (1, 1), (0, 7), (3, 10), (7, 7), (5, 10**6)])
def test_intervals_are_wilsons(hits, count):
    lower, upper = wilson_interval(hits, count)
    assert (lower, upper) == pytest.approx(binomtest(hits, count).proportion_ci(method="wilson"))
    assert 0 <= lower <= hits / count <= upper <= 1
