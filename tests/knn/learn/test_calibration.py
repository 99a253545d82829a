from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from tests.knn.learn.samples import Model, slanted
from vicinal.knn.search import Space
from vicinal.knn.vote import VoteRule, neighbor_weights, probabilities

RULES = [
    VoteRule(),
    VoteRule(5),
    VoteRule(100),
    VoteRule(7, "distance"),
    VoteRule(20, "gaussian", gamma=50.0),
    VoteRule(9, "exponential", class_weights=np.array([1, 5, 0.2]), smoothing=0.1),
]


def smooth(n_rows, seed):
    return slanted(n_rows, seed, n_noise=1, blur=0.5)


def coarse(n_rows, seed):
    """Few values a column, so that most distances tie."""
    values = np.random.default_rng(seed).integers(2, size=(n_rows, 13)).astype(float)
    return values, (values[:, :3].sum(axis=1) + (np.arange(n_rows) % 9 == 0)).astype(int) % 3


@cache
def model_of(table, tuned):
    return (Model.tune if tuned else Model.untuned)(*table(3000, 0))


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: f"{rule.k} {rule.weights}")
@pytest.mark.parametrize(("table", "tuned"), [(smooth, False), (coarse, False), (smooth, True)])
def test_rates_are_met_and_not_just_exceeded(table, tuned, rule):
    model, (queries, truth) = replace(model_of(table, tuned), rule=rule), table(6000, 1)
    for coverage in (0.8, 0.95):
        covered = model.label_sets(queries, coverage)[np.arange(len(truth)), truth]
        assert covered.mean() == pytest.approx(coverage, abs=0.02)
    assert model.rejected(queries, 0.05).mean() == pytest.approx(0.05, abs=0.02)


def test_answers_do_not_depend_on_the_batch():
    model, queries = model_of(coarse, False), coarse(100, 1)[0]
    for ask, rate in [(model.label_sets, 0.9), (model.rejected, 0.3)]:
        alone = np.concatenate([ask(query[None], rate) for query in queries])
        assert np.array_equal(ask(queries, rate), alone)
        assert 0 < alone.mean() < 1


def test_sets_are_small_and_grow_with_the_coverage():
    model, queries = model_of(smooth, True), smooth(500, 1)[0]
    narrow, wide = model.label_sets(queries, 0.8), model.label_sets(queries, 0.99)
    assert (narrow <= wide).all()
    assert narrow.sum(axis=1).mean() < 1.2 < wide.sum(axis=1).mean()


def test_a_single_row_is_no_evidence():
    model, queries = Model.untuned(np.zeros((1, 2)), np.zeros(1)), smooth(50, 0)[0][:, :2].copy()
    assert model.label_sets(queries, 0.9).all()
    assert not model.rejected(queries, 0.05).any()


@pytest.mark.parametrize(("metric", "distances"), [("sqeuclidean", [1, 9]), ("manhattan", [1, 3])])
def test_exponential_weights_fall_with_the_plain_distance(metric, distances):
    rule = VoteRule(2, "exponential", gamma=0.5)
    weights = neighbor_weights(np.array([distances], float), rule, Space.plain(1, metric))
    assert weights[0] == pytest.approx([1, np.exp(-1)])


def test_smoothing_gives_every_class_a_part():
    totals = np.array([[2.0, 1.0, 0.0]])
    assert probabilities(totals, VoteRule()).tolist() == [[2 / 3, 1 / 3, 0]]
    assert probabilities(totals, VoteRule(smoothing=3.0)).tolist() == [[3 / 6, 2 / 6, 1 / 6]]
