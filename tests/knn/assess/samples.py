"""Generated rows whose truth is known."""

import numpy as np

from vicinal.knn.search import Index, Space
from vicinal.knn.training import TrainingSet

SPACES = [
    {"metric": "sqeuclidean"},
    {"metric": "manhattan"},
    {"metric": "cosine"},
    {"metric": "sqeuclidean", "categorical": (1,)},
]


def training_set(rows, labels, metric="sqeuclidean", categorical=()):
    rows = np.array(rows, float).reshape(len(labels), -1)
    width = rows.shape[1]
    zeros = np.zeros(width)
    space = Space.of(metric, np.isin(np.arange(width), categorical), zeros, zeros, zeros + 1)
    return TrainingSet(Index.build(rows, space), np.array(labels, np.int32), int(max(labels)) + 1)


def tied_grid(n_rows, n_classes, seed):
    """Few distinct points with random labels, so ties, duplicates and conflicts abound."""
    random = np.random.default_rng(seed)
    rows = random.integers(1, 6, (n_rows, 3)).astype(float)
    return rows, random.integers(n_classes, size=n_rows).astype(np.int32)


def split_plane(n_rows, seed):
    rows = np.random.default_rng(seed).random((n_rows, 2))
    return rows, side_of(rows)


def side_of(rows):
    return (rows[:, 1] > 0.2 + 0.6 * rows[:, 0]).astype(np.int32)


def blobs(n_rows, n_classes, n_columns, seed):
    """Classes that hardly overlap."""
    random = np.random.default_rng(seed)
    labels = np.arange(n_rows, dtype=np.int32) % n_classes
    centres = random.normal(scale=3, size=(n_classes, n_columns))
    return centres[labels] + random.normal(size=(n_rows, n_columns)), labels


def flipped(labels, rate, seed, paired=False):
    """Some labels changed: to any other class, or if `paired` always to the next one."""
    random, n_classes = np.random.default_rng(seed), labels.max() + 1
    chosen = random.choice(len(labels), round(rate * len(labels)), replace=False)
    labels = labels.copy()
    labels[chosen] += 1 if paired else random.integers(1, n_classes, len(chosen))
    return labels % n_classes


def relabelled(labels, source, target, rate, seed):
    """A share of one class given another's label."""
    members = np.flatnonzero(labels == source)
    chosen = np.random.default_rng(seed).choice(members, round(rate * len(members)), replace=False)
    labels = labels.copy()
    labels[chosen] = target
    return labels


def normal_classes(sizes, centres, seed):
    """Classes of unit spread in four columns, with these centres along the first."""
    labels = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    rows = np.random.default_rng(seed).normal(size=(len(labels), 4))
    rows[:, 0] += np.array(centres)[labels]
    return rows, labels
