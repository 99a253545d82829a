"""From predictions to the scores, tables and warnings of an evaluation."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from vicinal.dataset.table import Labels
from vicinal.errors import Invalid
from vicinal.jobs.kinds.scoring import nullable
from vicinal.knn.assess.bounds import bayes_error_bounds
from vicinal.knn.assess.confusion import ConfusionTable, balanced_error, baseline_error, recalls
from vicinal.knn.assess.curve import Measurement, has_settled
from vicinal.knn.assess.evaluation import Predictions
from vicinal.knn.assess.intervals import wilson_interval
from vicinal.schemas.base import Notice
from vicinal.schemas.evaluation import (
    BayesError,
    Comparison,
    Confusion,
    CurvePoint,
    EvaluateResult,
    Score,
)
from vicinal.schemas.scores import ClassScore
from vicinal.terms import Label, Metric, Scaling, Weights


@dataclass(frozen=True)
class Scorer:
    classes: tuple[Label, ...]
    listed: NDArray[Any]  # the classes that have their recall told

    def scores(self, predictions: Predictions, weights: Weights) -> list[Score]:
        n_test, errors, abstentions = (
            len(predictions),
            predictions.errors(),
            predictions.abstentions(),
        )
        baseline, scores = baseline_error(predictions.truth), []
        for at, rule in enumerate(predictions.rules):
            if rule.weights == weights:
                found = recalls(predictions.truth, predictions.winners[at], len(self.classes))
                score = Score(
                    k=rule.k,
                    n_correct=n_test - errors[at],
                    n_test=n_test,
                    error=errors[at] / n_test,
                    interval=wilson_interval(errors[at], n_test).tolist(),
                    n_abstained=abstentions[at],
                    baseline_error=baseline,
                    balanced_error=balanced_error(found),
                    recalls=nullable(found[self.listed]),
                )
                scores.append(score)
        return scores

    def comparison(
        self, metric: Metric, scaling: Scaling, weights: Weights, predictions: Predictions
    ) -> Comparison:
        scores = self.scores(predictions, weights)
        best = min(scores, key=lambda score: (score.error, score.k))
        return Comparison(
            metric=metric,
            scaling=scaling,
            weights=weights,
            best_k=best.k,
            scores=scores,
            **best.model_dump(include={"error", "baseline_error", "balanced_error"}),
        )


def best_rule(predictions: Predictions, weights: Weights) -> int:
    """The position of the smallest k with the lowest error."""
    errors, rules = predictions.errors(), predictions.rules
    own = (at for at, rule in enumerate(rules) if rule.weights == weights)
    return min(own, key=lambda at: (errors[at], rules[at].k))


def confusion_of(classes: list[ClassScore], table: ConfusionTable) -> Confusion:
    labels, listed = [each.label for each in classes], table.counts[:-1]
    return Confusion(labels=labels, counts=listed[:, :-1].tolist(), other=listed[:, -1].tolist())


def curve_point(n_rows: int, n_errors: int, n_test: int) -> CurvePoint:
    interval = wilson_interval(n_errors, n_test).tolist()
    return CurvePoint(n_rows=n_rows, error=n_errors / n_test, interval=interval)


def bayes_error_of(
    curve: list[Measurement], n_classes: int, truth: Labels, least_error: float
) -> tuple[BayesError | None, str | None]:
    """The bounds, or the reason why there are none. Reduced rows have no curve."""
    if not curve:
        return None, (
            "Reduced rows, and rows that a distance was learned from, are no fair sample, so their "
            "1-NN error gives no bound."
        )
    if n_classes == 1:
        return None, "The dataset has only one class."
    if len(truth.classes) > n_classes:
        return None, "The test rows have labels that the dataset lacks, so the two are not alike."
    try:
        lower, upper = bayes_error_bounds(curve[-1].n_errors / curve[-1].n_test, n_classes)
    except Invalid as refusal:
        return None, refusal.detail
    # No classifier beats the Bayes error, so one that beats `lower` shows that the limit is far.
    baseline = baseline_error(truth.codes)
    is_refuted = min(least_error, baseline) < lower
    settled = has_settled(curve) and not is_refuted
    upper = min(least_error if is_refuted else upper, baseline)
    return BayesError(lower=lower * settled, upper=upper, of="bayes_error", settled=settled), None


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


def result_warnings(reduction: str | None, result: EvaluateResult, n_classes: int) -> list[Notice]:
    messages = {}
    if reduction not in (None, "edit") and any(score.k > 1 for score in result.scores):
        messages["k_on_condensed"] = (
            f"The rows that {reduction} leaves are meant for k = 1, and a larger k does worse "
            "on them than on their source."
        )
    if result.bayes_error and not result.bayes_error.settled:
        messages["curve_not_settled"] = (
            "The 1-NN error is not shown to have settled, so it gives the Bayes error no lower "
            "bound. More rows or another distance may do much better."
        )
    if n_classes > len(result.classes):
        messages["classes_truncated"] = (
            f"Of {n_classes} classes, the {len(result.classes)} with the most errors are listed."
        )
    return [Notice(code=code, message=message) for code, message in messages.items()]
