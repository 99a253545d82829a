"""The dataset that new rows must fit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

from vicinal.dataset.table import Column
from vicinal.terms import Label, MetadataType

# What a user knows as one column: a plain one, or the coordinates of a vector.
Run = tuple[Column, ...]


@dataclass(frozen=True)
class Signature:
    """The existing dataset that appended rows or queries must fit."""

    columns: tuple[Column, ...]
    label_column: str | None
    id_column: str | None
    text_labels: bool
    text_ids: bool
    classes: tuple[Label, ...] = ()
    metadata: Mapping[str, MetadataType] = field(default_factory=dict)
    spread: bool = False
    """Whether a vector's coordinates are expected as unnamed columns, as a bare matrix has them."""

    @cached_property
    def runs(self) -> tuple[Run, ...]:
        return tuple((it,) for it in self.columns) if self.spread else runs_of(self.columns)

    @cached_property
    def heads(self) -> tuple[Column, ...]:
        """A column for each one that a file or a row must have."""
        return self.columns if self.spread else tuple(head_of(run[0]) for run in self.runs)

    @cached_property
    def has_vector(self) -> bool:
        return has_vector(self.columns)

    @cached_property
    def takes_matrix(self) -> bool:
        """Whether a row may be a plain list of numbers."""
        return self.all_numeric and (len(self.runs) == 1 or not self.has_vector)

    @cached_property
    def is_one_vector(self) -> bool:
        return self.has_vector and len(self.runs) == 1

    @cached_property
    def all_numeric(self) -> bool:
        return all_numeric(self.columns)

    @cached_property
    def unnamed(self) -> bool:
        return self.spread or are_generated(column.name for column in self.heads)


def runs_of(columns: Iterable[Column]) -> tuple[Run, ...]:
    return tuple(tuple(run) for _, run in groupby(columns, lambda column: column.title))


def head_of(column: Column) -> Column:
    """The column itself, or one that stands for the whole of its vector."""
    return column if column.vector is None else vector_head(column.vector)


def vector_head(name: str) -> Column:
    return Column(name, vector=name)


def is_vector_head(column: Column) -> bool:
    return column.name == column.vector


def has_vector(columns: Iterable[Column]) -> bool:
    return any(column.vector is not None for column in columns)


def all_numeric(columns: tuple[Column, ...]) -> bool:
    return {column.type for column in columns} == {"numeric"}


def are_generated(names: Iterable[str]) -> bool:
    return all(name == generated_name(at) for at, name in enumerate(names))


def generated_name(position: int) -> str:
    return f"x{position}"
