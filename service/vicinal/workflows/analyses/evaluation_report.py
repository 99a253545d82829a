"""From predictions to the scores, tables and warnings of an evaluation."""

import numpy as np

from vicinal.errors import Invalid
from vicinal.knn.assess.bounds import bayes_error_bounds
from vicinal.knn.assess.confusion import confusion_table
from vicinal.knn.assess.curve import Measurement, has_settled
from vicinal.knn.assess.evaluation import Predictions
from vicinal.knn.assess.intervals import wilson_interval
from vicinal.knn.compiled import Ints
from vicinal.schemas.base import Notice
from vicinal.schemas.datasets import Contents
from vicinal.schemas.evaluation import (
    MAX_LISTED_CLASSES,
    BayesError,
    ClassScore,
    Comparison,
    Confusion,
    CurvePoint,
    EvaluateRequest,
    EvaluateResult,
    Score,
)
from vicinal.table import Labels
from vicinal.terms import Label, Metric, Scaling, Weights
from vicinal.workflows.analyses.base import TestRows


def comparison_of(
    metric: Metric, scaling: Scaling, weights: Weights, predictions: Predictions
) -> Comparison:
    scores = scores_of(predictions, weights)
    best = best_of(scores)
    return Comparison(
        metric=metric,
        scaling=scaling,
        weights=weights,
        best_k=best.k,
        error=best.error,
        scores=scores,
    )


def scores_of(predictions: Predictions, weights: Weights) -> list[Score]:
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


def best_of(scores: list[Score]) -> Score:
    return min(scores, key=lambda score: (score.error, score.k))


def named_truth(classes: tuple[Label, ...], test: TestRows) -> Labels:
    """The test labels in the dataset's classes, followed by those that it lacks."""
    unknown = test.codes == len(classes)
    extra = test.labels.take(unknown)
    codes = test.codes.copy()
    codes[unknown] += extra.codes
    return Labels(classes + extra.classes, codes)


def by_class(truth: Labels, winners: Ints) -> tuple[list[ClassScore], Confusion]:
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


def curve_point(n_rows: int, n_errors: int, n_test: int) -> CurvePoint:
    interval = wilson_interval(n_errors, n_test).tolist()
    return CurvePoint(n_rows=n_rows, error=n_errors / n_test, interval=interval)


def bayes_error_of(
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


def duplicate_warnings(predictions: Predictions, scores: list[Score]) -> list[Notice]:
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


def result_warnings(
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
