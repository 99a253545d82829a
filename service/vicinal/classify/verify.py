"""Checking a trace by making it again."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import orjson

from vicinal.accounts import permissions
from vicinal.classify.answer import classify_rows
from vicinal.errors import repointed
from vicinal.knn.progress import Progress
from vicinal.schemas.classifying import ClassifyRequest, Mismatch, Trace, Verdict
from vicinal.schemas.encoding import to_json
from vicinal.service import Service
from vicinal.store.access import Access

_MAX_MISMATCHES = 100
# exp() may differ in its last bit from one CPU to the next. Nothing else may differ at all.
_WEIGHT_TOLERANCE = 1e-13


def verify(
    service: Service, access: Access, trace: Trace, version: str | None, progress: Progress
) -> Verdict:
    """Check a trace on the version that it names, unless the request names another."""
    with service.database.read() as connection:
        access = permissions.at_version(connection, access, version or trace.version)
    request = ClassifyRequest(
        queries=[trace.query],
        include=["trace"],
        trace_rows=max(len(trace.rows), 1),
        where=trace.where,
        **trace.rule.model_dump(),
    )
    with repointed("/queries/0", "/trace/query"), repointed("/k", "/trace/rule/k"):
        answer = classify_rows(service, access, request, progress, inherits=False)
    actual = orjson.loads(to_json(answer["traces"][0]))
    # The query, the rule and the filter are what the rest follows from, so they are not claims.
    claimed = trace.model_dump(exclude_unset=True, exclude={"query", "rule", "where"})
    mismatches = list(islice(_differences("", claimed, actual), _MAX_MISMATCHES))
    return Verdict(
        dataset=access.reference,
        version=access.version,
        valid=not mismatches,
        mismatches=mismatches,
    )


def _differences(pointer: str, claimed: Any, actual: Any) -> Iterator[Mismatch]:
    if isinstance(claimed, dict) and isinstance(actual, dict):
        for field, value in claimed.items():
            yield from _differences(f"{pointer}/{field}", value, actual.get(field))
    elif isinstance(claimed, list) and isinstance(actual, list) and len(claimed) == len(actual):
        for place, pair in enumerate(zip(claimed, actual, strict=True)):
            yield from _differences(f"{pointer}/{place}", *pair)
    elif claimed != actual and not (
        pointer.endswith("/weight") and math.isclose(claimed, actual, rel_tol=_WEIGHT_TOLERANCE)
    ):
        yield Mismatch(pointer=pointer, claimed=claimed, actual=actual)
