"""From a stored version to one in memory, by way of the cache."""

from contextlib import nullcontext

from blake3 import blake3

from vicinal.dataset.change import Change, combine
from vicinal.dataset.version import Version
from vicinal.service import Service
from vicinal.store import codec, versions
from vicinal.store.access import Access
from vicinal.versions.filters import Conditions, passing

# Indexing so few rows takes too little memory to wait for a slot.
_FEW_ROWS = 10_000


def load(service: Service, access: Access) -> Version:
    return service.cache.get(access.version_id, lambda: _read(service, access))


def load_indexed(service: Service, access: Access) -> Version:
    """A version that is about to be searched, with its index counted in the cache."""
    version = load(service, access)
    if not version.is_indexed:
        with service.load_slots if version.n_unindexed > _FEW_ROWS else nullcontext():
            version.build_index()
        service.cache.put(access.version_id, version)
    return version


def filtered(service: Service, access: Access, version: Version, conditions: Conditions) -> Version:
    """For searching among the rows that pass. It is cached, since an app repeats its filters."""
    if not conditions:
        return version
    key = f"{access.version_id}/{blake3(repr(conditions).encode()).hexdigest()}"
    return service.cache.get(key, lambda: version.where(passing(version, conditions)))


def _read(service: Service, access: Access) -> Version:
    """Replay the changes since the nearest cached ancestor, or else since the checkpoint."""
    with service.database.frozen() as connection:
        record = versions.get(connection, access.version_id)
        chain = versions.chain(connection, access.dataset_id, record)
    for position in reversed(range(len(chain) - 1)):
        if (ancestor := service.cache.peek(chain[position])) is not None:
            change = _combined(_blobs(service, chain[position + 1 :]))
            return ancestor.changed(change, record.description)
    with service.load_slots:
        blobs = _blobs(service, chain)
        version = Version.of(record.description, *codec.decode_checkpoint(blobs.pop(0)))
        return version.changed(_combined(blobs), record.description) if blobs else version


def _blobs(service: Service, version_ids: list[str]) -> list[memoryview]:
    with service.database.frozen() as connection:
        return versions.read_blobs(connection, version_ids)


def _combined(blobs: list[memoryview]) -> Change:
    return combine([codec.decode_change(blob) for blob in blobs])
