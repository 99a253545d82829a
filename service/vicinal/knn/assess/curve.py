"""The learning curve: how the 1-NN error falls as rows are added."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vicinal.knn.assess.intervals import wilson_interval
from vicinal.knn.assess.split import Split
from vicinal.knn.progress import Progress, stage

_HALVINGS = 5
_MIN_ROWS = 10
# The parts are scored on a sample of the test rows, so together they cost less than the whole.
_MIN_PROBES = 4000
_PROBED_SHARE = 1 / 8

_MIN_ROWS_TO_SETTLE = 100
_SETTLED_RATIO = 1.1
_SETTLED_SLACK = 0.001


class Measurement(NamedTuple):
    n_rows: int
    n_errors: int
    n_test: int


def learning_curve(
    split: Split, nn_errors: int, seed: int, progress: Progress
) -> list[Measurement]:
    """The 1-NN error of nested random parts that double in size, and last the given one."""
    training, random = split.training, np.random.default_rng(seed)
    shuffled = random.permutation(len(training)).astype(np.int32)
    share = _PROBED_SHARE * training.index.n_scanned(1) / len(training)
    n_probes = max(_MIN_PROBES, int(share * len(split)))
    probes = random.permutation(len(split))[:n_probes].astype(np.int32)
    queries, truth = split.queries(probes), split.truth[probes]
    curve = []
    for halvings in range(_HALVINGS, 0, -1):
        rows = np.sort(shuffled[: len(training) >> halvings])
        if len(rows) < _MIN_ROWS:
            continue
        part = stage(progress, 0.5**halvings, 2 * 0.5**halvings)
        first, second = rows[training.take(rows).index.nearest(queries, 2, part).indices].T
        nearest = np.where(first == probes, second, first) if split.points is None else first
        n_errors = int(np.count_nonzero(training.labels[nearest] != truth))
        curve.append(Measurement(len(rows), n_errors, len(probes)))
    return [*curve, Measurement(len(training), nn_errors, len(split))]


def has_settled(curve: Sequence[Measurement]) -> bool:
    """Whether a quarter of the rows does about as well as all of them, and is enough to tell."""
    if len(curve) < 3 or curve[-3].n_rows < _MIN_ROWS_TO_SETTLE:
        return False
    quarter, whole = curve[-3], curve[-1]
    at_least = wilson_interval(quarter.n_errors, quarter.n_test)[0]
    return bool(at_least <= _SETTLED_RATIO * whole.n_errors / whole.n_test + _SETTLED_SLACK)
