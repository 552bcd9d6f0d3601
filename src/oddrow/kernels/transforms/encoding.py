"""Writing a table's numbers and categories into a detector's matrix, in one pass each."""

from operator import sub

import numpy as np

from oddrow.kernels.arrays import Bools, Floats, Ints, for_kernel, require
from oddrow.kernels.jit import kernel


def encode_rows(
    numbers: Floats, codes: Ints, by_number: Floats, by_level: Floats, bounds: Ints, X: Floats
) -> Bools:
    """Fill X with standardised numbers, coordinates, and last the length of the surprises.

    by_number: for each number its centre and scale, and the surprise of a value, gap and stray.
    by_level: for each value of each category in turn, its surprise and then its coordinates.
    bounds: where each category starts and the last ends, in `by_level` and in X.

    A code that is not a category's takes its last row. Returns which rows hold NaN.
    """
    require(by_number.shape == (numbers.shape[1], 5), "encoding")
    require(codes.shape == (len(X), bounds.shape[1] - 1), "encoding")
    starts, columns = bounds.tolist()
    require(X.shape == (len(numbers), columns[-1] + 1) and starts[-1] == len(by_level), "encoding")
    require(max(map(sub, columns[1:], columns), default=0) < by_level.shape[1], "encoding")
    gappy = np.zeros(len(X), np.bool_)
    _encode(for_kernel(numbers), for_kernel(codes, np.int64), by_number, by_level, bounds, X, gappy)
    return gappy


@kernel
def _encode(
    numbers: Floats,
    codes: Ints,
    by_number: Floats,
    by_level: Floats,
    bounds: Ints,
    X: Floats,
    gappy: Bools,
) -> None:
    for row in range(len(X)):
        squares = 0.0
        for i in range(numbers.shape[1]):
            number, state = numbers[row, i], 2
            if abs(number) < np.inf:
                X[row, i] = min(max((number - by_number[i, 0]) / by_number[i, 1], -1e50), 1e50)
            else:
                X[row, i], gappy[row], state = np.nan, True, 3 if np.isnan(number) else 4
            squares += by_number[i, state] ** 2
        for i in range(codes.shape[1]):
            level = bounds[0, i] + codes[row, i]
            if not bounds[0, i] <= level < bounds[0, i + 1]:
                level = bounds[0, i + 1] - 1
            squares += by_level[level, 0] ** 2
            for j in range(bounds[1, i + 1] - bounds[1, i]):
                X[row, bounds[1, i] + j] = by_level[level, 1 + j]
                gappy[row] |= np.isnan(by_level[level, 1 + j])
        X[row, -1] = np.sqrt(squares)
