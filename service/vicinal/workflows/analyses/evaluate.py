"""The `evaluate` job, and the choice of test rows that the other diagnostic jobs share."""

from dataclasses import replace
from itertools import product
from math import ceil

import numpy as np

from vicinal.errors import Fault, Invalid
from vicinal.knn.assess.bounds import bayes_error_bounds
from vicinal.knn.assess.confusion import confusion_table
from vicinal.knn.assess.curve import Measurement, has_settled, learning_curve
from vicinal.knn.assess.evaluation import Predictions, predict
from vicinal.knn.assess.intervals import wilson_interval
from vicinal.knn.assess.trial import Trial
from vicinal.knn.compiled import Ints
from vicinal.knn.progress import Progress, batches_of, stage
from vicinal.knn.search import Index
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule
from vicinal.schemas.base import Notice
from vicinal.schemas.datasets import Contents, Dataset
from vicinal.schemas.evaluation import (
    MAX_LISTED_CLASSES,
    BayesError,
    ClassScore,
    Comparison,
    Confusion,
    CurvePoint,
    EvaluateRequest,
    EvaluateResult,
    ReductionEffect,
    Score,
)
from vicinal.snapshot import Snapshot, space_of
from vicinal.table import Labels
from vicinal.terms import Label, Metric, Scaling, Weights
from vicinal.workflows.analyses.base import Analysis, Outcome, TestRows
from vicinal.workflows.analyses.reduction import check_reduction, reduce
from vicinal.workflows.preparing import fit_preparation
from vicinal.workflows.rules import tie_break_for

_DEFAULT_KS = range(1, 16, 2)


def check(request: EvaluateRequest, dataset: Dataset) -> None:
    if request.test is None:
        check_leaving_one_out(dataset)
    if request.reduction is not None:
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

    scores = _scores(predictions, request.weights)
    best = _best(scores)
    truth = (
        _named_truth(source.classes, test) if test else Labels(source.classes, predictions.truth)
    )
    classes, confusion = _by_class(truth, predictions.winners[scores.index(best)])
    bayes_error, reason = _bayes_error(curve, len(source.classes), truth)
    result = EvaluateResult(
        method="test" if test else "cross_validation" if effect else "leave_one_out",
        scores=scores,
        best_k=best.k,
        classes=classes,
        confusion=confusion,
        n_duplicates=int(predictions.duplicate.sum()),
        bayes_error=bayes_error,
        bayes_error_reason=reason,
        learning_curve=[_curve_point(*measurement) for measurement in curve],
        comparisons=comparisons,
        reduction=effect,
    )
    warnings = [
        *trial_warnings(dataset, test),
        *_duplicate_warnings(predictions, scores),
        *_result_warnings(request, dataset, result, len(truth.classes)),
        *skipped,
    ]
    return Outcome(result, warnings)


def check_leaving_one_out(dataset: Contents) -> None:
    if dataset.n_rows < 2:
        raise Invalid("Judging each row by the others needs 2 rows, but the dataset has 1.")


def trial_of(training: TrainingSet, test: TestRows | None) -> Trial:
    if test is None:
        return Trial.leaving_one_out(training)
    return Trial(training, test.codes, test.points)


def trial_warnings(dataset: Contents, test: TestRows | None) -> list[Notice]:
    if test is not None:
        n_unknown = int((test.codes == len(dataset.classes)).sum())
        message = (
            f"{n_unknown} of the {len(test.codes)} test rows have a label that the dataset lacks. "
            "They count as errors."
        )
        return [Notice(code="unknown_labels", message=message)] if n_unknown else []
    if dataset.derived_from is None:
        return []
    message = (
        f"The {dataset.derived_from.kind} job chose these rows by their labels, so judging each by "
        f"the others is misleading. Use a test dataset, or start from "
        f"{dataset.derived_from.dataset!r}."
    )
    return [Notice(code="reduced_dataset", message=message)]


def _rules(request: EvaluateRequest, dataset: Contents) -> list[VoteRule]:
    """Every k under the request's own weights, and then under those that it compares."""
    n_voters = dataset.n_rows
    if request.test is None:
        n_voters -= ceil(dataset.n_rows / request.folds) if request.reduction else 1
    ks = request.ks or ([1] if request.reduction else [k for k in _DEFAULT_KS if k <= n_voters])
    _check_k(max(ks), n_voters, "can vote on each test row")
    compared = request.compare.weights if request.compare else None
    try:
        return [
            VoteRule(k, weights, tie_break_for(k, weights, request.tie_break), request.gamma)
            for weights, k in product(dict.fromkeys([request.weights, *(compared or [])]), ks)
        ]
    except Invalid as refusal:
        raise Invalid(refusal.detail, [Fault(refusal.detail, pointer="/ks")]) from None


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
    scores = _scores(Predictions.join(before), request.weights)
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
            comparisons.append(_comparison(metric, scaling, weights, predictions))
    return sorted(comparisons, key=lambda comparison: comparison.error), skipped


def _prepared_anew(
    source: Snapshot, test: TestRows | None, metric: Metric, scaling: Scaling
) -> Trial:
    values = source.training.index.values()
    space = space_of(source.columns, fit_preparation(source.columns, values, metric, scaling))
    training = replace(source.training, index=Index.build(values, space))
    return trial_of(training, test and replace(test, points=space.prepare(test.values, "Test row")))


def _comparison(
    metric: Metric, scaling: Scaling, weights: Weights, predictions: Predictions
) -> Comparison:
    scores = _scores(predictions, weights)
    best = _best(scores)
    return Comparison(
        metric=metric,
        scaling=scaling,
        weights=weights,
        best_k=best.k,
        error=best.error,
        scores=scores,
    )


def _scores(predictions: Predictions, weights: Weights) -> list[Score]:
    n_test = len(predictions)
    return [
        Score(
            k=rule.k,
            n_correct=n_test - n_errors,
            n_test=n_test,
            error=n_errors / n_test,
            interval=wilson_interval(n_errors, n_test).tolist(),
            n_abstained=n_abstained,
        )
        for rule, n_errors, n_abstained in zip(
            predictions.rules, predictions.errors(), predictions.abstentions(), strict=True
        )
        if rule.weights == weights
    ]


def _best(scores: list[Score]) -> Score:
    return min(scores, key=lambda score: (score.error, score.k))


def _named_truth(classes: tuple[Label, ...], test: TestRows) -> Labels:
    """The test labels in the dataset's classes, followed by those that it lacks."""
    unknown = test.codes == len(classes)
    extra = test.labels.take(unknown)
    codes = test.codes.copy()
    codes[unknown] += extra.codes
    return Labels(classes + extra.classes, codes)


def _by_class(truth: Labels, winners: Ints) -> tuple[list[ClassScore], Confusion]:
    table = confusion_table(truth.codes, winners, len(truth.classes), MAX_LISTED_CLASSES)
    labels = [truth.classes[code] for code in table.codes]
    counts = table.counts
    totals = np.column_stack([counts.sum(axis=1), counts.sum(axis=0), counts.diagonal()])
    classes = [
        ClassScore(
            label=label,
            n_test=n_test,
            n_predicted=n_predicted,
            n_correct=n_correct,
            precision=n_correct / n_predicted if n_predicted else None,
            recall=n_correct / n_test if n_test else None,
        )
        for label, (n_test, n_predicted, n_correct) in zip(
            labels, totals[:-1].tolist(), strict=True
        )
    ]
    listed = counts[:-1]
    return classes, Confusion(
        labels=labels, counts=listed[:, :-1].tolist(), other=listed[:, -1].tolist()
    )


def _curve_point(n_rows: int, n_errors: int, n_test: int) -> CurvePoint:
    interval = wilson_interval(n_errors, n_test).tolist()
    return CurvePoint(n_rows=n_rows, error=n_errors / n_test, interval=interval)


def _bayes_error(
    curve: list[Measurement], n_classes: int, truth: Labels
) -> tuple[BayesError | None, str | None]:
    """The bounds, or the reason why there are none. Reduced rows have no curve."""
    if not curve:
        return None, "Reduced rows are no fair sample, so their 1-NN error gives no bound."
    if n_classes == 1:
        return None, "The dataset has only one class."
    if len(truth.classes) > n_classes:
        return None, "The test rows have labels that the dataset lacks, so the two are not alike."
    try:
        lower, upper = bayes_error_bounds(curve[-1].n_errors / curve[-1].n_test, n_classes)
    except Invalid as refusal:
        return None, refusal.detail
    return BayesError(lower=lower, upper=upper, of="bayes_error", settled=has_settled(curve)), None


def _duplicate_warnings(predictions: Predictions, scores: list[Score]) -> list[Notice]:
    """Warn if the test rows that repeat a training row do better than the rest."""
    fresh = ~predictions.duplicate
    n_test, n_fresh = len(fresh), int(fresh.sum())
    if n_fresh == n_test:
        return []
    message = f"{n_test - n_fresh} of the {n_test} test rows are at distance 0 from a training row"
    if not n_fresh:
        return [Notice(code="duplicates", message=f"{message}, so none of them is new to it.")]
    errors = [n_errors / n_fresh for n_errors in predictions.errors(fresh)]
    score, error = max(zip(scores, errors, strict=False), key=lambda pair: pair[1] - pair[0].error)
    if error <= score.error:
        return []
    message += (
        f", which flatters the figures. At k = {score.k} the error is {score.error:.2%} with them "
        f"and {error:.2%} without."
    )
    return [Notice(code="duplicates", message=message)]


def _result_warnings(
    request: EvaluateRequest, dataset: Contents, result: EvaluateResult, n_classes: int
) -> list[Notice]:
    messages = {}
    reduction = request.reduction or dataset.derived_from
    if reduction and reduction.kind != "edit" and any(score.k > 1 for score in result.scores):
        messages["k_on_condensed"] = (
            f"The rows that {reduction.kind} leaves are meant for k = 1, and a larger k does worse "
            "on them than on their source."
        )
    if result.bayes_error and not result.bayes_error.settled:
        messages["curve_not_settled"] = (
            "The learning curve does not show that the 1-NN error has settled. The bounds hold "
            "only in the limit, so the Bayes error may lie below them."
        )
    if n_classes > len(result.classes):
        messages["classes_truncated"] = (
            f"Of {n_classes} classes, the {len(result.classes)} with the most errors are listed."
        )
    return [Notice(code=code, message=message) for code, message in messages.items()]


ANALYSIS = Analysis("evaluate", EvaluateRequest, check, run)
