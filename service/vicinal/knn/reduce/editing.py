"""Editing by any of its methods."""

from collections.abc import Sequence

import numpy as np

from vicinal.errors import Invalid
from vicinal.knn.progress import Progress
from vicinal.knn.reduce.all_knn import all_knn
from vicinal.knn.reduce.repeated import repeated
from vicinal.knn.reduce.tomek import tomek
from vicinal.knn.reduce.verdicts import Verdicts
from vicinal.knn.reduce.wilson import wilson
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule
from vicinal.terms import EditMethod

_VOTING = {"wilson": wilson, "repeated": repeated, "all_knn": all_knn}


def check_voters(k: int, n_rows: int) -> None:
    if k >= n_rows:
        raise Invalid(
            f"Editing with k = {k} needs more than {k} rows, since a row does not vote on itself, "
            f"but there are {n_rows}."
        )


def edit(
    training: TrainingSet,
    method: EditMethod,
    rule: VoteRule,
    progress: Progress,
    protect: Sequence[int] = (),
) -> Verdicts:
    """Rows with a label in `protect` vote like any others, and are never removed."""
    check_voters(1 if method == "tomek" else rule.k, len(training))
    protected = np.isin(training.labels, protect)
    if method == "tomek":
        verdicts = tomek(training, protected, progress)
    else:
        verdicts = _VOTING[method](training, rule, protected, progress)
    if not verdicts.kept.any():
        raise Invalid(
            f"Editing by {method} would remove all {len(training)} rows, since each disagrees "
            "with its neighbors."
        )
    return verdicts
