"""How a version's rows are measured."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from vicinal.dataset.table import Column
from vicinal.knn.search import Space
from vicinal.terms import Metric, Scaling


@dataclass(frozen=True)
class Model:
    """Fitted once and then kept. A prepared cell is (value − shift) / scale, column by column."""

    metric: Metric
    scaling: Scaling
    fill: tuple[float, ...]  # what stands in for a missing cell
    shift: tuple[float, ...]
    scale: tuple[float, ...]

    def document(self) -> dict[str, Any]:
        """As it is stored and hashed. A later field must be left out while it has its default."""
        return asdict(self)

    def space(self, columns: tuple[Column, ...]) -> Space:
        categorical = np.array([column.type == "categorical" for column in columns])
        return Space.of(self.metric, categorical, self.fill, self.shift, self.scale)
