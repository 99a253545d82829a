"""The `evaluate` job."""

from dataclasses import replace
from itertools import product
from math import ceil

import numpy as np

from vicinal.errors import Fault, Invalid, repointed
from vicinal.knn.assess.curve import learning_curve
from vicinal.knn.assess.evaluation import Predictions, predict
from vicinal.knn.assess.trial import Trial
from vicinal.knn.progress import Progress, batches_of, stage
from vicinal.knn.search import Index
from vicinal.knn.vote import VoteRule
from vicinal.schemas.base import Notice
from vicinal.schemas.datasets import Contents, Dataset
from vicinal.schemas.evaluation import (
    Comparison,
    EvaluateRequest,
    EvaluateResult,
    ReductionEffect,
)
from vicinal.snapshot import Snapshot, space_of
from vicinal.table import Labels
from vicinal.terms import Metric, Scaling
from vicinal.workflows.analyses import evaluation_report as report
from vicinal.workflows.analyses.base import Analysis, Outcome, TestRows
from vicinal.workflows.analyses.reduction import check_reduction, reduce
from vicinal.workflows.analyses.trials import check_leaving_one_out, trial_of, trial_warnings
from vicinal.workflows.preparing import fit_preparation
from vicinal.workflows.rules import tie_break_for

_DEFAULT_KS = range(1, 16, 2)


def check(request: EvaluateRequest, dataset: Dataset) -> None:
    if request.test is None:
        check_leaving_one_out(dataset)
    if request.reduction is not None:
        with repointed("/k", "/reduction/k"):
            check_reduction(request.reduction, dataset)
        if request.test is None and request.folds > dataset.n_rows:
            detail = f"folds is {request.folds}, but the dataset has only {dataset.n_rows} rows."
            raise Invalid(detail, [Fault(detail, pointer="/folds")])
    _rules(request, dataset)


def run(
    request: EvaluateRequest, source: Snapshot, test: TestRows | None, progress: Progress
) -> Outcome:
    dataset, trial = source.contents, trial_of(source.training, test)
    share = 1 / len({(dataset.metric, dataset.scaling), *_compared(request, dataset)})
    predictions, effect = _measure(request, dataset, trial, stage(progress, 0, 0.8 * share))
    curve = []
    if request.reduction is None and dataset.derived_from is None:
        curving = stage(progress, 0.8 * share, share)
        curve = learning_curve(trial, predictions.nn_errors, request.seed, curving)
    comparisons, skipped = _compare(request, source, test, predictions, stage(progress, share, 1))

    scores = report.scores_of(predictions, request.weights)
    best = report.best_of(scores)
    truth = (
        report.named_truth(source.classes, test)
        if test
        else Labels(source.classes, predictions.truth)
    )
    classes, confusion = report.by_class(truth, predictions.winners[scores.index(best)])
    bayes_error, reason = report.bayes_error_of(curve, len(source.classes), truth)
    result = EvaluateResult(
        method="test" if test else "cross_validation" if effect else "leave_one_out",
        scores=scores,
        best_k=best.k,
        classes=classes,
        confusion=confusion,
        n_duplicates=int(predictions.duplicate.sum()),
        bayes_error=bayes_error,
        bayes_error_reason=reason,
        learning_curve=[report.curve_point(*measurement) for measurement in curve],
        comparisons=comparisons,
        reduction=effect,
    )
    warnings = [
        *trial_warnings(dataset, test),
        *report.duplicate_warnings(predictions, scores),
        *report.result_warnings(request, dataset, result, len(truth.classes)),
        *skipped,
    ]
    return Outcome(result, warnings)


def _rules(request: EvaluateRequest, dataset: Contents) -> list[VoteRule]:
    """Every k under the request's own weights, and then under those that it compares."""
    n_voters = dataset.n_rows
    if request.test is None:
        n_voters -= ceil(dataset.n_rows / request.folds) if request.reduction else 1
    ks = request.ks or ([1] if request.reduction else [k for k in _DEFAULT_KS if k <= n_voters])
    _check_k(max(ks), n_voters, "can vote on each test row")
    compared = request.compare.weights if request.compare else None
    with repointed("/k", "/ks"):
        return [
            VoteRule(k, weights, tie_break_for(k, weights, request.tie_break), request.gamma)
            for weights, k in product(dict.fromkeys([request.weights, *(compared or [])]), ks)
        ]


def _check_k(k: int, n_rows: int, which: str) -> None:
    if k > n_rows:
        detail = f"k is {k}, but only {n_rows} rows {which}."
        raise Invalid(detail, [Fault(detail, pointer="/ks")])


def _measure(
    request: EvaluateRequest, dataset: Contents, trial: Trial, progress: Progress
) -> tuple[Predictions, ReductionEffect | None]:
    """A reduction never sees the rows that it is scored on."""
    rules = _rules(request, dataset)
    if request.reduction is None:
        return predict(trial, rules, progress), None
    before, after, sizes = [], [], []
    for fold, part in trial.folds(request.folds, request.seed, progress):
        reduced = reduce(request.reduction, fold.training, stage(part, 0, 0.7), dataset)
        _check_k(max(rule.k for rule in rules), len(reduced), "are left by the reduction")
        before.append(predict(fold, rules, stage(part, 0.7, 0.9)))
        after.append(predict(replace(fold, training=reduced), rules, stage(part, 0.9, 1)))
        sizes.append((len(fold.training), len(reduced)))
    n_before, n_after = np.mean(sizes, axis=0).tolist()
    scores = report.scores_of(Predictions.join(before), request.weights)
    effect = ReductionEffect(n_before=n_before, n_after=n_after, scores_before=scores)
    return Predictions.join(after), effect


def _compared(request: EvaluateRequest, dataset: Contents) -> list[tuple[Metric, Scaling]]:
    if request.compare is None:
        return []
    metrics = request.compare.metrics or [dataset.metric]
    return list(dict.fromkeys(product(metrics, request.compare.scalings or [dataset.scaling])))


def _compare(
    request: EvaluateRequest,
    source: Snapshot,
    test: TestRows | None,
    own: Predictions,
    progress: Progress,
) -> tuple[list[Comparison], list[Notice]]:
    """A combination that these rows rule out, as a zero vector does cosine, is only warned of."""
    if request.compare is None:
        return [], []
    dataset, compared = source.contents, _compared(request, source.contents)
    comparisons, skipped = [], []
    for position, _, part in batches_of(len(compared), 1, progress):
        metric, scaling = compared[position]
        predictions = own
        try:
            if (metric, scaling) != (dataset.metric, dataset.scaling):
                trial = _prepared_anew(source, test, metric, scaling)
                predictions, _effect = _measure(request, dataset, trial, part)
        except Invalid as refusal:
            message = f"The {metric} metric with scaling={scaling} is left out. {refusal.detail}"
            skipped.append(Notice(code="comparison_skipped", message=message))
            continue
        for weights in dict.fromkeys(request.compare.weights or [request.weights]):
            comparisons.append(report.comparison_of(metric, scaling, weights, predictions))
    return sorted(comparisons, key=lambda comparison: comparison.error), skipped


def _prepared_anew(
    source: Snapshot, test: TestRows | None, metric: Metric, scaling: Scaling
) -> Trial:
    values = source.training.index.values()
    space = space_of(source.columns, fit_preparation(source.columns, values, metric, scaling))
    training = replace(source.training, index=Index.build(values, space))
    return trial_of(training, test and replace(test, points=space.prepare(test.values, "Test row")))


ANALYSIS = Analysis("evaluate", EvaluateRequest, check, run)
