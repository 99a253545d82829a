"""Evidence for a distance that was fitted to every row, from the fits that each lacked a fold."""

import numpy as np

from vicinal.knn.calibration import N_NEAR, Evidence, strangeness
from vicinal.knn.compiled import Ints, Vector
from vicinal.knn.learn.held_out import joined
from vicinal.knn.learn.transform import Transform, Values
from vicinal.knn.progress import Progress, batches_of, stage
from vicinal.knn.search import Index

_PROBE_ROWS = 2000
# Thresholds of strangeness lie about here.
_UPPER = np.linspace(0.85, 0.97, 13)


def evidence_for(
    final: Transform,
    fitted: list[tuple[Ints, Transform]],
    values: Values,
    labels: Ints,
    depth: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Evidence:
    """Each fold's neighbors among the rows that its fit saw, as a query's will all have been seen.

    Equally good fits differ widely in how far apart they leave near rows. So a fold's distances are
    brought to the final scale, by how strange the two fits find rows that both have seen.
    """
    depth = min(depth, len(values) - max(len(held) for held, _ in fitted))
    probe, parts = rng.permutation(len(values))[:_PROBE_ROWS].astype(np.int32), []
    index = Index.build(final.apply(values), final.space)
    wanted = _strangeness(index, probe, stage(progress, 0, 0.2))
    for fold, _, part in batches_of(len(fitted), 1, stage(progress, 0.2, 1)):
        held, transform = fitted[fold]
        kept, seen = np.setdiff1d(np.arange(len(values)), held), ~np.isin(probe, held)
        index = Index.build(transform.apply(values[kept]), transform.space)
        places = np.searchsorted(kept, probe[seen]).astype(np.int32)
        found = _strangeness(index, places, stage(part, 0, 0.5))
        new, old = np.quantile([wanted[seen], found], _UPPER, axis=1).mean(axis=0)
        near = index.nearest(transform.apply(values[held]), depth, stage(part, 0.5, 1))
        factor = (new / old) ** 2 if new and old else 1.0
        parts.append(Evidence(labels[held], labels[kept][near.indices], near.distances * factor))
    return joined(parts)


def _strangeness(index: Index, rows: Ints, progress: Progress) -> Vector:
    return strangeness(index.nearest_others(N_NEAR, progress, rows).distances, index.space)
