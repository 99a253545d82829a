"""How far a query can move before its label may change.

A step of length r changes no true distance by more than r. So two rows whose distances differ by
more than 2r keep their order, and a label is safe while the orders that decide it are kept.
"""

import numpy as np

from vicinal.knn.compiled import Vector
from vicinal.knn.search import Space
from vicinal.knn.search.partition import SLACK
from vicinal.knn.vote import VoteRule

# Covers distances that underflow.
_TINY = 1e-150


def rivals_needed(k: int) -> int:
    """How many neighbors of other classes it takes to deny one class a strict majority."""
    return k - k // 2


def safe_radius(
    space: Space, rule: VoteRule, nearest: Vector, own: Vector, rivals: Vector, tied: bool
) -> float | None:
    """A proven radius, in the units that distance weights use, or None if nothing is proven.

    All are sorted distances: to the k + 1 `nearest` rows, to the winner's `own` rows among the
    first k, and to the nearest `rivals_needed` rows of other classes. Absent rows are infinite.
    """
    k = rule.k
    # Pairs of distances, of which each is a proof for as long as its first stays the smaller.
    proofs = []
    if len(own) == k:
        proofs.append((own[-1], rivals[0]))  # The vote stays unanimous.
    if rule.weights == "uniform" and not (tied and rule.tie_break == "nearest"):
        proofs.append((nearest[k - 1], nearest[k]))  # The same rows vote.
        if 2 * len(own) > k and rule.class_weights is None and (rule.min_share or 0) <= 0.5:
            proofs.append((own[k // 2], rivals[rivals_needed(k) - 1]))  # The majority holds.
    if not proofs:
        return None
    radius = max(_gap(space, near, far) for near, far in proofs) / 2
    if rule.max_distance is not None:
        radius = min(radius, _gap(space, nearest[0], rule.max_distance))
    if radius == np.inf:
        return None
    return radius if space.factor == 1 else radius * radius * space.factor


def _gap(space: Space, near: float, far: float) -> float:
    near, far = space.true_distance(np.array([near, far]) / space.factor).tolist()
    return max(0.0, far * (1 - SLACK) - near * (1 + SLACK) - _TINY)
