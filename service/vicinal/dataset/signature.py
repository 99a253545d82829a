"""The dataset that new rows must fit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from vicinal.dataset.table import Column
from vicinal.terms import Label, MetadataType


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

    @cached_property
    def all_numeric(self) -> bool:
        return all_numeric(self.columns)

    @cached_property
    def unnamed(self) -> bool:
        return are_generated(column.name for column in self.columns)


def all_numeric(columns: tuple[Column, ...]) -> bool:
    return {column.type for column in columns} == {"numeric"}


def are_generated(names: Iterable[str]) -> bool:
    return all(name == generated_name(at) for at, name in enumerate(names))


def generated_name(position: int) -> str:
    return f"x{position}"
