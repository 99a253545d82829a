"""From the vote settings of any request to the rule that votes, and the work that it may take."""

import numpy as np

from vicinal.dataset.description import Description
from vicinal.dataset.version import Version
from vicinal.errors import Fault, Invalid
from vicinal.files.checks import check_limit
from vicinal.knn.compiled import Vector
from vicinal.knn.vote import VoteRule
from vicinal.schemas.vote import ClassWeights, VoteOptions
from vicinal.settings import Limits

GAMMA_WEIGHTS = ("gaussian", "exponential")
# Keeping one neighbor costs about as much as filtering this many cells.
_CELLS_A_NEIGHBOR = 10_000


def with_defaults[Options: VoteOptions](options: Options, dataset: Description) -> Options:
    """The request's own settings win over the version's."""
    if not dataset.defaults:
        return options
    unset = {
        name: value
        for name, value in dataset.defaults.items()
        if vars(options).get(name, 0) is None
    }
    if options.weights not in (None, dataset.defaults.get("weights")):
        unset.pop("gamma", None)
    # Deletes may since have left fewer rows or classes than the defaults name.
    if unset.get("k", 0) > dataset.n_rows:
        unset |= {
            "k": dataset.n_rows,
            "tie_break": options.tie_break or unset.get("tie_break", "nearest"),
        }
    if isinstance(factors := unset.get("class_weights"), dict):
        left = factors.keys() & {str(each.label) for each in dataset.classes}
        unset["class_weights"] = {label: factors[label] for label in left}
    return options.model_copy(update=unset)


def resolve(k: int | None, options: VoteOptions, dataset: Description, limits: Limits) -> VoteRule:
    k, weights = k or 1, options.weights or "uniform"
    if k > min(dataset.n_rows, limits.max_k):
        most = f"the dataset has only {dataset.n_rows} rows"
        raise _bad_k(k, f"but {most if k > dataset.n_rows else f'the limit is {limits.max_k}'}.")
    if options.tie_break is None and k % 2 == 0 and weights == "uniform":
        raise _bad_k(
            k,
            "and an even k invites tied votes. Use an odd k, or name a tie_break: "
            "nearest, lowest_label or abstain.",
        )
    # Generated SDKs send a default, whatever the weights are.
    if options.gamma not in (None, 1) and weights not in GAMMA_WEIGHTS:
        raise Invalid(f"gamma is for gaussian and exponential weights, but weights is {weights!r}.")
    return VoteRule(
        k=k,
        weights=weights,
        tie_break=options.tie_break or "nearest",
        gamma=options.gamma or 1.0,
        class_weights=_class_weights(options.class_weights, dataset),
        max_distance=options.max_distance,
        min_share=options.min_share,
        smoothing=options.smoothing or 0.0,
    )


def _bad_k(k: int, why: str) -> Invalid:
    detail = f"k is {k}, {why}"
    return Invalid(detail, [Fault(detail, pointer="/k")])


def _class_weights(named: ClassWeights | None, dataset: Description) -> Vector | None:
    if named is None:
        return None
    classes = dataset.classes
    if named == "balanced":
        return np.array([dataset.n_rows / (len(classes) * each.count) for each in classes])
    # The keys of a JSON object are text, even where the labels are integers.
    labels = [str(each.label) for each in classes]
    if unknown := named.keys() - labels:
        raise Invalid(f"class_weights names {min(unknown)!r}, which is no class of the dataset.")
    return np.array([named.get(label, 1.0) for label in labels])


def search_cost(source: Version, n_queries: int, k: int) -> int:
    """The most work that a search can be, in cells."""
    n_rows = source.training.index.n_scanned(k) if k and source.is_indexed else len(source)
    return n_queries * (n_rows * len(source.columns) + _CELLS_A_NEIGHBOR * k)


def check_work(source: Version, n_queries: int, k: int, limits: Limits) -> None:
    check_limit(search_cost(source, n_queries, k), "cells of work", limits, "max_work")
