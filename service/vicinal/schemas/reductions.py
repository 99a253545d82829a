"""Jobs that make a training set smaller or cleaner: condense, edit and prototypes."""

from typing import Annotated, Literal

from pydantic import ConfigDict, FailFast, Field, StrictBool

from vicinal.schemas.analyses import ReductionRequest, Searched
from vicinal.schemas.base import Answer, Count, Key, Request, Whole
from vicinal.schemas.constraints import CONDENSING, EDITING
from vicinal.schemas.vote import Approximable
from vicinal.terms import CondenseMethod, EditMethod, Label, PrototypeMethod, RowId, TieBreak, Value

Seed = Annotated[Whole, Field(ge=0, le=2**53)]
Reason = Literal[
    "needed", "agreed", "protected", "redundant", "pruned", "conflict", "outvoted", "tomek_link"
]


class CondenseOptions(Request):
    method: CondenseMethod = "hart"
    """`hart` and `fcnn` keep the 1-NN label of every row; `boundary`, that of every query."""
    prune: StrictBool = False
    """Then drop every row that consistency does not need. Not with `boundary`."""
    edit_first: StrictBool = False
    """First remove the rows that their 3 nearest other rows outvote."""
    seed: Seed | None = None
    """Starts `hart` from a random row of each class. The other methods draw nothing."""


class EditOptions(Request):
    method: EditMethod = "wilson"
    k: Count = 3
    """How many other rows vote on each row. `tomek` takes no vote."""
    tie_break: TieBreak | None = None
    """Defaults to `nearest`, but an even k must name one. `abstain` removes a tied row."""
    protect: Annotated[list[Key], FailFast()] = []
    """Classes whose rows are never removed. They still vote."""


class PrototypesOptions(Request):
    method: PrototypeMethod = "lvq"
    """`kmeans` finds the centres of each class, and `lvq` then moves them to lower the error."""
    size: Count
    """The number of prototypes over all classes. Each class gets at least one."""
    seed: Seed | None = None
    """Without one, 0."""


class CondenseRequest(ReductionRequest, CondenseOptions):
    model_config = ConfigDict(
        json_schema_extra={
            **CONDENSING,
            "examples": [{"method": "hart", "prune": True}],
        }
    )


class EditRequest(ReductionRequest, EditOptions, Approximable):
    model_config = ConfigDict(
        json_schema_extra={
            **EDITING,
            "examples": [{"method": "wilson", "k": 3}],
        }
    )


class PrototypesRequest(ReductionRequest, PrototypesOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [{"method": "lvq", "size": 3}]})


class CondenseSpec(CondenseOptions):
    kind: Literal["condense"]


class EditSpec(EditOptions):
    kind: Literal["edit"]


class PrototypesSpec(PrototypesOptions):
    kind: Literal["prototypes"]


# A reduction as a step of another job.
ReductionSpec = Annotated[CondenseSpec | EditSpec | PrototypesSpec, Field(discriminator="kind")]


class ClassChange(Answer):
    label: Label
    n_before: int
    n_after: int
    recall_before: float | None = None
    """By 1-NN on the test dataset. Null without one, or if it lacks the class."""
    recall_after: float | None = None


class ErrorChange(Answer):
    """The 1-NN error on the test dataset."""

    n_test: int
    error_before: float
    error_after: float
    baseline_error: float | None = None
    """The error of giving every test row the commonest of their labels."""
    balanced_error_before: float | None = None
    """One minus the mean recall of all classes that have test rows."""
    balanced_error_after: float | None = None


class ReductionResult(Answer):
    n_before: int
    n_after: int
    classes: list[ClassChange]
    into: str | None
    """The dataset that holds the outcome. Null for a preview."""
    test: ErrorChange | None
    """Null unless the request named a `test`."""


class CondenseResult(ReductionResult):
    consistent: bool
    """Checked afterwards: 1-NN on the kept rows gives its own label to every source row that is
    neither a conflict nor removed by `edit_first`."""
    n_conflicts: int
    """Rows left out because the earliest row at their point has another label."""
    n_edited: int
    """Rows that `edit_first` removed."""


class EditResult(ReductionResult, Searched):
    pass


class PrototypesResult(ReductionResult):
    pass


class ReductionRow(Answer):
    """What condensing or editing did with one source row."""

    index: int
    id: RowId
    label: Label
    metadata: dict[str, Value] = {}
    kept: bool
    reason: Reason
    """A kept row is `needed` (condense), `agreed` or `protected` (edit). The rest were dropped."""
    vote: Label | None
    """The label that won the vote against this row. Null if none did, or if it abstained."""
    n_votes: int | None
    """How many of the voters have that label."""
    n_voters: int | None
    """How many neighbors took part in the vote against this row."""
    neighbor: int | None
    """The source index of the row behind the reason: the kept row that stands in for this one,
    the earliest row at its point, its partner in a Tomek link, or its nearest voter."""
