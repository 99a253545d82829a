"""What a job found about each row: paged, sorted, filtered, exported and drawn."""

import operator
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl
from sqlalchemy import RowMapping

from vicinal import admission, files
from vicinal.accounts import permissions
from vicinal.dataset.metadata import readable
from vicinal.errors import Fault, Invalid, NotFound
from vicinal.jobs.pictures import job_picture
from vicinal.jobs.submit import get_job, succeeded
from vicinal.knn.progress import Progress
from vicinal.schemas.filters import Filtered
from vicinal.schemas.geometry import JobPictureQuery
from vicinal.schemas.jobs import CONDITION_PATTERN, JobRowsQuery, RowSelection
from vicinal.service import Service
from vicinal.store import job_rows, paging
from vicinal.store.access import Caller
from vicinal.versions.catalog import get_record
from vicinal.versions.filters import narrowed
from vicinal.versions.load import load, load_indexed

_BYTES_A_PLACE = 48
_COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class _Cached:
    """All of a job's rows, or the places of those that a selection takes, in its order."""

    frame: pl.DataFrame

    def memory(self) -> dict[int, int]:
        return {id(self): 4096 + int(self.frame.estimated_size())}


def list_rows(service: Service, caller: Caller, job_id: str, query: JobRowsQuery) -> dict[str, Any]:
    start = paging.place_of(query.cursor, paging.NUMBER, 0)
    job, page = succeeded(service, caller, job_id), slice(start, start + query.limit + 1)
    found = _with_metadata(service, caller, job, _selected(service, job_id, query, page))
    cursor = paging.cursor_at(start + query.limit) if len(found) > query.limit else None
    return {"items": found.head(query.limit).write_json().encode(), "next_cursor": cursor}


def export_rows(
    service: Service, caller: Caller, job_id: str, selection: RowSelection
) -> Iterator[bytes]:
    job = succeeded(service, caller, job_id)
    rows = _with_metadata(service, caller, job, _selected(service, job_id, selection))
    admission.need("rows", int(rows.estimated_size()), capped=True)
    nested = [name for name, dtype in rows.schema.items() if dtype.is_nested()]
    return files.frame_to_csv(rows, *map(_as_json, nested)) if rows.width else iter(())


def picture(
    service: Service, caller: Caller, job_id: str, query: JobPictureQuery, progress: Progress
) -> bytes:
    succeeded(service, caller, job_id)
    job = get_job(service, caller, job_id)
    with service.database.read() as connection:
        access = permissions.open_dataset(connection, caller.key_hash, job.dataset, job.version)
    rows = _selected(service, job_id, RowSelection())
    where = Filtered(where=job.request.get("where")).where
    source, limits = narrowed(load_indexed(service, access), where)[0], service.settings
    return job_picture(job.dataset, source, job.kind, job.result, rows, query, limits, progress)


def _with_metadata(
    service: Service, caller: Caller, job: RowMapping, rows: pl.DataFrame
) -> pl.DataFrame:
    """It is the version's, and so is left out once that has been deleted."""
    with suppress(NotFound):
        with service.database.read() as connection:
            place = job["dataset"], job["version"]
            access = permissions.open_dataset(connection, caller.key_hash, *place)
        if rows.width and get_record(service, access).description.metadata_columns:
            own = load(service, access).metadata[rows["index"]]
            return rows.with_columns(metadata=readable(own).to_struct())
    return rows


def _as_json(name: str) -> pl.Expr:
    """A list or an object as the text of one cell."""
    text = pl.struct(value=pl.col(name)).struct.json_encode()
    bare = text.str.strip_prefix('{"value":').str.strip_suffix("}")
    return pl.when(pl.col(name).is_not_null()).then(bare).alias(name)


def _selected(
    service: Service, job_id: str, selection: RowSelection, page: slice | None = None
) -> pl.DataFrame:
    """A page in the stored order is read by itself. For any other, the rows are cached."""

    def read() -> _Cached:
        with service.database.frozen() as connection:
            if job_rows.blob_of(connection, job_id) != blob:
                raise NotFound("The job has just been deleted, or rewritten by an erasure.")
            return _Cached(job_rows.read(connection, blob))

    is_plain = not (selection.where or selection.sort)
    with service.database.frozen() as connection:
        blob = job_rows.blob_of(connection, job_id)
        if page and is_plain:
            return job_rows.read(connection, blob, rows=page)
    rows = service.cache.get(blob.id, read).frame if blob else pl.DataFrame()
    if is_plain:
        return rows
    key = f"{blob and blob.id}/{selection.sort}/{selection.where}"
    places = service.cache.get(key, lambda: _places(rows, selection)).frame.to_series()
    if not page:
        admission.need("rows", int(rows.estimated_size()), capped=True)
    return rows[places[page] if page else places]


def _places(frame: pl.DataFrame, selection: RowSelection) -> _Cached:
    rows = frame.lazy()
    fields = {name: kind for name, kind in rows.collect_schema().items() if not kind.is_nested()}
    rows = rows.with_row_index("place")
    for condition in selection.where:
        rows = rows.filter(_condition(condition, fields))
    if selection.sort:
        name = _field(selection.sort.lstrip("-"), fields, "sort")
        column = pl.col(name).cast(pl.String) if fields[name] == pl.Enum else pl.col(name)
        descending = selection.sort.startswith("-")
        rows = rows.sort(column, descending=descending, nulls_last=True, maintain_order=True)
    with admission.loading(_BYTES_A_PLACE * len(frame)):
        return _Cached(rows.select("place").collect())


def _field(name: str, fields: dict[str, pl.DataType], parameter: str) -> str:
    if name not in fields:
        detail = f"{parameter} names {name!r}, but these rows have: {', '.join(fields) or 'none'}."
        raise Invalid(detail, [Fault(detail, parameter=parameter)])
    return name


def _condition(text: str, fields: dict[str, pl.DataType]) -> pl.Expr:
    name, sign, word = re.findall(CONDITION_PATTERN, text)[0]
    column, kind = pl.col(_field(name, fields, "where")), fields[name]
    value: Any = word
    try:
        if kind == pl.Boolean:
            value = {"true": True, "false": False}[word.lower()]
        elif kind.is_numeric():
            value = int(word) if re.fullmatch("-?[0-9]{1,18}", word) else float(word)
        else:
            column = column.cast(pl.String)
    except KeyError, ValueError:
        wanted = "true or false" if kind == pl.Boolean else "a number"
        detail = f"where compares {name} with {word!r}, but that must be {wanted}."
        raise Invalid(detail, [Fault(detail, parameter="where")]) from None
    condition: pl.Expr = _COMPARISONS[sign](column, pl.lit(value))
    return condition
