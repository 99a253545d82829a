"""The `tune` job."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, cast, get_args

import numpy as np

from vicinal.accounts import permissions
from vicinal.dataset.description import Description
from vicinal.dataset.fitting import fit_model
from vicinal.dataset.model import Learned, Model
from vicinal.dataset.table import Labels
from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.jobs.kinds import scoring
from vicinal.jobs.kinds.base import Footprint, JobKind, Outcome
from vicinal.jobs.kinds.holdout import Holdout
from vicinal.jobs.kinds.relearning import learnable_values
from vicinal.knn.assess.intervals import wilson_interval
from vicinal.knn.compiled import Ints
from vicinal.knn.learn import MIN_ROWS, Tuned, tune
from vicinal.knn.learn.scoring import MAX_K
from vicinal.knn.progress import Progress, stage
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule
from vicinal.schemas.base import Notice
from vicinal.schemas.models import Candidate, TunedScore, TuneRequest, TuneResult
from vicinal.schemas.vote import VoteSettings
from vicinal.service import Service
from vicinal.settings import Limits
from vicinal.store.access import Access
from vicinal.terms import LearnedKind, Metric, Scaling
from vicinal.versions.rule import GAMMA_WEIGHTS, resolve, with_defaults

# Defaults that say when to answer and not how, and that do not depend on the distance.
_KEPT_DEFAULTS = ("min_share", "coverage", "reject_rate", "recall")


def permit(service: Service, access: Access, request: TuneRequest) -> None:
    if not request.dry_run:
        permissions.require_writer(access)


def check(request: TuneRequest, dataset: Description, limits: Limits) -> None:
    if dataset.n_rows < MIN_ROWS:
        raise Invalid(
            f"Tuning needs {MIN_ROWS} rows or more, but the dataset has {dataset.n_rows}."
        )
    if dataset.derived_from and not (request.test and dataset.derived_from.kind == "edit"):
        scoring.check_fair_sample(dataset, "Tune its source, and then reduce that again.")


def run(
    request: TuneRequest, source: Version, test: Holdout | None, limits: Limits, progress: Progress
) -> Outcome:
    plain, old_rule = _plain_models(source), _default_rule(source, limits)
    tuned = tune(
        learnable_values(source),
        source.labels.codes,
        len(source.classes),
        np.array([column.type == "categorical" for column in source.columns]),
        (source.distance.transform or source.space, old_rule),
        {name: model.distance(source.columns).space for name, model in plain.items()},
        learn=request.learn,
        objective=request.objective,
        seed=request.seed or 0,
        index=None if source.training.index.is_exact(MAX_K) else source.training.index,
        progress=stage(progress, 0, 0.9),
    )
    model, truth = _model_of(tuned, source, plain), scoring.true_labels(source, test)
    if test:
        distance, codes = model.distance(source.columns), source.labels.codes
        training = TrainingSet(distance.index(source.segments.stored()), codes, len(source.classes))
        old = source.training.classify(test.points, old_rule, stage(progress, 0.9, 0.95))
        new = training.classify(distance.prepare(test.values), tuned.rule, stage(progress, 0.95, 1))
        before, after = _score(truth, old.winners), _score(truth, new.winners)
    else:
        held = Labels(truth.classes, truth.codes[tuned.rows])
        before = _held_out_score(source, old_rule) or _score(held, tuned.before)
        after = _score(held, tuned.after, tuned.n_effective)
    importance: dict[str, float] = {}
    for column, share in zip(source.columns, tuned.column_importance.tolist(), strict=True):
        importance[column.title] = importance.get(column.title, 0.0) + share
    result = TuneResult(
        version=None,
        error_before=before.error,
        error_after=after.error,
        before=before,
        after=after,
        defaults=model.defaults,
        candidates=[
            Candidate(
                name=it.name,
                chosen=it.name == tuned.chosen,
                k=it.rule.k,
                n_test=it.n_rows,
                error=it.error,
                brier_score=it.brier,
                log_loss=it.log_loss,
            )
            for it in tuned.candidates
        ],
        column_importance=dict(sorted(importance.items(), key=lambda pair: -pair[1])),
    )
    warnings = scoring.truth_warnings(source, test, truth)
    if request.where and not (request.dry_run or test):
        message = "The errors are those of the rows that pass where, but the model serves all rows."
        warnings.append(Notice(code="tuned_on_some", message=message))
    if request.objective == "accuracy":
        advice = " objective=balanced counts each class alike."
        doubts = scoring.balance_warnings(after.error, truth, after.classes)
        warnings += [it.model_copy(update={"message": it.message + advice}) for it in doubts]
    return Outcome(result, warnings, model=None if request.dry_run else model)


def _plain_models(source: Version) -> dict[str, Model]:
    """The version's own scaling comes first, and so stays unless another is clearly better."""
    old, values, models = source.model, source.segments.stored(), {}
    weights = old.column_weights and tuple(float(weight > 0) for weight in old.column_weights)
    for scaling in dict.fromkeys([old.scaling, *get_args(Scaling)]):
        model = fit_model(source.columns, values, old.metric, scaling)
        model = replace(model, column_weights=None if not weights or all(weights) else weights)
        with suppress(Invalid):  # A shift can make a zero vector, which has no cosine distance.
            model.distance(source.columns).check(values)
            models[scaling] = model
    return models or {old.scaling: replace(old, learned=None)}


def _default_rule(source: Version, limits: Limits) -> VoteRule:
    """Without abstaining, which the new vote is not scored with either."""
    settings = with_defaults(VoteSettings(), source.description)
    rule = resolve(settings.k, settings, source.description, limits)
    return replace(rule, max_distance=None, min_share=None)


def _model_of(tuned: Tuned, source: Version, plain: dict[str, Model]) -> Model:
    rule, old = tuned.rule, source.model.defaults
    defaults: dict[str, Any] = {"k": rule.k, "weights": rule.weights, "tie_break": rule.tie_break}
    defaults |= {"gamma": float(rule.gamma)} if rule.weights in GAMMA_WEIGHTS else {}
    defaults |= {"class_weights": "balanced"} if tuned.balanced else {}
    defaults |= {"smoothing": float(rule.smoothing)}
    defaults |= {name: old[name] for name in _KEPT_DEFAULTS if name in old}
    if tuned.transform is None:
        return replace(plain[tuned.chosen], defaults=defaults)
    kind = cast("LearnedKind", tuned.chosen)
    learned, base = (
        Learned(kind, tuned.transform, tuned.evidence, source.classes),
        next(iter(plain.values())),
    )
    metric: Metric = "cosine" if tuned.transform.unit else "sqeuclidean"
    return replace(base, metric=metric, learned=learned, defaults=defaults)


def _held_out_score(source: Version, rule: VoteRule) -> TunedScore | None:
    """A distance that was learned from these rows is scored by its own evidence."""
    evidence = source.model.learned and source.model.learned.evidence_in(source.classes)
    if not evidence:
        return None
    rule = replace(rule, k=min(rule.k, evidence.depth))
    winners = evidence.vote(len(source.classes), rule, source.space).winners
    return _score(Labels(source.classes, evidence.truth), winners)


def _score(truth: Labels, winners: Ints, n_effective: float = 0) -> TunedScore:
    n_errors, n_test = int(np.count_nonzero(truth.codes != winners)), len(winners)
    n_effective = n_effective or n_test
    return TunedScore(
        error=n_errors / n_test,
        interval=wilson_interval(n_errors / n_test * n_effective, n_effective).tolist(),
        n_test=n_test,
        classes=scoring.by_class(truth, winners)[0],
        **scoring.balance(truth, winners),
    )


KIND = JobKind(
    "tune",
    TuneRequest,
    check,
    run,
    "Learn the distance and the vote, and add them as a new version.",
    permit,
    footprint=Footprint(copies=10, k=MAX_K),
)
