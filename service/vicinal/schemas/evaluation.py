"""How well a dataset classifies, and how well anything could."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from vicinal.schemas.analyses import Searched, TestedRequest
from vicinal.schemas.base import Answer, Count, Request, Whole
from vicinal.schemas.bounds import Bounds, Interval
from vicinal.schemas.reductions import ReductionSpec, Seed
from vicinal.schemas.scores import Balance, ClassScore
from vicinal.schemas.vote import Approximable, VoteOptions
from vicinal.terms import Label, Metric, Scaling, Weights


class Alternatives(Request):
    """Every combination of these is scored. One that is left out stays as it is."""

    metrics: Annotated[list[Metric], Field(min_length=1, max_length=3)] | None = None
    scalings: Annotated[list[Scaling], Field(min_length=1, max_length=3)] | None = None
    weights: Annotated[list[Weights], Field(min_length=1, max_length=4)] | None = None


class EvaluateRequest(TestedRequest, VoteOptions, Approximable):
    """Without `test`, each row is classified by the others."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"ks": [1, 3, 5]}]})

    ks: Annotated[list[Count], Field(min_length=1, max_length=100)] | None = None
    """Defaults to the odd numbers up to 15 that there are rows for, and the version's default k.
    With a `reduction`, 1."""
    compare: Alternatives | None = None
    """Other metrics, scalings and weights to score in the same job."""
    reduction: ReductionSpec | None = None
    """Score the rows that this leaves. It is done inside each fold, or once with a `test`."""
    folds: Annotated[Whole, Field(ge=2, le=20)] = 5
    """How many folds a `reduction` is cross-validated in."""
    seed: Seed = 0
    """Draws the folds and the rows of the learning curve."""


class Score(Balance):
    k: int
    n_correct: int
    n_test: int
    error: float
    """The share of test rows that did not get their label, abstentions included."""
    interval: Interval
    """The Wilson 95% interval of the error."""
    n_abstained: int
    recalls: list[float | None] = []
    """Of each of the result's `classes`. Null if no test row has the class."""


class Confusion(Answer):
    labels: list[Label]
    counts: list[list[int]]
    """`counts[i][j]` test rows have `labels[i]` and were given `labels[j]`."""
    other: list[int]
    """The test rows of each label that were given no label, or one that is not listed."""


class BayesError(Bounds):
    """Cover–Hart bounds from the measured 1-NN error, as far as no other figure refutes them."""

    settled: bool
    """Whether the 1-NN error is near its limit. If not, nothing bounds the Bayes error from
    below, and `lower` is 0."""


class CurvePoint(Answer):
    n_rows: int
    error: float
    interval: Interval


class Comparison(Balance):
    metric: Metric
    scaling: Scaling
    weights: Weights
    best_k: int
    error: float
    """At `best_k`, as `balanced_error` is."""
    scores: list[Score]


class ReductionEffect(Answer):
    n_before: float
    """Training rows, as a mean over the folds."""
    n_after: float
    scores_before: list[Score]
    """On the same folds, without the reduction."""


class EvaluateResult(Searched):
    method: Literal["leave_one_out", "test", "cross_validation"]
    scores: list[Score]
    """One for each k, in the order asked for."""
    best_k: int
    """The smallest k with the lowest error."""
    classes: list[ClassScore]
    """At `best_k`. Of more than 200 classes, the 200 with the most errors."""
    confusion: Confusion
    """At `best_k`, for the same classes."""
    n_duplicates: int
    """Test rows at distance 0 from a row that classifies them."""
    bayes_error: BayesError | None
    bayes_error_reason: str | None
    """Why `bayes_error` is null."""
    learning_curve: list[CurvePoint]
    """The 1-NN error of ever larger random parts of the dataset. Empty for reduced rows."""
    comparisons: list[Comparison]
    """What `compare` asked for, best first."""
    reduction: ReductionEffect | None
