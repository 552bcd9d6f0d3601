"""The rows that are timed: generated, or drawn from an ADBench set."""

from typing import NamedTuple

import numpy as np
from papers._shared import load_npz
from sklearn.preprocessing import scale

_FEWEST_ROWS = 400
_ONE_ODD_IN = 33


class Task(NamedTuple):
    train: np.ndarray
    labels: np.ndarray
    new: np.ndarray
    new_labels: np.ndarray

    def head(self, n_rows):
        return Task(*(part[:n_rows] for part in self))


def noise(rng, n_rows, n_columns):
    """Every column informs, so a search can rule out least."""
    return _with_anomalies(rng, rng.standard_normal((n_rows, n_columns)))


def clusters(rng, n_rows, n_columns):
    """Eight clusters near a space of a quarter of the dimensions."""
    rank = max(2, n_columns // 4)
    hidden = 3 * rng.standard_normal((8, rank))[rng.integers(8, size=n_rows)]
    hidden += rng.standard_normal(hidden.shape)
    X = scale(hidden @ rng.standard_normal((rank, n_columns)))
    return _with_anomalies(rng, X + 0.1 * rng.standard_normal(X.shape))


def copies(rng, n_rows, n_columns):
    """Nine rows in ten repeat one of a few."""
    X, odd = clusters(rng, n_rows, n_columns)
    repeated = rng.integers(n_rows // 50, size=n_rows)
    drawn = np.where(rng.random(n_rows) < 0.9, repeated, np.arange(n_rows))
    return X[drawn], odd[drawn]


def _with_anomalies(rng, X):
    odd = np.arange(len(X)) % _ONE_ODD_IN == 0
    X[odd] += 0.5 + rng.standard_normal(X[odd].shape)
    return X, odd.astype(int)


GENERATED = {make.__name__: make for make in (noise, clusters, copies)}


def scaled_rows(n_rows, share):
    return min(n_rows, max(_FEWEST_ROWS, round(share * n_rows)))


def make_task(name, n_rows, n_columns, folder=None):
    """Rows to fit and as many new ones. A real set gives at most half of its rows to each."""
    rng = np.random.default_rng(0)
    if name in GENERATED:
        X, y = GENERATED[name](rng, 2 * n_rows, n_columns)
    else:
        X, y = load_npz(folder / "adbench" / f"{name}.npz")
        drawn = rng.permutation(len(X))[: 2 * n_rows]
        X, y = scale(X[drawn]), y[drawn]
    half = len(X) // 2
    return Task(X[:half], y[:half], X[half : 2 * half], y[half : 2 * half])
