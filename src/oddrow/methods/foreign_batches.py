"""Some of PyOD's detectors score a row by its batch, where copies of an odd row hide each other."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from oddrow.kernels.arrays import Floats, sample_rows

_TRIAL_ROWS = 40


def row_by_row(detector: Any, X: Floats) -> tuple[Callable[[Floats], Floats], bool]:
    """A way to score with a detector fitted on X, and whether the batch still counts in it."""
    if type(detector).__module__ in ("pyod.models.ecod", "pyod.models.copod"):
        return Tails(X, averaged=type(detector).__name__ == "COPOD"), False
    if _ignores_batch(detector, X[sample_rows(len(X), _TRIAL_ROWS)]):
        return detector.decision_function, False
    return partial(_among, detector, X), True


def _ignores_batch(detector: Any, X: Floats) -> bool:
    with suppress(Exception), np.errstate(all="ignore"):  # each fails in its own way on few rows
        together = detector.decision_function(X)
        apart = [detector.decision_function(some) for some in (X[:1], X[1:])]
        return np.allclose(np.hstack(apart), together, rtol=1e-4, atol=1e-4 * np.ptp(together))
    return False


def _among(detector: Any, training: Floats, X: Floats) -> Floats:
    """A few rows alone would have nothing to be odd among."""
    return np.asarray(detector.decision_function(np.vstack([training, X]))[len(training) :])


class Tails:
    """What ECOD or COPOD gives each row when it comes alone, without a sort for every row."""

    def __init__(self, X: Floats, averaged: bool) -> None:
        self.averaged, self.columns, self.mean = averaged, np.sort(X.T), X.mean(axis=0)
        self.squares, self.cubes = (((X - self.mean) ** power).sum(axis=0) for power in (2, 3))

    def __call__(self, X: Floats) -> Floats:
        n, total = self.columns.shape[1], np.zeros(len(X))
        gaps = X - self.mean  # the new row counts in its column's skewness (Pébay, 2008)
        skews = (
            self.cubes + gaps**3 * n * (n - 1) / (n + 1) ** 2 - 3 * gaps * self.squares / (n + 1)
        )
        for column, values, skew in zip(self.columns, X.T, skews.T, strict=True):
            left = -np.log((column.searchsorted(values, "right") + 1) / (n + 1))
            right = -np.log((n - column.searchsorted(values, "left") + 1) / (n + 1))
            either = (left + right) / 2 if self.averaged else np.maximum(left, right)
            total += np.maximum(left * (skew <= 0) + right * (skew >= 0), either)
        return total
