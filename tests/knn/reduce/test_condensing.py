import numpy as np
import pytest

from tests.knn.reduce import slow
from tests.knn.reduce.slow import CASES, Case, noisy
from vicinal.knn.progress import unwatched
from vicinal.knn.reduce import Reason, condense, edit, hart, owners
from vicinal.knn.reduce.condensing import EDIT_RULE, outvoted_shares
from vicinal.knn.reduce.conflicts import earliest_duplicates
from vicinal.knn.search import Space
from vicinal.knn.training import TrainingSet

every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
both_methods = pytest.mark.parametrize("method", ["hart", "fcnn"])


def kept_by(case, method, **options):
    verdicts = condense(case.training, method, unwatched, **options).verdicts
    return np.flatnonzero(verdicts.kept).tolist()


@every_case
def test_hart_is_the_sequential_rule(case):
    assert kept_by(case, "hart") == slow.hart(case)


@every_case
def test_hart_is_the_same_in_small_blocks_and_by_index(case, monkeypatch):
    monkeypatch.setattr(hart, "_MIN_BLOCK_ROWS", 7)
    monkeypatch.setattr(hart, "_BLOCK_CELLS", 0)
    monkeypatch.setattr(hart, "_N_PARTS", 3)
    assert kept_by(case, "hart") == slow.hart(case)
    by_fcnn = kept_by(case, "fcnn")
    monkeypatch.setattr(owners, "_DIRECT_CELLS", 0)
    monkeypatch.setattr(owners, "_DIRECT_CELLS_A_ROW", 0)
    assert (kept_by(case, "hart"), kept_by(case, "fcnn")) == (slow.hart(case), by_fcnn)


@pytest.mark.parametrize("n_columns", [1, 3, 40])
def test_hart_on_sorted_rows(n_columns):
    case = noisy(5, 1000, n_columns)
    order = case.rows[:, 0].argsort()
    case = Case(case.rows[order], case.labels[order])
    assert kept_by(case, "hart") == slow.hart(case)


def test_a_seed_only_chooses_harts_first_rows():
    case = noisy(1, 25)
    outcomes = [kept_by(case, "hart", seed=seed) for seed in range(3)]
    assert len(set(map(tuple, outcomes))) > 1
    for seed, kept in enumerate(outcomes):
        order = np.random.default_rng(seed).permutation(len(case))
        starts = [order[case.labels[order] == label][0] for label in range(3)]
        assert kept == slow.hart(case, starts)


@every_case
def test_fcnn_is_the_centroid_rule(case):
    assert kept_by(case, "fcnn") == slow.fcnn(case)


@every_case
@both_methods
def test_pruning_leaves_a_consistent_set_that_needs_every_row(case, method):
    verdicts = condense(case.training, method, unwatched, prune=True).verdicts
    kept, rows = set(np.flatnonzero(verdicts.kept)), slow.unconflicted(case)
    pruned = set(np.flatnonzero(verdicts.reasons == Reason.PRUNED))
    assert sorted(kept | pruned) == kept_by(case, method)
    assert slow.is_consistent(case, kept, rows)
    assert not any(slow.is_consistent(case, kept - {row}, rows) for row in kept)


@every_case
@both_methods
def test_each_dropped_row_names_the_row_behind_it(case, method):
    condensed = condense(case.training, method, unwatched, prune=True)
    verdicts = condensed.verdicts
    conflicts = verdicts.reasons == Reason.CONFLICT
    assert condensed.consistent
    assert np.flatnonzero(~conflicts).tolist() == slow.unconflicted(case).tolist()
    owners, earliest = case.owners(np.flatnonzero(verdicts.kept)), case.distances.argmin(axis=1)
    expected = np.where(conflicts, earliest, np.where(verdicts.kept, -1, owners))
    assert verdicts.neighbors.tolist() == expected.tolist()


@every_case
def test_edit_first_condenses_what_wilson_keeps(case):
    clean = np.array(slow.wilson(case, 3, "nearest"))
    edited = Case(case.rows[clean], case.labels[clean], case.metric, case.categorical)
    verdicts = condense(case.training, "hart", unwatched, edit_first=True).verdicts
    kept, redundant = np.flatnonzero(verdicts.kept), verdicts.reasons == Reason.REDUNDANT
    assert kept.tolist() == clean[slow.hart(edited)].tolist()
    assert np.flatnonzero(verdicts.reasons != Reason.OUTVOTED).tolist() == clean.tolist()
    assert (verdicts.neighbors == case.owners(kept))[redundant].all()


@pytest.mark.parametrize("method", ["hart", "fcnn", "boundary"])
class TestSmallCases:
    def test_a_later_pass_is_needed(self, method):
        case = Case.of("0:A 10:B 14:B 15:C 24:C")
        assert slow.is_consistent(case, kept_by(case, method), range(5))

    def test_a_conflict_is_left_out(self, method):
        condensed = condense(Case.of("2:A 2:B 9:B").training, method, unwatched)
        reasons = condensed.verdicts.reasons.tolist()
        assert reasons == [Reason.NEEDED, Reason.CONFLICT, Reason.NEEDED]
        assert condensed.consistent

    @pytest.mark.parametrize("text", ["1:A", "1:A 2:A 3:A", "1:A 1:B 1:B"])
    def test_one_class_needs_one_row(self, method, text):
        assert len(kept_by(Case.of(text), method, prune=method != "boundary")) == 1


@both_methods
def test_distances_that_underflow_end_with_an_honest_verdict(method):
    """The middle row is at distance 0 from both others, which are not from each other."""
    case = Case.of("0:A 1.2e-162:A 2.4e-162:B 3.6e-162:A 4.8e-162:A 6e-162:B")
    condensed = condense(case.training, method, unwatched, prune=True)
    kept = np.flatnonzero(condensed.verdicts.kept)
    assert condensed.consistent == slow.is_consistent(case, kept, slow.unconflicted(case))


def test_the_outvoted_share_is_what_wilson_removes():
    training = noisy(2).training
    removed = ~edit(training, "wilson", EDIT_RULE, unwatched).kept
    worst = max(removed[training.labels == code].mean() for code in set(training.labels))
    assert outvoted_shares(training, unwatched) == (removed.mean(), worst)
    assert worst > 0


@pytest.mark.parametrize(("step", "expected"), [(1e-170, [0, 0, 2, 0]), (1e-130, [0, 1, 2, 0])])
def test_rows_whose_distance_underflows_are_at_one_point(step, expected):
    points, labels = np.array([[0.0], [step], [1], [-0.0]]), np.zeros(4, np.int32)
    training = TrainingSet.of_points(points, labels, 1, Space.plain(1))
    assert earliest_duplicates(training, unwatched).tolist() == expected
