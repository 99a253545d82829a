"""From stored blobs to rows. Small blobs are read into memory, and large ones mapped from disk."""

from collections.abc import Callable, Iterator
from functools import partial

from sqlalchemy import Connection

from vicinal import scratch
from vicinal.dataset.change import Change, combine
from vicinal.dataset.description import Description
from vicinal.dataset.segments import Shelf
from vicinal.dataset.version import Version
from vicinal.knn.flattening import Arrays
from vicinal.service import Service
from vicinal.store import blobs, codec
from vicinal.store.blobs import Blob


def shelf_of(service: Service, name: str) -> Shelf:
    """`name` starts with the id of the blob that its arrays last as long as."""

    def shelf(what: str, make: Callable[[], Arrays]) -> Arrays:
        kept = service.disk.get(f"{name}.{what}", lambda: codec.encode_arrays(make()))
        return codec.decode_arrays(kept)

    return shelf


def content_of(service: Service, connection: Connection, blob: Blob) -> memoryview:
    """Here and below, the connection must be frozen."""
    if scratch.is_large(blob.size):
        return service.disk.get(f"{blob.id}.blob", partial(blobs.stream, connection, blob))
    return blobs.read(connection, [blob])[0]


def checkpoint_of(
    service: Service, connection: Connection, blob: Blob, description: Description
) -> Version:
    shelf = shelf_of(service, blob.id) if scratch.is_large(blob.size) else None
    return Version.of(
        description, *codec.decode_checkpoint(content_of(service, connection, blob)), shelf
    )


def changes_of(
    service: Service, connection: Connection, chain: list[Blob]
) -> Iterator[tuple[Change, Shelf | None]]:
    """A few changes that do what these do. Small ones are combined until they are large."""
    for run in _runs(chain):
        if not scratch.is_large(sum(blob.size for blob in run)):
            yield _combined(connection, run), None
        elif len(run) == 1:
            content = content_of(service, connection, run[0])
            yield codec.decode_change(content), shelf_of(service, run[0].id)
        else:
            name = f"{run[-1].id}.{run[0].id}"
            content = service.disk.get(name, partial(_encoded, connection, run))
            yield codec.decode_change(content), shelf_of(service, name)


def _runs(chain: list[Blob]) -> Iterator[list[Blob]]:
    start = size = 0
    for at, blob in enumerate(chain):
        if at > start and (scratch.is_large(size) or scratch.is_large(blob.size)):
            yield chain[start:at]
            start, size = at, 0
        size += blob.size
    if chain:
        yield chain[start:]


def _combined(connection: Connection, run: list[Blob]) -> Change:
    return combine([codec.decode_change(content) for content in blobs.read(connection, run)])


def _encoded(connection: Connection, run: list[Blob]) -> blobs.Pieces:
    return codec.encode_change(_combined(connection, run))
