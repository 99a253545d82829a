"""Traces: everything that decided a label, laid out to be checked by hand."""

from typing import Any

import numpy as np

from vicinal import files
from vicinal.dataset.table import Queries
from vicinal.dataset.version import Version
from vicinal.knn.compiled import Ints, Matrix, Vector
from vicinal.knn.margin import rivals_needed, safe_radius
from vicinal.knn.search import NOBODY, Neighbors
from vicinal.knn.vote import ABSTAIN, VoteRule, Votes, neighbor_weights
from vicinal.versions.rows import listed
from vicinal.versions.rule import GAMMA_WEIGHTS

Fields = dict[str, Any]

_NO_ROWS: Fields = {
    **{name: [] for name in ("rows", "nearest", "votes")},
    **dict.fromkeys(("distance_tied", "strict_majority", "vote_tied"), False),
    "label": None,
    "abstained": "no_rows",
}


def n_traced_rows(source: Version, rule: VoteRule, asked: int) -> int:
    return min(max(asked, rule.k + 1), source.n_allowed)


def traces(
    source: Version,
    version: int,
    queries: Queries,
    rule: VoteRule,
    neighbors: Neighbors,
    votes: Votes,
) -> list[Fields]:
    """A trace for each query, from its `n_traced_rows` neighbors and its vote with totals."""
    space = source.space
    points = source.distance.prepare(queries.values)
    weights = neighbor_weights(neighbors.distances[:, : rule.k], rule, space)
    header = {
        "version": version,
        "fingerprint": source.description.fingerprint,
        "metric": source.model.point_metric,
    }
    stated_rule = _stated(rule, source)
    found = []
    for query, values in enumerate(files.to_json_rows(queries.columns, queries.values)):
        indices, distances = neighbors.indices[query], neighbors.distances[query]
        trace = {**header, "query": values, "rule": stated_rule}
        if not rule.k:
            found.append(trace | _NO_ROWS)
            continue
        trace |= _distances(
            source, queries.values[query], points[query], indices, distances, weights[query]
        )
        trace |= _vote(source, rule, indices, distances, votes, query)
        trace |= _margin(source, rule, points[query], indices, distances, votes, query)
        found.append(trace)
    return found


def _stated(rule: VoteRule, source: Version) -> Fields:
    stated = {name: value for name, value in vars(rule).items() if value is not None}
    if rule.weights not in GAMMA_WEIGHTS:
        del stated["gamma"]
    if not rule.smoothing:
        del stated["smoothing"]
    if rule.class_weights is not None:
        labels = map(str, source.classes)
        stated["class_weights"] = dict(zip(labels, rule.class_weights.tolist(), strict=True))
    return stated


def _distances(
    source: Version,
    query: Vector,
    point: Vector,
    indices: Ints,
    distances: Vector,
    weights: Vector,
) -> Fields:
    k = len(weights)
    values, rows = source.segments.values(indices), listed(source, indices)
    points = source.distance.prepare(values)
    for rank, (row, distance) in enumerate(zip(rows, distances.tolist(), strict=True), 1):
        row |= {"distance": distance, "rank": rank}
    nearest = indices[:k].tolist()
    contributions = [
        {"index": i, "weight": w} for i, w in zip(nearest, weights.tolist(), strict=True)
    ]
    if (parts := source.distance.column_parts(point, points[:k])) is not None:
        for contribution, terms in zip(contributions, parts, strict=True):
            contribution["parts"] = terms
    fields: Fields = {
        "rows": sorted(rows, key=lambda row: row["index"]),
        "nearest": nearest,
        "distance_tied": k < len(distances) and bool(distances[k - 1] == distances[k]),
        "contributions": contributions,
    }
    if source.model.learned or points is not values or (point != query).any():
        fields["prepared_query"] = point
        for row, prepared in zip(rows, points, strict=True):
            row["prepared"] = prepared
        _mark_missing(source, [fields, *rows], np.vstack([query, values]))
    return fields


def _mark_missing(source: Version, owners: list[Fields], values: Matrix) -> None:
    for row, column in np.argwhere(np.isnan(values)).tolist():
        owners[row].setdefault("missing", []).append(source.columns[column].name)


def _ranked_classes(source: Version, rule: VoteRule, indices: Ints, totals: Vector) -> list[int]:
    """The classes that voted, by weight and then by their nearest row."""
    voters = dict.fromkeys(source.training.labels[indices[: rule.k]].tolist())
    return sorted(voters, key=lambda code: -totals[code])


def _vote(
    source: Version, rule: VoteRule, indices: Ints, distances: Vector, votes: Votes, query: int
) -> Fields:
    winner, tied = int(votes.winners[query]), bool(votes.tied[query])
    ranked = _ranked_classes(source, rule, indices, votes.totals[query])
    weights = votes.totals[query, ranked].tolist()
    abstained = None
    if winner == ABSTAIN:
        too_far = rule.max_distance is not None and distances[0] > rule.max_distance
        undecided = "tie" if tied and rule.tie_break == "abstain" else "min_share"
        abstained = "max_distance" if too_far else undecided
    return {
        "votes": [
            {"label": source.classes[code], "weight": weight}
            for code, weight in zip(ranked, weights, strict=True)
        ],
        "strict_majority": weights[0] > sum(weights[1:]),
        "vote_tied": tied,
        "label": None if winner == ABSTAIN else source.classes[winner],
        "abstained": abstained,
    }


def _margin(
    source: Version,
    rule: VoteRule,
    point: Vector,
    indices: Ints,
    distances: Vector,
    votes: Votes,
    query: int,
) -> Fields:
    training, winner = source.training, int(votes.winners[query])
    leader = winner
    if winner == ABSTAIN:
        leader = _ranked_classes(source, rule, indices, votes.totals[query])[0]
    is_own = training.labels[indices] == leader
    rivals, rival_distances = indices[~is_own], distances[~is_own]
    if len(rivals) < (needed := rivals_needed(rule.k)):
        found = training.labelled.nearest_outside(point[None], np.array([leader], np.int32), needed)
        rivals, rival_distances = found.indices[0], found.distances[0]

    other = radius = None
    if rivals[0] != NOBODY:
        other = {
            "index": int(rivals[0]),
            "id": source.segments.ids(rivals[:1]).item(),
            "label": source.classes[training.labels[rivals[0]]],
            "distance": float(rival_distances[0]),
        }
    if winner != ABSTAIN:
        own, nearest = distances[: rule.k][is_own[: rule.k]], np.append(distances, np.inf)
        tied = bool(votes.tied[query])
        radius = safe_radius(training.space, rule, nearest, own, rival_distances, tied)
    return {"nearest_other": other, "safe_radius": radius}
