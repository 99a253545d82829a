"""The Cover–Hart calculator."""

from vicinal.knn.assess.bounds import bayes_error_bounds, nn_error_bounds
from vicinal.schemas.bounds import Bounds, BoundsQuery


def bounds(query: BoundsQuery) -> Bounds:
    if query.bayes_error is not None:
        lower, upper = nn_error_bounds(query.bayes_error, query.classes)
        return Bounds(lower=lower, upper=upper, of="nn_error")
    assert query.nn_error is not None
    lower, upper = bayes_error_bounds(query.nn_error, query.classes)
    return Bounds(lower=lower, upper=upper, of="bayes_error")
