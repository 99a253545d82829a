"""Cross-validating a learned distance, which must be learned again without each fold."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vicinal.dataset.version import Version
from vicinal.knn.assess.split import Split, deal
from vicinal.knn.compiled import Ints, Values
from vicinal.knn.learn.candidates import Learner
from vicinal.knn.progress import Progress, batches_of, stage, unwatched
from vicinal.knn.training import TrainingSet


def learnable_values(source: Version) -> Values:
    """A column that its owner left out must not come back by way of learning."""
    values, weights = source.segments.stored(), source.model.column_weights
    if weights and not all(weights):
        values = values.copy()
        values[:, np.equal(weights, 0)] = np.nan
    return values


def relearned_folds(
    source: Version, truth: Ints, n_folds: int, seed: int, progress: Progress
) -> Iterator[tuple[Split, Progress]]:
    learned, labels, values = source.model.learned, source.labels, learnable_values(source)
    assert learned is not None
    counts, is_balanced = labels.counts, source.model.defaults.get("class_weights") == "balanced"
    learner = Learner.of(
        values,
        labels.codes,
        counts.mean() / counts if is_balanced else np.ones(len(counts)),
        learned.transform.categorical,
        bool(learned.transform.unit),
        "anything",
        np.random.default_rng(seed),
        unwatched,
    )
    # Rows that have changed since may leave nothing for a curve to bend.
    kind = learned.kind if learned.kind in learner.bases else [*learner.bases][-1]
    folds = deal(truth, n_folds, seed)
    for fold, _, part in batches_of(n_folds, 1, progress):
        held, kept = np.flatnonzero(folds == fold).astype(np.int32), folds != fold
        transform = learner.fit(kind, held, seed, stage(part, 0, 0.5))
        model = replace(source.model, learned=replace(learned, transform=transform))
        distance = model.distance(source.columns)
        training = TrainingSet(distance.index(values[kept]), labels.codes[kept], len(counts))
        yield Split(training, truth[held], distance.prepare(values[held])), stage(part, 0.5, 1)
