"""Summaries along short rows, where NumPy is slow."""

import numpy as np

from oddrow.kernels.arrays import Floats, Ints, for_kernel, require
from oddrow.kernels.jit import kernel


def soft_maxima(X: Floats, sharpness: float) -> Floats:
    """Of each row: log(sum(exp(sharpness * x))) / sharpness."""
    require(X.shape[1], "components")
    out = np.empty(len(X))
    _soft_maxima(for_kernel(X), float(sharpness), out)
    return out


def marginal_rarities(
    X: Floats, discrete: Ints, table: Floats, per_unit: int, marks: Floats
) -> Floats:
    """Four measures, by row, of the first columns of X. NaN counts for nothing.

    table: for each `discrete` column, the rarity of each cell of a grid that is centred on 0.
    marks: rows of each column's zero and lowest value, then of the three measures' weights.
    """
    require(len(marks) == 5 and marks.shape[1] <= X.shape[1], "marginals")
    require(len(table) == len(discrete) and table.shape[1], "marginals")
    out = np.empty((4, len(X)))
    _marginal_rarities(for_kernel(X), discrete, table, per_unit, marks, out)
    return out


def edge_measures(X: Floats, steps: Floats, knots: Floats, ends: Floats) -> Floats:
    """Two measures, by row, of the first columns of X. NaN counts for nothing.

    The first adds a column's |step| for each of its knots that the value passes, times the step's
    sign. The second is the largest d / (d + reach), for a value that is d beyond its column's ends.
    ends: rows of each column's lowest and highest value, then of their reaches.
    """
    require(len(steps) == len(knots) <= X.shape[1] and ends.shape == (4, len(steps)), "edges")
    out = np.empty((2, len(X)))
    _edge_measures(for_kernel(X), steps, knots, ends, out)
    return out


@kernel
def _soft_maxima(X: Floats, sharpness: float, out: Floats) -> None:
    for row in range(len(X)):
        top, total = X[row, 0], 0.0
        for column in range(X.shape[1]):
            top = X[row, column] if X[row, column] > top else top
        for column in range(X.shape[1]):
            total += np.exp(np.float32(sharpness * (X[row, column] - top)))
        out[row] = top + np.log(total) / sharpness


@kernel
def _marginal_rarities(
    X: Floats, discrete: Ints, table: Floats, per_unit: int, marks: Floats, out: Floats
) -> None:
    n_cells, width = table.shape[1], marks.shape[1]
    for row in range(len(X)):
        total = zero = floor = lowest = 0.0
        for place in range(len(discrete)):
            column = np.uint64(discrete[place])
            cell = X[row, column] * per_unit + n_cells / 2 if column < width else np.nan
            if cell == cell:
                cell = n_cells - 1.0 if cell > n_cells - 1 else cell if cell > 0 else 0.0
                total += table[place, np.uint64(cell)]
        for at in range(width):
            is_zero, is_lowest = X[row, at] == marks[0, at], X[row, at] <= marks[1, at]
            a, b, c = is_zero * marks[2, at], is_lowest * marks[3, at], is_lowest * marks[4, at]
            zero, floor = a if a > zero else zero, b if b > floor else floor
            lowest = c if c > lowest else lowest
        out[0, row], out[1, row], out[2, row], out[3, row] = total / width, zero, floor, lowest


@kernel
def _edge_measures(X: Floats, steps: Floats, knots: Floats, ends: Floats, out: Floats) -> None:
    for row in range(len(X)):
        total = most = 0.0
        for at in range(len(steps)):
            value, passed = X[row, at], 0
            turned = -value if steps[at] < 0 else value
            for knot in range(knots.shape[1]):
                passed += turned > knots[at, knot]
            total += passed * abs(steps[at])
            if value < ends[0, at]:
                most = max(most, 1 - ends[2, at] / (ends[2, at] + ends[0, at] - value))
            elif value > ends[1, at]:
                most = max(most, 1 - ends[3, at] / (ends[3, at] + value - ends[1, at]))
        out[0, row], out[1, row] = total, most
