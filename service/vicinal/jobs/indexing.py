"""Carrying out an `index` job."""

import time

import numpy as np
from sqlalchemy import RowMapping

from vicinal import admission
from vicinal.accounts import permissions
from vicinal.dataset.filed import Filed, StoredIndex
from vicinal.dataset.version import Version
from vicinal.jobs import tasks
from vicinal.jobs.kinds.index import KIND
from vicinal.jobs.pinning import NotMine, hold, patiently, pinned
from vicinal.jobs.steps import Steps
from vicinal.knn.approximate import building
from vicinal.knn.approximate.clustering import Choices
from vicinal.knn.compiled import Ints
from vicinal.knn.flattening import flattened, rebuilt
from vicinal.knn.progress import Progress, batches_of, stage, unwatched
from vicinal.knn.search import Index, Neighbors
from vicinal.knn.vote import VoteRule
from vicinal.schemas.base import Notice
from vicinal.schemas.indexing import IndexRequest, IndexResult, RecallPoint
from vicinal.service import Service
from vicinal.store import accounts, blobs, codec, indexes, jobs, staging, versions
from vicinal.store.access import Access
from vicinal.versions.indexes import keep_fit
from vicinal.versions.load import load_indexed, shelved

_RECALLS, _K = (0.8, 0.9, 0.95, 0.98, 0.99), 10
_N_TIMED_EXACTLY = 256
_NO_GAIN = Notice(
    code="index_unused",
    message="At a recall of 0.95, an exact search of these rows is about as fast as the index, so "
    "it is used instead. An index pays for many rows that lie in clusters or on a surface.",
)


def build_index(service: Service, job: RowMapping, progress: Progress) -> None:
    with service.database.read() as connection:
        access = pinned(connection, job)[0]
    source = load_indexed(service, access)
    admission.need("job", KIND.footprint.of(IndexRequest(), source.description))
    index, n_held = source.training.index, len(building.held_out(len(source)))
    steps = Steps(service, job, access, index)
    cells = rebuilt(building.Cells, steps.cells(stage(progress, 0, 0.2)))
    assigning, searching = stage(progress, 0.2, 0.5), stage(progress, 0.5, 0.75)
    of_rows = Choices(
        **steps.between(tasks.OF_ROWS, len(index), 0, len(index), assigning)
    ).granted()
    truth = Neighbors(**steps.between(tasks.HELD_OUT, n_held, 0, n_held, searching))
    file = cells.packed(index, of_rows)
    promise = building.promise_of(index, file, of_rows, truth, stage(progress, 0.85, 0.9))
    curve = _curve(source, Filed(file, promise, source.gone), truth, stage(progress, 0.9, 1))
    result = IndexResult(
        version=access.version,
        n_rows=len(source),
        n_cells=len(cells.clustering.centroids),
        max_k=truth.indices.shape[1],
        curve=curve,
    )
    stored = StoredIndex(cells, of_rows, promise, source.gone)

    def store() -> None:
        pieces = codec.encode_arrays(flattened(stored))
        with staging.staged(
            service.database, access.owner_id, pieces, service.settings, True
        ) as blob:
            assert isinstance(blob, blobs.Blob)
            # Before the job ends, so that the first query after it finds the file ready.
            filed = shelved(service, blob.id, stored, lambda: file)
            service.disk.flush()
            _land(service, job, access, source, blob, result)
        service.cache.put(blob.id, filed)

    patiently(store)


def _curve(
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


def _land(
    service: Service,
    job: RowMapping,
    access: Access,
    source: Version,
    blob: blobs.Blob,
    result: IndexResult,
) -> None:
    summary, dataset_id = result.model_dump(mode="json"), access.dataset_id
    is_unused = next(point.exact for point in result.curve if point.asked == 0.95)
    ending = {"result": summary, "warnings": [dict(_NO_GAIN)] * is_unused, "progress": 1.0}
    with service.database.write() as connection:
        accounts.lock(connection, access.owner_id)
        permissions.require_writer(pinned(connection, job)[0])
        hold(connection, {access.version_id})
        if not jobs.end(connection, job["id"], "succeeded", **ending):
            raise NotMine
        record = versions.get(connection, access.version_id)
        blobs.write(connection, access.owner_id, blob)
        indexes.add(connection, blob.id, dataset_id, record, source.distance.key, summary)
        if (newest := indexes.newest(connection, dataset_id)) and newest["id"] == blob.id:
            head = permissions.at_version(connection, access, None)
            since = versions.steps(connection, dataset_id, after=record.number).values()
            keep_fit(connection, service, head, versions.get(connection, head.version_id), since)
