"""Errors on the wire (RFC 9457)."""

from dataclasses import asdict
from typing import Self

from vicinal.errors import ERRORS, Fault, VicinalError
from vicinal.schemas.base import Answer

_TYPE_PREFIX = "urn:vicinal:problem:"


class ProblemPlace(Answer):
    """One place where the input is wrong."""

    detail: str
    pointer: str | None = None
    """A JSON pointer into the body."""
    parameter: str | None = None
    line: int | None = None
    """A line of the file, counted from 1."""
    column: str | None = None


class Problem(Answer):
    type: str
    title: str
    status: int
    detail: str
    errors: list[ProblemPlace] = []

    @classmethod
    def of(cls, error: VicinalError) -> Self:
        return cls(
            type=_TYPE_PREFIX + error.code,
            title=error.title,
            status=error.status,
            detail=error.detail,
            errors=[ProblemPlace(**asdict(fault)) for fault in error.faults],
        )

    def as_error(self, retry_after: int | None = None) -> VicinalError:
        kind = ERRORS.get(self.type.removeprefix(_TYPE_PREFIX), VicinalError)
        return kind(self.detail, [Fault(**dict(place)) for place in self.errors], retry_after)
