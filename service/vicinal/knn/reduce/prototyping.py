"""Prototypes by either method."""

import numpy as np

from vicinal.knn.compiled import Mask
from vicinal.knn.progress import Progress, stage
from vicinal.knn.reduce.kmeans import Prototypes, check_size, kmeans
from vicinal.knn.reduce.lvq import Settle, lvq
from vicinal.knn.training import TrainingSet
from vicinal.terms import PrototypeMethod

_N_WITNESSES = 5
# Witnesses come from a sample of the rows, which need only be finer than the prototypes.
_MIN_SAMPLE, _SAMPLED_A_PROTOTYPE = 20_000, 8


def prototypes(
    training: TrainingSet,
    method: PrototypeMethod,
    size: int,
    progress: Progress,
    *,
    seed: int = 0,
    booleans: Mask | None = None,
    settle: Settle | None = None,
) -> Prototypes:
    """New points in the training set's space. Categories and `booleans` keep to their values.

    Under cosine a boolean's cell depends on the rest of its row, so there it moves freely.
    """
    rng, discrete = np.random.default_rng(seed), training.space.categorical
    if booleans is not None and training.space.factor == 1:
        discrete = discrete | booleans
    if method == "kmeans":
        return kmeans(training, size, discrete, rng, progress)
    check_size(size, len(np.unique(training.labels)), len(training))
    training = _without_strays(training, size, rng, stage(progress, 0, 0.2))
    start = kmeans(training, size, discrete, rng, stage(progress, 0.2, 0.4))
    start = start._replace(points=settle(start.points)) if settle else start
    return lvq(training, start, discrete, rng, stage(progress, 0.4, 1), settle)


def _without_strays(
    training: TrainingSet, size: int, rng: np.random.Generator, progress: Progress
) -> TrainingSet:
    """Leave out the rows that no near row agrees with: LVQ would spend prototypes on them.

    A class that is mostly such rows is sparse rather than mislabelled, and keeps them.
    """
    if len(training) <= _N_WITNESSES:
        return training
    labels, index = training.labels, training.index
    if (n_sampled := max(_MIN_SAMPLE, _SAMPLED_A_PROTOTYPE * size)) < len(training):
        index = index.where(rng.permutation(len(training)) < n_sampled)
    witnesses = index.nearest_others(_N_WITNESSES, progress)
    strays = (labels[witnesses.indices] != labels[:, None]).all(axis=1)
    sparse = 2 * np.bincount(labels, strays) > np.bincount(labels)
    rows = np.flatnonzero(~strays | sparse[labels]).astype(np.int32)
    return training.take(rows) if size <= len(rows) < len(training) else training
