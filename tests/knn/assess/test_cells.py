import numpy as np
import pytest

from tests import reference
from tests.knn.assess.samples import (
    SPACES,
    flipped,
    normal_classes,
    side_of,
    split_plane,
    tied_grid,
    training_set,
)
from vicinal.knn.assess.audit import audit
from vicinal.knn.assess.cells import Cause, diagnose
from vicinal.knn.assess.split import Split
from vicinal.knn.progress import unwatched


def slow_counts(owners, labels, truth):
    inside = [truth[owners[:, 0] == cell] for cell in range(len(labels))]
    errors = [int(np.sum(held != label)) for held, label in zip(inside, labels, strict=True)]
    return [len(held) for held in inside], errors


def left_out(training):
    return diagnose(Split.leaving_one_out(training), False, unwatched)


@pytest.mark.parametrize("space", SPACES)
def test_leaving_one_out_equals_the_reference(space):
    rows, labels = tied_grid(120, 3, seed=0)
    cells = left_out(training_set(rows, labels, **space))
    owners, _ = reference.nearest_others(rows, 1, **space)
    assert (cells.counts.tolist(), cells.errors.tolist()) == slow_counts(owners, labels, labels)
    assert cells.other_class_distances.tolist() == [
        reference.distances(rows, row, **space)[labels != label].min()
        for row, label in zip(rows, labels, strict=True)
    ]


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("is_reduced", [False, True])
@pytest.mark.parametrize("n_rows", [1, 2, 50])
def test_a_test_set_with_an_unknown_label_equals_the_reference(space, is_reduced, n_rows):
    (rows, labels), (queries, truth) = tied_grid(n_rows, 3, seed=1), tied_grid(90, 4, seed=2)
    training = training_set(rows, labels, **space)
    split = Split(training, truth, training.space.prepare(queries))
    cells = diagnose(split, is_reduced, unwatched)
    owners, _ = reference.nearest(rows, queries, 1, **space)
    assert (cells.counts.tolist(), cells.errors.tolist()) == slow_counts(owners, labels, truth)
    assert np.all((cells.estimated >= 0) & (cells.estimated <= 1))


@pytest.mark.parametrize("seed", range(5))
def test_on_a_flipped_plane_estimates_beat_counts_and_flips_are_blamed(seed):
    rows, labels = split_plane(2000, seed)
    noisy = flipped(labels, 0.1, seed)
    training = training_set(rows, noisy)
    cells = left_out(training)

    probes = np.vstack([rows, np.random.default_rng(seed + 100).random((100_000, 2))])
    owners = training.index.nearest(probes, 1).indices[:, 0]
    chances = np.where(side_of(probes) == noisy[owners], 0.1, 0.9)
    true_rates = np.bincount(owners, chances) / np.bincount(owners)
    estimated, counted = (
        np.mean((rates - true_rates)[cells.counts > 0] ** 2)
        for rates in (cells.estimated, cells.rates)
    )
    assert estimated < counted / 10

    blamed, wrong = cells.causes == Cause.WRONG_LABEL, noisy != labels
    assert wrong[blamed].mean() >= 0.9
    assert blamed[wrong].mean() >= 0.9


def test_on_a_clean_plane_the_boundary_is_blamed_and_a_lone_row_is_sparse():
    rows, labels = split_plane(1500, seed=0)
    cells = left_out(training_set([*rows, [3, 2]], [*labels, 0]))
    assert np.mean(cells.causes[cells.errors > 0] == Cause.BOUNDARY) > 0.8
    assert cells.causes[-1] == Cause.SPARSE


def test_a_stray_test_row_is_not_held_against_its_cell():
    training = training_set([*range(40), *range(100, 140)], np.repeat([0, 1], 40))
    cells = diagnose(Split(training, np.array([1], np.int32), np.array([[20.0]])), False, unwatched)
    assert (cells.rates[20], cells.causes[20]) == (1, Cause.NOISE)
    assert cells.estimated[20] < 0.3


def test_the_cells_of_a_reduced_set_are_judged_by_test_rows():
    queries = np.linspace(0, 30, 31)[:, None].repeat(20, axis=0)
    truth = (queries[:, 0] // 10.5).astype(np.int32)
    cells = diagnose(Split(training_set([5, 15.5, 26], [0, 1, 2]), truth, queries), True, unwatched)
    assert cells.estimated.tolist() == pytest.approx([0, 0, 0], abs=0.01)


@pytest.mark.parametrize("with_test_rows", [False, True])
def test_a_label_is_blamed_just_where_the_audit_flags_it(with_test_rows):
    rows, labels = normal_classes([500, 200, 400, 400], [0, 1, 10, 20], seed=0)
    training = training_set(rows, flipped(labels, 0.05, seed=0))
    split = Split(training, labels.copy(), rows + 0.1 if with_test_rows else None)
    blamed = diagnose(split, False, unwatched).causes == Cause.WRONG_LABEL
    assert blamed.sum() > 30
    assert np.array_equal(blamed, audit(training, unwatched).verdicts.flagged(training.labels))


@pytest.mark.parametrize("is_reduced", [False, True])
def test_overlap_is_blamed_on_the_boundary(is_reduced):
    rows, labels = normal_classes([700, 300], [0, 1], seed=0)
    queries, truth = normal_classes([700, 300], [0, 1], seed=1)
    cells = diagnose(Split(training_set(rows, labels), truth, queries), is_reduced, unwatched)
    assert not np.any(cells.causes == Cause.WRONG_LABEL)
    assert np.mean(cells.causes[cells.estimated > 0.3] == Cause.BOUNDARY) > 0.9
