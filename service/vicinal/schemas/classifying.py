"""Classifying, traces, and checking a trace."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, JsonValue

from vicinal.schemas.base import Answer, Count, FeatureCell, Key, Notice, Request, RowValues, Whole
from vicinal.schemas.constraints import CLASSIFYING
from vicinal.schemas.filters import Filtered, FilteredQuery, Where
from vicinal.schemas.queries import VersionQuery
from vicinal.schemas.reading import FileOptions
from vicinal.schemas.vote import Defaults, Rate, VoteQuery, VoteSettings
from vicinal.terms import FeatureValue, Label, Metric, RowId, TieBreak, Value, Weights

Include = Literal["neighbors", "probabilities", "trace", "metadata"]


class ClassifyOptions(Defaults):
    include: list[Include] = []
    trace_rows: Count = 20
    """How many of the nearest rows a trace lists. Never fewer than k + 1."""


class ClassifyRequest(Filtered, ClassifyOptions):
    model_config = ConfigDict(
        json_schema_extra={
            **CLASSIFYING,
            "examples": [{"queries": [[1, 1]], "k": 3, "include": ["trace"]}],
        }
    )

    queries: Annotated[list[RowValues], Field(min_length=1, fail_fast=True)]
    """Each a list of values, or an object keyed by column. A vector is a list within it, or
    the whole query if it is the only feature."""


class ClassifyFileQuery(VersionQuery, FileOptions, FilteredQuery, VoteQuery, ClassifyOptions):
    answer: Literal["json", "arrow", "file", "csv"] = "json"
    """`arrow` answers an Arrow IPC stream with a row for each query. `file` answers the file
    itself with a column of labels added, and `csv` the same as CSV."""
    column: Annotated[str, Field(pattern=r"^[^\r\n]{1,200}$")] = "label"
    """The name of that column. A number is added if the file has the name already."""


class TracePart(Answer):
    # A trace is also sent back to be verified, and a request has no unknown fields.
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})


class Rule(VoteSettings):
    """The settings that the vote was taken under. Those that were not used are left out."""

    model_config = ConfigDict(extra="ignore", json_schema_extra={"additionalProperties": False})

    k: Count
    weights: Weights
    tie_break: TieBreak
    reject_rate: Rate | None = None


class TraceRow(TracePart):
    index: Whole
    id: Key
    values: list[FeatureValue]
    label: Key
    metadata: dict[str, Value] | None = None
    distance: float
    rank: Whole
    missing: list[str] | None = None
    """The columns that were filled in, if any were."""
    prepared: list[float] | None = None
    """The values as they are measured, if the trace has a `prepared_query`."""


class Vote(TracePart):
    label: Key
    weight: float


class Contribution(TracePart):
    """One of the k nearest rows."""

    index: Whole
    weight: float
    """Its vote, before class weights."""
    parts: list[float] | None = None
    """Each column's part of its distance, unless a learned distance mixes the columns."""


class OtherRow(TracePart):
    index: Whole
    id: Key
    label: Key
    distance: float


class Trace(TracePart):
    """Four steps: the query, each row's distance, the nearest k, and the vote."""

    version: Count
    fingerprint: str
    metric: Metric
    query: list[FeatureCell]
    missing: list[str] | None = None
    """The query's columns that were filled in, if any were."""
    prepared_query: list[float] | None = None
    """The query as it is measured, if the model changes any value in the trace."""
    rule: Rule
    where: Where | None = None
    """If fewer than k rows pass it, those vote."""
    rows: list[TraceRow]
    """The nearest rows, in training order."""
    nearest: list[Whole]
    """The indices of the k nearest, nearest first."""
    distance_tied: bool
    """Ranks k and k + 1 are equally far, so the index decided."""
    contributions: list[Contribution] | None = None
    votes: list[Vote]
    strict_majority: bool
    vote_tied: bool
    label: Key | None
    abstained: Literal["max_distance", "min_share", "tie", "reject_rate", "no_rows"] | None = None
    """Why the label is null."""
    nearest_other: OtherRow | None = None
    """The nearest row of a class other than the one that leads the vote."""
    safe_radius: float | None = None
    """No query nearer than this to this one gets another label. Not squared; after preparation."""


class NeighborLists(Answer):
    """A list for each query, nearest first."""

    index: list[list[int]]
    id: list[list[RowId]]
    distance: list[list[float]]
    metadata: list[list[dict[str, Value]]] | None = None


class Probabilities(Answer):
    classes: list[Label]
    values: list[list[float]]
    """Each class's share of the vote, after any smoothing, for each query."""


class Classification(Answer):
    dataset: str
    version: int
    labels: list[Label | None]
    vote_tied: list[bool]
    exact: bool = True
    """False if `recall` let the search use the dataset's index."""
    warnings: list[Notice]
    ids: list[RowId] | None = None
    """The ids of a query file's rows, if it has any."""
    label_sets: list[list[Label]] | None = None
    """With `coverage`: the labels that each query may have. A set can be empty."""
    neighbors: NeighborLists | None = None
    probabilities: Probabilities | None = None
    traces: list[Trace] | None = None


_EXAMPLE_TRACE: JsonValue = {
    "version": 1,
    "fingerprint": "9043fe7adbfe37af2c5a76eec1b29d6a7b41d29f488813241c36cbf0bfb0b6c1",
    "metric": "sqeuclidean",
    "query": [0, 0.5],
    "rule": {"k": 1, "weights": "uniform", "tie_break": "nearest"},
    "rows": [
        {"index": 0, "id": 0, "values": [0, 0], "label": "A", "distance": 0.25, "rank": 1},
        {"index": 2, "id": 2, "values": [0, 2], "label": "A", "distance": 2.25, "rank": 2},
    ],
    "nearest": [0],
    "distance_tied": False,
    "votes": [{"label": "A", "weight": 1}],
    "strict_majority": True,
    "vote_tied": False,
    "label": "A",
}


class VerifyRequest(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"trace": _EXAMPLE_TRACE}]})

    trace: Trace


class Mismatch(Answer):
    pointer: str
    """A JSON pointer into the trace."""
    claimed: Any
    actual: Any


class Verdict(Answer):
    dataset: str
    version: int
    valid: bool
    mismatches: list[Mismatch]
    """The first 100."""
