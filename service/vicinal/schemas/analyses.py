"""What the requests that start jobs have in common."""

from pydantic import StrictBool

from vicinal.schemas.base import Answer, DatasetReference, Name
from vicinal.schemas.filters import Filtered


class JobRequest(Filtered):
    pass


class TestedRequest(JobRequest):
    test: DatasetReference | None = None
    """Another dataset with the same columns, measured with this one's metric and scaling."""


class ReductionRequest(TestedRequest):
    into: Name | None = None
    """A new dataset of yours for the outcome. Without it the job is a preview."""
    replace: StrictBool = False
    """If `into` exists, add a version to it."""


class Searched(Answer):
    exact: bool = True
    """False if `recall` let the job use the dataset's index."""
