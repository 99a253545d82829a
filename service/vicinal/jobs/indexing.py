"""Carrying out an `index` job."""

from sqlalchemy import RowMapping

from vicinal import admission
from vicinal.accounts import permissions
from vicinal.dataset.filed import Filed, StoredIndex
from vicinal.dataset.version import Version
from vicinal.jobs import tasks
from vicinal.jobs.kinds.index import KIND, curve_of, warnings_of
from vicinal.jobs.pinning import NotMine, hold, patiently, pinned
from vicinal.jobs.steps import Steps
from vicinal.knn.approximate import building
from vicinal.knn.approximate.clustering import Choices
from vicinal.knn.flattening import flattened, rebuilt
from vicinal.knn.progress import Progress, stage
from vicinal.knn.search import Neighbors
from vicinal.schemas.indexing import IndexRequest, IndexResult
from vicinal.service import Service
from vicinal.store import accounts, blobs, codec, indexes, jobs, staging, versions
from vicinal.store.access import Access
from vicinal.versions.indexes import keep_fit
from vicinal.versions.load import load_indexed, shelved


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
    curve = curve_of(source, Filed(file, promise, source.gone), truth, stage(progress, 0.9, 1))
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


def _land(
    service: Service,
    job: RowMapping,
    access: Access,
    source: Version,
    blob: blobs.Blob,
    result: IndexResult,
) -> None:
    summary, dataset_id = result.model_dump(mode="json"), access.dataset_id
    ending = {"result": summary, "warnings": list(map(dict, warnings_of(result))), "progress": 1.0}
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
