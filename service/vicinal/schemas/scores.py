"""What stands beside every error, since a rare class can vanish in it."""

from vicinal.schemas.base import Answer
from vicinal.terms import Label

MAX_LISTED_CLASSES = 200


class Balance(Answer):
    """Null in the stored results of releases that did not measure them."""

    baseline_error: float | None = None
    """The error of giving every test row the commonest of their labels."""
    balanced_error: float | None = None
    """One minus the mean recall of all classes that have test rows."""


class ClassScore(Answer):
    label: Label
    n_test: int
    n_predicted: int
    n_correct: int
    precision: float | None
    """Null if the class is never predicted."""
    recall: float | None
    """Null if no test row has the class."""
