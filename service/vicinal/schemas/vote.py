"""The settings of a vote, for every request that takes one. `versions/rule.py` resolves them."""

import json
from typing import Annotated, Any, Literal

from pydantic import Field, StrictFloat, WithJsonSchema, field_validator

from vicinal.schemas.base import Count, Request
from vicinal.terms import TieBreak, Weights

ClassWeights = Literal["balanced"] | dict[str, Annotated[StrictFloat, Field(ge=1e-12, le=1e12)]]
Rate = Annotated[StrictFloat, Field(gt=0, lt=1)]
_CLASS_WEIGHTS_TEXT = {"type": "string", "pattern": r"^(balanced|\{[\s\S]*)$"}


class VoteOptions(Request):
    """All settings but k. One that is left out takes the version's default, if it has one."""

    weights: Weights | None = None
    """By default `uniform`. `distance` is 1 / d, `gaussian` is exp(−gamma · d²), and
    `exponential` is exp(−gamma · d)."""
    tie_break: TieBreak | None = None
    """By default `nearest`. An even k with uniform weights must name one."""
    gamma: Annotated[StrictFloat, Field(gt=0)] | None = None
    """For gaussian and exponential weights. By default 1."""
    class_weights: ClassWeights | None = None
    """Multiplies each class's vote: `balanced`, or factors by label. Others count 1."""
    max_distance: Annotated[StrictFloat, Field(ge=0)] | None = None
    """Give no label if even the nearest row is farther than this, in the metric's own units."""
    min_share: Annotated[StrictFloat, Field(gt=0, le=1)] | None = None
    """Give no label if the winner has less than this share of the vote."""
    smoothing: Annotated[StrictFloat, Field(ge=0, le=1e12)] | None = None
    """A weight that probabilities share evenly among the classes, so that none is 0."""


class VoteSettings(VoteOptions):
    k: Count | None = None
    """How many neighbors vote. By default 1."""


class Approximable(Request):
    recall: Annotated[StrictFloat, Field(gt=0, le=1)] | None = None
    """The least mean share of the true neighbors that you accept, so that the dataset's index may
    be used. Without it, or with 1, the search is exact."""


class Defaults(VoteSettings, Approximable):
    """All that a version can hold as its default vote."""

    coverage: Rate | None = None
    """Add `label_sets`, which hold the true label this often."""
    reject_rate: Rate | None = None
    """Give no label to queries that are stranger than all but this share of ordinary ones."""


class VoteQuery(VoteSettings):
    """The settings in a URL."""

    class_weights: Annotated[ClassWeights, WithJsonSchema(_CLASS_WEIGHTS_TEXT)] | None = None
    """Multiplies each class's vote: `balanced`, or a JSON object of factors by label."""

    @field_validator("class_weights", mode="before")
    @classmethod
    def _from_json(cls, value: Any) -> Any:
        return json.loads(value) if isinstance(value, str) and value.startswith("{") else value
