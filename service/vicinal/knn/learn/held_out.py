"""Which rows are held out of the fits, and their neighbors under a candidate."""

import numpy as np

from vicinal.knn.calibration import MAX_ROWS, Evidence
from vicinal.knn.compiled import Ints, Matrix
from vicinal.knn.learn.transform import Transform, Values
from vicinal.knn.progress import Progress, batches_of, stage
from vicinal.knn.search import Index, Space

# How a version measures.
Measure = Space | Transform

_N_FOLDS = 5
_BLOCK_CELLS = 16_000_000


def space_of(measure: Measure) -> Space:
    """The space of the measure's points."""
    return measure.space if isinstance(measure, Transform) else measure.of_points()


def are_alike(measure: Measure, other: Measure) -> bool:
    if isinstance(measure, Transform) or isinstance(other, Transform):
        return measure is other
    return all(np.all(own == others) for own, others in zip(measure, other, strict=True))


def points_of(measure: Measure, values: Values) -> Matrix:
    if isinstance(measure, Transform):
        return measure.apply(values, "Row")
    return measure.prepare(np.ascontiguousarray(values, np.float64), "Row")


def folds_of(labels: Ints, rng: np.random.Generator) -> list[Ints]:
    """Stratified fifths of the rows: as many, and as much of each, as make up `MAX_ROWS`."""
    shuffled = rng.permutation(len(labels)).astype(np.int32)
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    n_folds = min(_N_FOLDS, max(1, round(MAX_ROWS * _N_FOLDS / len(labels))))
    stride = max(_N_FOLDS, len(labels) // MAX_ROWS)
    return [
        rng.permutation(by_class[fold::stride])[: MAX_ROWS // n_folds] for fold in range(n_folds)
    ]


def neighbors_of(
    held: Ints, measure: Measure, values: Values, labels: Ints, depth: int, progress: Progress
) -> Evidence:
    """Each held row's nearest among all the others, so that they lie as densely as for a query.

    The rows are searched a block at a time, and so are never all held as points.
    """
    queries, space = points_of(measure, values[held]), space_of(measure)
    indices, distances = np.empty((len(held), 0), np.int32), np.empty((len(held), 0))
    for start, stop, part in batches_of(len(values), 1 + _BLOCK_CELLS // len(space.fill), progress):
        index = Index.build(points_of(measure, values[start:stop]), space)
        found = index.nearest(queries, min(depth + 1, stop - start), stage(part, 0.3, 1))
        found.distances[found.indices + start == held[:, None]] = np.inf
        indices = np.hstack([indices, found.indices + start])
        distances = np.hstack([distances, found.distances])
        order = np.argsort(distances, axis=1, kind="stable")[:, :depth]
        indices = np.take_along_axis(indices, order, axis=1)
        distances = np.take_along_axis(distances, order, axis=1)
    return Evidence(labels[held], labels[indices], distances)


def joined(parts: list[Evidence]) -> Evidence:
    return Evidence(
        np.concatenate([part.truth for part in parts]),
        np.vstack([part.labels for part in parts]),
        np.vstack([part.distances for part in parts]),
    )
