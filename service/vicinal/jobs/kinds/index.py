"""The `index` job's check and its report. `jobs/indexing.py` builds the index and stores it."""

import time

import numpy as np

from vicinal.accounts import permissions
from vicinal.dataset.description import Description
from vicinal.dataset.filed import Filed
from vicinal.dataset.version import Version
from vicinal.jobs.kinds.base import Footprint, JobKind
from vicinal.knn.compiled import Ints
from vicinal.knn.progress import Progress, batches_of, unwatched
from vicinal.knn.search import Index, Neighbors
from vicinal.knn.vote import VoteRule
from vicinal.schemas.base import Notice
from vicinal.schemas.indexing import IndexRequest, IndexResult, RecallPoint
from vicinal.settings import Limits
from vicinal.versions.indexes import refusal_of

_RECALLS, _K = (0.8, 0.9, 0.95, 0.98, 0.99), 10
_N_TIMED_EXACTLY = 256
_NO_GAIN = Notice(
    code="index_unused",
    message="At a recall of 0.95, an exact search of these rows is about as fast as the index, so "
    "it is used instead. An index pays for many rows that lie in clusters or on a surface.",
)


def check(request: IndexRequest, dataset: Description, limits: Limits) -> None:
    if refusal := refusal_of(dataset):
        raise refusal


def curve_of(
    source: Version, filed: Filed, truth: Neighbors, progress: Progress
) -> list[RecallPoint]:
    rows, k = filed.promise.queries, min(_K, truth.indices.shape[1])
    training, rule, truth = source.training, VoteRule(k=k), truth.first(k)
    exact_seconds = _timed(training.index, k, rows[:_N_TIMED_EXACTLY])[1]
    labels, curve = training.vote(truth, rule).winners, []
    for place, _, part in batches_of(len(_RECALLS), 1, progress):
        part(0)
        index = source.approximate(filed, _RECALLS[place]).training.index
        found, seconds = truth, exact_seconds
        if not (is_exact := index.is_exact(k)):
            found, seconds = _timed(index, k, rows)
        curve.append(
            RecallPoint(
                asked=_RECALLS[place],
                exact=is_exact,
                recall=(found.indices[:, :, None] == truth.indices[:, None]).any(axis=2).mean(),
                label_agreement=np.mean(training.vote(found, rule).winners == labels),
                speedup=exact_seconds / seconds,
            )
        )
    return curve


def _timed(index: Index, k: int, rows: Ints) -> tuple[Neighbors, float]:
    """The neighbors, and the seconds that a query took."""
    began = time.perf_counter()
    found = index.nearest_others(k, unwatched, rows)
    return found, (time.perf_counter() - began) / len(rows)


def warnings_of(result: IndexResult) -> list[Notice]:
    return [_NO_GAIN for point in result.curve if point.asked == 0.95 and point.exact]


KIND = JobKind(
    "index",
    IndexRequest,
    check,
    None,
    "Build and store the index that `recall` uses.",
    permit=lambda service, access, request: permissions.require_writer(access),
    footprint=Footprint(copies=3),
)
