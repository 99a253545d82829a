"""What a job found about each row, as Parquet in row groups, so that a page is read alone."""

from io import BytesIO

import polars as pl
from sqlalchemy import Connection

from vicinal.store import blobs, jobs
from vicinal.store.schema import blobs as blob_rows
from vicinal.terms import Label, RowId

_ROW_GROUP = 50_000
_AUDITS_COMPARED = 5
_INDEX_COLUMNS = ("index", "neighbor", "conflict")


def encode(rows: pl.DataFrame) -> bytes:
    buffer = BytesIO()
    rows.write_parquet(buffer, compression="lz4", row_group_size=_ROW_GROUP)
    return buffer.getvalue()


def overwrite(connection: Connection, account_id: str, job_id: str, rows: pl.DataFrame) -> None:
    blobs.doom(connection, blob_rows.c.job_id == job_id)
    blobs.write(connection, account_id, [encode(rows)], job_id=job_id)


def scan(connection: Connection, job_id: str) -> pl.LazyFrame:
    """Without columns, if the job has no rows. The connection must be frozen."""
    found = blobs.read(connection, [*blobs.find(connection, blob_rows.c.job_id, [job_id]).values()])
    return pl.scan_parquet(BytesIO(found[0])) if found else pl.LazyFrame()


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
    flagged = (scan(connection, job_id).filter("flagged") for job_id in audits)
    pairs = (rows.select("id", "suggested_label").collect() for rows in flagged)
    return {pair for frame in pairs for pair in frame.iter_rows()}
