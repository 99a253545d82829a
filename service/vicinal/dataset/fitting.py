"""Fitting a model to a table, and saying when it will mislead."""

import numpy as np

from vicinal.dataset.model import Model
from vicinal.dataset.table import Column, Table
from vicinal.errors import Invalid
from vicinal.knn.assess.scaling_gain import balanced_sample, is_clearly_better
from vicinal.knn.compiled import Matrix
from vicinal.knn.scaling import fit
from vicinal.schemas.base import Notice
from vicinal.terms import Metric, Scaling

_SCALABLE = ("numeric", "date")
_SECONDS_A_DAY = 86_400.0
_DOMINANT_SHARE = 0.9
_SAMPLED_PAIRS = 256


def fit_model(
    columns: tuple[Column, ...], values: Matrix, metric: Metric, scaling: Scaling
) -> Model:
    """Unscaled dates are measured in days. Booleans, like categories, are never scaled."""
    types = np.array([column.type for column in columns])
    if metric == "cosine" and (types == "categorical").all():
        raise Invalid("The cosine metric needs a column that is not categorical.")
    fill, shift, scale = fit(values, scaling)
    scalable = np.isin(types, _SCALABLE)
    if scaling == "none":
        scale[types == "date"] = _SECONDS_A_DAY
    fitted = fill, np.where(scalable, shift, 0.0), np.where(scalable, scale, 1.0)
    return Model(metric, scaling, *(tuple(numbers.tolist()) for numbers in fitted))


def choose_scaling(table: Table, metric: Metric) -> Scaling:
    """`standard` where leaving one out shows it to be clearly better than `none`."""
    if not any(column.type in _SCALABLE for column in table.columns):
        return "none"
    rows = balanced_sample(table.labels.codes, len(table.columns))
    values, labels = table.values[rows], table.labels.codes[rows]
    # The spreads must be those of all rows, in which the classes are not balanced.
    spread = table.values[np.random.default_rng(0).choice(len(table), len(rows), replace=False)]
    standard = fit_model(table.columns, spread, metric, "standard").space(table.columns)
    plain = fit_model(table.columns, spread, metric, "none").space(table.columns)
    try:
        return "standard" if is_clearly_better(values, labels, standard, plain) else "none"
    except Invalid:  # Such as a row at the mean, which has no cosine distance once it is shifted.
        return "none"


def dominance_warnings(table: Table, model: Model) -> list[Notice]:
    """Warn if one unscaled column makes nearly all of the distance between random rows."""
    columns, values = table.columns, table.values
    if model.scaling != "none" or model.metric == "cosine" or len(columns) < 2:
        return []
    space = model.space(columns)
    picks = np.random.default_rng(0).integers(len(values), size=_SAMPLED_PAIRS + 16)
    points = space.prepare(values[picks])
    parts = sum(space.terms(point, points[16:]).sum(axis=0) for point in points[:16])
    shares = np.asarray(parts) / (np.sum(parts) or 1.0)
    top = int(shares.argmax())
    if shares[top] < _DOMINANT_SHARE or np.count_nonzero(shares) < 2:
        return []
    message = (
        f"Column {columns[top].name!r} makes {shares[top]:.0%} of the distance between rows, so "
        "the others hardly count. scaling=auto tries whether standardizing does better."
    )
    return [Notice(code="dominant_column", message=message)]
