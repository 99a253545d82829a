"""Classifying queries. Answers are plain values and arrays, as a large batch is too many models."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal import files
from vicinal.classify.arrow import arrow_stream
from vicinal.classify.calibrate import calibration_of
from vicinal.classify.limits import admit, admit_metadata
from vicinal.classify.notices import answer_warnings, calibration_warnings
from vicinal.classify.trace import n_traced_rows, traces
from vicinal.dataset import metadata
from vicinal.dataset.table import Queries
from vicinal.dataset.version import Version
from vicinal.files.faults import bad_option
from vicinal.files.grid import Context
from vicinal.files.labelled import LabelledFile, labelled
from vicinal.knn.calibration import Calibration
from vicinal.knn.compiled import Ints, Matrix
from vicinal.knn.progress import Progress
from vicinal.knn.search import Neighbors
from vicinal.knn.vote import ABSTAIN, VoteRule, Votes, probabilities
from vicinal.schemas.base import Notice
from vicinal.schemas.classifying import ClassifyFileQuery, ClassifyOptions, ClassifyRequest
from vicinal.schemas.filters import Where
from vicinal.schemas.reading import FileDefaults
from vicinal.service import Service
from vicinal.store.access import Access
from vicinal.versions.filters import conditions_of
from vicinal.versions.load import filtered, load_indexed, ready, to_recall
from vicinal.versions.rule import resolve, search_cost, with_defaults

_QUICK_CELLS = 2_000_000
# Probes are bytes, and gain more from sharing a search.
_QUICK_PROBED_CELLS = 8_000_000


def is_quick(service: Service, access: Access, request: ClassifyRequest) -> bool:
    """Whether answering at once costs less than handing the request to a thread."""
    if (whole := ready(service, access)) is None:
        return False
    options = with_defaults(request, whole.description)
    recall = None if "trace" in request.include else options.recall
    if (source := ready(service, access, recall) if recall else whole) is None:
        return False
    most = _QUICK_CELLS if source is whole else _QUICK_PROBED_CELLS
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
    if rule.k and not traced:
        source = to_recall(service, access, source, conditions, options.recall)
    training = source.training
    n_neighbors = max(rule.k, n_traced, calibration.depth if calibration else 0)
    admit(source, len(queries.values), n_neighbors, rule.k, options, limits)

    points = source.distance.prepare(queries.values)
    if points is not queries.values or source.description.derived_from:
        warnings = [*warnings, *answer_warnings(source, queries, rule)]
    extras: dict[str, Any] = {}
    if traced or listed or calibration or not rule.k:
        neighbors, votes = _search(source, points, n_neighbors, rule, with_totals, progress)
        rejected = np.zeros(len(points), bool)
        if options.coverage:
            extras["label_sets"] = _label_sets(
                source, calibration, points, neighbors, options.coverage
            )
        if calibration and options.reject_rate:
            rejected = calibration.rejected(points, neighbors, options.reject_rate)
            votes.winners[rejected] = ABSTAIN
        if "metadata" in options.include or (traced and source.metadata.width):
            admit_metadata(source, neighbors.indices, limits)
        if listed:
            voters = neighbors.first(rule.k) if n_neighbors > rule.k else neighbors
            extras["neighbors"] = _listed(source, voters, "metadata" in options.include)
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


def _with_rejections(
    found: list[dict[str, Any]], rejected: NDArray[np.bool_], rate: float | None
) -> list[dict[str, Any]]:
    """The radius says nothing of where a query becomes a stranger."""
    for trace, is_rejected in zip(found, rejected, strict=True) if rate else ():
        trace |= {"rule": trace["rule"] | {"reject_rate": rate}, "safe_radius": None}
        trace |= {"abstained": "reject_rate"} if is_rejected else {}
    return found


def _listed(source: Version, neighbors: Neighbors, with_metadata: bool) -> dict[str, Any]:
    indices, (n_queries, k) = neighbors.indices, neighbors.indices.shape
    lists: dict[str, Any] = {
        "index": indices,
        "id": source.segments.ids(indices),
        "distance": neighbors.distances,
    }
    if with_metadata:
        flat = metadata.objects(source.metadata, indices.ravel())
        lists["metadata"] = [flat[at * k : (at + 1) * k] for at in range(n_queries)]
    return lists


def _label_sets(
    source: Version,
    calibration: Calibration | None,
    points: Matrix,
    neighbors: Neighbors,
    coverage: float,
) -> list[Any]:
    """There is no calibration where no row passes the filter."""
    if calibration is None:
        return [[]] * len(points)
    chosen = calibration.label_sets(points, neighbors, source.training.labels, coverage)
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
