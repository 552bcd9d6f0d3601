"""Tails of distributions of counts. SciPy has them, but takes longer to import than a small job."""

import math

import numpy as np

from oddrow.kernels.arrays import Floats


def fisher_tail(new: int, n_new: int, old: int, n_old: int) -> float:
    """The chance of so many or more among the new, if both are samples of the same."""
    both = new + old
    first = _log_choose(n_new, new) + _log_choose(n_old, old) - _log_choose(n_new + n_old, both)
    k = np.arange(new, min(both, n_new), dtype=np.float64)
    return _tail(first, (n_new - k) * (both - k) / ((k + 1) * (n_old - both + k + 1)))


def binomial_tail(count: int, n: int, rate: float) -> float:
    """The chance of so many or more."""
    if rate >= 1 or count <= 0:
        return 1.0
    if rate <= 0:
        return 0.0
    first = _log_choose(n, count) + count * math.log(rate) + (n - count) * math.log1p(-rate)
    k = np.arange(count, min(n, 2 * max(count, math.ceil(n * rate)) + 100), dtype=np.float64)
    return _tail(first, (n - k) / (k + 1) * rate / (1 - rate))


def _tail(log_first: float, ratios: Floats) -> float:
    """The sum of a series, from the log of its first term and each term's ratio to the last."""
    logs = log_first + np.append(0, np.log(ratios).cumsum())
    return min(1.0, math.exp(np.logaddexp.reduce(logs)))


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
