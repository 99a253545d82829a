"""Query parameters that many routes share."""

from typing import Annotated

from pydantic import Field

from vicinal.schemas.base import Request
from vicinal.schemas.datasets import TAG_PATTERN
from vicinal.schemas.filters import FilteredQuery
from vicinal.terms import ExportFormat

MAX_WAIT_SECONDS = 60


class VersionQuery(Request):
    version: Annotated[str, Field(pattern=f"^([1-9][0-9]{{0,8}}|{TAG_PATTERN})$")] | None = None
    """A version's number or tag. By default, the latest."""


class PageQuery(Request):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    cursor: Annotated[str, Field(max_length=1000, pattern="^[A-Za-z0-9_-]*$")] | None = None
    """The `next_cursor` of the page before."""


class LongPageQuery(PageQuery):
    limit: Annotated[int, Field(ge=1, le=10_000)] = 1000


class RowsQuery(VersionQuery, FilteredQuery, LongPageQuery):
    pass


class ExportQuery(VersionQuery, FilteredQuery):
    format: ExportFormat = "csv"
    """Parquet and npz carry the preparation and lineage. CSV carries values only."""


class WaitQuery(Request):
    wait: Annotated[float, Field(ge=0, le=MAX_WAIT_SECONDS)] = 0
    """Hold the answer for up to this many seconds, until the job ends."""


class StartQuery(VersionQuery, WaitQuery):
    pass
