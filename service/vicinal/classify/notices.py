"""What an answer must say about its queries and its vote."""

import numpy as np

from vicinal import files
from vicinal.dataset.table import Queries
from vicinal.dataset.version import Version
from vicinal.files.faults import show
from vicinal.knn.vote import VoteRule
from vicinal.schemas.base import Notice

_MAX_NAMED = 20


def answer_warnings(source: Version, queries: Queries, rule: VoteRule) -> list[Notice]:
    warnings, origin = [], source.description.derived_from
    if rule.k > 1 and origin and origin.kind != "edit":
        message = (
            f"This dataset was reduced by {origin.kind} to serve k = 1. "
            f"With k = {rule.k}, its few rows can outvote the right class."
        )
        warnings.append(Notice(code="k_on_condensed", message=message))
    if np.isnan(queries.values.min()):
        warnings.append(Notice(code="filled_in", message=_filled_in(source, queries)))
    return warnings


def calibration_warnings(source: Version) -> list[Notice]:
    if not source.model.learned or source.model.learned.evidence:
        return []
    message = (
        "The learned distance has been weighted by hand, so coverage and reject_rate rest on rows "
        "that it was fitted to. Sets may cover too little, and too much be rejected. Tune it again."
    )
    return [Notice(code="uncalibrated", message=message)]


def _filled_in(source: Version, queries: Queries) -> str:
    missing = np.isnan(queries.values)
    lacking = np.flatnonzero(missing.any(axis=0)).tolist()
    told = [
        f"{show(source.columns[at].name)} as {_stand_in(source, at)}" for at in lacking[:_MAX_NAMED]
    ]
    more = f"; and {len(lacking) - _MAX_NAMED:,} more" if len(lacking) > _MAX_NAMED else ""
    some = f"{missing.any(axis=1).sum():,} of {len(missing):,} queries lack"
    subject = some if len(missing) > 1 else "The query lacks"
    return f"{subject} values. Filled in: {'; '.join(told)}{more}."


def _stand_in(source: Version, position: int) -> str:
    column = source.columns[position]
    if column.type == "categorical":
        return "a category of its own"
    if source.model.learned:
        return "the model learned for a blank"
    median = np.array([[source.model.fill[position]]])
    return f"its median, {show(files.to_json_rows((column,), median)[0][0])}"
