"""How many decimals values have, and what rounded ones most likely were."""

import numpy as np

from oddrow.kernels.arrays import Floats, Ints, for_kernel, require
from oddrow.kernels.jit import inlined_kernel, kernel

MOST_DECIMALS = 7  # stands for any more

_POWERS = 10.0 ** np.arange(MOST_DECIMALS + 1)
_SWEEPS = 6


def decimals(values: Floats) -> Ints:
    """In the shortest spelling of each value, as a float64 or a float32."""
    found = np.empty(values.shape, np.int64)
    _fill_decimals(for_kernel(values).ravel(), found.ravel())
    return found


def unrounded(X: Floats, suspect: Ints, mean: Floats, precision: Floats) -> Floats:
    """Each value with no more decimals than is `suspect` in its column, moved within its rounding
    to where a Gaussian is densest. `precision` may be empty, for unrelated columns."""
    require(X.shape[1:] == suspect.shape == mean.shape, "rounding")
    require(precision.shape in ((0, 0), mean.shape * 2), "rounding")
    X = np.array(X, order="C")
    _unround(X, suspect, mean, precision, np.empty((2, len(mean))))
    return X


@inlined_kernel
def _fits(value: float, places: int) -> bool:
    rounded = np.rint(value * _POWERS[places]) / _POWERS[places]
    return bool(abs(value - rounded) <= 1e-13 * abs(value) or np.float32(rounded) == value)


@inlined_kernel
def _decimals(value: float) -> int:
    places = MOST_DECIMALS
    while places and _fits(value, places - 1):
        places -= 1
    return places


@kernel
def _fill_decimals(values: Floats, found: Ints) -> None:
    for place in range(len(values)):
        found[place] = _decimals(values[place])


@kernel
def _unround(X: Floats, suspect: Ints, mean: Floats, precision: Floats, scratch: Floats) -> None:
    slack, deviation, width = scratch[0], scratch[1], X.shape[1]
    for row in range(len(X)):
        values, any_rounded = X[row], False
        for column in range(width):
            short = suspect[column] >= 0 and _fits(values[column], suspect[column])
            slack[column], any_rounded = short, any_rounded or short
        if not any_rounded:
            continue
        longest = 0
        for column in range(width):
            known = np.isfinite(values[column])
            longest = max(longest, _decimals(values[column])) if known else longest
            deviation[column] = values[column] - mean[column] if known else 0.0
        for column in range(width):
            if not np.isfinite(values[column]):
                slack[column] = np.inf
            elif slack[column]:  # a whole number is as exact as the rest of its row
                slack[column] = 0.5 / _POWERS[_decimals(values[column]) or longest]
        for _ in range(_SWEEPS if len(precision) else 1):
            for column in range(width):
                if slack[column]:
                    best = 0.0
                    for other in range(len(precision)):
                        best -= precision[column, other] * deviation[other] * (other != column)
                    best /= precision[column, column] if len(precision) else 1.0
                    if slack[column] < np.inf:
                        given = values[column] - mean[column]
                        best = min(max(best, given - slack[column]), given + slack[column])
                    deviation[column] = best
        for column in range(width):
            if 0 < slack[column] < np.inf:
                values[column] = mean[column] + deviation[column]
