"""The test rows of a job, and the figures that stand beside every error on them."""

from typing import Any

import numpy as np

from vicinal.dataset.description import Description
from vicinal.dataset.table import Labels
from vicinal.dataset.version import Version
from vicinal.errors import Invalid
from vicinal.files.faults import show_all
from vicinal.jobs.kinds.holdout import Holdout
from vicinal.knn.assess import confusion
from vicinal.knn.assess.confusion import ConfusionTable
from vicinal.knn.assess.split import Split
from vicinal.knn.compiled import Ints, Vector
from vicinal.schemas.base import Notice
from vicinal.schemas.scores import MAX_LISTED_CLASSES, ClassScore


def check_leaving_one_out(dataset: Description) -> None:
    if dataset.n_rows < 2:
        raise Invalid("Judging each row by the others needs 2 rows, but the dataset has 1.")


def check_fair_sample(dataset: Description, advice: str) -> None:
    """Left out one at a time, edited rows look flawless and condensed rows hopeless."""
    if origin := dataset.derived_from:
        raise Invalid(
            f"The {origin.kind} job chose these rows by their labels, so each cannot be judged by "
            f"the others. {advice}"
        )


def true_labels(source: Version, test: Holdout | None) -> Labels:
    """The labels of the test rows in the dataset's classes, followed by those that it lacks."""
    given = test.labels if test else source.unaudited_labels()
    codes = given.codes_in(source.classes).copy()
    unknown = codes == len(source.classes)
    extra = given.take(unknown)
    codes[unknown] += extra.codes
    return Labels(source.classes + extra.classes, codes)


def split_of(source: Version, test: Holdout | None, truth: Labels) -> Split:
    return Split(source.training, truth.codes, test.points if test else None)


def balance(truth: Labels, winners: Ints) -> dict[str, Any]:
    """The fields of a `Balance`."""
    recalls = confusion.recalls(truth.codes, winners, len(truth.classes))
    return {
        "baseline_error": confusion.baseline_error(truth.codes),
        "balanced_error": confusion.balanced_error(recalls),
    }


def nullable(shares: Vector) -> list[float | None]:
    return [None if share != share else share for share in shares.tolist()]


def by_class(truth: Labels, winners: Ints) -> tuple[list[ClassScore], ConfusionTable]:
    table = confusion.confusion_table(truth.codes, winners, len(truth.classes), MAX_LISTED_CLASSES)
    counts = table.counts
    totals = np.column_stack([counts.sum(axis=1), counts.sum(axis=0), counts.diagonal()])
    classes = [
        ClassScore(
            label=truth.classes[code],
            n_test=n_test,
            n_predicted=n_predicted,
            n_correct=n_correct,
            precision=n_correct / n_predicted if n_predicted else None,
            recall=n_correct / n_test if n_test else None,
        )
        for code, (n_test, n_predicted, n_correct) in zip(
            table.codes, totals[:-1].tolist(), strict=True
        )
    ]
    return classes, table


def truth_warnings(source: Version, test: Holdout | None, truth: Labels) -> list[Notice]:
    messages = {}
    if n_unknown := int((truth.codes >= len(source.classes)).sum()):
        messages["unknown_labels"] = (
            f"{n_unknown} of the {len(truth.codes)} test rows have a label that the dataset lacks. "
            "They count as errors."
        )
    if n_audited := test.n_audited if test else len(source.preaudit_labels):
        messages["audited_labels"] = (
            f"{n_audited} test rows took an audit's suggestion, which agrees with their neighbors "
            "by design. They are scored against the labels that they had before."
        )
    return [Notice(code=code, message=message) for code, message in messages.items()]


def balance_warnings(error: float, truth: Labels, classes: list[ClassScore]) -> list[Notice]:
    messages, baseline = {}, confusion.baseline_error(truth.codes)
    if error >= baseline > 0:
        messages["no_better_than_guessing"] = (
            f"The error is {error:.2%}, and always guessing the commonest class has {baseline:.2%}."
        )
    if missed := [each.label for each in classes if each.recall == 0]:
        messages["class_never_found"] = (
            f"No test row of these classes got its label: {show_all(missed)}."
        )
    return [Notice(code=code, message=message) for code, message in messages.items()]
