"""From a stored version to a snapshot, by way of the cache."""

from vicinal.change import Change, combine
from vicinal.snapshot import Snapshot
from vicinal.store import codec, versions
from vicinal.store.access import Access
from vicinal.workflows.service import Service


def load(service: Service, access: Access) -> Snapshot:
    return service.cache.get(access.version_id, lambda: _read(service, access))


def _read(service: Service, access: Access) -> Snapshot:
    """Replay the changes since the nearest cached ancestor, or else since the checkpoint."""
    with service.database.frozen() as connection:
        record = versions.get(connection, access.version_id)
        chain = versions.chain(connection, access.dataset_id, record)
    for position in reversed(range(len(chain) - 1)):
        if (ancestor := service.cache.peek(chain[position])) is not None:
            change = _combined(_blobs(service, chain[position + 1 :]))
            return ancestor.changed(change, record.contents)
    with service.load_slots:
        blobs = _blobs(service, chain)
        table, preparation = codec.decode_checkpoint(blobs.pop(0))
        if blobs:
            table = _combined(blobs).apply(table)
        return Snapshot.build(record.contents, table, preparation)


def _blobs(service: Service, version_ids: list[str]) -> list[memoryview]:
    with service.database.frozen() as connection:
        return versions.read_blobs(connection, version_ids)


def _combined(blobs: list[memoryview]) -> Change:
    return combine([codec.decode_change(blob) for blob in blobs])
