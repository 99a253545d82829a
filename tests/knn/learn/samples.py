"""Tuning and asking as the service does, and seeded tables to do it on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vicinal.knn import scaling
from vicinal.knn.calibration import Calibration, Evidence
from vicinal.knn.learn import Transform, Tuned, tune
from vicinal.knn.search import Index, Space
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule, probabilities


def plain_spaces(values, categorical, metric="sqeuclidean", names=("none", "standard", "minmax")):
    values = np.asarray(values, float)
    return {name: Space.of(metric, categorical, *scaling.fit(values, name)) for name in names}


@dataclass
class Model:
    values: np.ndarray
    labels: np.ndarray
    measure: Space | Transform
    rule: VoteRule
    tuned: Tuned | None = None

    @classmethod
    def untuned(cls, values, labels, categorical=None, metric="sqeuclidean", **rule):
        mask = np.zeros(values.shape[1], bool) if categorical is None else categorical
        space = plain_spaces(values, mask, metric, ["none"])["none"]
        return cls(values, labels.astype(np.int32), space, VoteRule(**rule))

    @classmethod
    def tune(cls, values, labels, categorical=None, metric="sqeuclidean", **options):
        mask = np.zeros(values.shape[1], bool) if categorical is None else categorical
        labels, plain = labels.astype(np.int32), plain_spaces(values, mask, metric)
        current = plain["none"], VoteRule()
        tuned = tune(values, labels, int(labels.max()) + 1, mask, current, plain, **options)
        return cls(values, labels, tuned.transform or plain[tuned.chosen], tuned.rule, tuned)

    def points(self, values):
        if isinstance(self.measure, Transform):
            return self.measure.apply(values)
        return self.measure.prepare(np.asarray(values, float))

    @cached_property
    def training(self):
        space = self.measure.space if isinstance(self.measure, Transform) else self.measure
        index = Index.build(self.points(self.values), space.of_points())
        return TrainingSet(index, self.labels, int(self.labels.max()) + 1)

    @cached_property
    def calibration(self):
        if self.tuned:
            return Calibration.of(self.tuned.evidence, self.training, self.rule)
        evidence = Evidence.leaving_one_out(self.training, self.rule.k)
        return Calibration.of(evidence, self.training, self.rule)

    def predict(self, queries):
        """The labels, and the probabilities."""
        votes = self.training.classify(self.points(queries), self.rule, with_totals=True)
        return votes.winners, probabilities(votes.totals, self.rule)

    def error(self, queries, truth):
        return np.mean(self.predict(queries)[0] != truth)

    def label_sets(self, queries, coverage):
        return self.calibration.label_sets(*self._search(queries), self.labels, coverage)

    def rejected(self, queries, rate):
        return self.calibration.rejected(*self._search(queries), rate)

    def _search(self, queries):
        points = self.points(queries)
        return points, self.training.index.nearest(points, self.calibration.depth)


def slanted(n_rows, seed, n_noise=4, blur=0.3):
    """Three classes along the small difference of two columns, beside louder columns of noise."""
    rng = np.random.default_rng(seed)
    labels, shared = rng.integers(3, size=n_rows), rng.normal(0, 4, n_rows)
    telling = [shared, shared + labels + rng.normal(0, blur, n_rows)]
    return np.column_stack([*telling, rng.normal(0, 50, (n_rows, n_noise))]), labels
