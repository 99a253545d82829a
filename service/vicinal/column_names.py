"""Naming a column that is added to a user's own."""

from collections.abc import Iterable
from itertools import count


def unused_name(name: str, names: Iterable[str]) -> str:
    """The server matches names in any letter case, so they must differ in more than that."""
    taken = {other.strip().casefold() for other in names}
    candidates = (name if n == 1 else f"{name}_{n}" for n in count(1))
    return next(candidate for candidate in candidates if candidate.casefold() not in taken)
