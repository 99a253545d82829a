"""Which labels are likely to be wrong."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, StrictFloat

from vicinal.schemas.analyses import JobRequest, Searched
from vicinal.schemas.base import Answer
from vicinal.schemas.vote import Approximable
from vicinal.terms import Label, RowId, Value

MAX_RELABELLINGS = 10_000
MAX_CONFLICTS = 100
MAX_ROWS_OF_CONFLICT = 20
MAX_AMBIGUOUS_CLASSES = 100


class AuditRequest(JobRequest, Approximable):
    model_config = ConfigDict(json_schema_extra={"examples": [{"threshold": 0.5}]})

    threshold: Annotated[StrictFloat, Field(ge=0, le=1)] = 0.5
    """Flag the rows whose score is above this. 0.5 aims at the fewest wrong plus missed flags."""


class LabelledId(Answer):
    id: RowId
    label: Label


class ConflictingRows(Answer):
    """Rows at one point that do not all have the same label."""

    n_rows: int
    rows: list[LabelledId]
    """Up to 20 of them, starting with the first of each label."""


class AmbiguousClass(Answer):
    """A class whose wrong labels cannot be told from its overlap with another."""

    label: Label
    cause: Literal["overlap", "scattered"]
    """`overlap`: it shades into the other. `scattered`: much of it lies among other classes."""
    confused_with: Label | None
    """The class that its undecided rows most resemble."""


class AuditResult(Searched):
    n_flagged: int
    n_rows: int
    noise_rate: float
    """The estimated share of wrong labels. With ambiguous classes, there may be more."""
    relabel: list[LabelledId]
    """Up to 10,000 flagged rows with their suggested labels, as `changes` takes them."""
    n_conflicts: int
    """Points at which rows have different labels."""
    conflicts: list[ConflictingRows]
    """The first 100 of them."""
    n_ambiguous_classes: int = 0
    ambiguous_classes: list[AmbiguousClass] = []
    """The largest 100 of them."""


class Witness(Answer):
    index: int
    id: RowId
    label: Label
    distance: float


class AuditRow(Answer):
    index: int
    id: RowId
    label: Label
    metadata: dict[str, Value] = {}
    score: float
    """The estimated probability that the label is wrong. At most 0.5 if overlap may explain it."""
    flagged: bool
    """Whether the score is above the threshold, and overlap cannot explain the label."""
    suggested_label: Label
    """The likeliest other label if the row is flagged, and otherwise its own."""
    neighbors: list[Witness]
    """The five nearest other rows, nearest first."""
    conflict: int | None
    """If rows at this point have different labels, the index of the first of them."""
