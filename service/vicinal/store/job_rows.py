"""What a job found about each row, as Parquet in row groups, so that a page is read alone."""

from io import BytesIO

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from sqlalchemy import Connection

from vicinal import admission
from vicinal.store import blobs, jobs
from vicinal.store.schema import blobs as blob_rows
from vicinal.terms import Label, RowId

_ROW_GROUP = 10_000
# Some are lists.
_BYTES_A_FIELD = 64
_AUDITS_COMPARED = 5
_INDEX_COLUMNS = ("index", "neighbor", "conflict")


def encode(rows: pl.DataFrame) -> bytes:
    buffer = BytesIO()
    rows.write_parquet(buffer, compression="lz4", row_group_size=_ROW_GROUP)
    return buffer.getvalue()


def overwrite(connection: Connection, account_id: str, job_id: str, rows: pl.DataFrame) -> None:
    blobs.doom(connection, blob_rows.c.job_id == job_id)
    blobs.write(connection, account_id, [encode(rows)], job_id=job_id)


def blob_of(connection: Connection, job_id: str) -> blobs.Blob | None:
    return blobs.find(connection, blob_rows.c.job_id, [job_id]).get(job_id)


def read(
    connection: Connection, blob: blobs.Blob | None, *names: str, rows: slice = slice(None)
) -> pl.DataFrame:
    """Some rows, in the named columns or else in all. The connection must be frozen."""
    if blob is None:
        return pl.DataFrame()
    file = pq.ParquetFile(blobs.Seekable(connection, blob), pre_buffer=False)
    groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
    starts = np.cumsum([0, *(group.num_rows for group in groups)])
    start, stop, _ = rows.indices(int(starts[-1]))
    wanted = np.flatnonzero((starts[:-1] < stop) & (starts[1:] > start)).tolist()
    n_fields = 0 if names else sum(groups[at].num_rows for at in wanted) * file.metadata.num_columns
    with admission.loading(_BYTES_A_FIELD * n_fields):
        table = file.read_row_groups(wanted, list(names) or None, use_threads=False)
        found = pl.DataFrame(table)
    return found.slice(start - int(starts[wanted[0]]), stop - start) if wanted else found


def renumbered(rows: pl.DataFrame, indices: pl.Series) -> pl.DataFrame:
    """With `indices[i]` for each row index i. Rows and neighbors for which that is null go."""

    def new(old: pl.Expr) -> pl.Expr:
        return old.replace_strict(pl.int_range(len(indices), eager=True), indices, default=None)

    rows = rows.with_columns(new(pl.col(name)) for name in _INDEX_COLUMNS if name in rows)
    if "neighbors" in rows:
        moved = pl.element().struct.with_fields(new(pl.field("index")))
        left = pl.element().struct.field("index").is_not_null()
        rows = rows.with_columns(pl.col("neighbors").list.eval(moved).list.filter(left))
    return rows.drop_nulls("index")


def audit_suggestions(connection: Connection, dataset_id: str) -> set[tuple[RowId, Label]]:
    """The labels that the latest audits of a dataset, by any account, suggest for its rows."""
    audits = jobs.latest_succeeded(connection, dataset_id, "audit", _AUDITS_COMPARED)
    found = (
        read(connection, blob_of(connection, it), "flagged", "id", "suggested_label")
        for it in audits
    )
    return {pair for rows in found for pair in rows.filter("flagged").drop("flagged").iter_rows()}
