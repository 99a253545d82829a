"""Where 1-NN fails: the error of each row's Voronoi cell."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, StrictFloat

from vicinal.schemas.analyses import Searched, TestedRequest
from vicinal.schemas.base import Answer
from vicinal.schemas.bounds import Interval
from vicinal.schemas.scores import Balance, ClassScore
from vicinal.schemas.vote import Approximable
from vicinal.terms import Label, RowId, Value

Cause = Literal["wrong_label", "boundary", "sparse", "noise"]


class CellErrorsRequest(TestedRequest, Approximable):
    """Without `test`, each row is a test row for the cell of its nearest other row."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"threshold": 0.3}]})

    threshold: Annotated[StrictFloat, Field(ge=0, le=1)] = 0.3
    """A cell whose error is above this is bad."""


class CauseCounts(Answer):
    wrong_label: int
    """The cell's own row is probably mislabelled."""
    boundary: int
    """Another class reaches into the cell."""
    sparse: int
    """There are too few rows nearby, or in the class."""
    noise: int
    """The neighborhood agrees with the cell, and its few errors are stray test rows."""


class CellErrorsResult(Balance, Searched):
    error: float
    """The 1-NN error, which is the sum of mass × error_rate over the cells."""
    interval: Interval
    n_test: int
    classes: list[ClassScore] = []
    """Of more than 200 classes, the 200 with the most errors."""
    n_cells: int
    n_empty: int
    """Cells that no test row falls in."""
    n_high_error: int
    threshold: float
    causes: CauseCounts
    """How many bad cells have each likely cause."""


class CellRow(Answer):
    index: int
    id: RowId
    label: Label
    metadata: dict[str, Value] = {}
    count: int
    """Test rows that fall in the cell."""
    errors: int
    """Those of them that have another label."""
    mass: float
    """count / n_test."""
    error_rate: float | None
    """errors / count. Null for an empty cell."""
    interval: Interval | None
    """The Wilson 95% interval of the rate."""
    high_error: bool
    """Whether the counted rate is above the threshold."""
    estimated_error: float
    """The rate that the labels in and around the cell suggest. Empty cells have one too."""
    error_share: float
    """The cell's part of all errors. 0 if there are none."""
    other_class_distance: float | None
    """To the nearest row with another label. Null if there is only one class."""
    cause: Cause | None
    """Why the cell is likely bad, if its counted or its estimated error is above the threshold."""
    neighbor: int | None = None
    """Without `test`, the cell that this row itself falls in once it is left out."""
    taken_for: Label | None = None
    """That cell's label."""
    mistaken: bool | None = None
    """Whether that is not the row's own."""
