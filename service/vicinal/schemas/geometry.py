"""The Voronoi cells of a dataset, and what pictures are asked for with."""

from typing import Annotated, Literal

from pydantic import Field

from vicinal.schemas.base import Answer, Notice, Request
from vicinal.schemas.vote import VoteQuery
from vicinal.terms import Label, RowId, Value

Point = Annotated[list[float], Field(min_length=2, max_length=2)]
View = Literal["cells", "distance", "kept", "k", "rows"]

_NUMBER = r" *[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)? *"


class VoronoiQuery(Request):
    """A rectangle in the plane of two columns."""

    box: str | None = Field(None, pattern=f"^{_NUMBER}(,{_NUMBER}){{3}}$", examples=["-1,-1,4,4"])
    """`xmin,ymin,xmax,ymax` in the columns' own units. Defaults to a margin around the rows."""
    x: str | None = None
    """The column that runs across, by name or 0-based position. Defaults to the first numeric."""
    y: str | None = None
    """The column that runs up. Defaults to the next numeric one."""
    at: list[str] = []
    """`column=value`, repeatable: where the slice cuts another column. A column that is not named
    counts as missing, which puts a number at its stored median."""


class DecisionQuery(VoteQuery, VoronoiQuery):
    resolution: int = Field(320, ge=16, le=1024)
    """How many queries are classified across the box."""


class JobPictureQuery(VoronoiQuery):
    view: View | None = None
    """`cells` (the default) or `distance` for `cell-errors`; `kept` for `condense` and `edit`;
    `k` for `evaluate`; `rows` for `layout`."""


class Axes(Answer):
    """The names of the two columns that span the plane."""

    x: str
    y: str


class VoronoiCell(Answer):
    index: int
    id: RowId
    label: Label
    site: Point
    """The row on the two axes. In a slice it may lie outside its own cell."""
    polygon: list[Point]
    """Counterclockwise, and not closed. Empty if the row is nearest to no part of the box."""
    area: float


class BoundaryEdge(Answer):
    """An edge between two cells with different labels."""

    a: int
    """The lower of the two row indices."""
    b: int
    segment: Annotated[list[Point], Field(min_length=2, max_length=2)]


class Region(Answer):
    """The union of a class's cells."""

    label: Label
    area: float
    rings: list[list[Point]]
    """Its outlines, counterclockwise around the region and clockwise around its holes."""


class Voronoi(Answer):
    dataset: str
    version: int
    box: Annotated[list[float], Field(min_length=4, max_length=4)]
    """`[xmin, ymin, xmax, ymax]`"""
    axes: Axes
    through: list[Value | list[float | None]]
    """The point that the slice goes through: a query, with null on the two axes."""
    cells: list[VoronoiCell]
    """One for every row, in order."""
    boundary: list[BoundaryEdge]
    regions: list[Region]
    """One for every class, in order."""
    warnings: list[Notice]
