import numpy as np
import pytest

from tests.knn.reduce.slow import CASES, Case, noisy
from vicinal.errors import Invalid
from vicinal.knn.progress import unwatched
from vicinal.knn.reduce import prototypes, prototyping
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule

both_methods = pytest.mark.parametrize("method", ["kmeans", "lvq"])


def error(found, case):
    training = case.training
    fitted = TrainingSet.of_points(*found, training.n_classes, training.space)
    return np.mean(fitted.classify(training.index.points(), VoteRule()).winners != case.labels)


def disc(seed, scale=1.0, metric="sqeuclidean"):
    """A small class inside a large one, where centres alone put the boundary badly."""
    rows = np.random.default_rng(seed).normal(size=(1500, 3))
    inside = np.hypot(rows[:, 0], rows[:, 1]) < 0.8
    return Case((rows + np.array([0, 0, 20 * (metric == "cosine")])) * scale, inside * 1, metric)


def test_each_centre_is_the_mean_of_the_rows_nearest_to_it():
    case = noisy(0, 120)
    points, labels = prototypes(case.training, "kmeans", 9, unwatched)
    for label in range(3):
        rows, centres = case.rows[case.labels == label], points[labels == label]
        homes = np.square(rows[:, None] - centres).sum(axis=2).argmin(axis=1)
        assert np.allclose(centres, [rows[homes == home].mean(0) for home in range(len(centres))])


@pytest.mark.parametrize(
    ("size", "shares"), [(3, [1, 1, 1]), (10, [7, 2, 1]), (101, [80, 20, 1])], ids=str
)
@both_methods
def test_classes_share_the_size_by_their_rows(method, size, shares):
    case = Case(np.arange(101.0)[:, None] // 3, np.repeat([0, 1, 2], [80, 20, 1]))
    assert np.bincount(prototypes(case.training, method, size, unwatched).labels).tolist() == shares


@pytest.mark.parametrize("size", [2, 301])
def test_the_size_lies_between_the_classes_and_the_rows(size):
    with pytest.raises(Invalid, match=rf"size is {size}.* 3 classes.* 300 rows"):
        prototypes(noisy(0).training, "lvq", size, unwatched)


@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan", "cosine"])
def test_lvq_beats_both_its_start_and_the_full_set_on_unseen_rows(metric):
    training, unseen = disc(0, metric=metric).training, disc(1, metric=metric)
    start, moved = (prototypes(training, method, 12, unwatched) for method in ("kmeans", "lvq"))
    everything = (training.index.points(), training.labels)
    assert error(moved, unseen) < min(error(start, unseen), error(everything, unseen))


@pytest.mark.parametrize("scale", [2.0**-300, 2.0**400])
def test_units_make_no_difference(scale):
    plain, scaled = (prototypes(disc(0, s).training, "lvq", 8, unwatched) for s in (1.0, scale))
    assert np.array_equal(plain.points, scaled.points / scale)


@pytest.mark.parametrize("name", [name for name in CASES if "categories" in name])
def test_categories_stay_categories(name):
    training = CASES[name].training
    points, _ = prototypes(training, "lvq", 15, unwatched)
    assert np.isin(points[:, 2:], training.index.points()[:, 2:]).all()
    if CASES[name].metric == "cosine":
        assert np.allclose(np.square(points[:, :2]).sum(axis=1), 1)


@both_methods
def test_opposite_directions_still_give_a_unit_vector(method):
    case = Case(np.array([[1.0, 0], [-1, 0], [0, 1]]), np.array([0, 0, 1]), "cosine")
    points, _ = prototypes(case.training, method, 2, unwatched)
    assert np.allclose(np.square(points).sum(axis=1), 1)


@both_methods
def test_rows_at_one_point(method):
    points, labels = prototypes(Case.of("4:A 4:A 4:B 4:B").training, method, 3, unwatched)
    assert points.tolist() == [[4.0]] * 3
    assert set(labels) == {0, 1}


def test_a_class_without_rows_gets_no_prototype():
    case = Case(np.arange(6.0)[:, None], np.array([0, 0, 0, 2, 2, 2]))
    assert prototypes(case.training, "lvq", 2, unwatched).labels.tolist() == [0, 2]


def test_lvq_spends_no_prototype_on_stray_labels_but_keeps_a_sparse_class():
    rng = np.random.default_rng(0)
    truth = np.arange(400) % 4
    rows = rng.normal(size=(400, 6)) + 20 * np.eye(6)[truth]
    labels = truth.copy()
    labels[:8], labels[8] = (truth[:8] + 1) % 4, 4
    found = prototypes(Case(rows, labels).training, "lvq", 21, unwatched)
    assert np.count_nonzero(found.labels == 4) == 1
    assert (found.points.argmax(axis=1) == found.labels)[found.labels != 4].all()


def test_strays_are_found_from_a_sample_of_many_rows(monkeypatch):
    monkeypatch.setattr(prototyping, "_MIN_SAMPLE", 300)
    rng = np.random.default_rng(0)
    truth = np.arange(3000) % 4
    rows = rng.normal(size=(3000, 6)) + 20 * np.eye(6)[truth]
    labels = truth.copy()
    labels[:12] = (truth[:12] + 1 + np.arange(12) // 4) % 4
    found = prototypes(Case(rows, labels).training, "lvq", 32, unwatched)
    assert (found.points.argmax(axis=1) == found.labels).all()
