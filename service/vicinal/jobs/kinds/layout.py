"""The `layout` job."""

import numpy as np

from vicinal.dataset.frames import row_frame
from vicinal.dataset.version import Version
from vicinal.jobs.kinds.base import Footprint, JobKind, Outcome
from vicinal.jobs.kinds.holdout import Holdout
from vicinal.knn.compiled import Matrix
from vicinal.knn.layout import N_NEIGHBORS, lay_out
from vicinal.knn.progress import Progress, stage
from vicinal.knn.search import Space
from vicinal.knn.training import TrainingSet
from vicinal.schemas.layout import LayoutRequest, LayoutResult
from vicinal.settings import Limits

_N_COLUMNS, _SAMPLED_CELLS, _DECIMALS = 10, 2**21, 4


def run(
    request: LayoutRequest,
    source: Version,
    test: Holdout | None,
    limits: Limits,
    progress: Progress,
) -> Outcome:
    places = lay_out(source.training.index, request.seed or 0, stage(progress, 0, 0.95))
    places = places.round(_DECIMALS)
    result = LayoutResult(
        n_rows=len(source),
        label_agreement=_agreement(source, places) if len(source) > 1 else None,
        separating_columns=_separating_columns(source),
    )
    rows = row_frame(source, np.arange(len(source))).with_columns(x=places[:, 0], y=places[:, 1])
    return Outcome(result, rows=rows)


def _agreement(source: Version, places: Matrix) -> float:
    labels = source.labels.codes
    plane = TrainingSet.of_points(places, labels, len(source.classes), Space.plain(2))
    return float(np.mean(labels[plane.index.nearest_others(1).indices[:, 0]] == labels))


def _separating_columns(source: Version) -> list[str]:
    """By the correlation ratio, on a sample. Constant and left-out columns are not listed."""
    rows = np.arange(0, len(source), 1 + len(source) * len(source.columns) // _SAMPLED_CELLS)
    values, labels, ratios = source.segments.values(rows), source.labels.codes[rows], {}
    weights = source.model.column_weights or [1] * len(source.columns)
    for column, cells, weight in zip(source.columns, values.T, weights, strict=True):
        known = ~np.isnan(cells)
        if column.type == "numeric" and column.vector is None and weight and known.any():
            offsets = cells[known] - cells[known].mean()
            if np.ptp(offsets):
                offsets /= np.ptp(offsets)
                sums, counts = np.bincount(labels[known], offsets), np.bincount(labels[known])
                ratios[column.name] = (sums**2 / counts.clip(1)).sum() / (offsets**2).sum()
    return sorted(ratios, key=lambda name: -ratios[name])[:_N_COLUMNS]


KIND = JobKind(
    "layout",
    LayoutRequest,
    None,
    run,
    "Place the rows in a plane in which neighbors stay neighbors.",
    footprint=Footprint(400, copies=1, k=N_NEIGHBORS),
)
