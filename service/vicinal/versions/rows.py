"""A version's rows, as pages and as files. Neither builds an index."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal import admission, files
from vicinal.accounts import permissions
from vicinal.dataset import metadata
from vicinal.dataset.provenance import Provenance
from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.schemas.queries import ExportQuery, RowsQuery
from vicinal.service import Service
from vicinal.store import paging
from vicinal.store.access import Access
from vicinal.versions.catalog import get_record
from vicinal.versions.filters import conditions_of, passing
from vicinal.versions.load import load
from vicinal.versions.plan import standalone

_PAGE_CELLS, _BYTES_A_CELL = 1_000_000, 96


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
    indices = np.arange(start, min(start + query.limit + 1, len(source)))
    if conditions := conditions_of(query.where, source):
        indices = start + np.flatnonzero(passing(source, conditions)[start:])[: query.limit + 1]
    size = _page_size(source, indices[: query.limit])
    rest = (number, version_id, int(indices[size])) if size < len(indices) else None
    return {
        "version": access.version,
        "items": listed(source, indices[:size]),
        "next_cursor": rest and paging.cursor_at(rest),
    }


def _page_size(source: Version, indices: NDArray[Any]) -> int:
    """A page of very wide rows, or of very long texts, stops short of its limit."""
    cells = np.full(len(indices), len(source.columns) + source.metadata.width)
    for column in metadata.taken(source.metadata, indices).select(pl.col(pl.String)):
        cells += column.str.len_bytes().fill_null(0).to_numpy() // 8
    size = min(len(indices), 1 + int(cells.cumsum().searchsorted(_PAGE_CELLS, "right")))
    admission.need("answer", _BYTES_A_CELL * int(cells[:size].sum()))
    return size


def listed(source: Version, indices: NDArray[Any]) -> list[dict[str, Any]]:
    """The fields of a `Row` for each index."""
    rows = zip(
        indices.tolist(),
        source.segments.ids(indices).tolist(),
        files.to_json_rows(source.columns, source.segments.values(indices)),
        source.names_of(source.labels.codes[indices]),
        strict=True,
    )
    found = [dict(zip(("index", "id", "values", "label"), row, strict=True)) for row in rows]
    if source.metadata.width:
        for row, about in zip(found, metadata.objects(source.metadata, indices), strict=True):
            row["metadata"] = about
    return found


def export_dataset(service: Service, access: Access, query: ExportQuery) -> Iterator[bytes]:
    source, next_id = load(service, access), get_record(service, access).next_id
    # The download keeps the version, whether or not the cache does, and may copy it.
    admission.need("rows", sum(source.memory().values()) * (1 + bool(query.where)), capped=True)
    table, model, about = source.table(), source.model, source.description
    if conditions := conditions_of(query.where, source):
        if not (kept := passing(source, conditions)).any():
            raise Invalid("No row passes where, so there is nothing to export.")
        table, model = standalone(source, table.take(np.flatnonzero(kept)))
    preaudit = tuple(table.own_preaudit_labels().items())
    provenance = Provenance(model.document(), about.derived_from, next_id, preaudit)
    return files.export(table, query.format, provenance, about.label_column, about.id_column)
