import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from tests import reference
from vicinal.errors import Invalid
from vicinal.knn.search import NOBODY, Index, LabelledIndex, Space, build_part, shortlist
from vicinal.knn.threads import N_THREADS


def with_outliers(rng, shape):
    values = rng.normal(size=shape)
    values[rng.random(shape[0]) < 0.02] *= 1e9
    return values


SHAPES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "grid": lambda rng, shape: rng.integers(1, 4, shape).astype(float),
    "duplicates": lambda rng, shape: rng.normal(size=(7, shape[1]))[rng.integers(0, 7, shape[0])],
    "offset": lambda rng, shape: 1e9 + rng.normal(size=shape).round(2),
    "last bits": lambda rng, shape: 1e9 + rng.integers(0, 3, shape) * np.spacing(1e9),
    "scales": lambda rng, shape: rng.normal(size=shape) * np.logspace(-6, 6, shape[1]),
    "constant columns": lambda rng, shape: 1 + rng.normal(size=shape) * (np.arange(shape[1]) % 2),
    "outliers": with_outliers,
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape),
    "sorted": lambda rng, shape: np.sort(rng.normal(size=shape), axis=0)[::-1].copy(),
    "sparse": lambda rng, shape: 1e-3 + (rng.random(shape) < 0.02),
    "underflow": lambda rng, shape: rng.normal(size=shape) * 1e-161,
    "near the finest step": lambda rng, shape: rng.normal(size=shape) * 1e-139,
    "huge": lambda rng, shape: rng.normal(size=shape) * 1e145,
}
STRATEGIES = ["tree", "scan"]


def rows_and_queries(shape, n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    values = SHAPES[shape](rng, (n_rows + 20, n_columns))
    rows, fresh = values[:n_rows], values[n_rows:]
    far = np.clip(fresh[:6] * [[3], [-10], [1e3], [-1e6], [1e12], [1e-9]], -1e150, 1e150)
    return rows, np.vstack([fresh, rows[:5], far])


def in_parts(rows, cuts, space, strategy="auto"):
    return Index(space, tuple(build_part(run, space, strategy) for run in np.split(rows, cuts)))


def assert_same(found, expected):
    np.testing.assert_array_equal(found.distances, expected[1])
    np.testing.assert_array_equal(found.indices, expected[0])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("n_rows", "n_columns"), [(900, 1), (3000, 3), (5000, 17), (90, 1000)])
@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan", "cosine"])
def test_neighbors_equal_the_reference_bit_for_bit(shape, n_rows, n_columns, metric):
    if metric == "cosine" and shape in ("underflow", "near the finest step"):
        shape = "normal"  # The reference's lengths underflow; short vectors have their own test.
    rows, queries = rows_and_queries(shape, n_rows, n_columns)
    space = Space.plain(n_columns, metric)
    indices, distances = reference.nearest(rows, queries, n_rows, metric)
    for strategy in STRATEGIES:
        index = Index.build(rows, space, strategy)
        for k in (1, 2, 5, 33, 70, n_rows):
            found = index.nearest(space.prepare(queries), k)
            assert_same(found, (indices[:, :k], distances[:, :k]))


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("n_categories", [2, 9, 3000])
def test_mixed_scaled_columns_with_gaps(strategy, metric, n_categories):
    rng = np.random.default_rng(1)
    categorical = np.array([False, True, False, True, True, False])
    values = np.where(
        categorical, rng.integers(0, n_categories, (4040, 6)), rng.normal(50, 9, (4040, 6))
    )
    values[rng.random(values.shape) < 0.05] = np.nan
    values[-10:, 1] = n_categories + 5
    fill, shift, scale = rng.normal(50, 1, 6), rng.normal(50, 1, 6), rng.uniform(5, 15, 6)
    filled = np.where(np.isnan(values), np.where(categorical, -1, fill), values)
    points = np.where(categorical, filled, (filled - shift) / scale)

    space = Space.of(metric, categorical, fill, shift, scale)
    found = Index.build(values[:4000], space, strategy).nearest(space.prepare(values[4000:]), 7)
    assert_same(found, reference.nearest(points[:4000], points[4000:], 7, metric, (1, 3, 4)))


@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan"])
@pytest.mark.parametrize("n_categories", [1, 2, 3, 24, 25])
@pytest.mark.parametrize("unseen", [-2, -1, 0, 1, 2])
def test_categories_that_share_an_indicator_still_differ(metric, n_categories, unseen):
    """The first rows have the query's indicators, and later ones more of its categories."""
    rng = np.random.default_rng(n_categories)
    values = np.hstack([rng.integers(n_categories, size=(1540, 5)), rng.random((1540, 20)) / 4])
    values[1500:, :2] += unseen * n_categories
    values[:200, :5] = np.resize(values[1500:, :5], (200, 5)) % min(n_categories, 24)
    rows, queries, zeros = values[:1500], values[1500:], np.zeros(25)
    space = Space.of(metric, np.arange(25) < 5, zeros, zeros, zeros + 1)
    index = Index.build(rows, space, "scan")
    for k in (1, 4, 30):
        expected = reference.nearest(rows, queries, k, metric, tuple(range(5)))
        assert_same(index.nearest(space.prepare(queries), k), expected)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("n_rows", [1, 2, 8, 9, 32, 33])
def test_tiny_sets(strategy, n_rows):
    rows, queries = rows_and_queries("grid", n_rows, 2)
    found = Index.build(rows, Space.plain(2), strategy).nearest(queries, n_rows)
    assert_same(found, reference.nearest(rows, queries, n_rows))


@pytest.mark.parametrize("n_columns", [2, 24])
def test_batch_size_and_threads_change_nothing(n_columns):
    rng = np.random.default_rng(2)
    rows, queries = (rng.normal(size=(n, n_columns)).round(1) for n in (9000, 6000))
    index = Index.build(rows, Space.plain(n_columns))
    whole = index.nearest(queries, 5)
    with ThreadPoolExecutor(4) as pool:
        batches = np.split(queries, [1, 3, 10, 500, 3000])
        pieces = list(pool.map(lambda batch: index.nearest(batch, 5), batches))
    assert_same(whole, [np.vstack(arrays) for arrays in zip(*pieces, strict=True)])


@pytest.mark.parametrize("n_columns", [2, 12])
def test_an_index_of_several_parts_answers_as_one_of_a_single_part(n_columns):
    rows, queries = rows_and_queries("grid", 6400, n_columns)
    index = in_parts(rows, [6000, 6390, 6399], Space.plain(n_columns))
    assert_same(index.nearest(queries, 50), reference.nearest(rows, queries, 50))
    picks = np.array([6399, 0, 6000, 5999], np.int32)
    np.testing.assert_array_equal(index.values(picks), rows[picks])


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("shape", ["grid", "duplicates", "normal"])
def test_leaving_one_out_goes_by_index(strategy, shape):
    rows, _ = rows_and_queries(shape, 300, 3)
    found = Index.build(rows, Space.plain(3), strategy).nearest_others(4)
    assert_same(found, reference.nearest_others(rows, 4))


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("shape", ["grid", "normal"])
def test_nearest_row_outside_a_class(strategy, shape):
    rows, queries = rows_and_queries(shape, 3000, 4)
    labels = ((rows[:, 0] > 1) + (np.arange(3000) % 97 == 0)).astype(np.int32)
    index = in_parts(rows, [2900], Space.plain(4), strategy)
    for avoided in range(3):
        others = np.flatnonzero(labels != avoided)
        indices, distances = reference.nearest(rows[others], queries, 3)
        found = LabelledIndex.build(index, labels).nearest_outside(
            queries, np.full(len(queries), avoided, np.int32), 3
        )
        assert_same(found, (others[indices], distances))


def test_nobody_is_outside_the_only_class():
    index = LabelledIndex.build(Index.build(np.eye(3), Space.plain(3)), np.zeros(3, np.int32))
    found = index.nearest_outside(np.eye(3)[:1], np.zeros(1, np.int32))
    assert (found.indices.item(), found.distances.item()) == (NOBODY, np.inf)


def test_cosine_takes_very_short_vectors_and_refuses_zero():
    space = Space.plain(2, "cosine")
    np.testing.assert_allclose(space.prepare(np.array([[3e-200, 4e-200]])), [[0.6, 0.8]])
    with pytest.raises(Invalid, match="Query 1 is a zero vector"):
        space.prepare(np.array([[1.0, 0], [0, 0]]))


def test_values_that_scaling_would_overflow_are_refused():
    space = Space.of("sqeuclidean", np.array([False]), [0], [0], [1e-100])
    with pytest.raises(Invalid, match="overflow"):
        space.prepare(np.array([[1e100]]))


def test_progress_can_cancel_a_search():
    rows = np.random.default_rng(3).normal(size=(50_000, 3))

    def cancel(done):
        raise InterruptedError(done)

    with pytest.raises(InterruptedError) as raised:
        Index.build(rows, Space.plain(3)).nearest(rows, 5, cancel)
    assert raised.value.args[0] < 1


@pytest.mark.parametrize(
    ("n_rows", "n_dimensions", "n_numbers", "n_categorical", "expected"),
    [
        (9000, 2, 10, 0, "Tree"),
        (9000, 10, 10, 0, "Scan"),
        (2000, 10, 10, 0, "Tree"),
        (2000, 10, 64, 0, "Scan"),
        (5000, 2, 30, 0, "Tree"),
        (9000, 2, 30, 0, "Scan"),
        (9000, 3, 3, 10, "Tree"),
    ],
)
def test_the_strategy_follows_the_spread_the_number_and_the_kind_of_the_rows(
    n_rows, n_dimensions, n_numbers, n_categorical, expected
):
    rng = np.random.default_rng(4)
    axes = np.linalg.qr(rng.normal(size=(n_numbers, n_dimensions)))[0]
    numbers = rng.normal(size=(n_rows, n_dimensions)) @ axes.T
    rows = np.hstack([numbers, rng.random((n_rows, n_categorical)) < 0.15])
    zeros = np.zeros(rows.shape[1])
    space = Space.of("sqeuclidean", np.arange(len(zeros)) >= n_numbers, zeros, zeros, zeros + 1)
    assert type(Index.build(rows, space).parts[0]).__name__ == expected


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "n_categories", "expected"),
    [
        (5000, 10, 2, "Tree"),
        (5000, 30, 2, "Scan"),
        (1000, 30, 4, "Scan"),
        (300, 30, 2, "Tree"),
        (1000, 30, 12, "Tree"),
    ],
)
def test_a_small_table_of_categories_is_scanned_if_it_is_wide_and_they_are_few(
    n_rows, n_columns, n_categories, expected
):
    rng, zeros = np.random.default_rng(5), np.zeros(n_columns)
    rows = rng.integers(n_categories, size=(n_rows, n_columns)).astype(float)
    rows[rng.random(rows.shape) < 0.05] = np.nan
    space = Space.of("sqeuclidean", zeros == 0, zeros, zeros, zeros + 1)
    assert type(Index.build(rows, space).parts[0]).__name__ == expected


@pytest.mark.parametrize("n_columns", [20, 600])
def test_a_scan_that_sharpens_its_filter_answers_the_same_in_the_room_that_it_asked_for(n_columns):
    rows, queries = rows_and_queries("normal", 1500, n_columns)
    expected = {k: reference.nearest(rows, queries, k) for k in (1, 40)}
    tracemalloc.start()
    try:
        index = Index.build(rows, Space.plain(n_columns), "scan")
        room = index.parts[0].nbytes
        for k in (40, 40, 1):
            assert_same(index.nearest(queries, k), expected[k])
        traces = tracemalloc.take_snapshot().traces
    finally:
        tracemalloc.stop()
    assert sum(it.size for it in traces if it.domain == np.lib.tracemalloc_domain) < 1.03 * room


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_k_too_large_for_insertion_carries_on_across_parts(strategy):
    rows, queries = rows_and_queries("grid", 9000, 7)
    index = in_parts(rows, [8400], Space.plain(7), strategy)
    assert_same(index.nearest(queries, 700), reference.nearest(rows, queries, 700))


@pytest.mark.parametrize("n_columns", [2, 40, 130])
@pytest.mark.parametrize("n_far", [1, 2, 30])
def test_queries_with_some_cells_far_beyond_the_rows(n_columns, n_far):
    rng = np.random.default_rng(n_columns)
    rows, queries = rng.choice([-1.0, 1.0], (700, n_columns)), rng.normal(size=(60, n_columns))
    rows += rng.normal(size=rows.shape) / 100
    queries[:, :n_far] = np.geomspace(0.9, 40, 60)[:, None] * rows[:60, :n_far]
    found = Index.build(rows, Space.plain(n_columns), "scan").nearest(queries, 9)
    assert_same(found, reference.nearest(rows, queries, 9))


@pytest.mark.parametrize("k", [1, 4, 9])
def test_a_long_batch_is_sorted_in_pieces_to_the_same_answers(k):
    rows, queries = rows_and_queries("grid", 700, 3)
    picks = np.random.default_rng(0).integers(len(queries), size=66_000 * N_THREADS)
    found = in_parts(rows, [400], Space.plain(3)).nearest(queries[picks], k)
    assert_same(found, [each[picks] for each in reference.nearest(rows, queries, k)])


@pytest.mark.parametrize("n_columns", [64, 67, 70])
def test_bytes_at_the_corners_of_their_grid_do_not_overflow(n_columns):
    rng = np.random.default_rng(0)
    rows = np.where(rng.random((640, n_columns)) < rng.random((640, 1)), 1.0, -1.0)
    found = Index.build(rows[:600], Space.plain(n_columns)).nearest(3 * rows[600:], 3)
    assert_same(found, reference.nearest(rows[:600], 3 * rows[600:], 3))


@pytest.mark.parametrize("n_columns", [16, 40, 130])
def test_finer_bytes_do_not_overflow_under_the_largest_queries(n_columns):
    rows = np.random.default_rng(n_columns).normal(size=(1500, n_columns))
    longest = rows[np.argsort(-np.abs(rows).max(axis=1))[:20]]
    queries = np.vstack([6 * np.sign(longest), np.full((2, n_columns), [[6], [-6]]), longest])
    found = Index.build(rows, Space.plain(n_columns), "scan").nearest(queries, 3)
    assert_same(found, reference.nearest(rows, queries, 3))


@pytest.mark.parametrize("metric", ["sqeuclidean", "manhattan"])
@pytest.mark.parametrize(
    ("middle", "spread"),
    [(1e3, 1), (1e6, 1), (1e8, 1), (1e19, 1e15), (float(np.finfo("f").max), 1e34), (1e-19, 1e-22)],
)
def test_neighbors_that_float32_cannot_tell_apart(metric, middle, spread):
    rng = np.random.default_rng(5)
    near, far = spread * rng.normal(size=(900, 2)), middle + spread * rng.normal(size=(500, 2))
    rows, queries = np.vstack([near, far[:400]]), far[400:]
    for k in (1, 4, 32):
        found = in_parts(rows, [1250], Space.plain(2, metric)).nearest(queries, k)
        assert_same(found, reference.nearest(rows, queries, k, metric))


def test_more_ties_than_a_bundle_holds():
    turns = np.random.default_rng(6).uniform(0, 2 * np.pi, 3000)
    rows, queries = np.column_stack([np.cos(turns), np.sin(turns)]), np.zeros((20, 2))
    queries[::2] = rows[:10]
    found = Index.build(rows, Space.plain(2)).nearest(queries, 3)
    assert_same(found, reference.nearest(rows, queries, 3))


@pytest.mark.parametrize("draw", ["exponential", "standard_cauchy", "random"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_shortlist_is_cut_near_its_kth_whatever_the_spread(draw, sign):
    lists = shortlist.Shortlists.make(1, 101, 2000)
    uppers = sign * getattr(np.random.default_rng(7), draw)(size=1300)
    lists.entries[0, shortlist.UPPER, :1300], lists.sizes[0] = uppers, 1300
    kth = numba.njit(lambda lists: shortlist.kth_upper(lists, 0))(lists)
    assert 101 <= np.count_nonzero(uppers <= kth) <= 150
