import numpy as np
import pytest

from tests import reference
from tests.knn.reduce import slow
from tests.knn.reduce.slow import CASES, Case, noisy
from vicinal.errors import Invalid
from vicinal.knn.progress import unwatched
from vicinal.knn.reduce import Reason, edit, repeated, wilson
from vicinal.knn.reduce.survivors import Survivors
from vicinal.knn.vote import VoteRule

METHODS = ["wilson", "repeated", "all_knn", "tomek"]


def kept_by(case, method, k=3, tie_break="nearest", protect=()):
    verdicts = edit(case.training, method, VoteRule(k, tie_break=tie_break), unwatched, protect)
    return np.flatnonzero(verdicts.kept).tolist()


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "options",
    [(1, "nearest", ()), (3, "nearest", (1,)), (2, "lowest_label", ()), (4, "abstain", ())],
)
def test_each_method_equals_its_slow_statement(case, method, options):
    assert kept_by(case, method, *options) == getattr(slow, method)(case, *options)


@pytest.mark.parametrize("method", ["wilson", "repeated", "all_knn"])
def test_a_bound_on_memory_changes_nothing(method, monkeypatch):
    monkeypatch.setattr(wilson, "MAX_NEIGHBORS", 100)
    monkeypatch.setattr(repeated, "MAX_NEIGHBORS", 100)
    monkeypatch.setattr(repeated, "_MAX_REMEMBERED", 100)
    case = noisy(3, noise=0.6)
    assert kept_by(case, method, 5) == getattr(slow, method)(case, 5, "nearest")


def test_a_removed_row_has_the_vote_that_removed_it():
    case, everyone = noisy(4, levels=12), list(range(300))
    verdicts = edit(case.training, "wilson", VoteRule(5), unwatched)
    assert (verdicts.n_voters == np.where(verdicts.kept, 0, 5)).all()
    assert not verdicts.kept.all()
    for row in np.flatnonzero(~verdicts.kept):
        voters = case.others(row, everyone, 5)
        labels = case.labels[voters].tolist()
        assert verdicts.votes[row] == reference.vote(labels)
        assert verdicts.n_votes[row] == labels.count(verdicts.votes[row])
        assert verdicts.neighbors[row] == voters[0]


def test_a_link_names_its_partner_and_spares_a_protected_end():
    verdicts = edit(Case.of("0:A 5:A 6:B 12:B").training, "tomek", VoteRule(), unwatched, [1])
    assert verdicts.reasons[1:3].tolist() == [Reason.TOMEK_LINK, Reason.PROTECTED]
    assert verdicts.neighbors.tolist() == [-1, 2, 1, -1]


def test_a_duplicate_does_not_vote_for_itself():
    assert kept_by(Case.of("2:A 2:B 8:B 9:B"), "wilson", k=1) == [2, 3]


def test_wilson_takes_a_majority_and_not_a_unanimous_vote():
    case = Case.of("0:A 1:A 3:A 4:A 6.5:A 7:A 2.2:B 20:B 21:B 23:B 24:B")
    assert set(range(11)) - set(kept_by(case, "wilson")) == {6}


@pytest.mark.parametrize("method", METHODS)
def test_an_edit_must_leave_a_row(method):
    with pytest.raises(Invalid, match="remove all 2 rows"):
        kept_by(Case.of("0:A 1:B"), method, k=1)


@pytest.mark.parametrize("method", METHODS)
def test_a_row_needs_others_to_vote_on_it(method):
    with pytest.raises(Invalid, match=r"k = 1 .* there are 1"):
        kept_by(Case.of("0:A"), method, k=1)


def test_a_few_queries_look_past_many_dead_rows():
    case = noisy(6, 600, levels=20)
    survivors = Survivors(case.training, case.distances[0] > 8)
    among, rows = np.flatnonzero(survivors.alive).tolist(), np.array([0, 1, 2], np.int32)
    found = survivors.nearest(rows, 2, unwatched)
    expected = [
        np.array(among)[case.distances[row, among].argsort(kind="stable")[:2]] for row in rows
    ]
    assert np.array_equal(found, expected)
