"""A plane in which neighbors stay neighbors, for looking at wide data. It never sees a label.

Rows are drawn to their nearest rows, and pushed from rows taken at random, under the Cauchy kernel
that t-SNE and UMAP use. Each round moves every row by where the others were before it, and the
random rows come from a hash. So one seed gives one layout, however many threads work on it.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from vicinal.knn.compiled import Ints, Longs, Matrix, Out, Singles, frozen, kernel
from vicinal.knn.progress import Progress, batches_of, stage
from vicinal.knn.search import Index
from vicinal.knn.threads import spread

N_NEIGHBORS = 10

_N_ROUNDS, _N_PUSHES, _GRAIN = 1000, 12, 2048
# For the first share of the rounds the push is weak, so that groups gather and are not torn.
_EARLY, _EARLY_PUSH, _PUSH, _MAX_FORCE = 0.25, 2.0, 16.0, 4.0
_N_SAMPLED, _CELLS_AT_ONCE, _FIRST_SPREAD = 2000, 2**21, 10.0


class _Graph(NamedTuple):
    """Each row's nearest rows, and the rows that it is among the nearest of."""

    starts: Longs
    others: Ints


def lay_out(index: Index, seed: int, progress: Progress) -> Matrix:
    """A place for each row."""
    rng = np.random.default_rng(seed)
    if len(index) == 1:
        return np.zeros((1, 2))
    graph = _graph_of(index, stage(progress, 0, 0.5))
    places = _first_places(index, rng)
    moved, salts = np.empty_like(places), rng.integers(2**62, size=_N_ROUNDS).tolist()
    for number, _, part in batches_of(_N_ROUNDS, 1, stage(progress, 0.5, 1)):
        done = number / _N_ROUNDS
        how = (_EARLY_PUSH if done < _EARLY else _PUSH), 1 - done, salts[number]

        def move(start: int, stop: int, how: tuple[float, float, int] = how) -> None:
            _move(graph, places, start, stop, *how, moved)

        spread(move, len(places), _GRAIN, part)
        places[:] = moved
    return np.asarray(places - np.median(places, axis=0), np.float64)


def _graph_of(index: Index, progress: Progress) -> _Graph:
    nearest = index.nearest_others(min(N_NEIGHBORS, len(index) - 1), progress).indices
    starts, shape = np.arange(0, nearest.size + 1, nearest.shape[1]), (len(index), len(index))
    links = csr_array((np.ones(nearest.size, bool), nearest.ravel(), starts), shape)
    links = (links + links.T).tocsr()
    return _Graph(frozen(links.indptr.astype(np.int64)), frozen(links.indices.astype(np.int32)))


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
    start: int,
    stop: int,
    push: float,
    rate: float,
    salt: int,
    moved: Out[Singles],
) -> None:
    for row in range(start, stop):
        x, y, first, last = places[row, 0], places[row, 1], graph.starts[row], graph.starts[row + 1]
        pull_x = pull_y = push_x = push_y = 0.0
        for other in graph.others[first:last]:
            dx, dy = places[other, 0] - x, places[other, 1] - y
            force = 1 / (1 + dx * dx + dy * dy)
            pull_x, pull_y = pull_x + force * dx, pull_y + force * dy
        state = np.uint64(salt + row) * np.uint64(0x9E3779B97F4A7C15)
        for _ in range(_N_PUSHES):
            state = (state ^ (state >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
            other = ((state >> np.uint64(32)) * np.uint64(len(places))) >> np.uint64(32)
            dx, dy = x - places[other, 0], y - places[other, 1]
            square = dx * dx + dy * dy
            force = min(1 / ((0.1 + square) * (1 + square)), _MAX_FORCE)
            push_x, push_y = push_x + force * dx, push_y + force * dy
        pulling, pushing = rate / (last - first), rate * push / _N_PUSHES
        moved[row, 0] = x + pulling * pull_x + pushing * push_x
        moved[row, 1] = y + pulling * pull_y + pushing * push_y
