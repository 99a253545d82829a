import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from tests import reference
from tests.knn.assess.samples import SPACES, flipped, split_plane, tied_grid, training_set
from vicinal.knn.assess import split as trials
from vicinal.knn.assess.confusion import confusion_table
from vicinal.knn.assess.curve import has_settled, learning_curve
from vicinal.knn.assess.evaluation import predict
from vicinal.knn.assess.split import Split
from vicinal.knn.progress import unwatched
from vicinal.knn.vote import ABSTAIN, VoteRule

RULES = [
    VoteRule(k, tie_break=tie_break)
    for k in (1, 2, 5, 12)
    for tie_break in ("nearest", "lowest_label", "abstain")
]


def slow_winners(labels, indices):
    votes = [
        [reference.vote(labels[line[: rule.k]].tolist(), rule.tie_break) for line in indices]
        for rule in RULES
    ]
    return [[ABSTAIN if label is None else label for label in line] for line in votes]


def curve_of(split):
    return learning_curve(split, predict(split, [VoteRule()], unwatched).nn_errors, 0, unwatched)


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("batch_items", [200, trials.BATCH_ITEMS])
def test_leaving_one_out_equals_the_reference(space, batch_items, monkeypatch):
    monkeypatch.setattr(trials, "BATCH_ITEMS", batch_items)
    rows, labels = tied_grid(150, 4, seed=0)
    found = predict(Split.leaving_one_out(training_set(rows, labels, **space)), RULES, unwatched)
    indices, distances = reference.nearest_others(rows, 12, **space)
    assert found.winners.tolist() == slow_winners(labels, indices)
    assert found.nn_errors == np.sum(labels[indices[:, 0]] != labels)
    assert found.duplicate.tolist() == (distances[:, 0] == 0).tolist()


@pytest.mark.parametrize("space", SPACES)
def test_a_test_set_with_an_unknown_label_equals_the_reference(space):
    (rows, labels), (queries, truth) = tied_grid(60, 3, seed=1), tied_grid(80, 4, seed=2)
    training = training_set(rows, labels, **space)
    found = predict(Split(training, truth, training.space.prepare(queries)), RULES, unwatched)
    expected = np.array(slow_winners(labels, reference.nearest(rows, queries, 12, **space)[0]))
    assert found.errors() == (expected != truth).sum(axis=1).tolist()
    assert found.abstentions() == (expected == ABSTAIN).sum(axis=1).tolist()


@pytest.mark.parametrize("n_classes", [128, 129, 32_769])
def test_narrow_storage_holds_the_last_class(n_classes):
    labels = np.arange(2 * n_classes) // 2
    found = predict(Split.leaving_one_out(training_set(labels, labels)), [VoteRule()], unwatched)
    assert found.errors() == [0]


def test_progress_rises_to_one(monkeypatch):
    monkeypatch.setattr(trials, "BATCH_ITEMS", 500)
    reports = []
    predict(Split.leaving_one_out(training_set(*split_plane(300, 0))), RULES, reports.append)
    assert np.diff(reports).min() > -1e-12
    assert reports[-1] == pytest.approx(1)


def test_folds_are_stratified_and_test_each_row_once_without_it():
    labels = np.repeat([0, 1, 2], [50, 10, 5])
    whole = Split.leaving_one_out(training_set(np.arange(65), labels))
    folds = [fold for fold, _ in whole.folds(5, 0, unwatched)]
    assert sorted(np.vstack([fold.points for fold in folds]).ravel()) == list(range(65))
    for fold in folds:
        assert np.bincount(fold.truth).tolist() == [10, 2, 1]
        assert set(fold.training.index.points().ravel()) == {*range(65)} - {*fold.points.ravel()}


def test_the_confusion_table_equals_scikit_learns():
    truth, winners = np.random.default_rng(0).integers([[0], [ABSTAIN]], 5, (2, 300))
    expected = confusion_matrix(truth, winners, labels=[*range(5), ABSTAIN])
    assert confusion_table(truth, winners, 5, limit=10).counts.tolist() == expected.tolist()


def test_past_its_limit_the_table_keeps_the_classes_with_most_errors():
    truth, winners = np.array([[0, 1, 1, 2, 3, 3, 3], [0, 0, 3, 2, 1, 1, 3]])
    table = confusion_table(truth, winners, 4, limit=2)
    assert table.codes.tolist() == [1, 3]
    assert table.counts[:2].tolist() == [[0, 1, 1], [2, 1, 0]]


def test_the_curve_of_a_noisy_plane_is_flat_at_the_limit():
    rows, labels = split_plane(8000, seed=0)
    curve = curve_of(Split.leaving_one_out(training_set(rows, flipped(labels, 0.2, seed=0))))
    assert [point.n_rows for point in curve] == [250, 500, 1000, 2000, 4000, 8000]
    errors = [point.n_errors / point.n_test for point in curve[3:]]
    assert errors == pytest.approx([2 * 0.2 * 0.8] * 3, abs=0.025)
    assert has_settled(curve)


def test_the_curve_of_a_fine_checkerboard_is_still_falling():
    rows = np.random.default_rng(0).random((6000, 2))
    labels = ((rows * 12).astype(int).sum(axis=1) % 2).astype(np.int32)
    curve = curve_of(Split(training_set(rows[:4000], labels[:4000]), labels[4000:], rows[4000:]))
    assert np.diff([point.n_errors for point in curve]).max() < 0
    assert not has_settled(curve)


def test_a_few_rows_never_count_as_settled():
    assert not has_settled(curve_of(Split.leaving_one_out(training_set(*split_plane(60, 0)))))
