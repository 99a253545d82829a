"""Smaller and cleaner training sets, one algorithm a file.

- `condense` keeps the rows that 1-NN needs, and checks that it then gets the others right.
- `edit` removes the rows that their neighbors contradict.
- `prototypes` makes a few new points for each class.

The first two give `Verdicts`: a kept mask, with a reason for every row. All measure with the search
engine's formula and break ties by source index, and none holds the distances of all pairs.
"""

from vicinal.knn.reduce.condensing import Condensed, condense
from vicinal.knn.reduce.editing import edit
from vicinal.knn.reduce.kmeans import Prototypes
from vicinal.knn.reduce.prototyping import prototypes
from vicinal.knn.reduce.verdicts import Reason, Verdicts

__all__ = ["Condensed", "Prototypes", "Reason", "Verdicts", "condense", "edit", "prototypes"]
