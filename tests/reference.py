"""Slow, obvious statements of what the product computes."""

from collections import Counter

import numpy as np


def distances(rows, query, metric="sqeuclidean", categorical=(), weights=None):
    """From one query to each row, added in column order."""
    rows, query = np.array(rows, float), np.array(query, float)
    weights = np.ones(len(query)) if weights is None else weights
    for column, weight in enumerate(weights):
        if column not in categorical and weight != 1:
            stretch = weight if metric == "manhattan" else np.sqrt(weight)
            for points in (rows, query[None]):
                points[:, column] /= 1 / stretch if weight else np.inf
    if metric == "cosine":
        numeric = [column for column in range(len(query)) if column not in categorical]
        for points in (rows, query[None]):
            points[:, numeric] /= np.sqrt(sum(points[:, [j]] * points[:, [j]] for j in numeric))
    total = np.zeros(len(rows))
    for column in range(len(query)):
        difference = query[column] - rows[:, column]
        if column in categorical:
            total += (difference != 0) * weights[column] * (2.0 if metric == "cosine" else 1.0)
        else:
            total += abs(difference) if metric == "manhattan" else difference * difference
    return total / 2 if metric == "cosine" else total


def nearest(rows, queries, k, metric="sqeuclidean", categorical=(), weights=None):
    """(indices, distances), each (n_queries, k), by (distance, index)."""
    table = np.array([distances(rows, query, metric, categorical, weights) for query in queries])
    order = np.argsort(table, axis=1, kind="stable")[:, :k]
    return order, np.take_along_axis(table, order, axis=1)


def nearest_others(rows, k, metric="sqeuclidean", categorical=()):
    order, found = nearest(rows, rows, len(rows), metric, categorical)
    others = order != np.arange(len(rows))[:, None]
    return tuple(array[others].reshape(len(rows), -1)[:, :k] for array in (order, found))


def vote(labels, tie_break="nearest"):
    """The winner among labels that are listed nearest first, or None."""
    counts = Counter(labels)
    leaders = [label for label in labels if counts[label] == max(counts.values())]
    if len(set(leaders)) == 1 or tie_break == "nearest":
        return leaders[0]
    return min(leaders) if tie_break == "lowest_label" else None


def classify(rows, labels, queries, k=1, tie_break="nearest", **space):
    indices, _ = nearest(rows, queries, k, **space)
    return [vote([labels[index] for index in line], tie_break) for line in indices]
