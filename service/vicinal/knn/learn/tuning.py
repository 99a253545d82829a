"""Choosing a distance and a vote on rows that the fits did not see."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from vicinal.errors import Invalid
from vicinal.knn.calibration import Evidence, depth_for
from vicinal.knn.compiled import Ints, Mask, Vector
from vicinal.knn.learn.candidates import Learn, Learner
from vicinal.knn.learn.held_out import Measure, are_alike, folds_of, joined, neighbors_of, space_of
from vicinal.knn.learn.importance import column_importance
from vicinal.knn.learn.refit import evidence_for
from vicinal.knn.learn.scoring import MAX_K, Scores, excess
from vicinal.knn.learn.together import together
from vicinal.knn.learn.transform import Transform, Values
from vicinal.knn.progress import Progress, batches_of, stage, unwatched
from vicinal.knn.search import Index, Space
from vicinal.knn.vote import VoteRule

Objective = Literal["accuracy", "balanced"]

MIN_ROWS = 10
# In standard errors of the Brier score: how far behind the best a simpler candidate may be and be
# chosen, and how far behind any may be and be fitted to further folds.
_CLEARLY, _HOPELESSLY = 1.0, 3.0
_N_GROUPS = 5


@dataclass(frozen=True)
class Candidate:
    """A distance with its best vote. The figures weigh classes as the objective does."""

    name: str
    rule: VoteRule
    n_rows: int  # held out; fewer for a candidate that fell far behind and was dropped
    error: float
    brier: float
    log_loss: float


@dataclass(frozen=True)
class Tuned:
    chosen: str  # a key of `plain`, or the kind of the transform
    transform: Transform | None
    rule: VoteRule
    balanced: bool  # whether the rule's class weights are the inverse of the classes' shares
    candidates: tuple[Candidate, ...]
    rows: Ints  # held out; the next three are their label codes
    truth: Ints
    before: Ints
    after: Ints
    n_effective: float  # how many independent test rows `after` is worth
    column_importance: Vector
    evidence: Evidence


def tune(
    values: Values,
    labels: Ints,
    n_classes: int,
    categorical: Mask,
    current: tuple[Measure, VoteRule],
    plain: Mapping[str, Space],
    *,
    learn: Learn = "anything",
    objective: Objective = "accuracy",
    seed: int = 0,
    index: Index | None = None,
    progress: Progress = unwatched,
) -> Tuned:
    """The simplest model that is not clearly worse than the best. `plain` is simplest first.

    `index` is a quick search of the rows under the current measure, if there is one.
    """
    if len(values) < MIN_ROWS:
        raise Invalid(f"Tuning needs at least {MIN_ROWS} rows, but there are {len(values)}.")
    rng, balanced = np.random.default_rng(seed), objective == "balanced"
    counts = np.bincount(labels, minlength=n_classes)
    class_weights = len(labels) / np.count_nonzero(counts) / np.maximum(counts, 1)
    learner = Learner.of(
        values,
        labels,
        class_weights if balanced else np.ones(n_classes),
        categorical,
        any(space.unit for space in plain.values()),
        learn if np.count_nonzero(counts) > 1 else "nothing",
        rng,
        stage(progress, 0, 0.05),
    )
    folds = folds_of(labels, rng)
    held = np.concatenate(folds)
    truth = labels[held]
    row_weights = 1 / np.bincount(truth)[truth] if balanced else np.ones(len(held))
    spaces = {name: space_of(space) for name, space in plain.items()}
    spaces |= dict.fromkeys(learner.bases, Space.plain(1))
    fits: dict[str, list[Transform]] = {name: [] for name in learner.bases}

    def neighbors(rows: Ints, measure: Measure, depth: int, part: Progress) -> Evidence:
        if index is None or not are_alike(measure, current[0]):
            return neighbors_of(rows, measure, values, labels, depth, part)
        found = index.nearest_others(depth, part, rows)
        return Evidence(labels[rows], labels[found.indices], found.distances)

    def search(name: str, rows: Ints, part: Progress) -> Evidence:
        measure: Measure | None = plain.get(name)
        if measure is None:
            measure, part = learner.fit(name, rows, seed, stage(part, 0, 0.8)), stage(part, 0.8, 1)
            fits[name].append(measure)
        return neighbors(rows, measure, min(MAX_K, len(values) - 1), part)

    def score(name: str, evidence: Evidence) -> Scores:
        return Scores.of(evidence, spaces[name], n_classes, class_weights if balanced else None)

    scores = _race(list(spaces), folds, search, score, row_weights, stage(progress, 0.05, 0.8))
    finishers = {name: found for name, found in scores.items() if found.brier.shape[1] == len(held)}

    # Each group of rows is answered by the choice that the other groups make.
    after, groups = np.empty_like(truth), np.arange(len(held)) % _N_GROUPS
    for group in range(_N_GROUPS):
        name, best = _choose(finishers, row_weights * (groups != group))
        some, rule = scores[name].evidence.take(groups == group), scores[name].rules[best]
        after[groups == group] = some.vote(n_classes, rule, spaces[name]).winners

    candidates = {
        name: _candidate(name, found, spaces[name], n_classes, row_weights)
        for name, found in scores.items()
    }
    chosen = _choose(finishers, row_weights)[0]
    found, transform = scores[chosen], fits[chosen][0] if chosen in fits else None
    n_effective = float(len(held))
    # With one fold the rows are many, and the fit that was measured is worth more than the rest.
    if transform and len(folds) > 1:
        # The folds' fits share rows, and none is the one that is kept (Nadeau and Bengio 2003).
        n_effective /= 1 + len(held) / (len(values) - len(folds[0]))
        transform = learner.fit(chosen, held[:0], seed, stage(progress, 0.8, 0.88))
        fitted, part = list(zip(folds, fits[chosen], strict=True)), stage(progress, 0.88, 0.92)
        found = score(chosen, evidence_for(transform, fitted, values, labels, MAX_K, rng, part))
    rule = found.smoothed(found.best(row_weights), n_classes, row_weights)[0]
    part = stage(progress, 0.92, 0.95)
    importance = column_importance(transform or plain[chosen], values, labels, rng, part)
    measure, old_rule = current
    old_rule = replace(old_rule, k=min(old_rule.k, len(values) - 1))
    old = neighbors(held, measure, old_rule.k, stage(progress, 0.95, 1))
    return Tuned(
        chosen,
        transform,
        rule,
        balanced,
        tuple(candidates.values()),
        held,
        truth,
        old.vote(n_classes, old_rule, space_of(measure)).winners,
        after,
        n_effective,
        importance,
        found.evidence.first(depth_for(rule.k, found.evidence.depth)),
    )


def _race(
    names: list[str],
    folds: list[Ints],
    search: Callable[[str, Ints, Progress], Evidence],
    score: Callable[[str, Evidence], Scores],
    row_weights: Vector,
    progress: Progress,
) -> dict[str, Scores]:
    """Try the candidates fold by fold, dropping the hopeless (Maron and Moore 1993)."""
    scores: dict[str, Scores] = {}

    def advance(name: str, rows: Ints, part: Progress) -> Scores:
        earlier = [scores[name].evidence] if name in scores else []
        return score(name, joined([*earlier, search(name, rows, part)]))

    running = names
    for fold, _, part in batches_of(len(folds), 1, progress):
        # The costliest go first, so that the threads end together.
        found = together([partial(advance, name, folds[fold]) for name in running[::-1]], part)
        scores |= dict(zip(running, found[::-1], strict=True))
        behind = _standing({name: scores[name] for name in running}, row_weights)
        running = [name for name in running if behind[name] <= _HOPELESSLY]
    return scores


def _standing(scores: dict[str, Scores], row_weights: Vector) -> dict[str, float]:
    """By how many standard errors each candidate trails the best."""
    losses = {name: found.brier[found.best(row_weights)] for name, found in scores.items()}
    least = min(losses.values(), key=lambda loss: np.sum(loss * row_weights[: len(loss)]))
    return {name: excess(loss, least, row_weights) for name, loss in losses.items()}


def _choose(scores: dict[str, Scores], row_weights: Vector) -> tuple[str, int]:
    behind = _standing(scores, row_weights)
    name = next(name for name in scores if behind[name] <= _CLEARLY)
    return name, scores[name].best(row_weights)


def _candidate(
    name: str, scores: Scores, space: Space, n_classes: int, row_weights: Vector
) -> Candidate:
    best, evidence = scores.best(row_weights), scores.evidence
    rule, log_loss = scores.smoothed(best, n_classes, row_weights)
    wrong = evidence.vote(n_classes, rule, space).winners != evidence.truth
    error, brier = np.average([wrong, scores.brier[best]], 1, row_weights[: len(wrong)])
    return Candidate(name, rule, len(wrong), float(error), float(brier), log_loss)
