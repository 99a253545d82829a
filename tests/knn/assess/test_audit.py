import numpy as np
import pytest

from tests import reference
from tests.knn.assess.samples import SPACES, blobs, flipped, split_plane, tied_grid, training_set
from vicinal.knn.assess import trial as trials
from vicinal.knn.assess.audit import NO_CONFLICT, audit, find_conflicts
from vicinal.knn.assess.trial import Trial
from vicinal.knn.progress import unwatched


def audited(rows, labels, **space):
    return audit(Trial.leaving_one_out(training_set(rows, labels, **space)), unwatched)


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("rate", [0.01, 0.1, 0.25])
def test_flipped_labels_are_found_and_put_right(rate, paired):
    rows, labels = blobs(2000, 8, 10, seed=0)
    noisy = flipped(labels, rate, 0, paired)
    found = audited(rows, noisy)
    repaired = np.where(found.doubt > 0.5, found.rivals, noisy)
    assert np.mean(repaired != labels) <= rate / 10
    assert found.noise_rate == pytest.approx(rate, rel=0.15, abs=0.01)


def test_overlap_is_not_taken_for_noise():
    labels = np.arange(3000) % 2
    rows = np.random.default_rng(0).normal(size=(3000, 2)) + labels[:, None] * [2.5, 0]
    assert np.mean(audited(rows, labels).doubt > 0.5) < 0.01  # The Bayes error is over 10%.


def test_scores_are_probabilities():
    rows, labels = split_plane(5000, seed=0)
    noisy = flipped(labels, 0.15, seed=0)
    doubt = audited(rows, noisy).doubt
    for band in (doubt < 0.1, (doubt >= 0.1) & (doubt < 0.9), doubt >= 0.9):
        assert doubt[band].mean() == pytest.approx(np.mean((noisy != labels)[band]), abs=0.08)


def test_classes_smaller_than_the_neighborhood_are_audited():
    rows, labels = blobs(6000, 1000, 16, seed=0)
    noisy = flipped(labels, 0.05, seed=0)
    assert np.mean((audited(rows, noisy).doubt > 0.5) != (noisy != labels)) < 0.005


def test_one_stray_label_among_twenty_rows_is_flagged():
    labels = np.repeat([0, 1], 10)
    labels[4] = 1
    found = audited([*range(10), *range(30, 40)], labels)
    assert np.flatnonzero(found.doubt > 0.5).tolist() == [4]


@pytest.mark.parametrize("labels", [[0, 0, 0, 0], [0, 1], [0, 1, 2, 3, 4]])
def test_nothing_is_flagged_without_evidence(labels):
    assert audited(np.arange(len(labels)), labels).doubt.max() < 0.5


def test_batches_and_units_change_nothing(monkeypatch):
    rows, labels = blobs(300, 9, 2, seed=0)
    expected = audited(rows, labels).doubt
    monkeypatch.setattr(trials, "BATCH_ITEMS", 1000)
    assert audited(rows * 2.0**400, labels).doubt.tolist() == expected.tolist()


@pytest.mark.parametrize("space", SPACES)
def test_witnesses_and_conflicts_equal_the_reference(space):
    rows, labels = tied_grid(200, 3, seed=0)
    rows[:, 0] = 7  # Keeps distinct rows from being parallel, and so one point, under cosine.
    labels[rows[:, 1] == 1] = 0
    found = audited(rows, labels, **space)
    assert np.array_equal(found.witnesses, reference.nearest_others(rows, 5, **space))
    assert np.all((found.doubt >= 0) & (found.doubt <= 1))
    twins = [np.flatnonzero(reference.distances(rows, row, **space) == 0) for row in rows]
    expected = [same[0] if len(set(labels[same])) > 1 else NO_CONFLICT for same in twins]
    assert find_conflicts(labels, found.witnesses).tolist() == expected
