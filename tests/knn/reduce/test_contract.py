"""What holds for every reduction, from its request to the rows that it stores."""

import tracemalloc

import numpy as np
import pytest
from pydantic import TypeAdapter

from tests import versions
from tests.knn.reduce.slow import noisy
from vicinal.dataset.table import Column
from vicinal.jobs.kinds.holdout import holdout_of
from vicinal.jobs.kinds.reduction_step import reduce
from vicinal.knn.progress import unwatched
from vicinal.knn.search import Index
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule
from vicinal.schemas.reductions import ReductionRow, ReductionSpec

SUBSETS = [
    *({"kind": "condense", "method": method} for method in ("hart", "fcnn", "boundary")),
    {"kind": "condense", "seed": 4, "prune": True},
    {"kind": "condense", "method": "fcnn", "edit_first": True, "prune": True},
    *({"kind": "edit", "method": m} for m in ("wilson", "repeated", "all_knn", "tomek")),
    {"kind": "edit", "protect": ["b"]},
]
PROTOTYPES = [{"kind": "prototypes", "method": m, "size": 12} for m in ("kmeans", "lvq")]
DAY = 86_400


def each_of(specs):
    return pytest.mark.parametrize(
        "spec", specs, ids=lambda spec: "-".join(map(str, spec.values()))
    )


def version_of(columns, values, codes, metric="sqeuclidean", scaling="standard"):
    labels, ids = ["abc"[code] for code in codes], 1000 - np.arange(len(values))
    return versions.version_of(values, labels, columns, metric, scaling, ids)


def plane(seed, n_rows=400):
    case = noisy(seed, n_rows, levels=n_rows // 10)
    return version_of((Column("x"), Column("y")), case.rows * [1, 1000], case.labels)


def run(spec, source, test=None, progress=unwatched):
    return versions.outcome_of(source, test=test, progress=progress, **spec)


def error_of(table, source, test):
    index = Index.build(table.values, source.training.space)
    training = TrainingSet(index, table.labels.codes_in(source.classes), len(source.classes))
    return np.mean(
        training.classify(test.points, VoteRule()).winners != test.labels.codes_in(source.classes)
    )


@each_of(SUBSETS + PROTOTYPES)
class TestEveryMethod:
    def test_the_result_describes_the_rows(self, spec):
        source = plane(0)
        test = holdout_of(source, plane(1))
        outcome = run(spec, source, test)
        result, labels = outcome.result, outcome.derived.labels.tolist()
        assert 0 < result.n_after == len(labels) < result.n_before == 400
        assert [(c.label, c.n_before, c.n_after) for c in result.classes] == [
            (c.label, c.count, labels.count(c.label)) for c in source.description.classes
        ]
        assert result.test.error_before == error_of(source.table(), source, test)
        assert result.test.error_after == error_of(outcome.derived, source, test)

    def test_it_repeats_itself_and_leaves_the_source_alone(self, spec):
        source = plane(0)
        first, second = run(spec, source).derived, run(spec, source).derived
        assert first.values.tobytes() == second.values.tobytes()
        assert first.labels.tolist() == second.labels.tolist()
        assert np.array_equal(source.table().values, plane(0).table().values)
        assert source.labels.tolist() == plane(0).labels.tolist()

    def test_as_a_step_it_gives_the_same_rows(self, spec):
        source = plane(0)
        derived, step = run(spec, source).derived, TypeAdapter(ReductionSpec).validate_python(spec)
        reduced = reduce(step, source.training, unwatched, source.description, versions.LIMITS)
        assert np.allclose(reduced.index.points(), source.training.space.prepare(derived.values))
        assert source.names_of(reduced.labels) == derived.labels.tolist()

    def test_progress_rises_and_can_stop_it(self, spec):
        source, reports = plane(0), []
        run(spec, source, progress=reports.append)
        assert reports[0] >= 0 and 0.5 < reports[-1] <= 1
        assert np.diff(reports).min(initial=0) > -1e-9

        def cancel(done):
            raise InterruptedError

        with pytest.raises(InterruptedError):
            run(spec, source, progress=cancel)

    def test_memory_stays_below_a_byte_for_each_pair(self, spec):
        source = plane(0, 5000)
        tracemalloc.start()
        try:
            run(spec, source)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert peak < len(source) ** 2


@each_of(SUBSETS)
def test_a_subset_keeps_order_and_ids_and_explains_every_row(spec):
    source = plane(0)
    outcome = run(spec, source)
    assert outcome.rows.columns == [
        name for name in ReductionRow.model_fields if name != "metadata"
    ]
    rows = [ReductionRow(**row) for row in outcome.rows.to_dicts()]
    kept = [row.index for row in rows if row.kept]
    assert [row.index for row in rows] == list(range(400))
    assert outcome.derived.ids.tolist() == [1000 - index for index in kept]
    assert np.array_equal(outcome.derived.values, source.table().values[kept])
    for row in rows:
        assert row.kept == (row.reason in ("needed", "agreed", "protected"))
        assert row.kept or row.neighbor is not None
        assert row.reason != "outvoted" or (row.vote not in (None, row.label) and row.n_votes)


@each_of(PROTOTYPES)
@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("scaling", ["none", "standard", "minmax"])
def test_prototypes_hold_values_that_their_columns_can(spec, metric, scaling):
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=200)
    columns = (
        Column("weight"),
        Column("colour", "categorical", ("red", "green", "blue")),
        Column("ripe", "boolean"),
        Column("picked", "date"),
    )
    days = 19_000 + 10 * codes + rng.integers(9, size=200)
    values = np.c_[rng.normal(500 + 99 * codes), codes, rng.random(200) < codes / 2, DAY * days]
    values[rng.random(values.shape) < 0.03] = np.nan
    source = version_of(columns, values, codes, metric, scaling)
    outcome = run(spec, source, holdout_of(source, source))
    weights, colours, ripe, picked = outcome.derived.values.T
    assert outcome.derived.ids is None
    assert ((weights > 300) & (weights < 900)).all()
    assert set(colours) == {0, 1, 2}
    assert set(ripe) <= {0, 1}
    assert np.isin(picked, DAY * np.arange(days.min(), days.max() + 1)).all()
    assert outcome.result.test.error_after < 0.05
