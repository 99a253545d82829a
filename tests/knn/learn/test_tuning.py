from dataclasses import astuple
from functools import cache

import numpy as np
import pytest

from tests.knn.learn.samples import Model, slanted
from vicinal.errors import Invalid
from vicinal.knn.learn import held_out
from vicinal.knn.learn.product import multiply
from vicinal.knn.search import Index, Space


@cache
def tuned_slanted():
    return Model.tune(*slanted(600, 0))


def sound(model):
    """What holds for every result, whatever the data."""
    tuned = model.tuned
    if tuned.transform:
        tuned.transform.check(model.values.shape[1])
    assert tuned.column_importance.min() >= 0
    assert tuned.column_importance.sum() == pytest.approx(1)
    assert np.array_equal(tuned.truth, model.labels[tuned.rows])
    assert np.isfinite([astuple(candidate)[2:] for candidate in tuned.candidates]).all()
    winners, shares = model.predict(model.values[:200])
    assert shares.min() > 0
    assert shares.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(shares[np.arange(len(winners)), winners], shares.max(axis=1))
    assert model.label_sets(model.values[:200], 0.9).any()
    return model


def test_the_product_is_numpys():
    a, b = (np.random.default_rng(0).normal(size=s).astype("f4") for s in [(12, 9), (7, 64)])
    multiply(a, b, out := np.empty((12, 64), "f4"))
    assert out == pytest.approx(a[:, :7] @ b, abs=1e-5)


def test_held_out_neighbors_are_exact_across_blocks(monkeypatch):
    monkeypatch.setattr(held_out, "_BLOCK_CELLS", 40)
    values = np.random.default_rng(0).integers(3, size=(106, 2)).astype(float)
    rows, space = np.arange(106, dtype=np.int32), Space.plain(2)
    found = held_out.neighbors_of(rows, space, values, rows, 25, lambda done: None)
    expected = Index.build(values, space).nearest_others(25)
    assert np.array_equal(found.labels, expected.indices)
    assert np.array_equal(found.distances, expected.distances)


def test_a_map_finds_the_telling_direction_and_reports_honestly():
    model = sound(tuned_slanted())
    tuned, error = model.tuned, model.error(*slanted(4000, 1))
    assert tuned.chosen == "map"
    assert error < 0.09  # The least possible is 0.064.
    assert np.mean(tuned.after != tuned.truth) == pytest.approx(error, abs=0.025)
    assert np.mean(tuned.before != tuned.truth) > 0.55
    assert tuned.column_importance[2:].sum() < 0.05


@pytest.mark.parametrize("column", range(6))
@pytest.mark.parametrize("value", [-1e150, 1e5])
def test_a_far_value_in_any_column_is_rejected(column, value):
    queries = slanted(20, 2)[0]
    queries[:, column] = value
    assert tuned_slanted().rejected(queries, 0.01).all()


def test_random_labels_are_not_reported_as_learned():
    rng = np.random.default_rng(0)
    tuned = Model.tune(rng.normal(size=(300, 60)), rng.permutation(300) % 2).tuned
    assert np.mean(tuned.after != tuned.truth) > 0.43


def test_a_plain_scaling_is_kept_where_it_is_as_good():
    labels = np.arange(200) % 2
    values = np.random.default_rng(0).normal(size=(200, 3)) + 20 * labels[:, None]
    tuned = Model.tune(values, labels).tuned
    assert (tuned.chosen, tuned.transform) == ("none", None)


def test_one_seed_gives_one_model():
    again, first = Model.tune(*slanted(600, 0)), tuned_slanted()
    assert again.tuned.candidates == first.tuned.candidates
    assert np.array_equal(again.measure.lines, first.measure.lines)


def test_learn_limits_the_candidates():
    values, labels = slanted(300, 0)
    values[:, 1] -= values[:, 0]
    assert Model.tune(values, labels, learn="columns").measure.by_column
    tuned = sound(Model.tune(values, labels, learn="nothing")).tuned
    assert [candidate.name for candidate in tuned.candidates] == ["none", "standard", "minmax"]
    assert tuned.column_importance.argmax() == 1


def test_progress_rises_and_can_cancel():
    seen = []
    Model.tune(*slanted(100, 0), progress=seen.append)
    assert len(seen) > 100
    assert np.diff(seen).min() > -1e-9
    assert seen[-1] == pytest.approx(1)

    def cancel(done):
        if done > 0.1:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        Model.tune(*slanted(100, 0), progress=cancel)


def test_heavy_tails_huge_and_tiny_numbers_and_useless_columns():
    def table(seed):
        rng = np.random.default_rng(seed)
        a, b, c = rng.normal(size=(3, 500))
        useless = [np.full(500, 1e149), np.full(500, np.nan), 1e9 + 1e-7 * (c > 0), c * 1e148]
        return np.column_stack([np.exp(20 * a), b * 1e-300, *useless]), (a + b > 0).astype(int)

    model = sound(Model.tune(*table(0)))
    assert model.error(*table(1)) < 0.08
    assert model.tuned.column_importance[:2].min() > 0.2


def test_a_blank_can_tell_the_class():
    def table(seed):
        rng = np.random.default_rng(seed)
        values, labels = rng.normal(size=(300, 4)), rng.integers(3, size=300)
        values[:, 1] = rng.integers(5, size=300)
        values[labels == 1, 0] = values[labels == 2, 1] = np.nan
        return values, labels

    assert sound(Model.tune(*table(0), np.arange(4) == 1)).error(*table(1)) < 0.01


def test_thousands_of_categories_are_learned_and_identifiers_are_not():
    def table(seed):
        rng = np.random.default_rng(seed)
        codes, ids = rng.integers(2000, size=20_000), np.arange(20_000) + 20_000 * seed
        values = np.column_stack([codes, ids, rng.normal(size=20_000)])
        return values, (codes % 3 == 0) ^ (values[:, 2] > 0.5)

    model = sound(Model.tune(*table(0), np.arange(3) < 2))
    queries, truth = table(1)
    assert model.error(queries[:2000], truth[:2000]) < 0.1
    assert model.tuned.column_importance[1] < 0.05
    assert model.points(queries[:1]).shape[1] <= 4


def test_the_balanced_objective_finds_a_rare_class():
    def table(seed, n_rows):
        labels = (np.arange(n_rows) % 25 == 0).astype(int)
        return np.random.default_rng(seed).normal(size=(n_rows, 2)) + labels[:, None], labels

    queries, truth = table(1, 10_000)
    plain, balanced = (Model.tune(*table(0, 1000), objective=o) for o in ("accuracy", "balanced"))
    assert plain.error(queries[truth == 1], 1) > 0.7
    assert sound(balanced).error(queries[truth == 1], 1) < 0.45
    assert balanced.error(queries[truth == 0], 0) < 0.35


@pytest.mark.parametrize(
    "labels",
    [np.zeros(30), np.arange(30) % 3, np.arange(10), np.minimum(np.arange(40), 2), [0] * 29 + [4]],
    ids=["one class", "30 rows", "a class a row", "classes of one row", "absent classes"],
)
@pytest.mark.parametrize("objective", ["accuracy", "balanced"])
def test_small_tables(labels, objective):
    values = np.random.default_rng(0).normal(size=(len(labels), 3)) + 9 * np.c_[labels]
    model = sound(Model.tune(values, np.array(labels), objective=objective))
    if np.bincount(model.labels).min() > 1:
        assert model.error(values + 0.1, model.labels) == 0


def test_too_few_rows_are_refused():
    with pytest.raises(Invalid, match="at least 10 rows, but there are 9"):
        Model.tune(*slanted(9, 0))


@pytest.mark.parametrize("n_distinct", [1, 4])
def test_duplicates(n_distinct):
    values = np.c_[np.arange(200) % n_distinct, np.ones(200)]
    labels = (values[:, 0] % 2).astype(int) ^ (np.arange(200) % 7 == 0)
    assert sound(Model.tune(values, labels)).error(values, labels) < 0.15


def test_thousands_of_classes():
    def table(seed):
        labels, rng = np.arange(6000) % 2000, np.random.default_rng(seed)
        centres = np.random.default_rng(9).normal(size=(2000, 4))[labels]
        return np.c_[centres + rng.normal(0, 0.02, (6000, 4)), rng.normal(size=(6000, 4))], labels

    queries, truth = table(1)
    assert sound(Model.tune(*table(0))).error(queries[:500], truth[:500]) < 0.05


def test_float32_embeddings_under_cosine():
    def table(seed):
        rng, labels = np.random.default_rng(seed), np.arange(400) % 8
        centres, topics = np.random.default_rng(9).normal(size=(2, 8, 300))
        vectors = (
            centres[labels] + rng.normal(0, 2, (400, 8)) @ topics + rng.normal(size=(400, 300))
        )
        return (vectors * rng.uniform(0.1, 10, (400, 1))).astype(np.float32), labels

    model, (queries, truth) = sound(Model.tune(*table(0), metric="cosine")), table(1)
    assert model.error(queries, truth) < 0.02
    assert np.array_equal(model.points(queries), model.points(queries * 4))
