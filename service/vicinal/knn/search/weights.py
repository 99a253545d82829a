"""Column weights, which are folded into a `Space` so that no kernel need know of them.

A categorical column's weight becomes its cap, and a numeric column's goes into its scale. A weight
of 0 is an infinite scale, which makes every cell of the column 0.
"""

from collections.abc import Sequence

import numpy as np

from vicinal.errors import Invalid
from vicinal.knn.compiled import Vector
from vicinal.terms import Metric

MIN_WEIGHT, MAX_WEIGHT = 1e-12, 1e12


def checked(weights: Sequence[float] | Vector) -> Vector:
    for column, weight in enumerate(weights):
        if weight != 0 and not MIN_WEIGHT <= weight <= MAX_WEIGHT:
            raise Invalid(
                f"The weight of column {column} is {weight:g}, "
                f"but it must be 0 or lie between {MIN_WEIGHT:g} and {MAX_WEIGHT:g}."
            )
    return np.abs(np.array(weights, np.float64))  # −0.0 is 0.


def weighted_scales(scales: Vector, weights: Vector, metric: Metric) -> Vector:
    """Each scale over its weight, or over the weight's root where terms are squares."""
    with np.errstate(divide="ignore"):
        weighted = scales / (weights if metric == "manhattan" else np.sqrt(weights))
    # A scale that underflowed to 0 would make NaN of a cell that equals its shift.
    return np.where(weighted == 0, np.spacing(0.0), weighted)


def code_spacing(caps: Vector) -> Vector:
    """How far apart the codes of a point lie: a power of two, at which any term reaches its cap."""
    fractions, exponents = np.frexp(np.maximum(caps, 1.0))
    spacings: Vector = np.ldexp(1.0, exponents - (fractions == 0.5))
    return spacings
