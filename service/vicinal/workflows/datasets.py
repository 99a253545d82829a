"""Reading, exporting and deleting datasets."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sqlalchemy import Connection

from vicinal import tables
from vicinal.errors import NotFound
from vicinal.schemas.base import Page
from vicinal.schemas.datasets import Dataset
from vicinal.schemas.lineage import Provenance
from vicinal.schemas.queries import PageQuery, RowsQuery
from vicinal.store import accounts, datasets, versions
from vicinal.store.access import Access, Caller
from vicinal.terms import ExportFormat
from vicinal.workflows import paging, permissions
from vicinal.workflows.loading import load
from vicinal.workflows.preconditions import Preconditions
from vicinal.workflows.service import Service
from vicinal.workflows.writing import head_of

# A page of very wide rows stops short of its limit.
_PAGE_CELLS = 4_000_000


def list_datasets(service: Service, caller: Caller, query: PageQuery) -> Page[Dataset]:
    after = paging.place_of(query.cursor, paging.NAME, "")
    with service.database.read() as connection:
        found = datasets.page(connection, caller, after, query.limit + 1)
    records = [{**row, **row["contents"]} for row in found]
    return paging.page(Dataset, records, query.limit, lambda record: record["reference"])


def get_record(service: Service, access: Access) -> versions.Record:
    with service.database.read() as connection:
        return versions.get(connection, access.version_id)


def get_dataset(service: Service, access: Access) -> Dataset:
    return described(access, get_record(service, access))


def described(access: Access, record: versions.Record) -> Dataset:
    contents = record.contents
    return Dataset(name=access.name, owner=access.owner, version=access.version, **dict(contents))


@contextmanager
def locked(
    service: Service, access: Access, preconditions: Preconditions | None = None
) -> Iterator[Connection]:
    """A transaction in which the caller may still write, and no one else writes, to a dataset."""
    permissions.require_writer(access)
    with service.database.write() as connection:
        accounts.lock(connection, access.owner_id)
        head = head_of(connection, access.caller, access.reference)
        if head.access.dataset_id != access.dataset_id:
            raise NotFound(f"Dataset {access.reference!r} has just been deleted.")
        if preconditions:
            preconditions.check("the dataset", head.record)
        yield connection


def delete_dataset(service: Service, access: Access, preconditions: Preconditions) -> None:
    permissions.require_owner(access)
    with locked(service, access, preconditions) as connection:
        datasets.delete(connection, access.dataset_id)


def list_rows(service: Service, access: Access, query: RowsQuery) -> dict[str, Any]:
    """A cursor stays on the version of its first page, so no row is skipped or seen twice."""
    first = (access.version, access.version_id, 0)
    number, version_id, start = paging.place_of(query.cursor, paging.VERSION_AND_ROW, first)
    if number != access.version:
        with service.database.read() as connection:
            key_hash = access.caller.key_hash
            access = permissions.open_dataset(connection, key_hash, access.reference, number)
    if version_id != access.version_id:
        raise paging.foreign_cursor()
    source = load(service, access)
    stop = min(start + query.limit, start + 1 + _PAGE_CELLS // len(source.columns), len(source))
    indices = np.arange(start, stop, dtype=np.int32)
    rows = zip(
        indices.tolist(),
        source.ids[indices].tolist(),
        tables.to_json_rows(source.columns, source.training.index.values(indices)),
        source.names_of(source.training.labels[indices]),
        strict=True,
    )
    return {
        "version": access.version,
        "items": [dict(zip(("index", "id", "values", "label"), row, strict=True)) for row in rows],
        "next_cursor": paging.cursor_at((number, version_id, stop)) if stop < len(source) else None,
    }


def export_dataset(service: Service, access: Access, format: ExportFormat) -> Iterator[bytes]:
    source = load(service, access)
    contents, next_id = source.contents, get_record(service, access).next_id
    provenance = Provenance(
        preparation=source.preparation,
        derived_from=contents.derived_from,
        next_id=next_id,
        preaudit_labels=list(source.preaudit_labels.items()),
    )
    return tables.export(
        source.table(), format, provenance, contents.label_column, contents.id_column
    )
