"""Linear algebra whose result for a row is the same in any batch, which BLAS does not promise."""

import numpy as np

from oddrow.kernels.arrays import Bools, Floats, Ints, for_kernel, require
from oddrow.kernels.jit import kernel, summing_kernel
from oddrow.kernels.simd import doubles
from oddrow.kernels.simd.doubles import load_some, multiply_add, splat, store_some

_SWEEPS = 30
_ROWS_IN_CACHE = 32


def project(X: Floats, matrix: Floats) -> Floats:
    """X @ matrix."""
    require(matrix.ndim == 2 and X.shape[1] == len(matrix), "projection")
    out = np.empty((len(X), matrix.shape[1]))
    _project(np.ascontiguousarray(X), np.ascontiguousarray(matrix), out)
    return out


def squared_lengths(X: Floats) -> Floats:
    out = np.empty(len(X))
    _squared_lengths(for_kernel(X), out)
    return out


def weighted_means(points: Floats, indices: Ints, weights: Floats) -> Floats:
    """For each row of `indices`, the mean of those points."""
    out = np.zeros((len(indices), points.shape[1]))
    _weighted_sums(points, indices, weights / weights.sum(axis=1, keepdims=True), out)
    return out


def fill_gaps(Z: Floats, gaps: Bools, precision: Floats, by_precision: bool = True) -> None:
    """Set each gap to its mean given the rest of its row, under a centred Gaussian.

    The sweeps stop early, so the order in which they take the columns shows in the result.
    """
    require(Z.shape == gaps.shape and precision.shape == (Z.shape[1],) * 2, "gap model")
    Z[gaps] = 0
    order = precision.diagonal().argsort() if by_precision else np.arange(len(precision))
    _gauss_seidel(Z, gaps, precision, order, np.empty_like(order), np.empty(len(order)))


@kernel
def _project(X: Floats, matrix: Floats, out: Floats) -> None:
    """Four rows at a time. The last row fills up the last four."""
    for first in range(0, len(X), _ROWS_IN_CACHE):
        last = min(first + _ROWS_IN_CACHE, len(X)) - 1
        for start in range(0, out.shape[1], doubles.WIDTH):
            for p in range(first, last + 1, 4):
                q, r, s = min(p + 1, last), min(p + 2, last), min(p + 3, last)
                a = b = c = d = splat(0.0)
                for i in range(len(matrix)):
                    weights = load_some(matrix, i, start)
                    a = multiply_add(splat(X[p, i]), weights, a)
                    b = multiply_add(splat(X[q, i]), weights, b)
                    c = multiply_add(splat(X[r, i]), weights, c)
                    d = multiply_add(splat(X[s, i]), weights, d)
                store_some(out, p, start, a)
                store_some(out, q, start, b)
                store_some(out, r, start, c)
                store_some(out, s, start, d)


@summing_kernel
def _squared_lengths(X: Floats, out: Floats) -> None:
    for row in range(len(X)):
        total = 0.0
        for column in range(X.shape[1]):
            total += X[row, column] * X[row, column]
        out[row] = total


@kernel
def _weighted_sums(points: Floats, indices: Ints, weights: Floats, out: Floats) -> None:
    for row in range(len(indices)):
        sums = out[row]
        for place in range(indices.shape[1]):
            weight, point = weights[row, place], points[indices[row, place]]
            for column in range(len(sums)):
                sums[column] += weight * point[column]


@kernel
def _gauss_seidel(
    Z: Floats, gaps: Bools, precision: Floats, order: Ints, missing: Ints, pull: Floats
) -> None:
    for row in range(len(Z)):
        z, count = Z[row], 0
        for i in order:
            if gaps[row, i]:
                missing[count], pull[count] = i, 0.0
                for j in range(len(z)):
                    pull[count] += precision[i, j] * z[j]
                count += 1
        for _ in range(_SWEEPS):
            largest = 0.0
            for place in range(count):
                i = missing[place]
                step = -pull[place] / precision[i, i]
                z[i] += step
                largest = max(largest, abs(step))
                for other in range(count):
                    pull[other] += precision[i, missing[other]] * step
            if largest < 1e-3:
                break
