"""From a stored version to one that can be searched, by way of the cache."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from blake3 import blake3

from vicinal import admission, scratch
from vicinal.dataset.description import Description
from vicinal.dataset.filed import Filed, StoredIndex
from vicinal.dataset.version import Version
from vicinal.errors import NotFound
from vicinal.knn.approximate import InvertedFile
from vicinal.knn.approximate.probing import LAYOUT
from vicinal.knn.flattening import flattened, rebuilt
from vicinal.service import Service
from vicinal.store import blobs, codec, indexes, versions
from vicinal.store.access import Access
from vicinal.store.schema import blobs as blob_rows
from vicinal.versions import reading
from vicinal.versions.filters import Conditions, passing

# While a version is read, or indexed: for its ids, labels and order, and in copies of its cells.
_BYTES_A_ROW, _COPIES = 48, 2


def load(service: Service, access: Access) -> Version:
    return service.cache.get(access.version_id, lambda: _read(service, access))


def load_indexed(service: Service, access: Access) -> Version:
    """A version that is about to be searched, with its index counted in the cache."""
    version = load(service, access)
    if not version.is_indexed:
        with admission.loading(_bytes_for(version.n_unindexed, version.description)):
            version.build_index()
        service.cache.put(access.version_id, version)
    return version


def _bytes_for(n_rows: int, dataset: Description) -> int:
    width = dataset.n_coordinates or dataset.n_features
    return _BYTES_A_ROW * n_rows + _COPIES * scratch.in_memory(4 * n_rows * width)


def _key_of(access: Access, conditions: Conditions | None, recall: float | None = None) -> str:
    """Of a version in the cache, under a filter and searched to a recall."""
    key = access.version_id
    key += f"/{blake3(repr(conditions).encode()).hexdigest()}" if conditions else ""
    return key + (f"/{access.index_id}/{recall}" if _is_approximate(access, recall) else "")


def _is_approximate(access: Access, recall: float | None) -> bool:
    return bool(access.index_id and recall and recall < 1)


def filtered(service: Service, access: Access, version: Version, conditions: Conditions) -> Version:
    """For searching among the rows that pass. It is cached, since an app repeats its filters."""
    if not conditions:
        return version
    key = _key_of(access, conditions)
    return service.cache.get(key, lambda: version.where(passing(version, conditions)))


def to_recall(
    service: Service, access: Access, version: Version, conditions: Conditions, recall: float | None
) -> Version:
    """`approximate` of what `filtered` gave, and cached likewise."""
    if not _is_approximate(access, recall):
        return version
    make = partial(approximate, service, access, version, recall)
    return service.cache.get(_key_of(access, conditions, recall), make)


def ready(service: Service, access: Access, recall: float | None = None) -> Version | None:
    """The version, if it can be searched to this recall with nothing loaded or built first."""
    version: Version | None = service.cache.peek(_key_of(access, None, recall))
    return version if version is not None and version.is_indexed else None


def approximate(
    service: Service, access: Access, version: Version, recall: float | None
) -> Version:
    """Searched to a recall, if an index serves it. `version` may have lost or hidden rows."""
    if not _is_approximate(access, recall):
        return version
    assert access.index_id and recall
    with service.database.read() as connection:
        row = indexes.get(connection, access.index_id)
    if row is None or row["distance_key"] != version.distance.key:
        return version
    try:
        filed = service.cache.get(row["id"], lambda: _filed(service, access, row["number"]))
    except NotFound:  # Another has just taken its place.
        return version
    return version.approximate(filed, recall)


def _filed(service: Service, access: Access, number: int) -> Filed:
    index_id = str(access.index_id)
    with service.database.frozen() as connection:
        if not (blob := blobs.find(connection, blob_rows.c.id, [index_id]).get(index_id)):
            raise NotFound("The index has just been deleted.")
        arrays = codec.decode_arrays(reading.content_of(service, connection, blob))
        record = versions.numbered(connection, access.dataset_id, number)
    stored = rebuilt(StoredIndex, arrays)

    def pack() -> InvertedFile:
        own = load_indexed(service, replace(access, version_id=record.id, version=number))
        with admission.loading(_bytes_for(len(own), own.description)):
            return stored.cells.packed(own.training.index, stored.of_rows)

    return shelved(service, index_id, stored, pack)


def shelved(
    service: Service, index_id: str, stored: StoredIndex, pack: Callable[[], InvertedFile]
) -> Filed:
    """With its file on disk, if its rows are large enough to be."""
    if scratch.is_large(4 * len(stored.of_rows) * stored.cells.frame.width):
        shelf = reading.shelf_of(service, index_id)
        file = rebuilt(InvertedFile, shelf(LAYOUT, lambda: flattened(pack())))
    else:
        file = pack()
    return Filed(file, stored.promise, stored.gone)


def _read(service: Service, access: Access) -> Version:
    """Replay the changes since the nearest cached ancestor, or else since the checkpoint."""
    with service.database.frozen() as connection:
        record = versions.get(connection, access.version_id)
        chain = versions.chain(connection, access.dataset_id, record)
    version: Version | None = None
    for position in reversed(range(len(chain) - 1)):
        if (version := service.cache.peek(chain[position])) is not None:
            chain = chain[position + 1 :]
            break
    with service.database.frozen() as connection:
        stored = versions.blobs_of(connection, chain)
        n_read = _COPIES * scratch.in_memory(sum(blob.size for blob in stored))
        with admission.loading(n_read + _BYTES_A_ROW * record.description.n_rows * (not version)):
            if version is None:
                first = stored.pop(0)
                version = reading.checkpoint_of(service, connection, first, record.description)
            for change, shelf in reading.changes_of(service, connection, stored):
                version = version.changed(change, record.description, shelf)
    return version
