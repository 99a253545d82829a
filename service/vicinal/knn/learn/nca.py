"""Goldberger, Roweis, Hinton and Salakhutdinov, "Neighbourhood components analysis", NIPS 2004.

It is trained on small batches and with the plain distance, as in Ye, Yin, Zhan and Chao,
"Revisiting nearest neighbor for tabular data" (2024), so its cost hardly grows with the rows.
Two penalties fade as the rows grow: decay of each weight, and a concave one on each column's size,
which switches noise off (Yuan and Lin 2006; Candès, Wakin and Boyd 2008).
"""

from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Matrix, Vector, frozen
from vicinal.knn.learn.basis import Basis
from vicinal.knn.learn.descent import Batch, Descent, descend, locate
from vicinal.knn.learn.product import TILE_COLUMNS, TILE_ROWS, SingleMatrix, rounded_up
from vicinal.knn.learn.transform import Transform
from vicinal.knn.progress import Progress, batches_of

# A batch is a small share of the rows, which keeps a fit from leaning on single neighbors.
_BATCH_SHARE, _MIN_BATCH, _MAX_BATCH = 0.12, 64, 736
# In multiplications. These bound the batch and the steps where the columns are many.
_MAX_STEP_WORK, _MAX_WORK = 6e7, 5e10
_STEPS_A_REPORT = 10
_RATE, _BEND_RATE = 0.08, 0.3
_DECAY, _BEND_DECAY, _CATEGORY_DECAY = 0.08, 4.0, 1.0
_SPARSITY, _KNEE = 0.8, 0.15
# Added to the right class's share, so that a row deep in another class stops pulling.
_DOUBT = 0.01
# How far points start from their centre. With many columns, near and far rows differ less.
_MIN_RADIUS, _MAX_RADIUS = 2.0, 8.0
_MAX_WIDTH, _MIN_WIDTH = 128, 32
_AXIS_ROWS = 2048


class _Map(NamedTuple):
    weights: Matrix  # (n_lines, the widest run)
    starts: Ints  # by column
    widths: Ints
    by_column: bool

    @property
    def width(self) -> int:
        return int((self.starts + self.widths).max())


def fit(
    basis: Basis,
    by_column: bool,
    rows: Ints,
    labels: Ints,
    row_weights: Vector,
    rng: np.random.Generator,
    progress: Progress,
) -> Transform:
    """Fit to some rows of the basis's sample. `labels` and `row_weights` are of all of it."""
    n_classes = len(np.unique(labels[rows]))
    start = _scaled(basis, rows, labels, n_classes, rng)
    if not by_column:
        some = rng.permutation(rows)[:_AXIS_ROWS]
        start = _mixed(
            basis, start, _begin(basis, start, len(rows), labels, row_weights), some, rng
        )
    descent = _begin(basis, start, len(rows), labels, row_weights)
    size, n_steps = _schedule(len(rows), n_classes, start, len(basis.features.source))
    batch = _batch(basis, size, start, size)
    drawn = _draw(rows, labels, size, n_steps, 4 if n_classes > size / 8 else 1, rng)
    for first, last, part in batches_of(n_steps, _STEPS_A_REPORT, progress):
        descend(basis.features, descent, batch, drawn[first:last], first, n_steps)
        part(1.0)
    weights = descent.weights[: len(start.weights), : start.weights.shape[1]]
    return basis.transform(weights.astype(np.float64), start.starts, start.widths)


def _schedule(n_rows: int, n_classes: int, start: _Map, n_ramps: int) -> tuple[int, int]:
    """The rows of a batch, and the number of steps."""

    def work(size: int) -> int:
        return size * start.width * (size + (0 if start.by_column else n_ramps))

    size = min(max(int(_BATCH_SHARE * n_rows), 4 * n_classes, _MIN_BATCH), _MAX_BATCH)
    # An odd number of tiles keeps a column of the pairs from crowding one set of the cache.
    size = (size // TILE_COLUMNS | 1) * TILE_COLUMNS if size > 256 else size
    while size >= 2 * _MIN_BATCH and work(size) > _MAX_STEP_WORK:
        size -= _MIN_BATCH
    n_steps = max(min(500, 80_000 // size), 200, n_rows // 60)
    most = int(_MAX_WORK / work(size) / (4 if start.by_column else 1))
    return min(size, n_rows), min(n_steps, max(most, 100))


def _scaled(
    basis: Basis, rows: Ints, labels: Ints, n_classes: int, rng: np.random.Generator
) -> _Map:
    """Numbers as they are scaled, and categories by their classes (Stanfill and Waltz 1986)."""
    features, n_knots = basis.features, np.array([len(knots) for knots in basis.knots])
    widths = np.clip(np.minimum(n_knots, n_classes - 1), 1, 1 + basis.categorical).astype(np.int32)
    weights = np.zeros((len(features.column), widths.max()))
    weights[basis.first_line[~basis.categorical], 0] = 1
    marks = rng.standard_normal((labels.max() + 1, widths.max()))[labels[rows]]
    marks = (marks - marks.mean(axis=0)) / (marks.std(axis=0) + 1e-9)
    for place, column in enumerate(np.flatnonzero(basis.categorical)):
        first, last = basis.first_line[column], basis.last_line[column]
        lines = features.categories[rows, place] - first
        counts = np.bincount(lines, minlength=last - first)
        for at in range(widths[column]):
            # Categories that start together stay together, though they may matter in pairs.
            jitter = 0.2 * counts * rng.standard_normal(last - first)
            sums = np.bincount(lines, marks[:, at], last - first)
            weights[first:last, at] = (3 * sums + jitter) / (counts + 20)
    # So does a blank that tells, in a column whose numbers do not.
    weights[basis.last_line[basis.blank & ~basis.categorical] - 1, 0] = 0.5
    radius = np.clip(0.4 * len(widths) ** 0.5, _MIN_RADIUS, _MAX_RADIUS)
    weights *= radius / np.sqrt(np.sum(features.variance[:, None] * weights**2) + 1e-9)
    return _Map(weights, np.cumsum(widths, dtype=np.int32) - widths, widths, True)


def _mixed(
    basis: Basis, apart: _Map, descent: Descent, rows: Ints, rng: np.random.Generator
) -> _Map:
    """The same points as a full map, on their principal axes if they have too many."""
    n_columns, n_axes = len(basis.knots), apart.width
    width = min(
        n_axes, int(np.clip(n_columns // 3 // TILE_COLUMNS * TILE_COLUMNS, _MIN_WIDTH, _MAX_WIDTH))
    )
    turn = np.eye(n_axes, width)
    if width < n_axes:
        batch = _batch(basis, len(rows), apart, 0)
        locate(basis.features, descent, rows, batch)
        points = batch.points[: len(rows), :n_axes]
        points -= points.mean(axis=0)
        turn = rng.standard_normal((n_axes, width))
        for _ in range(3):
            turn = np.linalg.qr(points.T @ (points @ turn.astype(np.float32)))[0]
    starts = apart.starts[basis.features.column]
    weights = np.zeros((len(starts), width))
    for at, along in enumerate(apart.weights.T):
        weights += along[:, None] * turn[np.minimum(starts + at, n_axes - 1)]
    return _Map(weights, np.zeros(n_columns, np.int32), np.full(n_columns, width, np.int32), False)


def _begin(basis: Basis, start: _Map, n_rows: int, labels: Ints, row_weights: Vector) -> Descent:
    (n_lines, widest), column = start.weights.shape, basis.features.column
    room = widest if start.by_column else rounded_up(widest, TILE_COLUMNS)
    weights, gradient, mean, power = (
        _aligned(rounded_up(n_lines, TILE_ROWS), room) for _ in "wgmp"
    )
    weights[:n_lines, :widest] = start.weights
    decay = np.select(
        [basis.bends, basis.categorical[column]], [_BEND_DECAY, _CATEGORY_DECAY], _DECAY
    )
    # A coordinate of a map takes a step from every column, so each must be shorter.
    rate = _RATE * (1 if start.by_column else min(1, 24 / len(basis.knots)))
    return Descent(
        labels=frozen(labels),
        row_weights=frozen(row_weights.astype(np.float32)),
        by_column=start.by_column,
        starts=frozen(start.starts[column]),
        widths=frozen(start.widths[column]),
        decay=frozen((decay / n_rows).astype(np.float32)),
        rates=frozen((rate * np.where(basis.bends, _BEND_RATE, 1)).astype(np.float32)),
        sparsity=_SPARSITY / n_rows**0.5 * min(1, 64 / len(basis.knots)),
        knee=_KNEE,
        doubt=_DOUBT,
        weights=weights,
        gradient=gradient,
        mean=mean,
        power=power,
        sizes=np.zeros(len(basis.knots), np.float32),
    )


def _draw(
    rows: Ints, labels: Ints, size: int, n_steps: int, run: int, rng: np.random.Generator
) -> IntMatrix:
    """Each step's rows, none twice in a step. They come in runs of one class, to have company."""
    passes, a_pass = [], len(rows) // size
    for _ in range(-(-n_steps // a_pass)):
        order = rng.permutation(rows)
        if run > 1:
            order = order[np.argsort(labels[order], kind="stable")]
            keys = rng.random(len(rows) // run + 1).repeat(run)[: len(rows)]
            order = order[np.argsort(keys, kind="stable")]
        passes.append(order[: a_pass * size].reshape(a_pass, size))
    return np.vstack(passes)[:n_steps]


def _batch(basis: Basis, size: int, start: _Map, n_paired: int) -> Batch:
    n, n_axes = rounded_up(size, TILE_COLUMNS), rounded_up(start.width, TILE_ROWS)
    n_ramps = rounded_up(len(basis.features.source), TILE_ROWS)
    return Batch(
        positions=_aligned(basis.features.positions.shape[1], n),
        ramps=_aligned(n_ramps, n),
        turned=_aligned(0 if start.by_column else n_axes, n_ramps),
        axes=_aligned(n_axes, n),
        pulls=_aligned(n_axes, n),
        points=_aligned(n, rounded_up(start.width, TILE_COLUMNS)),
        pairs=_aligned(rounded_up(n_paired, TILE_COLUMNS), n),
        labels=np.zeros(n, np.int32),
        norms=_aligned(1, n)[0],
        total=_aligned(1, n)[0],
        own=_aligned(1, n)[0],
    )


def _aligned(n_rows: int, n_columns: int) -> SingleMatrix:
    """Zeros that begin on a cache line, so that no vector straddles two."""
    room = np.zeros(n_rows * n_columns + 16, np.float32)
    first = -room.ctypes.data % 64 // 4
    return room[first : first + n_rows * n_columns].reshape(n_rows, n_columns)
