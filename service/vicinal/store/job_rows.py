"""What a job found about each row, as Parquet in row groups, so that a page is read alone."""

from io import BytesIO

import polars as pl
from sqlalchemy import Connection

from vicinal.store import blobs, jobs
from vicinal.store.schema import blobs as blob_rows
from vicinal.terms import Label, RowId

_ROW_GROUP = 50_000
_AUDITS_COMPARED = 5


def encode(rows: pl.DataFrame) -> bytes:
    buffer = BytesIO()
    rows.write_parquet(buffer, compression="lz4", row_group_size=_ROW_GROUP)
    return buffer.getvalue()


def scan(connection: Connection, job_id: str) -> pl.LazyFrame:
    """Without columns, if the job has no rows. The connection must be frozen."""
    blob = blobs.read(connection, blob_rows.c.job_id, [job_id]).get(job_id)
    return pl.scan_parquet(BytesIO(blob)) if blob else pl.LazyFrame()


def audit_suggestions(connection: Connection, dataset_id: str) -> set[tuple[RowId, Label]]:
    """The labels that the latest audits of a dataset, by any account, suggest for its rows."""
    audits = jobs.latest_succeeded(connection, dataset_id, "audit", _AUDITS_COMPARED)
    flagged = (scan(connection, job_id).filter("flagged") for job_id in audits)
    pairs = (rows.select("id", "suggested_label").collect() for rows in flagged)
    return {pair for frame in pairs for pair in frame.iter_rows()}
