"""A version's model: setting it, showing it, and tuning it."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field, StrictBool, StrictFloat

from vicinal.schemas.analyses import Searched, TestedRequest
from vicinal.schemas.base import Answer, Request
from vicinal.schemas.bounds import Interval
from vicinal.schemas.reductions import Seed
from vicinal.schemas.scores import Balance, ClassScore
from vicinal.schemas.vote import Approximable, Defaults
from vicinal.terms import (
    ColumnType,
    Learn,
    LearnedKind,
    Metric,
    Objective,
    Scaling,
    ScalingChoice,
    Value,
)

Line = list[float]


class ModelChange(Request):
    """What is left out stays as it is."""

    metric: Metric | None = None
    scaling: ScalingChoice | None = None
    """Naming this or the metric fits the scales afresh, and drops a learned distance."""
    column_weights: dict[str, Annotated[StrictFloat, Field(ge=0, le=1e12)]] | None = None
    """Each multiplies its column's part of the distance, and 0 leaves it out. Others count 1."""
    defaults: Defaults | None = None
    """The vote for requests that name none of their own. It replaces the one before."""


class LearnedColumn(Answer):
    """The line that a cell adds to the coordinates of its row's point, from `start` on."""

    start: int
    knots: list[Value]
    """Categories, or else rising numbers between which a cell's line is interpolated."""
    lines: list[Line]
    """One for each knot."""
    missing: Line
    unseen: Line | None
    """For any other category."""


class ModelColumn(Answer):
    name: str
    type: ColumnType
    categories: list[Value] = []
    weight: float
    fill: float | None
    """What stands in for a missing cell. Null, as are the next two, where it plays no part."""
    shift: float | None
    scale: float | None
    learned: LearnedColumn | None
    """With the weight already in it."""


class Model(Answer):
    """All that is needed to compute a distance by hand."""

    dataset: str
    version: int
    fingerprint: str
    metric: Metric
    scaling: Scaling
    learned: LearnedKind | None
    """If there is a learned distance, it takes the place of the scaling."""
    n_coordinates: int
    formula: str
    """The steps from two rows to their distance, in words."""
    columns: list[ModelColumn]
    column_weights: dict[str, float]
    """Those that are not 1."""
    defaults: dict[str, Any]


class TuneRequest(TestedRequest, Approximable):
    """With `test`, the errors are measured on it. It plays no part in the choice."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"learn": "nothing", "dry_run": True}]}
    )

    learn: Learn = "anything"
    """`columns` keeps a part of the distance for each column. `nothing` chooses only the scaling
    and the vote."""
    objective: Objective = "accuracy"
    """`balanced` counts each class alike, however rare."""
    seed: Seed | None = None
    dry_run: StrictBool = False
    """Report, and add no version."""


class Candidate(Answer):
    """A distance with its best vote. The figures weigh the classes as the objective does."""

    name: str
    """A scaling, or a kind of learned distance."""
    chosen: bool
    k: int
    n_test: int
    """Fewer for a candidate that fell far behind and was dropped."""
    error: float
    brier_score: float
    log_loss: float


class TunedScore(Balance):
    error: float
    interval: Interval
    n_test: int
    classes: list[ClassScore]
    """Of more than 200 classes, the 200 with the most errors."""


class TuneResult(Searched):
    version: int | None
    """The version that was added. Null for a dry run."""
    error_before: float
    error_after: float
    """On rows that neither the fit nor the choice saw."""
    before: TunedScore
    after: TunedScore
    defaults: dict[str, Any]
    candidates: list[Candidate]
    """Simplest first."""
    column_importance: dict[str, float]
    """Each column's share, largest first."""
