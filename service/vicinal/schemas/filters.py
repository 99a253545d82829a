"""Choosing rows by their metadata, features, label or id."""

from typing import Annotated

from pydantic import ConfigDict, Field

from vicinal.schemas.base import Cell, Request

Listed = Annotated[list[Cell], Field(fail_fast=True, max_length=100_000)]


class Condition(Request):
    """All that are given must hold. Null stands for a missing value."""

    model_config = ConfigDict(serialize_by_alias=True)

    eq: Cell = None
    ne: Cell = None
    lt: Cell = None
    lte: Cell = None
    gt: Cell = None
    gte: Cell = None
    in_: Listed = Field([], alias="in")
    not_in: Listed = []


Where = Annotated[dict[str, Cell | Condition], Field(max_length=100)]
Clauses = Annotated[list[Annotated[str, Field(pattern=r"[=<>{]")]], Field(max_length=100)]


class Filtered(Request):
    where: Where | Clauses | None = None
    """Only the rows for which all of these hold. A bare value is short for `eq`. A list holds
    conditions as a URL spells them."""


class FilteredQuery(Request):
    where: Clauses = []
    """Conditions that must all hold, such as `year>=2020`, or a JSON object of them."""
