"""Creating, reading, changing and deleting datasets."""

from typing import Any

from vicinal import files
from vicinal.api.plumbing.call import Call
from vicinal.api.plumbing.replies import BINARY, CSV, Reply, download, validated, with_etag
from vicinal.api.plumbing.route import CONDITIONAL, Header, route
from vicinal.errors import Conflict, Forbidden, NotFound
from vicinal.files.content import Content
from vicinal.schemas.base import Page
from vicinal.schemas.datasets import (
    Changes,
    Dataset,
    DatasetUpdate,
    ImportedDataset,
    ImportOptions,
    NewDataset,
    RowPage,
)
from vicinal.schemas.queries import ExportQuery, PageQuery, RowsQuery, VersionQuery
from vicinal.schemas.reading import FileOptions, Preview
from vicinal.store.access import Access
from vicinal.versions import catalog, changes, imports, rows

_WRITES: dict[str, Any] = {"status": 201, "errors": (Forbidden, NotFound, Conflict)}
_GUARDED: tuple[Header, ...] = (*CONDITIONAL, "Idempotency-Key")


def _tagged(dataset: Dataset) -> Reply:
    return with_etag(dataset, dataset.fingerprint, 201)


@route("POST", "/v1/datasets", Dataset, headers=_GUARDED, **_WRITES)
def create_dataset(call: Call, body: NewDataset) -> Reply:
    """Create a dataset from rows of JSON."""
    call.log_dataset(body.name)
    return _tagged(imports.create_dataset(call.service, call.caller, body, call.guards()))


@route("POST", "/v1/imports", ImportedDataset, headers=_GUARDED, **_WRITES)
def import_file(call: Call, query: ImportOptions, body: Content) -> Reply:
    """Create, append to or replace a dataset from a file.

    The body is the file, under any content type. `reading` says what was guessed about it, and
    each guess has a parameter that overrides it.
    """
    call.log_dataset(query.name)
    guards = call.guards()
    return _tagged(
        imports.import_file(call.service, call.caller, body, call.charset, query, guards)
    )


@route("POST", "/v1/previews", Preview)
def preview_file(call: Call, query: FileOptions, body: Content) -> Preview:
    """Show the first cells of a file, also one whose import is refused for its labels or types."""
    return files.preview(body, query, call.service.settings, call.charset)


@route("GET", "/v1/datasets", Page[Dataset])
def list_datasets(call: Call, query: PageQuery) -> Page[Dataset]:
    """List your datasets and those shared with you."""
    return catalog.list_datasets(call.service, call.caller, query)


@route("GET", "/v1/datasets/{name}", Dataset, headers=CONDITIONAL)
def get_dataset(call: Call, access: Access, query: VersionQuery) -> Reply:
    """Describe a dataset."""
    dataset, record = catalog.get_dataset(call.service, access)
    return validated(dataset, "the dataset", record, call.preconditions)


@route("PATCH", "/v1/datasets/{name}", Dataset, errors=(Forbidden, Conflict), headers=CONDITIONAL)
def update_dataset(call: Call, access: Access, body: DatasetUpdate) -> Reply:
    """Rename a dataset, or set its description.

    Its versions, tags, grants and jobs follow it, and so do the keys that are limited to it.
    """
    dataset = catalog.update_dataset(call.service, access, body, call.preconditions)
    return with_etag(dataset, dataset.fingerprint)


@route("DELETE", "/v1/datasets/{name}", None, status=204, errors=(Forbidden,), headers=CONDITIONAL)
def delete_dataset(call: Call, access: Access) -> None:
    """Delete a dataset, with all its versions and the jobs that read it."""
    catalog.delete_dataset(call.service, access, call.preconditions)


@route("GET", "/v1/datasets/{name}/rows", RowPage)
def list_rows(call: Call, access: Access, query: RowsQuery) -> dict[str, Any]:
    """Read a dataset's rows, as they were sent."""
    return rows.list_rows(call.service, access, query)


@route("POST", "/v1/datasets/{name}/changes", Dataset, headers=_GUARDED, **_WRITES)
def change_rows(call: Call, access: Access, body: Changes) -> Reply:
    """Append, delete and relabel rows, as one new version."""
    return _tagged(changes.change_rows(call.service, access, body, call.guards()))


@route("GET", "/v1/datasets/{name}/export", (BINARY, CSV))
def export_dataset(call: Call, access: Access, query: ExportQuery) -> Reply:
    """Download a dataset as CSV, Parquet or npz."""
    return download(
        rows.export_dataset(call.service, access, query),
        CSV if query.format == "csv" else BINARY,
        f"{access.name}-v{access.version}.{query.format}",
        **{"Vicinal-Version": str(access.version)},
    )
