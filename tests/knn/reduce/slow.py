"""Slow, obvious statements of the reductions, and rows to try them on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tests import reference
from vicinal.knn.search import Index, Space
from vicinal.knn.training import TrainingSet


@dataclass
class Case:
    rows: np.ndarray
    labels: np.ndarray
    metric: str = "sqeuclidean"
    categorical: tuple = ()

    @classmethod
    def of(cls, text):
        """From `value:label` pairs. Labels are coded in sorted order."""
        values, names = zip(*(pair.split(":") for pair in text.split()), strict=True)
        return cls(np.array(values, float)[:, None], np.unique(names, return_inverse=True)[1])

    def __len__(self):
        return len(self.rows)

    @cached_property
    def training(self):
        n_columns = self.rows.shape[1]
        categorical, zeros = np.isin(np.arange(n_columns), self.categorical), np.zeros(n_columns)
        space = Space.of(self.metric, categorical, zeros, zeros, zeros + 1)
        labels = self.labels.astype(np.int32)
        return TrainingSet(Index.build(self.rows, space), labels, int(labels.max()) + 1)

    @cached_property
    def distances(self):
        return np.array(
            [
                reference.distances(self.rows, row, self.metric, self.categorical)
                for row in self.rows
            ]
        )

    def owners(self, kept):
        kept = np.array(sorted(kept))
        return kept[self.distances[:, kept].argmin(axis=1)]

    def others(self, row, among, k):
        order = np.array(among)[self.distances[row, among].argsort(kind="stable")]
        return order[order != row][:k]


def noisy(seed, n_rows=300, n_columns=2, levels=None, noise=0.15, **space):
    """Three classes in bands. With `levels` the rows lie on a grid, full of ties and duplicates."""
    rng = np.random.default_rng(seed)
    rows = rng.random((n_rows, n_columns))
    labels = np.where(rng.random(n_rows) < noise, rng.integers(3, size=n_rows), rows[:, 0] * 3 // 1)
    rows = 1 + rows * levels // 1 if levels else rows
    for column in space.get("categorical", ()):
        rows[:, column] = rng.integers(3, size=n_rows)
    return Case(rows, labels.astype(int), **space)


CASES = {
    f"{metric}-{name}": noisy(seed, metric=metric, **shape)
    for metric in ("sqeuclidean", "manhattan", "cosine")
    for seed, (name, shape) in enumerate(
        {
            "plane": {},
            "grid": {"levels": 9},
            "categories": {"n_columns": 4, "levels": 4, "categorical": (2, 3)},
            "wide": {"n_columns": 10, "levels": 2, "categorical": (9,)},
        }.items()
    )
}


def unconflicted(case):
    earliest = (case.distances == 0).argmax(axis=1)
    return np.flatnonzero(case.labels[earliest] == case.labels)


def is_consistent(case, kept, rows):
    return bool((case.labels[case.owners(kept)] == case.labels)[rows].all())


def hart(case, starts=None):
    rows, labels = unconflicted(case), case.labels
    kept = set(starts or (rows[labels[rows] == label][0] for label in set(labels[rows])))
    n_kept = 0
    while n_kept < len(kept):
        n_kept = len(kept)
        for row in rows:
            so_far = sorted(kept)
            if labels[so_far[case.distances[row, so_far].argmin()]] != labels[row]:
                kept.add(row)
    return sorted(kept)


def fcnn(case):
    rows, labels, points = unconflicted(case), case.labels, case.training.index.points()
    numeric = points[:, [j for j in range(points.shape[1]) if j not in case.categorical]]
    metric = "manhattan" if case.metric == "manhattan" else "sqeuclidean"

    def centroid(members):
        gaps = reference.distances(numeric[members], sum(numeric[members]) / len(members), metric)
        # The categories come last, and add the same to every row.
        for _ in case.categorical:
            gaps += 2.0 if case.metric == "cosine" else 1.0
        return members[gaps.argmin()]

    def centroids(members):
        return sorted(centroid(members[labels[members] == c]) for c in set(labels[members]))

    kept = centroids(rows)
    while len(enemies := rows[(labels[owners := case.owners(kept)] != labels)[rows]]):
        for owner in set(owners[enemies]):
            choices = centroids(enemies[owners[enemies] == owner])
            kept.append(choices[case.distances[owner, choices].argmin()])
    return sorted(kept)


def wilson(case, k, tie_break, protect=(), among=None):
    among = among or list(range(len(case)))
    return [
        row
        for row in among
        if case.labels[row] in protect
        or case.labels[row]
        == reference.vote(list(case.labels[case.others(row, among, k)]), tie_break)
    ]


def repeated(case, k, tie_break, protect=()):
    kept = list(range(len(case)))
    while len(kept) > k and (fewer := wilson(case, k, tie_break, protect, kept)) != kept:
        kept = fewer
    return kept


def all_knn(case, k, tie_break, protect=()):
    passes = [set(wilson(case, size, tie_break, protect)) for size in range(1, k + 1)]
    return sorted(set.intersection(*passes))


def tomek(case, k, tie_break, protect=()):
    everyone, labels = list(range(len(case))), case.labels
    partners = [case.others(row, everyone, 1)[0] for row in everyone]
    return [
        row
        for row, partner in enumerate(partners)
        if labels[row] in protect or partners[partner] != row or labels[partner] == labels[row]
    ]
