"""What Parquet and npz exports hold beside the rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from pydantic import Field, StrictInt, StrictStr

from vicinal.dataset.description import Lineage
from vicinal.dataset.model import Document, Model

Key = StrictStr | Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)]


@dataclass(frozen=True)
class Provenance:
    preparation: Document  # of the model
    derived_from: Lineage | None
    next_id: int  # the id that the next row without one gets
    preaudit_labels: tuple[tuple[Key, Key], ...] = ()

    @cached_property
    def model(self) -> Model:
        return Model.from_document(self.preparation)
