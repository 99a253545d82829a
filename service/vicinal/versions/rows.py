"""A version's rows, as pages and as files. Neither builds an index."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal import files
from vicinal.accounts import permissions
from vicinal.dataset.provenance import Provenance
from vicinal.dataset.version import Version
from vicinal.schemas.queries import RowsQuery
from vicinal.service import Service
from vicinal.store import paging
from vicinal.store.access import Access
from vicinal.terms import ExportFormat
from vicinal.versions.catalog import get_record
from vicinal.versions.load import load

# A page of very wide rows stops short of its limit.
_PAGE_CELLS = 4_000_000


def list_rows(service: Service, access: Access, query: RowsQuery) -> dict[str, Any]:
    """A cursor stays on the version of its first page, so no row is skipped or seen twice."""
    first = (access.version, access.version_id, 0)
    number, version_id, start = paging.place_of(query.cursor, paging.VERSION_AND_ROW, first)
    if number != access.version:
        with service.database.read() as connection:
            access = permissions.at_version(connection, access, number)
    if version_id != access.version_id:
        raise paging.foreign_cursor()
    source = load(service, access)
    stop = min(start + query.limit, start + 1 + _PAGE_CELLS // len(source.columns), len(source))
    return {
        "version": access.version,
        "items": listed(source, np.arange(start, stop)),
        "next_cursor": paging.cursor_at((number, version_id, stop)) if stop < len(source) else None,
    }


def listed(source: Version, indices: NDArray[Any]) -> list[dict[str, Any]]:
    """The fields of a `Row` for each index."""
    rows = zip(
        indices.tolist(),
        source.segments.ids(indices).tolist(),
        files.to_json_rows(source.columns, source.segments.values(indices)),
        source.names_of(source.labels.codes[indices]),
        strict=True,
    )
    return [dict(zip(("index", "id", "values", "label"), row, strict=True)) for row in rows]


def export_dataset(service: Service, access: Access, format: ExportFormat) -> Iterator[bytes]:
    source, record = load(service, access), get_record(service, access)
    about, preaudit = record.description, tuple(source.preaudit_labels.items())
    provenance = Provenance(source.model.document(), about.derived_from, record.next_id, preaudit)
    return files.export(source.table(), format, provenance, about.label_column, about.id_column)
