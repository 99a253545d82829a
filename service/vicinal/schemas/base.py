"""What all requests and answers are made of."""

from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Item = TypeVar("Item")

NAME_PATTERN = "[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
Name = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]
DatasetReference = Annotated[str, Field(pattern=f"^({NAME_PATTERN}:)?{NAME_PATTERN}$")]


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

    model_config = ConfigDict(defer_build=True, use_attribute_docstrings=True)


class Notice(Answer):
    """A reason why an answer may mislead."""

    code: str
    message: str


class Page(Answer, Generic[Item]):
    items: list[Item]
    next_cursor: str | None
    """Pass this as `cursor` for the next page. Null on the last one."""
