"""The `evaluate` job."""

from dataclasses import replace
from itertools import product
from math import ceil
from typing import NamedTuple

import numpy as np

from vicinal.dataset.description import Description
from vicinal.dataset.fitting import fit_model
from vicinal.dataset.table import Labels
from vicinal.dataset.version import Version
from vicinal.errors import Fault, Invalid, repointed
from vicinal.jobs.kinds import evaluation_report as report
from vicinal.jobs.kinds import scoring
from vicinal.jobs.kinds.base import Footprint, JobKind, Outcome
from vicinal.jobs.kinds.holdout import Holdout
from vicinal.jobs.kinds.reduction_step import check_reduction, reduce
from vicinal.jobs.kinds.relearning import relearned_folds
from vicinal.knn.assess.curve import learning_curve
from vicinal.knn.assess.evaluation import Predictions, predict
from vicinal.knn.assess.split import Split
from vicinal.knn.progress import Progress, batches_of, stage
from vicinal.knn.search import Index
from vicinal.knn.vote import VoteRule
from vicinal.schemas.base import Notice
from vicinal.schemas.evaluation import (
    Comparison,
    EvaluateRequest,
    EvaluateResult,
    ReductionEffect,
)
from vicinal.schemas.reductions import ReductionSpec
from vicinal.settings import Limits
from vicinal.terms import Metric, Scaling
from vicinal.versions.rule import GAMMA_WEIGHTS, resolve, with_defaults

_DEFAULT_KS = range(1, 16, 2)


class EvaluateSource(EvaluateRequest):
    """A request about a reduced dataset of `n_reduced` rows, put to the rows that it came from."""

    earlier: list[ReductionSpec]
    n_reduced: int


def _reductions(request: EvaluateRequest) -> list[ReductionSpec]:
    earlier = request.earlier if isinstance(request, EvaluateSource) else []
    return [*earlier, request.reduction] if request.reduction else earlier


def check(request: EvaluateRequest, dataset: Description, limits: Limits) -> None:
    if request.test is None:
        scoring.check_leaving_one_out(dataset)
    if request.reduction is not None:
        with repointed("/k", "/reduction/k"):
            check_reduction(request.reduction, dataset, limits)
        if request.test is None and request.folds > dataset.n_rows:
            detail = f"folds is {request.folds}, but the dataset has only {dataset.n_rows} rows."
            raise Invalid(detail, [Fault(detail, pointer="/folds")])
    _rules(request, dataset, limits)


def run(
    request: EvaluateRequest,
    source: Version,
    test: Holdout | None,
    limits: Limits,
    progress: Progress,
) -> Outcome:
    dataset, truth = source.description, scoring.true_labels(source, test)
    split, reductions = scoring.split_of(source, test, truth), _reductions(request)
    share = 1 / len({(dataset.metric, dataset.scaling), *_compared(request, dataset)})
    measuring = stage(progress, 0, 0.8 * share)
    predictions, unreduced = _measure(request, source, limits, split, measuring)
    is_folded = not test and bool(reductions or dataset.learned)
    curve = []
    if not (reductions or is_folded or dataset.derived_from):
        curving = stage(progress, 0.8 * share, share)
        curve = learning_curve(split, predictions.nn_errors, request.seed, curving)

    weights = predictions.rules[0].weights
    truth = Labels(truth.classes, predictions.truth)  # Folds take the rows in another order.
    best = report.best_rule(predictions, weights)
    classes, table = scoring.by_class(truth, predictions.winners[best])
    scorer = report.Scorer(truth.classes, table.codes)
    scores = scorer.scores(predictions, weights)
    comparing = stage(progress, share, 1)
    comparisons, skipped = _compare(
        request, source, test, limits, split, predictions, scorer, comparing
    )
    least = min([scores[best].error, *(each.error for each in comparisons)])
    bayes_error, reason = report.bayes_error_of(curve, len(source.classes), truth, least)
    effect = unreduced and ReductionEffect(
        n_before=unreduced.n_before,
        n_after=unreduced.n_after,
        scores_before=scorer.scores(unreduced.predictions, weights),
    )
    result = EvaluateResult(
        method="test" if test else "cross_validation" if is_folded else "leave_one_out",
        scores=scores,
        best_k=scores[best].k,
        classes=classes,
        confusion=report.confusion_of(classes, table),
        n_duplicates=int(predictions.duplicate.sum()),
        bayes_error=bayes_error,
        bayes_error_reason=reason,
        learning_curve=[report.curve_point(*measurement) for measurement in curve],
        comparisons=comparisons,
        reduction=effect,
    )
    last = reductions[-1] if reductions else dataset.derived_from
    warnings = [
        *_source_warnings(request),
        *scoring.truth_warnings(source, test, truth),
        *scoring.balance_warnings(scores[best].error, truth, classes),
        *report.duplicate_warnings(predictions, scores),
        *report.result_warnings(last.kind if last else None, result, len(truth.classes)),
        *skipped,
    ]
    return Outcome(result, warnings)


def _source_warnings(request: EvaluateRequest) -> list[Notice]:
    if not isinstance(request, EvaluateSource):
        return []
    message = (
        "A reduced dataset's rows cannot judge each other, so its source was cross-validated, with "
        f"{' and '.join(step.kind for step in request.earlier)} done again inside each fold."
    )
    return [Notice(code="reduced_dataset", message=message)]


def _rules(request: EvaluateRequest, dataset: Description, limits: Limits) -> list[VoteRule]:
    """Every k under the request's own weights, and then under those that it compares."""
    n_voters, reductions = dataset.n_rows, _reductions(request)
    request = with_defaults(request, dataset)
    if request.test is None:
        n_voters -= ceil(dataset.n_rows / request.folds) if reductions or dataset.learned else 1
    most = 1 if reductions else n_voters
    if isinstance(request, EvaluateSource) and not request.reduction:
        most = max(1, request.n_reduced // 2) if reductions[-1].kind == "edit" else 1
    ks = request.ks or sorted(k for k in {*_DEFAULT_KS, dataset.defaults.get("k", 1)} if k <= most)
    _check_k(max(ks), n_voters, "can vote on each test row")
    compared = request.compare.weights if request.compare else None
    all_weights = dict.fromkeys([request.weights or "uniform", *(compared or [])])
    rules = []
    with repointed("/k", "/ks"):
        for weights in all_weights:
            # The request's gamma is meant for those of the compared weights that take one.
            is_spare = weights not in GAMMA_WEIGHTS and all_weights.keys() & GAMMA_WEIGHTS
            own = {"weights": weights, "gamma": None if is_spare else request.gamma}
            rules += [resolve(k, request.model_copy(update=own), dataset, limits) for k in ks]
    return rules


def _check_k(k: int, n_rows: int, which: str) -> None:
    if k > n_rows:
        detail = f"k is {k}, but only {n_rows} rows {which}."
        raise Invalid(detail, [Fault(detail, pointer="/ks")])


class _Unreduced(NamedTuple):
    predictions: Predictions
    n_before: float
    n_after: float


def _measure(
    request: EvaluateRequest,
    source: Version,
    limits: Limits,
    split: Split,
    progress: Progress,
    is_own: bool = True,
) -> tuple[Predictions, _Unreduced | None]:
    """Neither a reduction nor a learned distance sees the rows that it is scored on."""
    dataset, reductions = source.description, _reductions(request)
    rules, n_folds = _rules(request, dataset, limits), min(request.folds, len(split))
    folds = split.folds(n_folds, request.seed, progress)
    if is_own and dataset.learned and split.points is None:
        folds = relearned_folds(source, split.truth, n_folds, request.seed, progress)
    elif not reductions:
        return predict(split, rules, progress), None
    if not reductions:
        return Predictions.join([predict(fold, rules, part) for fold, part in folds]), None
    before, after, sizes = [], [], []
    for fold, part in folds:
        reduced = fold.training
        for step, _, reducing in batches_of(len(reductions), 1, stage(part, 0, 0.7)):
            reduced = reduce(reductions[step], reduced, reducing, dataset, limits)
        _check_k(max(rule.k for rule in rules), len(reduced), "are left by the reduction")
        before.append(predict(fold, rules, stage(part, 0.7, 0.9)))
        after.append(predict(replace(fold, training=reduced), rules, stage(part, 0.9, 1)))
        sizes.append((len(fold.training), len(reduced)))
    return Predictions.join(after), _Unreduced(Predictions.join(before), *np.mean(sizes, axis=0))


def _compared(request: EvaluateRequest, dataset: Description) -> list[tuple[Metric, Scaling]]:
    if request.compare is None:
        return []
    metrics = request.compare.metrics or [dataset.metric]
    return list(dict.fromkeys(product(metrics, request.compare.scalings or [dataset.scaling])))


def _compare(
    request: EvaluateRequest,
    source: Version,
    test: Holdout | None,
    limits: Limits,
    split: Split,
    own: Predictions,
    scorer: report.Scorer,
    progress: Progress,
) -> tuple[list[Comparison], list[Notice]]:
    """A combination that these rows rule out, as a zero vector does cosine, is only warned of."""
    if request.compare is None:
        return [], []
    dataset, compared = source.description, _compared(request, source.description)
    comparisons, skipped = [], []
    for position, _, part in batches_of(len(compared), 1, progress):
        metric, scaling = compared[position]
        predictions = own
        try:
            if dataset.learned or (metric, scaling) != (dataset.metric, dataset.scaling):
                anew = _prepared_anew(source, test, split, metric, scaling)
                predictions = _measure(request, source, limits, anew, part, is_own=False)[0]
        except Invalid as refusal:
            message = f"The {metric} metric with scaling={scaling} is left out. {refusal.detail}"
            skipped.append(Notice(code="comparison_skipped", message=message))
            continue
        for weights in dict.fromkeys(request.compare.weights or [own.rules[0].weights]):
            comparisons.append(scorer.comparison(metric, scaling, weights, predictions))
    return sorted(comparisons, key=lambda comparison: comparison.error), skipped


def _prepared_anew(
    source: Version, test: Holdout | None, split: Split, metric: Metric, scaling: Scaling
) -> Split:
    values = source.segments.stored()
    model = fit_model(source.columns, values, metric, scaling)
    space = (
        replace(model, column_weights=source.model.column_weights).distance(source.columns).space
    )
    training = replace(source.training, index=Index.build(values, space))
    return Split(training, split.truth, space.prepare(test.values, "Test row") if test else None)


KIND = JobKind(
    "evaluate",
    EvaluateRequest,
    check,
    run,
    "Measure the error for several k, and bound the Bayes error.",
    footprint=Footprint(k=15),
)
