"""The choice of test rows, which the diagnostic jobs share."""

from vicinal.errors import Invalid
from vicinal.knn.assess.trial import Trial
from vicinal.knn.training import TrainingSet
from vicinal.schemas.base import Notice
from vicinal.schemas.datasets import Contents
from vicinal.workflows.analyses.base import TestRows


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
