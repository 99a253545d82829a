"""Setting a version's model by hand, and showing it."""

from dataclasses import replace
from typing import Any

from vicinal.dataset.fitting import choose_scaling, dropped, fit_model, refitted
from vicinal.dataset.model import Model
from vicinal.dataset.table import Column
from vicinal.dataset.version import Version
from vicinal.errors import Fault, Invalid, pointer_step, repointed
from vicinal.files.faults import show, show_all
from vicinal.knn.learn import Transform
from vicinal.knn.search.weights import checked
from vicinal.schemas.base import Notice
from vicinal.schemas.models import ModelChange
from vicinal.settings import Limits
from vicinal.versions.rule import resolve

_PREPARED = ("fill", "shift", "scale")
_SUMMARY = ("fingerprint", "metric", "scaling", "learned", "column_weights", "defaults")
_SUMS = {
    "sqeuclidean": "the sum of (q − x)²",
    "manhattan": "the sum of |q − x|",
    "cosine": "half the sum of (q − x)², once each row's numbers are divided by their length",
}


def changed_model(
    source: Version, change: ModelChange, limits: Limits
) -> tuple[Model, list[Notice]]:
    model, warnings = source.model, list[Notice]()
    if change.metric or change.scaling:
        table, metric = source.table(), change.metric or model.metric
        scaling = change.scaling or model.scaling
        scaling = choose_scaling(table, metric) if scaling == "auto" else scaling
        model, warnings = refitted(model, fit_model(table.columns, table.values, metric, scaling))
        if model.learned:
            model = replace(model, learned=None, defaults={})
            warnings = [dropped("A plain metric and scaling were asked for")]
    if change.column_weights is not None:
        weights = _weights(change.column_weights, source.columns)
        # The evidence is of distances under the weights before.
        is_stale = model.learned and weights != model.column_weights
        learned = (
            replace(model.learned, evidence=None) if model.learned and is_stale else model.learned
        )
        model = replace(model, column_weights=weights, learned=learned)
    if change.defaults is not None:
        with repointed("/k", "/model/defaults/k"):
            resolve(change.defaults.k, change.defaults, source.description, limits)
        if source.description.derived_from and (
            change.defaults.coverage or change.defaults.reject_rate
        ):
            raise Invalid("A reduced dataset takes neither coverage nor reject_rate.")
        model = replace(model, defaults=change.defaults.model_dump(exclude_none=True))
    return model, warnings


def _weights(named: dict[str, float], columns: tuple[Column, ...]) -> tuple[float, ...] | None:
    names = [column.title for column in columns]
    for name in named.keys() - names:
        detail = (
            f"There is no column {show(name)}. The columns are {show_all(dict.fromkeys(names))}."
        )
        raise Invalid(detail, [Fault(detail, f"/model/column_weights/{pointer_step(name)}")])
    weights = tuple(checked([named.get(name, 1.0) for name in names]).tolist())
    if not any(weights):
        raise Invalid("column_weights leaves out every column. At least one must count.")
    return None if set(weights) == {1} else weights


def shown_model(source: Version) -> dict[str, Any]:
    """The fields of the wire's `Model`, but for `dataset` and `version`."""
    model, about, transform = source.model, source.description, source.distance.transform
    columns = []
    for at, column in enumerate(source.columns):
        is_plain = transform is None and column.type != "categorical"
        prepared = {name: getattr(model, name)[at] if is_plain else None for name in _PREPARED}
        weight = model.column_weights[at] if model.column_weights else 1.0
        learned = transform and _learned(transform, column, at)
        columns.append(
            {
                "name": column.name,
                "type": column.type,
                "categories": column.categories,
                "weight": weight,
                **prepared,
                "learned": learned,
            }
        )
    return {
        **{name: getattr(about, name) for name in _SUMMARY},
        "n_coordinates": len(source.space.fill),
        "formula": _formula(model),
        "columns": columns,
    }


def _learned(transform: Transform, column: Column, at: int) -> dict[str, Any]:
    own, width = slice(*transform.offsets[at : at + 2]), transform.widths[at]
    knots, is_categorical = transform.knots[own], column.type == "categorical"
    return {
        "start": int(transform.starts[at]),
        "knots": [column.categories[int(code)] for code in knots] if is_categorical else knots,
        "lines": transform.lines[own, :width].tolist(),
        "missing": transform.missing[at, :width].tolist(),
        "unseen": transform.unseen[at, :width].tolist() if is_categorical else None,
    }


def _formula(model: Model) -> str:
    units = "A date is its seconds since 1970, and a boolean is 0 or 1."
    if model.learned:
        unit = "Divide a row's numbers by their length. " if model.metric == "cosine" else ""
        return (
            f"{units} {unit}Start from a point of zeros. Column by column, add the cell's line to "
            "the coordinates from `start` on. For a number x, take the two knots around it, or the "
            "first or last two, and t = (x − knot₀) / (knot₁ − knot₀): its line is "
            "line₀ + t · (line₁ − line₀). The distance of two points is the sum of (q − x)²."
        )
    root = "weight" if model.metric == "manhattan" else "√weight"
    return (
        f"{units} A missing number is `fill`. A number becomes (value − shift) / (scale / {root}). "
        f"The distance is {_SUMS[model.metric]}, in column order. A categorical column adds its "
        "weight where the categories differ."
    )
