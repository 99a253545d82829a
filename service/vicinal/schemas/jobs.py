"""Jobs, whose results are typed by their kind."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, RootModel

from vicinal.schemas.audit import AuditResult, AuditRow
from vicinal.schemas.base import Answer, Notice, Request
from vicinal.schemas.cells import CellErrorsResult, CellRow
from vicinal.schemas.erasing import EraseResult
from vicinal.schemas.evaluation import EvaluateResult
from vicinal.schemas.indexing import IndexResult
from vicinal.schemas.layout import LayoutResult, LayoutRow
from vicinal.schemas.models import TuneResult
from vicinal.schemas.problem import Problem
from vicinal.schemas.queries import LongPageQuery
from vicinal.schemas.reductions import CondenseResult, EditResult, PrototypesResult, ReductionRow

JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
CONDITION_PATTERN = r"^([a-z_]+)(=|!=|<=|>=|<|>)(.*)$"


class BaseJob(Answer):
    id: str
    state: JobState
    progress: float
    """From 0 to 1."""
    dataset: str
    version: int
    test_version: int | None
    into_version: int | None
    """The version that the job made: of `into`, or of the dataset that it tuned."""
    request: dict[str, Any]
    warnings: list[Notice]
    problem: Problem | None
    """Why the job failed."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def ended(self) -> bool:
        return self.state not in ("queued", "running")


class CondenseJob(BaseJob):
    kind: Literal["condense"]
    result: CondenseResult | None


class EditJob(BaseJob):
    kind: Literal["edit"]
    result: EditResult | None


class PrototypesJob(BaseJob):
    kind: Literal["prototypes"]
    result: PrototypesResult | None


class CellErrorsJob(BaseJob):
    kind: Literal["cell-errors"]
    result: CellErrorsResult | None


class EvaluateJob(BaseJob):
    kind: Literal["evaluate"]
    result: EvaluateResult | None


class AuditJob(BaseJob):
    kind: Literal["audit"]
    result: AuditResult | None


class TuneJob(BaseJob):
    kind: Literal["tune"]
    result: TuneResult | None


class EraseJob(BaseJob):
    kind: Literal["erase"]
    result: EraseResult | None


class IndexJob(BaseJob):
    kind: Literal["index"]
    result: IndexResult | None


class LayoutJob(BaseJob):
    kind: Literal["layout"]
    result: LayoutResult | None


AnyJob = (
    LayoutJob
    | IndexJob
    | EraseJob
    | TuneJob
    | CondenseJob
    | EditJob
    | PrototypesJob
    | CellErrorsJob
    | EvaluateJob
    | AuditJob
)


class Job(RootModel[Annotated[AnyJob, Field(discriminator="kind")]]):
    """A job of any kind."""


class JobRow(RootModel[ReductionRow | CellRow | AuditRow | LayoutRow]):
    """What a job found about one row."""


class RowSelection(Request):
    sort: Annotated[str, Field(pattern="^-?[a-z_]+$")] | None = None
    """A field to sort by, after a minus sign for largest first. Nulls come last."""
    where: list[Annotated[str, Field(pattern=CONDITION_PATTERN)]] = Field([], max_length=20)
    """Conditions that must all hold, such as `high_error=true` or `count>=5`."""


class JobRowsQuery(RowSelection, LongPageQuery):
    pass
