from dataclasses import replace
from math import sqrt

import numpy as np
import pytest

from vicinal.errors import Invalid
from vicinal.knn.learn import Transform
from vicinal.knn.learn.inverse import invert
from vicinal.knn.search import Index
from vicinal.terms import MAX_MAGNITUDE

CATEGORICAL = np.array([False, True, False, False, True])


def made_up(mixed, unit=False):
    rng = np.random.default_rng(0)
    knots = [np.sort(rng.normal(size=7)), [0, 2, 3, 9], [-1, 1], np.sort(rng.normal(size=3)), [1]]
    widths = np.array([19] * 5 if mixed else [1, 9, 2, 1, 3], np.int32)
    offsets = np.cumsum([0, *map(len, knots)], dtype=np.int32)
    return Transform(
        CATEGORICAL,
        offsets,
        np.zeros(5, np.int32) if mixed else np.cumsum(widths, dtype=np.int32) - widths,
        widths,
        np.concatenate(knots),
        rng.normal(size=(offsets[-1], widths.max())),
        *rng.normal(size=(2, 5, widths.max())),
        np.array(unit),
    )


def rows(n_rows, blanks=0.1):
    rng = np.random.default_rng(1)
    values = np.where(CATEGORICAL, rng.integers(11, size=(n_rows, 5)), rng.normal(size=(n_rows, 5)))
    values[:, 1:][rng.random((n_rows, 4)) < blanks] = np.nan
    return values


def by_hand(transform, cells):
    length, point = 0.0, np.zeros(transform.width)
    for cell, categorical in zip(cells, transform.categorical, strict=True):
        length += 0.0 if categorical or np.isnan(cell) else cell * cell
    for column, cell in enumerate(cells):
        own = slice(*transform.offsets[column : column + 2])
        knots, lines = transform.knots[own].tolist(), transform.lines[own]
        if np.isnan(cell):
            line = transform.missing[column]
        elif transform.categorical[column]:
            line = lines[knots.index(cell)] if cell in knots else transform.unseen[column]
        else:
            x = cell / sqrt(length) if transform.unit else cell
            i = max([0, *(i for i, knot in enumerate(knots[:-1]) if knot <= x)])
            t = (x - knots[i]) / (knots[i + 1] - knots[i])
            line = lines[i] + t * (lines[i + 1] - lines[i])
        start, width = transform.starts[column], transform.widths[column]
        point[start : start + width] += line[:width]
    return point


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize("unit", [False, True])
def test_points_are_those_computed_by_hand_in_any_batch(mixed, unit):
    transform, values = made_up(mixed, unit), rows(30_000)
    values[:7, 0] = transform.knots[:7]
    transform.check(5)
    points = transform.apply(values)
    assert transform.by_column != mixed
    for row in [*range(200), *range(200, len(values), 499)]:
        assert points[row].tobytes() == by_hand(transform, values[row]).tobytes()
        assert points[row].tobytes() == transform.apply(values[row : row + 1]).tobytes()


def test_float32_gives_the_points_of_the_same_numbers():
    values, transform = rows(50).astype(np.float32), made_up(True)
    assert np.array_equal(transform.apply(values), transform.apply(values.astype(float)))


def test_no_value_overflows():
    transform = made_up(True)
    steep = replace(transform, knots=transform.knots * 1e-300, lines=transform.lines * 1e39)
    steep.check(5)
    points = steep.apply(np.array([[MAX_MAGNITUDE] * 5, [-MAX_MAGNITUDE] * 5]))
    assert 1e100 < abs(points).max() <= MAX_MAGNITUDE


def test_a_zero_vector_has_no_direction():
    values = rows(9)
    values[[4, 6]] = [0, 2, np.nan, 0, 1]
    with pytest.raises(Invalid, match="Query 4 is a zero vector"):
        made_up(True, unit=True).apply(values)


def test_parts_sum_to_the_distance_and_follow_their_weights():
    transform, values, weights = made_up(False), rows(40), np.array([4, 0, 1, 0.3, 2])
    points, weighted = transform.apply(values), transform.weighted(weights).apply(values)
    parts = transform.parts(points[0], points)
    found = Index.build(points, transform.space).nearest(points[:1], 40)
    assert parts.sum(axis=1)[found.indices[0]] == pytest.approx(found.distances[0])
    assert transform.parts(weighted[0], weighted) == pytest.approx(parts * weights)
    with pytest.raises(Invalid, match="mixes"):
        made_up(True).parts(np.zeros(19), np.zeros((1, 19)))


@pytest.mark.parametrize("weights", [[1] * 4, [1, 1, 1, 1, -1], [np.nan] * 5, [1e200] * 5])
def test_bad_weights_are_refused(weights):
    with pytest.raises(Invalid):
        made_up(False).weighted(np.array(weights))


@pytest.mark.parametrize("kept", [[2, 5, 9], [9, 0], [4]])
def test_recoding_keeps_the_points(kept):
    transform, values = made_up(True), rows(60)
    old, new = values.copy(), values.copy()
    new[:, 1] = np.arange(60) % len(kept)
    old[:, 1] = np.resize(kept, 60)
    recoded = transform.recoded(1, np.array(kept))
    recoded.check(5)
    assert np.array_equal(recoded.apply(new), transform.apply(old))


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("categorical", lambda a: ~a),
        ("offsets", lambda a: a + 1),
        ("offsets", lambda a: a[[0, 2, 1, 3, 4, 5]]),
        ("offsets", lambda a: a.astype(np.int64)),
        ("starts", lambda a: a - 1),
        ("starts", lambda a: a + (2**31 - 20)),
        ("widths", lambda a: a + 1),
        ("widths", lambda a: a * 0),
        ("knots", lambda a: a * 0),
        ("knots", lambda a: a[1:]),
        ("knots", lambda a: a.tolist()),
        ("lines", lambda a: a * np.nan),
        ("lines", lambda a: a[0]),
        ("missing", lambda a: a[1:]),
        ("unseen", lambda a: a * 1e200),
        ("unit", lambda a: np.array([a, a])),
    ],
)
def test_inconsistent_arrays_are_refused(name, spoil):
    transform = made_up(False)
    with pytest.raises(Invalid, match="learned distance"):
        replace(transform, **{name: spoil(getattr(transform, name))}).check(5)


@pytest.mark.parametrize("mixed", [False, True])
def test_inverting_finds_rows_with_those_points(mixed):
    transform, values = made_up(mixed), rows(40, blanks=0)
    values[:, [0, 2, 3]] = values[:, [0, 2, 3]].clip(*transform.knots[[13, 15]]).clip(-0.5, 0.3)
    points, start = transform.apply(values), values.copy()
    start[:, [0, 2]] += 0.05
    found = invert(transform, points, start)
    assert abs(transform.apply(start) - points).max() > 0.05
    assert transform.apply(found) == pytest.approx(points, abs=1e-3)


def test_inverting_keeps_discrete_cells_discrete():
    transform, start = made_up(True), rows(40, blanks=0)
    start[:, 2] = 0
    points = np.random.default_rng(2).normal(0, 3, (40, 19))
    found = invert(transform, points, start, booleans=np.arange(5) == 2)
    assert set(found[:, 2]) == {0, 1}
    assert (np.isin(found[:, 1], [0, 2, 3, 9]) | (found[:, 1] == start[:, 1])).all()
