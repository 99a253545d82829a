"""Goldberger, Roweis, Hinton and Salakhutdinov, "Neighbourhood components analysis", NIPS 2004.

It is trained on small batches and with the plain distance, as in Ye, Yin, Zhan and Chao,
"Revisiting nearest neighbor for tabular data" (2024), so its cost hardly grows with the rows.
"""

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Matrix, Vector, frozen
from vicinal.knn.learn.basis import Basis
from vicinal.knn.learn.descent import Batch, Descent, descend, locate
from vicinal.knn.learn.product import TILE_COLUMNS, TILE_ROWS, SingleMatrix, rounded_up
from vicinal.knn.learn.transform import Transform
from vicinal.knn.progress import Progress, batches_of

P = dict(
    batch=480,
    frac=0.5,
    steps=200,
    rate=0.05,
    crate=0.05,
    brate=0.5,
    decay=1.0,
    bdecay=4.0,
    cdecay=2.0,
    sparsity=0.05,
    knee=1.0,
    doubt=0.01,
    radius=2.0,
    anchor=0.0,
    width=32,
    wwidth=128,
    noise=0.05,
)


def fit(
    basis: Basis,
    by_column: bool,
    rows: Ints,
    labels: Ints,
    row_weights: Vector,
    rng: np.random.Generator,
    progress: Progress,
) -> Transform:
    """Fit to some rows of the basis's sample. `labels` and `row_weights` are of the whole sample."""
    n_columns, column, n_rows = len(basis.knots), basis.features.column, len(rows)
    n_classes = len(np.unique(labels[rows]))
    sizes = np.array([len(knots) for knots in basis.knots])
    widths = np.where(basis.categorical, np.clip(np.minimum(sizes, n_classes) - 1, 1, 2), 1).astype(
        np.int32
    )
    starts = np.cumsum(widths, dtype=np.int32) - widths
    weights = _start(basis, widths, rows, labels, rng)
    size = min(P["batch"], max(min(n_rows, 64), int(n_rows * P["frac"])))
    n_steps = P["steps"]

    def begin(by_column, weights, starts, widths):
        width = int((starts + widths).max())
        padded = np.zeros(
            (
                rounded_up(len(weights) + 1, TILE_ROWS),
                weights.shape[1] if by_column else rounded_up(width, TILE_COLUMNS),
            ),
            "f4",
        )
        padded[: len(weights), : weights.shape[1]] = weights
        decay = (
            np.where(
                basis.bends,
                P["bdecay"],
                np.where(basis.categorical[column], P["cdecay"], P["decay"]),
            )
            / n_rows
        )
        rates = np.where(basis.bends, P["brate"], 1.0) * (
            P["crate"] if by_column else P["rate"] * min(1, 32 / n_columns) ** 0.5
        )
        return Descent(
            frozen(labels),
            frozen(row_weights.astype("f4")),
            by_column,
            frozen(starts[column]),
            frozen(widths[column]),
            frozen(decay.astype("f4")),
            frozen(rates.astype("f4")),
            P["sparsity"] / n_rows**0.5,
            P["knee"],
            P["doubt"],
            frozen(padded * np.float32(P["anchor"])),
            padded,
            *(np.zeros_like(padded) for _ in range(3)),
            np.zeros(n_columns, "f4"),
        )

    weights *= P["radius"] / np.sqrt(max(1e-9, basis.features.variance @ (weights**2).sum(axis=1)))
    if not by_column:
        total = int(widths.sum())
        width = min(total, P["width"] if n_columns <= 64 else P["wwidth"])
        turn = np.eye(total, width)
        if width < total:
            some = rng.permutation(rows)[:2048]
            batch = _batch(basis, len(some), total, True, pairs=False)
            locate(basis.features, begin(True, weights, starts, widths), some, batch)
            points = batch.points[: len(some), :total]
            points = points - points.mean(axis=0)
            turn = rng.standard_normal((total, width), "f4")
            for _ in range(3):
                turn = np.linalg.qr(points.T @ (points @ turn))[0]
        weights = sum(
            weights[:, [n]] * turn[np.minimum(starts[column] + n, total - 1)]
            for n in range(weights.shape[1])
        )
        starts, widths = np.zeros(n_columns, np.int32), np.full(n_columns, width, np.int32)
    descent = begin(by_column, weights, starts, widths)
    batch = _batch(basis, size, int((starts + widths).max()), by_column)
    drawn = _draw(rows, labels, size, n_steps, 4 if n_classes > size / 8 else 1, rng)
    for first, last, part in batches_of(n_steps, 10, progress):
        descend(basis.features, descent, batch, drawn[first:last], first, n_steps)
        part(1.0)
    return basis.transform(
        descent.weights[: len(column), : widths.max()].astype(float), starts, widths
    )


def _start(
    basis: Basis, widths: Ints, rows: Ints, labels: Ints, rng: np.random.Generator
) -> Matrix:
    """Numbers start as they are scaled, and categories by their classes (Stanfill and Waltz 1986)."""
    features, widest = basis.features, int(widths.max())
    weights = np.zeros((len(features.column), widest))
    weights[basis.first_line[~basis.categorical], 0] = 1
    marks = rng.standard_normal((labels.max() + 1, widest))[labels[rows]]
    marks = (marks - marks.mean(axis=0)) / (marks.std(axis=0) + 1e-9)
    for place, column in enumerate(np.flatnonzero(basis.categorical)):
        first, last = basis.first_line[column], basis.last_line[column]
        lines = features.categories[rows, place] - first
        counts = np.bincount(lines, minlength=last - first)
        for at in range(widths[column]):
            sums = np.bincount(lines, marks[:, at], last - first)
            weights[first:last, at] = (
                3 * sums + 0.2 * counts * rng.standard_normal(last - first)
            ) / (counts + 20)
    return weights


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


def _batch(basis: Basis, size: int, width: int, by_column: bool, pairs: bool = True) -> Batch:
    n, n_axes = rounded_up(size, TILE_COLUMNS), rounded_up(width, TILE_ROWS)
    n_ramps = rounded_up(len(basis.features.source), TILE_ROWS)
    return Batch(
        positions=_aligned(basis.features.positions.shape[1], n),
        ramps=_aligned(n_ramps, n),
        turned=_aligned(0 if by_column else n_axes, n_ramps),
        axes=_aligned(n_axes, n),
        pulls=_aligned(n_axes, n),
        points=_aligned(n, rounded_up(width, TILE_COLUMNS)),
        pairs=_aligned(n if pairs else 0, n),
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
