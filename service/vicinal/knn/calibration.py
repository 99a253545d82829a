"""Label sets and rejection at a stated rate, by conformal prediction.

Vovk, Gammerman and Shafer, "Algorithmic learning in a random world" (2005), and for the sets'
score Sadinle, Lei and Wasserman, "Least ambiguous set-valued classifiers", JASA 114 (2019).

A query's score is ranked among those of rows whose labels played no part in finding their
neighbors. The rates hold on average, for queries that are drawn as those rows were. To meet a rate
and not just exceed it, equal scores are ordered by lot, and a label set may be empty. The lot is a
hash of the query's point, so an answer does not depend on its batch.
"""

from dataclasses import dataclass, replace
from typing import Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from vicinal.knn.compiled import IntMatrix, Ints, Mask, Matrix, Vector
from vicinal.knn.progress import Progress, batches_of, unwatched
from vicinal.knn.search import Neighbors, Space
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule, Votes, probabilities, vote

# With this many rows, a rate of 90% is known to about half a point.
MAX_ROWS = 3000
_MIN_DEPTH, _MAX_DEPTH = 16, 64
# Strangeness is the mean distance to this many neighbors.
N_NEAR = 4
# The weight of a class's nearness in its score: enough only to order equal probabilities.
_NEARNESS = 1e-6
_BATCH_CELLS = 2_000_000


def depth_for(k: int, n_others: int) -> int:
    """How many neighbors evidence keeps for a vote of k."""
    return min(max(k, _MIN_DEPTH), _MAX_DEPTH, n_others)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Rows of known label, with their nearest other rows."""

    truth: Ints  # (n_rows,)
    labels: IntMatrix  # (n_rows, depth): the neighbors', nearest first
    distances: Matrix  # (n_rows, depth)

    @classmethod
    def leaving_one_out(
        cls, training: TrainingSet, k: int, progress: Progress = unwatched, rows: Ints | None = None
    ) -> Self:
        """From a sample of the rows, or of those `rows` that a learned distance never saw."""
        rows = np.arange(len(training), dtype=np.int32) if rows is None else rows
        if len(rows) > MAX_ROWS:
            rows = np.random.default_rng(0).choice(rows, MAX_ROWS, replace=False)
        if len(training) == 1:
            return cls(np.empty(0, np.int32), np.empty((0, 1), np.int32), np.empty((0, 1)))
        found = training.index.nearest_others(depth_for(k, len(training) - 1), progress, rows)
        return cls(training.labels[rows], training.labels[found.indices], found.distances)

    @property
    def depth(self) -> int:
        return int(self.labels.shape[1])

    def first(self, depth: int) -> Self:
        return replace(self, labels=self.labels[:, :depth], distances=self.distances[:, :depth])

    def take(self, rows: slice | Mask) -> Self:
        return type(self)(self.truth[rows], self.labels[rows], self.distances[rows])

    def recoded(self, codes: Ints) -> Self:
        """With `codes[c]` for each label c. The rows of a class whose code is −1 are left out."""
        truth, labels = codes[self.truth], codes[self.labels]
        n_left = np.count_nonzero(labels >= 0, axis=1)
        # Where too few neighbors are left, the farthest of them is repeated.
        ranks = np.minimum(np.arange(self.depth), n_left[:, None] - 1)
        places = np.take_along_axis(np.argsort(labels < 0, axis=1, kind="stable"), ranks, axis=1)
        near = np.take_along_axis(labels, places, 1), np.take_along_axis(self.distances, places, 1)
        return type(self)(truth, *near).take((truth >= 0) & (n_left > 0))

    def vote(self, n_classes: int, rule: VoteRule, space: Space) -> Votes:
        return _vote(self.labels, self.distances, n_classes, rule, space, with_totals=False)


@dataclass(frozen=True, eq=False)
class Calibration:
    """What evidence says about one vote. Its methods take each query's `depth` nearest rows."""

    rule: VoteRule
    space: Space
    n_classes: int
    depth: int
    scores: Vector  # of the true labels, sorted
    ordinariness: Vector  # sorted

    @classmethod
    def of(cls, evidence: Evidence, training: TrainingSet, rule: VoteRule) -> Self:
        """A vote of more neighbors than the evidence has is scored by those that it has."""
        depth, n_classes = min(evidence.depth, len(training)), training.n_classes
        evidence, rule = evidence.first(depth), replace(rule, k=min(rule.k, depth))
        scores = np.empty(len(evidence.truth))
        for start, stop, _ in batches_of(len(scores), 1 + _BATCH_CELLS // n_classes, unwatched):
            some = evidence.take(slice(start, stop))
            found = _scores(some.labels, some.distances, n_classes, rule, training.space)
            scores[start:stop] = found[np.arange(stop - start), some.truth]
        ordinariness = -strangeness(evidence.distances, training.space)
        return cls(rule, training.space, n_classes, depth, np.sort(scores), np.sort(ordinariness))

    def moved(self, start: Self, end: Self) -> Self:
        """Changed as `start` changes to `end`, quantile by quantile.

        Those two may flatter, as leaving one out does after a fit, so long as both do.
        """
        if not len(start.scores) or not len(end.scores):
            return end
        scores = _moved(self.scores, start.scores, end.scores)
        ordinariness = _moved(self.ordinariness, start.ordinariness, end.ordinariness)
        return replace(end, scores=scores, ordinariness=ordinariness)

    def label_sets(
        self, points: Matrix, neighbors: Neighbors, labels: Ints, coverage: float
    ) -> NDArray[np.bool_]:
        """(n_queries, n_classes): the classes in each query's set. `labels` are of all rows."""
        indices, distances = neighbors.first(self.depth)
        scores = _scores(labels[indices], distances, self.n_classes, self.rule, self.space)
        return _conforms(scores, self.scores, _lots(points)[:, None], 1 - coverage)

    def rejected(self, points: Matrix, neighbors: Neighbors, reject_rate: float) -> Mask:
        """The queries that are stranger than all but that share of ordinary ones.

        One that equals all its nearest rows is never strange, however common that is.
        """
        strange = strangeness(neighbors.distances[:, : self.depth], self.space)
        return ~_conforms(-strange, self.ordinariness, _lots(points), reject_rate) & (strange > 0)


def _moved(values: Vector, start: Vector, end: Vector) -> Vector:
    # The most extreme few say little.
    ranks = np.searchsorted(start, values).clip(len(start) // 50, len(start) - 1)
    before, after = start[ranks], end[(2 * ranks + 1) * len(end) // (2 * len(start))]
    factors: Vector = np.divide(after, before, out=np.ones(len(values)), where=before != 0)
    return np.sort(values * factors)


def strangeness(distances: Matrix, space: Space) -> Vector:
    nearest = space.true_distance(distances[:, :N_NEAR])
    mean: Vector = sum(nearest.T) / nearest.shape[1]
    return mean


def _vote(
    labels: IntMatrix,
    distances: Matrix,
    n_classes: int,
    rule: VoteRule,
    space: Space,
    with_totals: bool,
) -> Votes:
    places = np.arange(labels.size, dtype=np.int32).reshape(labels.shape)
    return vote(Neighbors(places, distances), labels.ravel(), n_classes, rule, space, with_totals)


def _scores(
    labels: IntMatrix, distances: Matrix, n_classes: int, rule: VoteRule, space: Space
) -> Matrix:
    """Each class's probability, and a trace of how near it comes, since shares can be discrete."""
    totals = _vote(labels, distances, n_classes, rule, space, with_totals=True).totals
    queries, plain = np.arange(len(labels)), space.true_distance(distances)
    rivals = np.where(labels == labels[:, :1], plain[:, -1:], plain).min(axis=1)
    nearness = np.zeros_like(totals)
    for rank in reversed(range(labels.shape[1])):
        rival = plain[:, 0] if rank else rivals
        both = rival + plain[:, rank]
        share = np.divide(rival, both, out=np.full(len(both), 0.5), where=both > 0)
        nearness[queries, labels[:, rank]] = share
    # Smoothing would rank unanimous votes by their weight, which differs from one fit to the next.
    return probabilities(totals, replace(rule, smoothing=0.0)) + _NEARNESS * nearness


def _lots(points: Matrix) -> Vector:
    """A number between 0 and 1 for each point."""
    # Adding 0 turns −0 into 0. The product stirs a checksum, which is linear in the bits.
    sums = np.array([crc32(point) for point in (points + 0.0).astype("<f8", "C")], np.uint64)
    return ((sums * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) + 0.5) / 2**32


def _conforms(scores: Matrix, known: Vector, lots: Matrix, level: float) -> NDArray[np.bool_]:
    """Whether the smoothed p-value of each score, among the known ones, exceeds the level.

    Where the known scores are too few to show so small a level, all conform.
    """
    if level * (len(known) + 1) < 1:
        return np.ones(scores.shape, bool)
    below, through = (np.searchsorted(known, scores, side) for side in ("left", "right"))
    conforms: NDArray[np.bool_] = below + lots * (through - below + 1) > level * (len(known) + 1)
    return conforms
