"""What all requests and answers are made of."""

from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    Strict,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
)

from vicinal.schemas.constraints import MEASURABLE

NAME_PATTERN = "[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
Name = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]
DatasetReference = Annotated[str, Field(pattern=f"^({NAME_PATTERN}:)?{NAME_PATTERN}$")]


def _as_integer(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


# An integer as JSON Schema has it: 3.0 is one, and "3" and true are not.
Whole = Annotated[int, Strict(), BeforeValidator(_as_integer)]
Count = Annotated[Whole, Field(ge=1, le=2**31 - 1)]
# A label or an id.
Key = StrictStr | Whole
Cell = Annotated[
    StrictInt | StrictFloat | StrictStr | StrictBool | None, Field(json_schema_extra=MEASURABLE)
]
_Coordinate = Annotated[StrictFloat | StrictInt, Field(json_schema_extra=MEASURABLE)]
_Vector = Annotated[list[_Coordinate], Field(fail_fast=True)]
# Members are tried in order until one fits exactly, so the commonest comes first.
FeatureCell = Annotated[
    StrictFloat | StrictInt | StrictStr | StrictBool | _Vector | None,
    Field(json_schema_extra=MEASURABLE),
]
RowValues = Annotated[list[FeatureCell], Field(fail_fast=True)] | dict[str, FeatureCell]


class Request(BaseModel):
    """Input from a caller. Unknown fields are refused."""

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        use_attribute_docstrings=True,
    )


class Answer(BaseModel):
    """Output to a caller. Unknown fields are ignored, so a client can read a newer server."""

    model_config = ConfigDict(
        defer_build=True,
        from_attributes=True,
        use_attribute_docstrings=True,
        val_temporal_unit="seconds",
    )


class Notice(Answer):
    """A reason why an answer may mislead."""

    code: str
    message: str


class Health(Answer):
    status: Literal["ok"]


class Page[Item](Answer):
    # pydantic would look for docstrings in the source of each place that subscripts this class.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[Item]
    next_cursor: str | None = Field(description="The `cursor` of the next page, if there is one.")
