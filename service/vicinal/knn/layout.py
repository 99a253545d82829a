"""A plane in which neighbors stay neighbors, for looking at wide data. It never sees a label.

Rows are drawn to their nearest rows, and pushed from rows taken at random, under the Cauchy kernel
that t-SNE and UMAP use. Each round moves every row by where the others were before it, and the
random rows are a run, which a hash picks, from a sample that is drawn for the round.
So one seed gives one layout, however many threads work on it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from vicinal.knn.compiled import Ints, Longs, Matrix, Out, Singles, frozen, kernel
from vicinal.knn.progress import Progress, batches_of, stage
from vicinal.knn.search import Index
from vicinal.knn.search.lanes import (
    LANES,
    gather,
    lane_sum,
    lanes_in_use,
    lesser,
    load,
    splat,
    where,
)
from vicinal.knn.threads import spread

N_NEIGHBORS = 10

_N_ROUNDS, _N_PUSHES, _GRAIN = 1000, 2 * LANES, 4096
_N_PUSHERS = 4096
# For the first share of the rounds the push is weak, so that groups gather and are not torn.
_EARLY, _EARLY_PUSH, _PUSH, _MAX_FORCE = 0.25, 2.0, 16.0, 4.0
_N_SAMPLED, _CELLS_AT_ONCE, _FIRST_SPREAD = 2000, 2**21, 10.0


class _Graph(NamedTuple):
    """Each row's nearest rows, and the rows that it is among the nearest of."""

    starts: Longs
    others: Ints  # padded


def lay_out(index: Index, seed: int, progress: Progress) -> Matrix:
    """A place for each row."""
    rng = np.random.default_rng(seed)
    if len(index) == 1:
        return np.zeros((1, 2))
    graph = _graph_of(index, stage(progress, 0, 0.5))
    places = _first_places(index, rng)
    moved, n_pushers = np.empty_like(places), min(len(places), _N_PUSHERS) + _N_PUSHES
    for number, _, part in batches_of(_N_ROUNDS, 1, stage(progress, 0.5, 1)):
        done = number / _N_ROUNDS
        pushers = places.take(rng.integers(len(places), size=n_pushers), axis=0).T.copy()
        how = (_EARLY_PUSH if done < _EARLY else _PUSH), 1 - done, int(rng.integers(2**62))
        spread(partial(_move, graph, places, pushers, *how, moved), len(places), _GRAIN, part)
        places, moved = moved, places
    return np.asarray(places - np.median(places, axis=0), np.float64)


def _graph_of(index: Index, progress: Progress) -> _Graph:
    nearest = index.nearest_others(min(N_NEIGHBORS, len(index) - 1), progress).indices
    starts, shape = np.arange(0, nearest.size + 1, nearest.shape[1]), (len(index), len(index))
    links = csr_array((np.ones(nearest.size, bool), nearest.ravel(), starts), shape)
    links = (links + links.T).tocsr()
    others = np.pad(links.indices.astype(np.int32), (0, LANES))
    return _Graph(frozen(links.indptr.astype(np.int64)), frozen(others))


def _first_places(index: Index, rng: np.random.Generator) -> Singles:
    """The first two principal components, which keep the groups in their rough order."""
    is_categorical = index.space.categorical
    chosen = np.sort(rng.choice(len(index), min(len(index), _N_SAMPLED), replace=False))
    usual = np.median(sample := index.points(chosen.astype(np.int32)), axis=0)

    def offsets(points: Matrix) -> Matrix:
        """A category counts by whether it is the usual one."""
        return np.where(is_categorical, points != usual, points - usual)

    unit = np.abs(sample := offsets(sample)).max() or 1.0
    sample = sample / unit - (sample / unit).mean(axis=0)
    axes = rng.normal(size=(sample.shape[1], 2))
    for _ in range(20):
        axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
    places, step = np.zeros((len(index), 2)), 1 + _CELLS_AT_ONCE // sample.shape[1]
    for start in range(0, len(index), step):
        rows = np.arange(start, min(start + step, len(index)), dtype=np.int32)
        places[rows, : axes.shape[1]] = offsets(index.points(rows)) / unit @ axes
    places -= np.median(places, axis=0)
    places = np.clip(places / (np.quantile(np.abs(places), 0.8) or 1.0), -3, 3)
    return np.asarray(_FIRST_SPREAD * places + rng.normal(0, 0.01, places.shape), np.float32)


@kernel
def _move(
    graph: _Graph,
    places: Singles,
    pushers: Singles,
    push: float,
    rate: float,
    salt: int,
    moved: Out[Singles],
    start: int,
    stop: int,
) -> None:
    n_runs = np.uint64(pushers.shape[1] - _N_PUSHES)
    for row in range(start, stop):
        x, y, first, last = places[row, 0], places[row, 1], graph.starts[row], graph.starts[row + 1]
        pull_x = pull_y = push_x = push_y = splat(0.0)
        for at in range(first, last, LANES):
            others, in_use = graph.others[at:], lanes_in_use(at, last)
            dx, dy = gather(places, others, 0) - x, gather(places, others, 1) - y
            force = where(in_use, 1.0 / (1.0 + dx * dx + dy * dy), 0.0)
            pull_x, pull_y = pull_x + force * dx, pull_y + force * dy
        state = np.uint64(salt + row) * np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
        run = np.int64(((state >> np.uint64(32)) * n_runs) >> np.uint64(32))
        for at in range(run, run + _N_PUSHES, LANES):
            dx, dy = x - load(pushers, (0, at)), y - load(pushers, (1, at))
            square = dx * dx + dy * dy
            force = lesser(1.0 / ((0.1 + square) * (1.0 + square)), _MAX_FORCE)
            push_x, push_y = push_x + force * dx, push_y + force * dy
        pulling, pushing = rate / (last - first), rate * push / _N_PUSHES
        moved[row, 0] = x + lane_sum(pulling * pull_x + pushing * push_x)
        moved[row, 1] = y + lane_sum(pulling * pull_y + pushing * push_y)
