"""Lloyd, "Least squares quantization in PCM", IEEE Trans. Information Theory 28 (1982), within
each class. Far rows are likelier starts, as in Arthur and Vassilvitskii's k-means++ (2007).
"""

import heapq
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from vicinal.errors import Invalid
from vicinal.knn.compiled import Ints, Mask, Matrix, Vector
from vicinal.knn.progress import Progress, batches_of, stage
from vicinal.knn.search import Index, Space
from vicinal.knn.training import TrainingSet

_MAX_ROUNDS = 20


class Prototypes(NamedTuple):
    points: Matrix
    labels: Ints


def check_size(size: int, n_classes: int, n_rows: int) -> None:
    if not n_classes <= size <= n_rows:
        raise Invalid(
            f"size is {size}, but it must lie between the {n_classes} classes, "
            f"which each get a prototype, and the {n_rows} rows."
        )


def kmeans(
    training: TrainingSet, size: int, discrete: Mask, rng: np.random.Generator, progress: Progress
) -> Prototypes:
    """`size` centres, in the order of their classes. A `discrete` column takes its mode."""
    counts = np.bincount(training.labels)
    check_size(size, int(np.count_nonzero(counts)), len(training))
    shares, space = _shares(counts.tolist(), size), training.space.of_points()
    by_class, stops = training.labels.argsort(kind="stable").astype(np.int32), counts.cumsum()
    centres = []
    for label in np.flatnonzero(counts):
        start, stop = stops[label] - counts[label], stops[label]
        points = training.index.points(by_class[start:stop])
        part = stage(progress, start / len(training), stop / len(training))
        starts = _starts(points, shares[label], space, rng, stage(part, 0, 0.3))
        centres.append(_lloyd(points, starts, space, discrete, stage(part, 0.3, 1)))
    return Prototypes(np.vstack(centres), np.arange(len(shares), dtype=np.int32).repeat(shares))


def onto_sphere(points: Matrix, space: Space, otherwise: Matrix) -> Matrix:
    """Under cosine, the unit vectors of these points, or of `otherwise` where one is zero."""
    if space.factor == 1:
        return points
    numeric = ~space.categorical
    lengths = np.sqrt(np.square(points[:, numeric]).sum(axis=1, keepdims=True))
    units = points / np.where(numeric & (lengths > 0), lengths, 1.0)
    return np.where(lengths > 0, units, otherwise)


def _shares(counts: list[int], size: int) -> list[int]:
    """One for each class, and the rest in proportion to its rows (Sainte-Laguë)."""
    shares = [min(count, 1) for count in counts]
    claims = [(1.5 / count, label) for label, count in enumerate(counts) if count > 1]
    heapq.heapify(claims)
    for _ in range(size - sum(shares)):
        _, label = heapq.heappop(claims)
        shares[label] += 1
        if shares[label] < counts[label]:
            heapq.heappush(claims, ((shares[label] + 0.5) / counts[label], label))
    return shares


def _starts(
    points: Matrix, size: int, space: Space, rng: np.random.Generator, progress: Progress
) -> Matrix:
    """Draw rows by their distance from those drawn before, in batches that grow with the draw."""
    drawn = latest = rng.integers(len(points), size=(1,))
    gaps = np.full(len(points), np.inf)
    while len(drawn) < size:
        part = stage(progress, (len(drawn) - len(latest)) / size, len(drawn) / size)
        found = Index.build(points[latest], space).nearest(points, 1, part)
        gaps = np.minimum(gaps, found.distances[:, 0])
        # The largest of weight / Exp(1) are a weighted draw without replacement.
        keys = gaps / rng.exponential(size=len(points))
        keys[drawn] = -1.0
        n_wanted = min(1 + len(drawn) // 2, size - len(drawn))
        latest = np.flatnonzero(keys >= np.partition(keys, -n_wanted)[-n_wanted])[:n_wanted]
        drawn = np.append(drawn, latest)
    return points[drawn]


def _lloyd(
    points: Matrix, centres: Matrix, space: Space, discrete: Mask, progress: Progress
) -> Matrix:
    everyone = np.arange(len(points))
    for _, _, part in batches_of(_MAX_ROUNDS, 1, progress):
        homes = Index.build(centres, space).nearest(points, 1, part).indices[:, 0]
        members = csr_array((np.ones(len(points)), (homes, everyone)), (len(centres), len(points)))
        counts = np.bincount(homes, minlength=len(centres))[:, None]
        means = (members @ points) / np.maximum(counts, 1)
        for column in np.flatnonzero(discrete):
            means[:, column] = _modes(points[:, column], homes, len(centres))
        moved = np.where(counts > 0, onto_sphere(means, space, centres), centres)
        if np.array_equal(moved, centres):
            break
        centres = moved
    return centres


def _modes(cells: Vector, homes: Ints, n_homes: int) -> Vector:
    """Each home's commonest cell. Missing cells, which are negative, do not count.

    A home with only those takes the commonest of all homes.
    """
    present = cells >= 0
    if not present.any():
        return cells[:1].repeat(n_homes)
    homes = homes[present]
    values, codes, totals = np.unique(cells[present], return_inverse=True, return_counts=True)
    pairs, counts = np.unique(homes.astype(np.int64) * len(values) + codes, return_counts=True)
    owners, candidates = pairs // len(values), values[pairs % len(values)]
    order = np.lexsort((-counts, owners))
    best = order[np.unique(owners[order], return_index=True)[1]]
    modes = np.full(n_homes, values[totals.argmax()])
    modes[owners[best]] = candidates[best]
    return modes
