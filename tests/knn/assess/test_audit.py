import numpy as np
import pytest

from tests import reference
from tests.knn.assess.samples import (
    SPACES,
    blobs,
    flipped,
    normal_classes,
    relabelled,
    split_plane,
    tied_grid,
    training_set,
)
from vicinal.knn.assess import split as trials
from vicinal.knn.assess.audit import NO_CONFLICT, audit, find_conflicts
from vicinal.knn.progress import unwatched


def audited(rows, labels):
    return audit(training_set(rows, labels), unwatched).verdicts


def as_advised(rows, labels):
    found = audited(rows, labels)
    return np.where(found.flagged(labels), found.alternatives, labels)


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("rate", [0.01, 0.1, 0.25])
def test_flipped_labels_are_found_and_put_right(rate, paired):
    rows, labels = blobs(2000, 8, 10, seed=0)
    noisy = flipped(labels, rate, 0, paired)
    found = audited(rows, noisy)
    repaired = np.where(found.flagged(noisy), found.alternatives, noisy)
    assert np.mean(repaired != labels) <= rate / 10
    assert found.noise_rate == pytest.approx(rate, rel=0.15, abs=0.01)


def test_overlap_is_not_taken_for_noise():
    labels = np.arange(3000) % 2
    rows = np.random.default_rng(0).normal(size=(3000, 2)) + labels[:, None] * [2.5, 0]
    assert np.mean(audited(rows, labels).scores > 0.5) < 0.01  # The Bayes error is over 10%.


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("source", "target"), [(0, 1), (1, 0)])
def test_noise_in_one_direction_is_found(source, target, seed):
    rows, labels = normal_classes([350, 200], [0, 6], seed)
    noisy = relabelled(labels, source, target, 0.15, seed)
    assert np.sum(as_advised(rows, noisy) != labels) <= np.sum(noisy != labels) / 8


@pytest.mark.parametrize("seed", range(3))
def test_one_noisy_class_among_clean_ones_is_put_right(seed):
    rows, labels = blobs(2000, 10, 10, seed)
    noisy = np.where(labels == 3, flipped(labels, 0.3, seed), labels)
    assert np.sum(as_advised(rows, noisy) != labels) <= np.sum(noisy != labels) / 10


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rate", [0, 0.1])
@pytest.mark.parametrize("sizes", [(500, 500), (700, 300)])
def test_heavy_overlap_is_ranked_but_never_flagged(sizes, rate, seed):
    rows, labels = normal_classes(sizes, [0, 1], seed)
    noisy = flipped(labels, rate, seed)
    found = audited(rows, noisy)
    assert not found.flagged(noisy, threshold=0).any()
    assert (found.overlapping | found.scattered).any()
    assert found.scores.max() <= 0.5
    top, on_the_far_side = np.argsort(-found.scores)[:50], (rows[:, 0] > 0.5) != noisy
    assert on_the_far_side[top].mean() > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_two_classes_that_overlap_do_not_hide_the_noise_of_the_others(seed):
    rows, labels = normal_classes([500] * 4, [0, 1, 10, 20], seed)
    noisy = relabelled(labels, 2, 3, 0.15, seed)
    found = audited(rows, noisy)
    assert not found.flagged(noisy)[labels < 2].any()
    assert np.sum(found.flagged(noisy) != (noisy != labels)) <= np.sum(noisy != labels) / 10
    assert found.overlapping.tolist() == [True, True, False, False]


@pytest.mark.parametrize("seed", range(3))
def test_a_label_that_is_a_minority_over_a_whole_region_is_not_noise(seed):
    rows, labels = normal_classes([520, 90], [0, 10], seed)
    given = relabelled(labels, 0, 1, 0.21, seed)
    found = audited(rows, given)
    assert not found.flagged(given).any()
    assert found.scattered.tolist() == [False, True]


@pytest.mark.parametrize("rate", [0, 0.1])
@pytest.mark.parametrize("distance", [0, 1.5, 3, 8])
@pytest.mark.parametrize("others", [[0], [0, -10, -20]])
def test_a_rare_class_survives(others, distance, rate):
    sizes = [3000 // len(others)] * len(others)
    rows, labels = normal_classes([30, *sizes], [distance, *others], seed=0)
    noisy = flipped(labels, rate, seed=0)
    repaired = as_advised(rows, noisy)
    assert np.mean(repaired[(labels == 0) & (noisy == 0)] == 0) >= (0.5 if rate else 0.85)
    assert np.sum(repaired != labels) <= max(np.sum(noisy != labels), 3)


def test_even_noise_that_outnumbers_a_rare_class_is_taken_off_it():
    rows, labels = normal_classes([30, 1000, 1000, 1000], [30, 0, 10, 20], seed=0)
    noisy = flipped(labels, 0.1, seed=0)
    assert np.sum(noisy == 0) > 100
    assert np.sum(as_advised(rows, noisy) != labels) <= 10


@pytest.mark.parametrize("rate", [0, 0.1])
@pytest.mark.parametrize("distance", [0.5, 1.5, 2, 2.5, 3])
@pytest.mark.parametrize("sizes", [(700, 300), (600, 300, 100)])
def test_repeated_audits_do_not_wear_a_class_away(sizes, distance, rate):
    rows, labels = normal_classes(sizes, distance * np.arange(len(sizes)), seed=0)
    given = current = flipped(labels, rate, seed=0)
    for _ in range(5):
        current = as_advised(rows, current)
    for code in range(len(sizes)):
        assert np.mean(current[(labels == code) & (given == code)] == code) >= 0.85


@pytest.mark.parametrize("seed", range(40))
def test_no_label_of_a_tiny_set_loses_most_of_its_rows(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 12, size=random.integers(2, 5))
    rows, labels = normal_classes(sizes, random.normal(scale=3, size=len(sizes)), seed)
    assert np.all(np.bincount(labels, audited(rows, labels).flagged(labels)) <= sizes / 2)


def test_the_only_row_of_a_label_is_ranked_first_but_kept():
    labels = np.repeat([0, 1], 50)
    labels[20] = 2
    found = audited([*range(50), *range(100, 150)], labels)
    assert (found.scores.argmax(), found.flagged(labels).any()) == (20, False)


def test_wrong_labels_among_duplicates_are_found():
    points = np.random.default_rng(0).integers(12, size=3000)
    noisy = flipped(points % 3, 0.1, seed=0)
    assert as_advised(points, noisy).tolist() == (points % 3).tolist()


def test_duplicates_whose_labels_are_a_matter_of_odds_are_left_alone():
    random = np.random.default_rng(0)
    points = random.integers(12, size=3000)
    labels = (random.random(3000) < np.linspace(0.1, 0.7, 12)[points]).astype(int)
    assert not audited(points, labels).flagged(labels).any()


def test_a_hundred_thousand_classes_are_audited():
    labels = np.arange(300_000) // 3
    noisy = labels.copy()
    noisy[1::300] = np.random.default_rng(0).permutation(100_000)[:1000]
    rows = labels + np.random.default_rng(1).normal(scale=0.01, size=len(labels))
    assert np.sum(as_advised(rows, noisy) != labels) <= 100


def test_scores_are_probabilities():
    rows, labels = split_plane(20_000, seed=0)  # Only 2% of the rows fall in the middle band.
    noisy = flipped(labels, 0.15, seed=0)
    scores = audited(rows, noisy).scores
    for band in (scores < 0.1, (scores >= 0.1) & (scores < 0.9), scores >= 0.9):
        assert scores[band].mean() == pytest.approx(np.mean((noisy != labels)[band]), abs=0.08)


def test_classes_smaller_than_the_neighborhood_are_audited():
    rows, labels = blobs(6000, 1000, 16, seed=0)
    noisy = flipped(labels, 0.05, seed=0)
    assert np.mean((audited(rows, noisy).scores > 0.5) != (noisy != labels)) < 0.005


def test_one_stray_label_among_twenty_rows_is_flagged():
    labels = np.repeat([0, 1], 10)
    labels[4] = 1
    found = audited([*range(10), *range(30, 40)], labels)
    assert np.flatnonzero(found.flagged(labels)).tolist() == [4]


@pytest.mark.parametrize("labels", [[0, 0, 0, 0], [0, 1], [0, 1, 2, 3, 4]])
def test_nothing_is_flagged_without_evidence(labels):
    assert audited(np.arange(len(labels)), labels).scores.max() < 0.5


def test_batches_and_units_change_nothing(monkeypatch):
    rows, labels = blobs(300, 9, 2, seed=0)
    expected = audited(rows, labels).scores
    monkeypatch.setattr(trials, "BATCH_ITEMS", 1000)
    assert audited(rows * 2.0**400, labels).scores.tolist() == expected.tolist()


@pytest.mark.parametrize("space", SPACES)
def test_neighbors_and_conflicts_equal_the_reference(space):
    rows, labels = tied_grid(200, 3, seed=0)
    rows[:, 0] = 7  # Keeps distinct rows from being parallel, and so one point, under cosine.
    labels[rows[:, 1] == 1] = 0
    found = audit(training_set(rows, labels, **space), unwatched)
    assert np.array_equal(found.nearest, reference.nearest_others(rows, 5, **space))
    assert np.all((found.verdicts.scores >= 0) & (found.verdicts.scores <= 1))
    twins = [np.flatnonzero(reference.distances(rows, row, **space) == 0) for row in rows]
    expected = [same[0] if len(set(labels[same])) > 1 else NO_CONFLICT for same in twins]
    assert find_conflicts(labels, found.nearest).tolist() == expected
