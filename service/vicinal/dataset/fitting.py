"""Fitting a model to a table, and saying when it will mislead."""

from dataclasses import replace

import numpy as np
import polars as pl

from vicinal.dataset.model import Model
from vicinal.dataset.table import Column, Table
from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.knn.assess.scaling_gain import balanced_sample, is_clearly_better
from vicinal.knn.calibration import Evidence
from vicinal.knn.compiled import Values
from vicinal.knn.scaling import fit
from vicinal.knn.training import TrainingSet
from vicinal.schemas.base import Notice
from vicinal.terms import Metric, Scaling

_SCALABLE = ("numeric", "date")
_IN_UNITS_OF_DISTANCE = {"gamma", "max_distance"}
_SECONDS_A_DAY = 86_400.0
_DOMINANT_SHARE = 0.9
_SAMPLED_PAIRS = 256
# Rows that agree in so many columns are taken to be the same.
_TELLING_COLUMNS = 64
_ENOUGH_ROWS = 1000


def fit_model(
    columns: tuple[Column, ...], values: Values, metric: Metric, scaling: Scaling
) -> Model:
    """Unscaled dates are measured in days. Booleans, like categories, are never scaled."""
    types = np.array([column.type for column in columns])
    if metric == "cosine" and (types == "categorical").all():
        raise Invalid("The cosine metric needs a column that is not categorical.")
    fill, shift, scale = fit(values, scaling)
    scalable = np.isin(types, _SCALABLE)
    if scaling == "none":
        scale[types == "date"] = _SECONDS_A_DAY
    shifts, scales = (
        np.where(scalable, shift, 0.0).tolist(),
        np.where(scalable, scale, 1.0).tolist(),
    )
    return Model(metric, scaling, tuple(fill.tolist()), tuple(shifts), tuple(scales))


def choose_scaling(table: Table, metric: Metric) -> Scaling:
    """`standard` where leaving one out shows it to be clearly better than `none`."""
    if not any(column.type in _SCALABLE for column in table.columns):
        return "none"
    rows = balanced_sample(table.labels.codes, len(table.columns))
    values, labels = table.values[rows].astype(float), table.labels.codes[rows]
    # The spreads must be those of all rows, in which the classes are not balanced.
    spread = table.values[np.random.default_rng(0).choice(len(table), len(rows), replace=False)]
    standard = fit_model(table.columns, spread, metric, "standard").distance(table.columns)
    plain = fit_model(table.columns, spread, metric, "none").distance(table.columns)
    try:
        return (
            "standard" if is_clearly_better(values, labels, standard.space, plain.space) else "none"
        )
    except Invalid:  # Such as a row at the mean, which has no cosine distance once it is shifted.
        return "none"


def refitted(old: Model, fitted: Model) -> tuple[Model, list[Notice]]:
    """A new preparation of the same columns, with all that still holds of the old model."""
    kept = replace(fitted, column_weights=old.column_weights, defaults=old.defaults)
    if (fitted.metric, fitted.scaling) == (old.metric, old.scaling):
        return replace(kept, learned=old.learned), []
    if not old.learned and not old.defaults.keys() & _IN_UNITS_OF_DISTANCE:
        return kept, []
    return replace(kept, defaults={}), [dropped("The metric or the scaling is another")]


def with_fresh_evidence(model: Model, fitted_to: Version, table: Table) -> Model:
    """A learned distance is judged anew on the rows that it has never seen, if they are enough."""
    numeric = [at for at, it in enumerate(table.columns) if it.type != "categorical"]
    if model.learned is None or not (telling := numeric[:_TELLING_COLUMNS]):
        return model
    old = pl.DataFrame([fitted_to.segments.column(at) for at in telling], orient="col")
    new = pl.DataFrame([table.values[:, at].astype(float) for at in telling], orient="col")
    is_seen = new.hash_rows().is_in(old.hash_rows().implode()).to_numpy()
    if len(unseen := np.flatnonzero(~is_seen).astype(np.int32)) < max(
        2, min(_ENOUGH_ROWS, len(table) / 2)
    ):
        return model
    labels, index = table.labels, model.distance(table.columns).index(table.values)
    training = TrainingSet(index, labels.codes, len(labels.classes))
    evidence = Evidence.leaving_one_out(training, model.defaults.get("k", 1), rows=unseen)
    return replace(model, learned=replace(model.learned, evidence=evidence, classes=labels.classes))


def dropped(why: str) -> Notice:
    message = f"{why}, so any learned distance and default vote are dropped. Tune it again."
    return Notice(code="model_dropped", message=message)


def dominance_warnings(table: Table, model: Model) -> list[Notice]:
    """Warn if one unscaled column makes nearly all of the distance between random rows."""
    columns, values = table.columns, table.values
    if model.scaling != "none" or model.metric == "cosine" or len(columns) < 2:
        return []
    space = model.distance(columns).space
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
