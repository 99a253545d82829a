"""How the Bayes error and the limit of the 1-NN error bound each other (Cover and Hart 1967)."""

from math import sqrt

from vicinal.errors import Invalid


def guessing_error(n_classes: int) -> float:
    """The error of a guess among equally likely classes. Neither error can be larger."""
    return (n_classes - 1) / n_classes


def nn_error_bounds(bayes_error: float, n_classes: int) -> tuple[float, float]:
    share = _share_of_guessing("The Bayes error", bayes_error, n_classes)
    return bayes_error, bayes_error * (2 - share)


def bayes_error_bounds(nn_error: float, n_classes: int) -> tuple[float, float]:
    share = _share_of_guessing("The 1-NN error", nn_error, n_classes)
    # The textbook's 1 − √(1 − x) would cancel for a small error.
    return nn_error / (1 + sqrt(1 - share)), nn_error


def _share_of_guessing(name: str, error: float, n_classes: int) -> float:
    most = guessing_error(n_classes)
    if error > most:
        raise Invalid(
            f"{name} is {error:.6g}, but with {n_classes} classes there is no bound above "
            f"{most:.6g}, the error of guessing."
        )
    return error / most
