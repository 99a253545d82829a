"""The Cover–Hart calculator, and the intervals that rates are given with."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from vicinal.schemas.base import Answer, Request

Rate = Annotated[float, Field(ge=0, le=1)]
# The lower and the upper end of a Wilson 95% interval.
Interval = Annotated[list[float], Field(min_length=2, max_length=2)]


class BoundsQuery(Request):
    """Give either `bayes_error` or `nn_error`, and get bounds on the other."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"classes": 2, "nn_error": 0.15}]})

    classes: Annotated[int, Field(ge=2, le=2**31 - 1)] = 2
    """How many classes there are."""
    bayes_error: Rate | None = None
    """The error of the best possible classifier."""
    nn_error: Rate | None = None
    """The error of 1-NN."""

    @model_validator(mode="after")
    def _has_one_error(self) -> Self:
        if (self.bayes_error is None) == (self.nn_error is None):
            raise ValueError("Give exactly one of bayes_error and nn_error.")
        return self


class Bounds(Answer):
    lower: float
    upper: float
    of: Literal["nn_error", "bayes_error"]
    """Which error lies between the two."""
    asymptotic: bool = True
    """Always true: the bounds hold in the limit of infinitely many rows."""
