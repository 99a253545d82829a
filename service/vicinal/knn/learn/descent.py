"""The steps of a fit: points from weights, the loss's gradient, and Adam (Kingma and Ba 2015).

All is float32, and laid out with a batch's rows along the last axis so that loops vectorize.
"""

from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import IntMatrix, Ints, Out, inline, kernel
from vicinal.knn.learn.product import SingleMatrix, Singles, multiply

_F = np.float32
# Rows this far apart do not see each other, which keeps their weights clear of underflow.
_HORIZON = _F(60)
# Added to a squared distance, whose root would have no slope at 0.
_SOFTENING = _F(0.01)
_MOMENTUM, _MEMORY = _F(0.9), _F(0.99)


class Features(NamedTuple):
    """A sample of rows as a fit reads it. Weights have a line for each ramp, then each category.

    A ramp is (its source's position, held between `low` and `high`, − `centre`) · `gain`, and 0
    where the position is missing.
    """

    positions: SingleMatrix  # (n_rows, n_sources)
    categories: IntMatrix  # (n_rows, n_categorical): lines of the weights
    source: Ints  # this and the next four: (n_ramps,)
    low: Singles
    high: Singles
    centre: Singles
    gain: Singles
    column: Ints  # of each line
    variance: Singles  # of what each line is multiplied by


class Descent(NamedTuple):
    labels: Ints
    row_weights: Singles
    by_column: bool
    starts: Ints  # this and the next three: by line
    widths: Ints
    decay: Singles
    rates: Singles
    sparsity: float  # the slope of the penalty on a small column
    knee: float  # the size at which that slope has halved
    doubt: float
    weights: Out[SingleMatrix]  # this and the next three have one shape
    gradient: Out[SingleMatrix]
    mean: Out[SingleMatrix]
    power: Out[SingleMatrix]
    sizes: Out[Singles]  # by column


class Batch(NamedTuple):
    """Buffers, for a number of rows that is padded to whole tiles."""

    positions: Out[SingleMatrix]  # (n_sources, n)
    ramps: Out[SingleMatrix]  # (n_ramps, n)
    turned: Out[SingleMatrix]  # (width, n_ramps): the weights
    axes: Out[SingleMatrix]  # (width, n): the points
    pulls: Out[SingleMatrix]  # (width, n): the gradient at the points
    points: Out[SingleMatrix]  # (n, width): either of those, turned
    pairs: Out[SingleMatrix]  # (n, n)
    labels: Out[Ints]
    norms: Out[Singles]
    total: Out[Singles]
    own: Out[Singles]


@kernel
def _read(features: Features, rows: Ints, batch: Batch) -> None:
    for first in range(0, features.positions.shape[1], 16):
        for place in range(len(rows)):
            cells = features.positions[rows[place], first : first + 16]
            for source in range(len(cells)):
                batch.positions[first + source, place] = cells[source]
    for ramp in range(len(features.source)):
        positions, out = batch.positions[features.source[ramp]], batch.ramps[ramp]
        low, high = features.low[ramp], features.high[ramp]
        centre, gain = features.centre[ramp], features.gain[ramp]
        for place in range(len(out)):
            position = positions[place]
            held = low if position < low else high if position > high else position
            out[place] = (held - centre) * gain if position == position else _F(0)


@kernel
def _place(features: Features, descent: Descent, rows: Ints, batch: Batch) -> None:
    """Fill `axes` and `points`."""
    weights, axes, points = descent.weights, batch.axes, batch.points
    if descent.by_column:
        axes[:] = 0
        for ramp in range(len(features.source)):
            axis, heights, weight = axes[descent.starts[ramp]], batch.ramps[ramp], weights[ramp, 0]
            for place in range(len(axis)):
                axis[place] += weight * heights[place]
    else:
        for ramp in range(len(features.source)):
            for at in range(len(axes)):
                batch.turned[at, ramp] = weights[ramp, at]
        multiply(batch.turned, batch.ramps, axes)
    for place in range(len(rows)):
        point = points[place]
        for at in range(len(axes)):
            point[at] = axes[at, place]
        for line in features.categories[rows[place]]:
            run, added = point[descent.starts[line] :], weights[line]
            for at in range(descent.widths[line]):
                run[at] += added[at]
        norm = _F(0)
        for at in range(len(axes)):
            axes[at, place] = point[at]
            norm += point[at] * point[at]
        batch.norms[place], batch.labels[place] = norm, descent.labels[rows[place]]
    points[len(rows) :] = 0
    batch.norms[len(rows) :] = 1e30


@inline
def _falloff(distance: np.float32) -> np.float32:
    """Nearly exp(−distance), in operations that vectorize."""
    x = distance * _F(1 / 128)
    value = _F(1) - x * (_F(1) - x * (_F(1 / 2) - x * _F(1 / 6)))
    for _ in range(7):
        value *= value
    return value


@kernel
def _pull(descent: Descent, rows: Ints, batch: Batch) -> float:
    """Fill `pulls`, for the loss −log(doubt + the softmax(−distance) share of a row's class).

    Gives the mean share of other classes. The pairs are symmetric,
    so each row's sums are taken down its column.
    """
    norms, labels, total, own = batch.norms, batch.labels, batch.total, batch.own
    multiply(batch.points, batch.axes, batch.pairs)
    total[:], own[:] = 0, 0
    for row in range(len(norms)):
        pairs, norm, label = batch.pairs[row], norms[row] + _SOFTENING, labels[row]
        pairs[row] = -1e30
        for other in range(len(pairs)):
            square = norm + norms[other] - _F(2) * pairs[other]
            square = square if square > _SOFTENING else _SOFTENING
            seen = square < _HORIZON * _HORIZON
            distance = np.sqrt(square if seen else _F(1))
            weight = _falloff(distance) * _F(seen)
            total[other] += weight
            own[other] += weight if labels[other] == label else _F(0)
            pairs[other] = weight / distance
    missed = 0.0
    # From here on `own` is how hard a row draws its own class, and `total` how hard it repels all.
    for row in range(len(norms)):
        if row < len(rows) and own[row] > 0:
            weight = descent.row_weights[rows[row]] / len(rows)
            missed += weight * max(0.0, 1 - own[row] / total[row])
            draw = weight / (own[row] + descent.doubt * total[row])
            own[row], total[row] = draw, draw * (own[row] / total[row])
        else:
            own[row], total[row] = 0, 0
    sums = norms
    sums[:] = 0
    for row in range(len(norms)):
        pairs, draw, repel, label = batch.pairs[row], own[row], total[row], labels[row]
        for other in range(len(pairs)):
            drawn = draw + own[other] if labels[other] == label else _F(0)
            force = pairs[other] * (drawn - repel - total[other])
            pairs[other] = force
            sums[other] += force
    multiply(batch.axes, batch.pairs, batch.pulls)
    for at in range(len(batch.axes)):
        axis, pulls = batch.axes[at], batch.pulls[at]
        for row in range(len(axis)):
            pulls[row] = sums[row] * axis[row] - pulls[row]
    return missed


@kernel
def _trace_back(features: Features, descent: Descent, rows: Ints, batch: Batch) -> None:
    """Fill `gradient` from `pulls`."""
    gradient, points = descent.gradient, batch.points
    for place in range(len(points)):
        for at in range(len(batch.pulls)):
            points[place, at] = batch.pulls[at, place]
    if descent.by_column:
        products = batch.total
        for ramp in range(len(features.source)):
            pulls, heights = batch.pulls[descent.starts[ramp]], batch.ramps[ramp]
            for place in range(len(products)):
                products[place] = pulls[place] * heights[place]
            a, b, c, d = _F(0), _F(0), _F(0), _F(0)
            for at in range(len(products) // 4):
                a, b = a + products[4 * at], b + products[4 * at + 1]
                c, d = c + products[4 * at + 2], d + products[4 * at + 3]
            gradient[ramp, 0] = a + b + c + d
    else:
        multiply(batch.ramps, points, gradient[: len(batch.ramps)])
    gradient[len(features.source) :] = 0
    for place in range(len(rows)):
        for line in features.categories[rows[place]]:
            run, added = points[place, descent.starts[line] :], gradient[line]
            for at in range(descent.widths[line]):
                added[at] += run[at]


@kernel
def _adam(features: Features, descent: Descent, missed: float, step: int, n_steps: int) -> None:
    """One step, of a length that falls to 0 along a cosine, with the penalties' gradients."""
    rate = (1 + np.cos(np.pi * step / n_steps)) / 2
    rate *= np.sqrt(1 - _MEMORY ** (step + 1.0)) / (1 - _MOMENTUM ** (step + 1.0))
    # As in the scaled lasso (Sun and Zhang 2012): with less noise, less can pass for signal.
    sparsity, sizes = descent.sparsity * np.sqrt(min(1.0, 4 * missed)), descent.sizes
    sizes[:] = 1e-4
    for line in range(len(features.column)):
        weights, square = descent.weights[line], _F(0)
        for at in range(descent.widths[line]):
            square += weights[at] * weights[at]
        sizes[features.column[line]] += features.variance[line] * square
    for line in range(len(features.column)):
        weights, gradient = descent.weights[line], descent.gradient[line]
        mean, power = descent.mean[line], descent.power[line]
        size = np.sqrt(sizes[features.column[line]])
        shrink = _F(sparsity * features.variance[line] / (size * (1 + size / descent.knee)))
        decay, length = descent.decay[line], _F(rate * descent.rates[line])
        for at in range(descent.widths[line]):
            slope = gradient[at] + (shrink + decay) * weights[at]
            mean[at] += (_F(1) - _MOMENTUM) * (slope - mean[at])
            power[at] += (_F(1) - _MEMORY) * (slope * slope - power[at])
            # The trace keeps a weight that decays for good from turning subnormal, which is slow.
            weights[at] -= length * mean[at] / (np.sqrt(power[at]) + _F(1e-7)) + _F(1e-10)


def locate(features: Features, descent: Descent, rows: Ints, batch: Batch) -> None:
    """Put the points of these rows of the sample in `batch.points`."""
    _read(features, rows, batch)
    _place(features, descent, rows, batch)


@kernel
def descend(
    features: Features, descent: Descent, batch: Batch, rows: IntMatrix, first: int, n_steps: int
) -> None:
    """Take one step for each line of `rows`."""
    for step in range(len(rows)):
        _read(features, rows[step], batch)
        _place(features, descent, rows[step], batch)
        missed = _pull(descent, rows[step], batch)
        _trace_back(features, descent, rows[step], batch)
        _adam(features, descent, missed, first + step, n_steps)
