"""Fitting a dataset's preparation, and saying when it will mislead."""

import numpy as np

from vicinal.errors import Invalid
from vicinal.knn.compiled import Matrix
from vicinal.knn.scaling import fit
from vicinal.schemas.base import Notice
from vicinal.schemas.lineage import Preparation
from vicinal.snapshot import space_of
from vicinal.table import Column
from vicinal.terms import Metric, Scaling

_SECONDS_A_DAY = 86_400.0
_DOMINANT_SHARE = 0.9
_SAMPLED_PAIRS = 256


def fit_preparation(
    columns: tuple[Column, ...], values: Matrix, metric: Metric, scaling: Scaling
) -> Preparation:
    """Unscaled dates are measured in days. Booleans, like categories, are never scaled."""
    types = np.array([column.type for column in columns])
    if metric == "cosine" and (types == "categorical").all():
        raise Invalid("The cosine metric needs a column that is not categorical.")
    fill, shift, scale = fit(values, scaling)
    scalable = (types == "numeric") | (types == "date")
    if scaling == "none":
        scale[types == "date"] = _SECONDS_A_DAY
    return Preparation(
        metric=metric,
        scaling=scaling,
        fill=fill.tolist(),
        shift=np.where(scalable, shift, 0.0).tolist(),
        scale=np.where(scalable, scale, 1.0).tolist(),
    )


def dominance_warnings(
    columns: tuple[Column, ...], values: Matrix, preparation: Preparation
) -> list[Notice]:
    """Warn if one unscaled column makes nearly all of the distance between random rows."""
    if preparation.scaling != "none" or preparation.metric == "cosine" or len(columns) < 2:
        return []
    space = space_of(columns, preparation)
    picks = np.random.default_rng(0).integers(len(values), size=_SAMPLED_PAIRS + 16)
    points = space.prepare(values[picks])
    parts = sum(space.terms(point, points[16:]).sum(axis=0) for point in points[:16])
    shares = np.asarray(parts) / (np.sum(parts) or 1.0)
    top = int(shares.argmax())
    if shares[top] < _DOMINANT_SHARE or np.count_nonzero(shares) < 2:
        return []
    message = (
        f"Column {columns[top].name!r} makes {shares[top]:.0%} of the distance between rows, so "
        "the others hardly count. Consider scaling=standard."
    )
    return [Notice(code="dominant_column", message=message)]
