"""Classifying queries. Answers are plain values and arrays, as a large batch is too many models."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal import admission, files
from vicinal.classify.arrow import arrow_stream
from vicinal.classify.calibrate import calibration_of
from vicinal.classify.notices import answer_warnings, calibration_warnings
from vicinal.classify.trace import n_traced_rows, traces
from vicinal.dataset import metadata
from vicinal.dataset.table import Queries
from vicinal.dataset.version import Version
from vicinal.files.checks import check_limit
from vicinal.files.faults import bad_option
from vicinal.files.grid import Context
from vicinal.files.labelled import LabelledFile, labelled
from vicinal.knn.compiled import IntMatrix, Ints, Matrix
from vicinal.knn.progress import Progress
from vicinal.knn.search import Neighbors
from vicinal.knn.vote import ABSTAIN, VoteRule, Votes, probabilities
from vicinal.schemas.base import Notice
from vicinal.schemas.classifying import ClassifyFileQuery, ClassifyOptions, ClassifyRequest
from vicinal.schemas.filters import Where
from vicinal.schemas.reading import FileDefaults
from vicinal.service import Service
from vicinal.settings import Limits
from vicinal.store.access import Access
from vicinal.versions.filters import conditions_of
from vicinal.versions.load import approximate, filtered, is_approximate, key_of, load_indexed
from vicinal.versions.rule import check_work, resolve, search_cost, with_defaults

_QUICK_CELLS = 2_000_000
# Probes are bytes, and gain more from sharing a search.
_QUICK_PROBED_CELLS = 8_000_000
_BYTES_A_VALUE, _BYTES_A_TEXT_VALUE = 48, 16


def is_quick(service: Service, access: Access, request: ClassifyRequest) -> bool:
    """Whether answering at once costs less than handing the request to a thread."""
    source: Version | None = service.cache.peek(access.version_id)
    if source is None or not source.is_indexed:
        return False
    options, most = with_defaults(request, source.description), _QUICK_CELLS
    if "trace" not in request.include and is_approximate(access, options.recall):
        source, most = service.cache.peek(key_of(access, None, options.recall)), _QUICK_PROBED_CELLS
        if source is None:
            return False
    n_neighbors = max(options.k or 1, request.trace_rows if "trace" in request.include else 0)
    is_small = search_cost(source, len(request.queries), n_neighbors) <= most
    is_light = not (options.coverage or options.reject_rate or request.where)
    return is_small and is_light and "metadata" not in request.include


def classify_rows(
    service: Service,
    access: Access,
    request: ClassifyRequest,
    progress: Progress,
    inherits: bool = True,
) -> dict[str, Any]:
    """`inherits` is whether the version's defaults fill in what the request leaves out."""
    source, limits = load_indexed(service, access), service.settings
    queries, warnings = files.queries_from_json(request.queries, limits, source.signature)
    options = with_defaults(request, source.description) if inherits else request
    answer = _classify(service, access, source, queries, options, request.where, warnings, progress)
    return _for_json(source, answer)


def label_file(
    service: Service,
    access: Access,
    data: bytes,
    charset: str | None,
    options: ClassifyFileQuery,
    progress: Progress,
) -> dict[str, Any] | LabelledFile | bytes:
    """JSON's values, the file with its labels, or an Arrow stream."""
    source, limits = load_indexed(service, access), service.settings
    if options.coverage and options.answer in ("file", "csv"):
        raise bad_option("coverage", "A labelled file has no label sets. They are in the JSON.")
    options = FileDefaults(**source.description.file_defaults).fill(options)
    queries, warnings = files.read_queries(data, options, limits, source.signature, charset=charset)
    options = with_defaults(options, source.description)
    answer = _classify(service, access, source, queries, options, options.where, warnings, progress)
    if options.answer == "arrow":
        return arrow_stream(source, answer)
    answer = _for_json(source, answer)
    if options.answer == "json":
        return answer
    context = Context(options, limits, source.signature, queries=True, charset=charset)
    return labelled(data, context, answer)


def _classify(
    service: Service,
    access: Access,
    source: Version,
    queries: Queries,
    options: ClassifyOptions,
    where: Where | list[str] | None,
    warnings: list[Notice],
    progress: Progress,
) -> dict[str, Any]:
    """The answer, with codes for its `labels`."""
    limits, conditions = service.settings, conditions_of(where, source)
    asked = resolve(options.k, options, source.description, limits)
    whole, source = source, filtered(service, access, source, conditions)
    rule = asked if asked.k <= source.n_allowed else replace(asked, k=source.n_allowed)
    traced = "trace" in options.include
    listed = "neighbors" in options.include or "metadata" in options.include
    with_totals = traced or "probabilities" in options.include
    n_traced = n_traced_rows(source, rule, options.trace_rows) if traced else 0
    calibration = None
    if rule.k and (options.coverage or options.reject_rate):
        calibration = calibration_of(whole, source, rule, progress)
        warnings = [*warnings, *calibration_warnings(source)]
    if rule.k and not traced and is_approximate(access, options.recall):
        make = partial(approximate, service, access, source, options.recall)
        source = service.cache.get(key_of(access, conditions, options.recall), make)
    training = source.training
    n_neighbors = max(rule.k, n_traced, calibration.depth if calibration else 0)
    _admit(source, len(queries.values), n_neighbors, rule.k, options, limits)

    points = source.distance.prepare(queries.values)
    if points is not queries.values or source.description.derived_from:
        warnings = [*warnings, *answer_warnings(source, queries, rule)]
    extras: dict[str, Any] = {}
    if traced or listed or calibration or not rule.k:
        neighbors, votes = _search(source, points, n_neighbors, rule, with_totals, progress)
        rejected = np.zeros(len(points), bool)
        if calibration and options.coverage:
            chosen = calibration.label_sets(points, neighbors, training.labels, options.coverage)
            extras["label_sets"] = _label_sets(source, chosen)
        elif options.coverage:
            extras["label_sets"] = [[]] * len(points)
        if calibration and options.reject_rate:
            rejected = calibration.rejected(points, neighbors, options.reject_rate)
            votes.winners[rejected] = ABSTAIN
        if listed:
            indices, distances = neighbors.first(rule.k) if n_neighbors > rule.k else neighbors
            ids = source.segments.ids(indices)
            extras["neighbors"] = {"index": indices, "id": ids, "distance": distances}
        if "metadata" in options.include or (traced and source.metadata.width):
            _admit_metadata(source, neighbors.indices, limits)
        if "metadata" in options.include:
            flat = metadata.objects(source.metadata, indices.ravel())
            lists = [flat[at * rule.k : (at + 1) * rule.k] for at in range(len(points))]
            extras["neighbors"]["metadata"] = lists
        if traced:
            found = traces(source, access.version, queries, rule, neighbors.first(n_traced), votes)
            for trace in found:
                trace["rule"] = trace["rule"] | {"k": asked.k}
                trace |= {"where": conditions} if conditions else {}
            extras["traces"] = _with_rejections(found, rejected, options.reject_rate)
    else:
        votes = training.classify(points, rule, progress, with_totals)
    if "probabilities" in options.include:
        shares = probabilities(votes.totals, rule) if rule.k else votes.totals
        extras["probabilities"] = {"classes": source.classes, "values": shares}
    if queries.ids is not None:
        extras["ids"] = queries.ids
    return {
        "dataset": access.reference,
        "version": access.version,
        "labels": votes.winners,
        "vote_tied": votes.tied,
        "exact": training.index.is_exact(n_neighbors),
        "warnings": [dict(warning) for warning in warnings],
        **extras,
    }


def _search(
    source: Version,
    points: Matrix,
    n_neighbors: int,
    rule: VoteRule,
    with_totals: bool,
    progress: Progress,
) -> tuple[Neighbors, Votes]:
    """Where no row passes the filter, there are no neighbors and no label."""
    if rule.k:
        neighbors = source.training.index.nearest(points, n_neighbors, progress)
        return neighbors, source.training.vote(neighbors, rule, with_totals)
    n_queries, totals = len(points), np.zeros((len(points) * with_totals, len(source.classes)))
    votes = Votes(np.full(n_queries, ABSTAIN, np.int32), np.zeros(n_queries, bool), totals)
    return Neighbors(np.empty((n_queries, 0), np.int32), np.empty((n_queries, 0))), votes


def _admit_metadata(source: Version, indices: IntMatrix, limits: Limits) -> None:
    """Text counts by its length."""
    n_values = indices.size * source.metadata.width
    check_limit(n_values, "values in an answer", limits, "max_answer_values")
    texts = (column for column in source.metadata if column.dtype == pl.String)
    n_bytes = sum(
        column.gather(indices.ravel()).str.len_bytes().cast(int).sum() for column in texts
    )
    n_values += int(n_bytes) // _BYTES_A_TEXT_VALUE
    check_limit(n_values, "values in an answer", limits, "max_answer_values")
    admission.need("metadata", _BYTES_A_VALUE * n_values)


def _with_rejections(
    found: list[dict[str, Any]], rejected: NDArray[np.bool_], rate: float | None
) -> list[dict[str, Any]]:
    """The radius says nothing of where a query becomes a stranger."""
    for trace, is_rejected in zip(found, rejected, strict=True) if rate else ():
        trace |= {"rule": trace["rule"] | {"reject_rate": rate}, "safe_radius": None}
        trace |= {"abstained": "reject_rate"} if is_rejected else {}
    return found


def _label_sets(source: Version, chosen: NDArray[np.bool_]) -> list[Any]:
    labels = source.names_of(np.nonzero(chosen)[1].astype(np.int32))
    stops = chosen.sum(axis=1).cumsum().tolist()
    return [labels[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]


def _for_json(source: Version, answer: dict[str, Any]) -> dict[str, Any]:
    answer["labels"] = _labels(source, answer["labels"])
    for holder, name in ((answer, "ids"), (answer.get("neighbors", {}), "id")):
        if name in holder:
            holder[name] = _plain(holder[name])
    return answer


def _labels(source: Version, winners: Ints) -> Any:
    """Many integers are written several times faster from an array."""
    is_numeric = not source.signature.text_labels
    if len(winners) > len(source.classes) and is_numeric and winners.min() >= 0:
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
    options: ClassifyOptions,
    limits: Limits,
) -> None:
    check_work(source, n_queries, n_neighbors, limits)
    width = max(len(source.columns), len(source.space.fill))
    sizes = {
        "neighbors": 3 * k,
        "metadata": 4 * k,
        "probabilities": len(source.classes),
        "trace": (n_neighbors + k) * (width + 8) + len(source.classes),
    }
    n_each = 2 + sum(sizes[part] for part in set(options.include))
    n_each += len(source.classes) if options.coverage else 0
    check_limit(n_queries * n_each, "values in an answer", limits, "max_answer_values")
    n_each += n_neighbors if options.coverage or options.reject_rate else 0
    admission.need("answer", _BYTES_A_VALUE * n_queries * n_each)
