"""A picture of wide data: a plane in which neighbors stay neighbors."""

from pydantic import ConfigDict

from vicinal.schemas.analyses import JobRequest, Searched
from vicinal.schemas.base import Answer
from vicinal.schemas.reductions import Seed
from vicinal.schemas.vote import Approximable
from vicinal.terms import Label, RowId, Value


class LayoutRequest(JobRequest, Approximable):
    model_config = ConfigDict(json_schema_extra={"examples": [{"seed": 0}]})

    seed: Seed | None = None
    """Without one, 0."""


class LayoutResult(Searched):
    n_rows: int
    label_agreement: float | None
    """How often the nearest other row in the plane has a row's label. Null for a single row."""
    separating_columns: list[str]
    """Up to ten numeric columns, those first whose spread lies most between the classes."""


class LayoutRow(Answer):
    index: int
    id: RowId
    label: Label
    metadata: dict[str, Value] = {}
    x: float
    y: float
    """Only nearness means anything. The axes have no units, nor do gaps between groups."""
