"""Keeping what an account stores within its quota."""

from contextlib import AbstractContextManager

from sqlalchemy import Connection

from vicinal.errors import Throttled
from vicinal.service import Service
from vicinal.settings import Settings
from vicinal.store import accounts, blobs, staging
from vicinal.store.blobs import Blob, Pieces


def staged(
    service: Service, account_id: str, pieces: Pieces, always: bool = False
) -> AbstractContextManager[Pieces | Blob]:
    """A large blob counts from its first byte on, or several could pass the quota together."""

    def admit(connection: Connection) -> None:
        accounts.lock(connection, account_id)
        check_storage(connection, service.settings, account_id, pieces)

    return staging.staged(service.database, account_id, pieces, admit, always)


def check_storage(
    connection: Connection, settings: Settings, account_id: str, content: Pieces | Blob
) -> None:
    """The account must be locked."""
    nbytes = 0 if isinstance(content, Blob) else blobs.size_of(content)
    check_bytes(connection, settings, account_id, nbytes)


def check_bytes(connection: Connection, settings: Settings, account_id: str, nbytes: int) -> None:
    if blobs.bytes_used(connection, account_id) + nbytes > settings.quota_storage_bytes:
        raise Throttled(
            f"{nbytes} more bytes would pass the storage quota of {settings.quota_storage_bytes}. "
            "Delete datasets or old versions to make room.",
            retry_after=3600,
        )
