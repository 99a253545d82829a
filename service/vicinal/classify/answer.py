"""Classifying queries. Answers are plain values and arrays, as a large batch is too many models."""

from typing import Any

import numpy as np

from vicinal import files
from vicinal.classify.rule import check_work, resolve, search_cost
from vicinal.classify.trace import n_traced_rows, traces
from vicinal.dataset.table import Queries
from vicinal.dataset.version import Version
from vicinal.files.checks import check_limit
from vicinal.files.faults import show
from vicinal.files.grid import Context
from vicinal.files.labelled import LabelledFile, labelled
from vicinal.knn.compiled import Ints
from vicinal.knn.vote import VoteRule
from vicinal.schemas.base import Notice
from vicinal.schemas.classifying import ClassifyFileQuery, ClassifyOptions, ClassifyRequest, Include
from vicinal.schemas.reading import FileDefaults
from vicinal.service import Service, Work
from vicinal.settings import Limits
from vicinal.store.access import Access
from vicinal.versions.load import load_indexed

_QUICK_CELLS = 2_000_000
_BYTES_A_VALUE = 48
_MAX_NAMED = 20


def is_quick(service: Service, access: Access, request: ClassifyRequest) -> bool:
    """Whether answering at once costs less than handing the request to a thread."""
    source = service.cache.peek(access.version_id)
    n_neighbors = max(request.k or 1, request.trace_rows if "trace" in request.include else 0)
    return (
        source is not None
        and source.is_indexed
        and search_cost(source, len(request.queries), n_neighbors) <= _QUICK_CELLS
    )


def classify_rows(
    service: Service, access: Access, request: ClassifyRequest, work: Work
) -> dict[str, Any]:
    source, limits = load_indexed(service, access), service.settings
    queries, warnings = files.queries_from_json(request.queries, limits, source.signature)
    return _classify(access, source, queries, request, warnings, limits, work)


def label_file(
    service: Service,
    access: Access,
    data: bytes,
    charset: str | None,
    options: ClassifyFileQuery,
    work: Work,
) -> dict[str, Any] | LabelledFile:
    source, limits = load_indexed(service, access), service.settings
    options = FileDefaults(**source.description.file_defaults).fill(options)
    queries, warnings = files.read_queries(data, options, limits, source.signature, charset=charset)
    answer = _classify(access, source, queries, options, warnings, limits, work)
    if options.answer == "json":
        return answer
    context = Context(options, limits, source.signature, queries=True, charset=charset)
    return labelled(data, context, answer, work.reserve)


def _classify(
    access: Access,
    source: Version,
    queries: Queries,
    options: ClassifyOptions,
    warnings: list[Notice],
    limits: Limits,
    work: Work,
) -> dict[str, Any]:
    rule, training = resolve(options.k, options, source.description, limits), source.training
    traced, listed = "trace" in options.include, "neighbors" in options.include
    with_totals = traced or "probabilities" in options.include
    n_neighbors = n_traced_rows(source, rule, options.trace_rows) if traced else rule.k
    _admit(source, len(queries.values), n_neighbors, rule.k, options.include, limits, work)

    points = source.space.prepare(queries.values)
    warnings = [*warnings, *_rule_warnings(source, rule)]
    if points is not queries.values:
        warnings += _filled_warnings(source, queries)
    extras: dict[str, Any] = {}
    if traced or listed:
        neighbors = training.index.nearest(points, n_neighbors, work.progress)
        votes = training.vote(neighbors, rule, with_totals)
        if listed:
            indices, distances = neighbors.first(rule.k) if traced else neighbors
            ids = source.segments.ids(indices)
            extras["neighbors"] = {"index": indices, "id": _plain(ids), "distance": distances}
        if traced:
            extras["traces"] = traces(source, access.version, queries, rule, neighbors, votes)
    else:
        votes = training.classify(points, rule, work.progress, with_totals)
    if "probabilities" in options.include:
        shares = votes.totals / votes.totals.sum(axis=1, keepdims=True)
        extras["probabilities"] = {"classes": source.classes, "values": shares}
    if queries.ids is not None:
        extras["ids"] = _plain(queries.ids)
    return {
        "dataset": access.reference,
        "version": access.version,
        "labels": _labels(source, votes.winners),
        "vote_tied": votes.tied,
        "warnings": [dict(warning) for warning in warnings],
        **extras,
    }


def _labels(source: Version, winners: Ints) -> Any:
    """Many integers are written several times faster from an array."""
    if (
        len(winners) > len(source.classes)
        and not source.signature.text_labels
        and winners.min() >= 0
    ):
        return np.take(source.classes, winners)
    return source.names_of(winners)


def _plain(ids: Any) -> Any:
    """Ids in a form that JSON is written from quickly."""
    return ids.tolist() if ids.dtype == object else np.ascontiguousarray(ids)


def _admit(
    source: Version,
    n_queries: int,
    n_neighbors: int,
    k: int,
    include: list[Include],
    limits: Limits,
    work: Work,
) -> None:
    check_work(source, n_queries, n_neighbors, limits)
    sizes = {
        "neighbors": 3 * k,
        "probabilities": len(source.classes),
        "trace": (n_neighbors + k) * (len(source.columns) + 8) + len(source.classes),
    }
    n_values = n_queries * (2 + sum(sizes[part] for part in set(include)))
    check_limit(n_values, "values in an answer", limits, "max_answer_values")
    work.reserve(_BYTES_A_VALUE * n_values)


def _filled_warnings(source: Version, queries: Queries) -> list[Notice]:
    if not np.isnan(queries.values.min()):
        return []
    missing = np.isnan(queries.values)
    lacking = np.flatnonzero(missing.any(axis=0)).tolist()
    space = source.space
    (medians,) = files.to_json_rows(
        source.columns, np.where(space.categorical, np.nan, space.fill)[None]
    )
    told = [
        f"{show(source.columns[at].name)} as "
        + ("a category of its own" if medians[at] is None else f"its median, {show(medians[at])}")
        for at in lacking[:_MAX_NAMED]
    ]
    more = f"; and {len(lacking) - _MAX_NAMED:,} more" if len(lacking) > _MAX_NAMED else ""
    message = (
        f"{missing.any(axis=1).sum():,} of {len(missing):,} queries lack values. "
        f"Filled in: {'; '.join(told)}{more}."
    )
    return [Notice(code="filled_in", message=message)]


def _rule_warnings(source: Version, rule: VoteRule) -> list[Notice]:
    origin = source.description.derived_from
    if rule.k == 1 or origin is None or origin.kind not in ("condense", "prototypes"):
        return []
    message = (
        f"This dataset was reduced by {origin.kind} to serve k = 1. "
        f"With k = {rule.k}, its few rows can outvote the right class."
    )
    return [Notice(code="k_on_condensed", message=message)]
