"""Cursors. One says only where to go on; each page checks permissions afresh."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import orjson
from pydantic import BaseModel, Field, TypeAdapter

from vicinal.errors import Fault, Invalid
from vicinal.schemas.base import Page

_Text = Annotated[str, Field(pattern="^[ -~]*$")]
_Number = Annotated[int, Field(ge=0, lt=2**31)]
NAME: TypeAdapter[str] = TypeAdapter(_Text)
NUMBER: TypeAdapter[int] = TypeAdapter(_Number)
TIME_AND_ID: TypeAdapter[tuple[float, str]] = TypeAdapter(tuple[float, _Text])
VERSION_AND_ROW: TypeAdapter[tuple[int, str, int]] = TypeAdapter(tuple[_Number, _Text, _Number])


def cursor_at(place: Any) -> str:
    return urlsafe_b64encode(orjson.dumps(place)).decode().rstrip("=")


def place_of[Place](cursor: str | None, shape: TypeAdapter[Place], first: Place) -> Place:
    if not cursor:
        return first
    try:
        return shape.validate_json(urlsafe_b64decode(cursor + "=="))
    except ValueError:
        raise foreign_cursor() from None


def foreign_cursor() -> Invalid:
    detail = "The cursor is not one that this list gave out."
    return Invalid(detail, [Fault(detail, parameter="cursor")])


def page[Item: BaseModel](
    model: type[Item], found: Sequence[Any], limit: int, place: Callable[[Any], Any]
) -> Page[Item]:
    """The page of a query that asked for one record more than the limit."""
    cursor = cursor_at(place(found[limit - 1])) if len(found) > limit else None
    items = [model.model_validate(record) for record in found[:limit]]
    return Page[model](items=items, next_cursor=cursor)  # type: ignore[valid-type]
