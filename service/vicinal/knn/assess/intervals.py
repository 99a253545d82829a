"""How far a counted rate may be from the true one."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations.


def wilson_interval(hits: ArrayLike, count: ArrayLike) -> NDArray[np.float64]:
    """The 95% score interval of hits / count (Wilson 1927), along a new last axis.

    With a count of 0 it is all of [0, 1].
    """
    hits, count = np.asarray(hits, float), np.asarray(count, float)
    spread = _Z * np.sqrt(hits * (count - hits) / np.maximum(count, 1) + _Z**2 / 4)
    centre, whole = hits + _Z**2 / 2, count + _Z**2
    # Rounding must not leave a rate of 0 or 1 outside its own interval.
    lower = np.where(hits == 0, 0.0, (centre - spread) / whole)
    upper = np.where(hits == count, 1.0, (centre + spread) / whole)
    return np.stack([lower, upper], axis=-1)
