"""The `prototypes` job."""

from functools import partial

import numpy as np

from vicinal.dataset.description import Description
from vicinal.dataset.table import Labels, Table
from vicinal.dataset.version import Version
from vicinal.jobs.kinds.base import Footprint, JobKind, Outcome
from vicinal.jobs.kinds.holdout import Holdout
from vicinal.jobs.kinds.reduction_report import summary
from vicinal.knn.compiled import Mask, Matrix, Vector
from vicinal.knn.learn import Follower
from vicinal.knn.progress import Progress, stage
from vicinal.knn.reduce import Prototypes, prototypes
from vicinal.knn.reduce.kmeans import check_size
from vicinal.knn.reduce.lvq import Settle
from vicinal.knn.training import TrainingSet
from vicinal.schemas.reductions import PrototypesOptions, PrototypesRequest, PrototypesResult
from vicinal.settings import Limits
from vicinal.terms import MAX_MAGNITUDE

# In seconds: a day, a second, a millisecond.
_DATE_GRAINS = (86_400.0, 1.0, 1e-3)


def check(options: PrototypesOptions, dataset: Description, limits: Limits) -> None:
    check_size(options.size, len(dataset.classes), dataset.n_rows)


def apply(
    options: PrototypesOptions,
    training: TrainingSet,
    progress: Progress,
    dataset: Description,
    settle: Settle | None = None,
) -> Prototypes:
    booleans = (
        np.zeros(dataset.n_coordinates, bool) if dataset.n_coordinates else _booleans(dataset)
    )
    return prototypes(
        training,
        options.method,
        options.size,
        progress,
        seed=options.seed or 0,
        booleans=booleans,
        settle=settle,
    )


def run(
    request: PrototypesRequest,
    source: Version,
    test: Holdout | None,
    limits: Limits,
    progress: Progress,
) -> Outcome:
    training, dataset, part = source.training, source.description, stage(progress, 0, 0.9)
    if transform := source.distance.transform:
        follower = Follower(transform, _booleans(dataset), partial(_nearest_rows, source))
        found = apply(request, training, part, dataset, follower.settle)
        values = follower.rows(found.points)
    else:
        found = apply(request, training, part, dataset)
        values = _unscaled(found.points, source)
    values = _as_cells(values, source, found.points)
    derived = Table(source.columns, values, Labels(source.classes, found.labels))
    result = PrototypesResult(**summary(request, source, derived, test, stage(progress, 0.9, 1)))
    return Outcome(result, derived=derived)


def _booleans(dataset: Description) -> Mask:
    return np.array([column.type == "boolean" for column in dataset.features])


def _nearest_rows(source: Version, points: Matrix) -> Matrix:
    return source.segments.values(source.training.index.nearest(points, 1).indices[:, 0])


def _unscaled(points: Matrix, source: Version) -> Matrix:
    space = source.space
    if space.unit:
        # A unit vector has lost its length, so it borrows that of the nearest row.
        lengths = space.rows(_nearest_rows(source, points)).lengths
        points = np.where(space.categorical, points, points * lengths)
    return space.restore(points.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE))


def _as_cells(values: Matrix, source: Version, points: Matrix) -> Matrix:
    """Give each cell of the rows at these points a value that its column can hold."""
    space = source.space
    values = values.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
    for position, column in enumerate(source.columns):
        cells = values[:, position]
        if column.type == "categorical":
            cells[cells < 0] = np.nan
        elif column.type == "boolean":
            np.copyto(cells, cells >= 0.5, where=cells == cells)
        elif column.type == "date":
            cells[:] = _as_dates(cells, source.segments.column(position))
    if space.unit:
        # Rounding can leave a zero vector, which has no direction.
        hollow = (values == space.shift)[:, ~space.categorical & ~space.left_out].all(axis=1)
        values[hollow] = _nearest_rows(source, points)[hollow]
    return values


def _as_dates(seconds: Vector, known: Vector) -> Vector:
    """Within the span of the known dates, and no finer than they are."""
    known = known[~np.isnan(known)]
    if not len(known):
        return np.full_like(seconds, np.nan)
    grain = next((grain for grain in _DATE_GRAINS if not (known % grain).any()), _DATE_GRAINS[-1])
    return np.clip(np.round(seconds / grain) * grain, known.min(), known.max())


KIND = JobKind(
    "prototypes",
    PrototypesRequest,
    check,
    run,
    "Replace the rows with a few that are placed to classify as well.",
    footprint=Footprint(copies=2, whole_copies=2),
)
