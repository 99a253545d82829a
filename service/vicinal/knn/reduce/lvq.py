"""Seo and Obermayer, "Soft learning vector quantization", Neural Computation 15 (2003).

A softmax of negative distances shares each row among the prototypes near it, and Adam raises the
log of the share that goes to the row's own class. The softmax's width and the step are multiples
of lengths found in the rows, so their units make no difference.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Mask, Matrix, Out, Vector, frozen, inline, kernel
from vicinal.knn.progress import Progress, batches_of, stage
from vicinal.knn.reduce.kmeans import Prototypes, onto_sphere
from vicinal.knn.search import Index, Space
from vicinal.knn.search.gather import eight_distances
from vicinal.knn.search.lanes import LANES, store
from vicinal.knn.search.space import Rows
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule

_N_STEPS = 1500
_STEPS_A_SEARCH = 20
_BATCH_ROWS = 256
_N_NEAR = 2 * LANES
_SAMPLED_ROWS = 5000
_WIDTH = 0.5
# A wide softmax finds the layout, and a narrower one then places the boundary as 1-NN will see it.
_NARROWING = 1 / 3
_STEP = 0.08
# Added to the right class's share, so that a row deep in another class stops pulling.
_DOUBT = 0.01
_NEGLIGIBLE = 1e-5
_MOMENTUM, _MEMORY = 0.9, 0.99

# Moves each point to the nearest place that a row can have, where not all can.
Settle = Callable[[Matrix], Matrix]


class _Descent(NamedTuple):
    points: Out[Matrix]
    labels: Ints
    steps: Vector  # by column; 0 where it is discrete
    width: float
    unit: float  # of the gradient, which keeps its square within float64
    gradient: Out[Matrix]
    mean: Out[Matrix]
    power: Out[Matrix]
    shares: Out[Vector]


def lvq(
    training: TrainingSet,
    start: Prototypes,
    discrete: Mask,
    rng: np.random.Generator,
    progress: Progress,
    settle: Settle | None = None,
) -> Prototypes:
    """Move the prototypes to lower the 1-NN error, or return `start` if that does not."""
    space = training.space.of_points()
    if len(np.unique(start.labels)) == 1 or discrete.all():
        return start
    sample = training.index.points(rng.integers(len(training), size=_SAMPLED_ROWS, dtype=np.int32))
    descent = _begin(start, sample, space, discrete)
    if not descent.width:
        return start
    batch = max(_BATCH_ROWS, len(start.labels) // 4)
    for first, last, part in batches_of(_N_STEPS, _STEPS_A_SEARCH, stage(progress, 0, 0.9)):
        rows = rng.integers(len(training), size=(last - first) * batch, dtype=np.int32)
        queries, k = training.index.points(rows), min(_N_NEAR, len(start.labels))
        near = Index.build(descent.points, space).nearest(queries, k, part).indices
        near = np.pad(near, [(0, 0), (0, _N_NEAR - k)])
        prototypes = space.rows(descent.points)
        narrowed = descent._replace(width=descent.width * _NARROWING ** (first / _N_STEPS))
        _descend(narrowed, prototypes, queries, training.labels[rows], near, k, first, batch)
        descent.points[:] = onto_sphere(descent.points, space, start.points)
        if settle:
            descent.points[:] = settle(descent.points)
    moved = Prototypes(descent.points, start.labels)
    before = _n_wrong(training, start, stage(progress, 0.9, 0.95))
    return moved if _n_wrong(training, moved, stage(progress, 0.95, 1)) <= before else start


def _begin(start: Prototypes, sample: Matrix, space: Space, discrete: Mask) -> _Descent:
    """Take the scale from how far rows typically are from their second-nearest prototype."""
    seconds = Index.build(start.points, space).nearest(sample, 2).distances[:, 1] / space.factor
    typical = float(np.median(seconds))
    n_columns = sample.shape[1]
    per_column = typical / n_columns if space.manhattan else float(np.sqrt(typical / n_columns))
    return _Descent(
        start.points.copy(),
        frozen(start.labels),
        steps=frozen(np.where(discrete, 0.0, _STEP * per_column)),
        width=_WIDTH * typical * (0.5 if space.manhattan else 1.0),
        unit=per_column,
        gradient=np.zeros_like(start.points),
        mean=np.zeros_like(start.points),
        power=np.zeros_like(start.points),
        shares=np.empty(_N_NEAR),
    )


def _n_wrong(training: TrainingSet, prototypes: Prototypes, progress: Progress) -> int:
    fitted = TrainingSet.of_points(*prototypes, training.n_classes, training.space)
    winners = fitted.classify(training.index.points(), VoteRule(), progress).winners
    return int(np.count_nonzero(winners != training.labels))


@inline
def _pull(
    descent: _Descent, prototypes: Rows, query: Vector, label: int, near: Ints, k: int
) -> None:
    """Add one row's part of the gradient."""
    shares = descent.shares
    for first in range(0, k, LANES):
        store(shares, (first,), eight_distances(prototypes, near[first:], query))
    least, total, own = np.inf, 0.0, 0.0
    for rank in range(k):
        least = min(least, shares[rank])
    for rank in range(k):
        shares[rank] = np.exp((least - shares[rank]) / descent.width)
        total += shares[rank]
        own += shares[rank] * (descent.labels[near[rank]] == label)
    for rank in range(k):
        point, gradient = descent.points[near[rank]], descent.gradient[near[rank]]
        is_own = descent.labels[near[rank]] == label
        pull = shares[rank] * (is_own - own / total) / (own + _DOUBT * total)
        if abs(pull) < _NEGLIGIBLE:
            continue
        if prototypes.space.manhattan:
            for column in range(len(query)):
                gradient[column] += pull * np.sign(query[column] - point[column])
        else:
            pull /= descent.unit
            for column in range(len(query)):
                gradient[column] += pull * (query[column] - point[column])


@inline
def _adam(descent: _Descent, step: int) -> None:
    """One step, of a length that falls to 0 along a cosine."""
    rate = (1 + np.cos(np.pi * step / _N_STEPS)) / 2
    rate *= np.sqrt(1 - _MEMORY ** (step + 1.0)) / (1 - _MOMENTUM ** (step + 1.0))
    for row in range(len(descent.points)):
        point, gradient = descent.points[row], descent.gradient[row]
        mean, power = descent.mean[row], descent.power[row]
        for column in range(len(point)):
            mean[column] += (1 - _MOMENTUM) * (gradient[column] - mean[column])
            power[column] += (1 - _MEMORY) * (gradient[column] ** 2 - power[column])
            direction = mean[column] / (np.sqrt(power[column]) + _NEGLIGIBLE)
            point[column] += rate * descent.steps[column] * direction
            gradient[column] = 0.0


@kernel
def _descend(
    descent: _Descent,
    prototypes: Rows,
    queries: Matrix,
    labels: Ints,
    near: IntMatrix,
    k: int,
    first_step: int,
    batch: int,
) -> None:
    """`prototypes` is a view of `descent.points`, and so moves with it."""
    for row in range(len(queries)):
        _pull(descent, prototypes, queries[row], labels[row], near[row], k)
        if (row + 1) % batch == 0:
            _adam(descent, first_step + row // batch)
