"""The failures that only a client can meet."""

from typing import TYPE_CHECKING

from vicinal.errors import Unavailable, VicinalError

if TYPE_CHECKING:
    from vicinal.schemas.jobs import BaseJob


class Unreachable(Unavailable):
    """No answer came, or none from Vicinal."""


class JobFailed(VicinalError):
    """A job failed or was cancelled. `__cause__` is the typed error that failed it."""

    job: BaseJob
