"""The limit on flags that keeps a relabelling from taking most of a class."""

import numpy as np

from vicinal.knn.assess.transitions import TransitionMatrix, at_least
from vicinal.knn.compiled import Ints, Mask, Vector


def spared_rows(
    labels: Ints, scores: Vector, flagged: Mask, transitions: TransitionMatrix
) -> tuple[Mask, Mask]:
    """The rows that may not be flagged, and the labels of which that is true throughout.

    A label keeps half of its class. Its class is all its rows, less those that the noise among
    other classes shows to be strays: even noise can give a rare label many times its own rows.
    """
    n_classes = transitions.ambiguity.n_classes
    sizes = np.bincount(labels, minlength=n_classes)
    strays = (len(labels) - sizes) * (transitions.stray if transitions.background else 0.0)
    strays[sizes < at_least(strays)] = 0  # That noise passes this label by.
    n_kept = np.bincount(labels[~flagged], minlength=n_classes)
    n_needed = np.minimum(np.maximum(np.ceil((sizes - strays) / 2), 1), sizes)
    short = n_kept < n_needed
    # Without a region of its own, a class's rows cannot be picked out from the strays.
    unanchored = transitions.counts.diagonal() == 0
    # Where strays outnumber a class, a shortfall may be chance, and its likeliest rows make it up.
    withheld = np.where(unanchored, 2 * n_kept < sizes, short & (2 * strays <= sizes))
    rows = np.flatnonzero(short[labels])
    rows = rows[np.lexsort((scores[rows], labels[rows]))]
    ranks = np.arange(len(rows)) - np.searchsorted(labels[rows], labels[rows])
    spared = withheld[labels]
    spared[rows[ranks < n_needed[labels[rows]]]] = True
    return spared, withheld
