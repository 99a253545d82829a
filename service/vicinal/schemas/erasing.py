"""Erasing rows from everywhere."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from vicinal.schemas.analyses import JobRequest
from vicinal.schemas.base import Answer, Key
from vicinal.schemas.constraints import ERASING

RemnantKind = Literal["preparation", "learned_distance", "prototypes"]


class EraseRequest(JobRequest):
    """Give either `ids` or `where`. Both also reach rows that only earlier versions hold."""

    model_config = ConfigDict(json_schema_extra={**ERASING, "examples": [{"ids": [99]}]})

    ids: Annotated[list[Key], Field(min_length=1, fail_fast=True)] | None = None

    @model_validator(mode="after")
    def _has_one_choice(self) -> Self:
        if bool(self.ids) == bool(self.where):
            raise ValueError("Give exactly one of ids and where.")
        return self


class Rewritten(Answer):
    dataset: str | None
    """Null for another account's."""
    n_rows: int
    versions: list[int]
    """Those that held any of the rows. They keep their numbers and tags, with new fingerprints."""
    emptied: list[int]
    """Those that held no others, and are deleted. If the latest is one, so is the whole dataset."""


class Remnant(Answer):
    """Something that the rows shaped, and that cannot be taken apart."""

    dataset: str | None
    """Null for another account's."""
    what: RemnantKind
    """`preparation` is the medians and scales. Fit or make it again to be rid of it."""


class EraseResult(Answer):
    n_rows: int
    """Of the dataset itself, over all its versions."""
    rewritten: list[Rewritten]
    n_jobs: int
    """Jobs whose findings were rewritten or deleted."""
    not_undone: list[Remnant]
