"""From the options of a request to the rule that votes, and the work that it may take."""

import numpy as np

from vicinal.errors import Fault, Invalid
from vicinal.knn.compiled import Vector
from vicinal.knn.vote import VoteRule
from vicinal.schemas.classifying import ClassifyOptions, ClassWeights, Rule
from vicinal.settings import Limits
from vicinal.snapshot import Snapshot
from vicinal.tables.checks import check_limit
from vicinal.terms import TieBreak, Weights

# Keeping one neighbor costs about as much as filtering this many cells.
_CELLS_A_NEIGHBOR = 10_000


def tie_break_for(k: int, weights: Weights, named: TieBreak | None) -> TieBreak:
    """An even k invites ties, so the caller must have chosen how they are broken."""
    if named is None and k % 2 == 0 and weights == "uniform":
        detail = (
            f"k is {k}, and an even k invites tied votes. Use an odd k, or name a tie_break: "
            "nearest, lowest_label or abstain."
        )
        raise Invalid(detail, [Fault(detail, pointer="/k")])
    return named or "nearest"


def vote_rule(options: ClassifyOptions | Rule, source: Snapshot, limits: Limits) -> VoteRule:
    k = options.k
    if k > min(len(source), limits.max_k):
        most = f"the dataset has only {len(source)} rows"
        detail = f"k is {k}, but {most if k > len(source) else f'the limit is {limits.max_k}'}."
        raise Invalid(detail, [Fault(detail, pointer="/k")])
    if options.gamma is not None and options.weights != "gaussian":
        raise Invalid(f"gamma is for gaussian weights, but weights is {options.weights!r}.")
    return VoteRule(
        k=k,
        weights=options.weights,
        tie_break=tie_break_for(k, options.weights, options.tie_break),
        gamma=options.gamma or 1.0,
        class_weights=_class_weights(options.class_weights, source),
        max_distance=options.max_distance,
        min_share=options.min_share,
    )


def _class_weights(named: ClassWeights | None, source: Snapshot) -> Vector | None:
    if named is None:
        return None
    if named == "balanced":
        classes = source.contents.classes
        return np.array([len(source) / (len(classes) * each.count) for each in classes])
    # The keys of a JSON object are text, even where the labels are integers.
    labels = [str(label) for label in source.classes]
    if unknown := named.keys() - labels:
        raise Invalid(f"class_weights names {min(unknown)!r}, which is no class of the dataset.")
    return np.array([named.get(label, 1.0) for label in labels])


def search_cost(source: Snapshot, n_queries: int, k: int) -> int:
    """The most work that a search can be, in cells."""
    return n_queries * (len(source) * len(source.columns) + _CELLS_A_NEIGHBOR * k)


def check_work(source: Snapshot, n_queries: int, k: int, limits: Limits) -> None:
    check_limit(search_cost(source, n_queries, k), "cells of work", limits, "max_work")
