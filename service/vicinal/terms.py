"""The names that every layer shares."""

from typing import Literal

Label = int | str
RowId = int | str
Value = bool | int | float | str | None
FeatureValue = Value | list[float]

ColumnType = Literal["numeric", "categorical", "boolean", "date"]
# As a user sees a column. Inside, a vector is a run of numeric columns.
FeatureType = Literal[ColumnType, "vector"]
MetadataType = Literal["text", "integer", "number", "boolean", "date"]
Metric = Literal["sqeuclidean", "manhattan", "cosine"]
Scaling = Literal["none", "standard", "minmax"]
ScalingChoice = Literal["auto", Scaling]
TieBreak = Literal["nearest", "lowest_label", "abstain"]
Weights = Literal["uniform", "distance", "gaussian", "exponential"]
Operation = Literal["create", "replace", "change", "derive"]
Learn = Literal["anything", "columns", "nothing"]
Objective = Literal["accuracy", "balanced"]
LearnedKind = Literal["weights", "curves", "map", "curves_and_map"]

CondenseMethod = Literal["hart", "fcnn", "boundary"]
EditMethod = Literal["wilson", "repeated", "all_knn", "tomek"]
PrototypeMethod = Literal["lvq", "kmeans"]
ExportFormat = Literal["csv", "parquet", "npz"]

# Two values of this size, in any allowed number of columns, are a finite distance apart.
MAX_MAGNITUDE = 1e150
# Past this size, float64 skips integers.
MAX_EXACT_INTEGER = 2**53
