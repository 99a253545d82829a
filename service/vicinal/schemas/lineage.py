"""How a version's rows are measured and where they came from. Exports carry both."""

from typing import Annotated, Any

from pydantic import Field, StrictInt, StrictStr

from vicinal.schemas.base import Answer
from vicinal.terms import Metric, Scaling

_Key = StrictStr | Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)]


class Preparation(Answer):
    """Fitted once and then kept. A prepared cell is (value − shift) / scale, column by column."""

    metric: Metric
    scaling: Scaling
    fill: list[float]
    """What stands in for a missing cell."""
    shift: list[float]
    scale: list[float]


class Derivation(Answer):
    """The job that made a dataset out of another."""

    dataset: str
    version: int
    fingerprint: str
    kind: str
    parameters: dict[str, Any]


class Provenance(Answer):
    """What Parquet and npz exports hold beside the rows."""

    preparation: Preparation
    derived_from: Derivation | None
    next_id: int
    """The id that the next row without one gets."""
    preaudit_labels: list[tuple[_Key, _Key]] = []
    """The id of each row that took an audit's suggestion, and its label before that."""
