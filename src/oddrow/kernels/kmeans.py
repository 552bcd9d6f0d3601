"""K-means: Lloyd's steps, from given centres or those of k-means++."""

from typing import NamedTuple

import numpy as np

from oddrow.kernels.arrays import Floats, Ints, require
from oddrow.kernels.jit import summing_kernel
from oddrow.kernels.threads import map_blocks

_BLOCK = 4096
_SETTLED = 1e-5  # a smaller relative fall in the inertia


class Clustering(NamedTuple):
    centres: Floats
    labels: Ints  # each row's nearest centre; ties go by index
    squared: Floats  # its squared distance from that centre

    @property
    def inertia(self) -> float:
        return float(self.squared.sum())


def assign(X: Floats, centres: Floats) -> Clustering:
    """Each row's nearest centre. The result for a row is the same in any batch."""
    require(centres.ndim == 2 and len(centres) and X.shape[1:] == centres.shape[1:], "centres")
    X, centres = np.ascontiguousarray(X), np.ascontiguousarray(centres)
    labels, squared = np.empty(len(X), np.int64), np.empty(len(X))
    map_blocks(lambda some: _assign(X[some], centres, labels[some], squared[some]), len(X), _BLOCK)
    return Clustering(centres, labels, squared)


def spread_centres(X: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++: k rows far from each other, or all distinct rows if there are fewer."""
    chosen = [int(rng.integers(len(X)))]
    squared = assign(X, X[chosen]).squared
    while len(chosen) < k and squared.any():
        candidates = rng.choice(len(X), 2 + int(np.log(k)), p=squared / squared.sum())
        trials = [np.minimum(squared, assign(X, X[[row]]).squared) for row in candidates]
        best = int(np.argmin([trial.sum() for trial in trials]))
        chosen.append(int(candidates[best]))
        squared = trials[best]
    return X[chosen]


def lloyd(X: Floats, starts: Floats, most_steps: int = 100) -> Clustering:
    """Move each centre to the mean of its rows until they settle. One without rows stays put."""
    X = np.ascontiguousarray(X)
    found = assign(X, starts.copy())
    for _ in range(most_steps):
        shifts = np.zeros_like(found.centres)
        _sum_offsets(X, found.centres, found.labels, shifts)
        shifts /= np.maximum(np.bincount(found.labels, minlength=len(starts)), 1)[:, None]
        previous, found = found, assign(X, found.centres + shifts)
        if found.inertia >= (1 - _SETTLED) * previous.inertia:
            break
    return found


def kmeans(X: Floats, k: int, rng: np.random.Generator, n_starts: int = 1) -> Clustering:
    """The tightest clustering from several k-means++ starts."""
    runs = (lloyd(X, spread_centres(X, k, rng)) for _ in range(n_starts))
    return min(runs, key=lambda run: run.inertia)


@summing_kernel
def _assign(X: Floats, centres: Floats, labels: Ints, squared: Floats) -> None:
    for row in range(len(X)):
        x, nearest, least = X[row], 0, np.inf
        for label in range(len(centres)):
            centre, total = centres[label], 0.0
            for column in range(len(x)):
                total += (x[column] - centre[column]) ** 2
            if total < least:
                nearest, least = label, total
        labels[row], squared[row] = nearest, least


@summing_kernel
def _sum_offsets(X: Floats, centres: Floats, labels: Ints, sums: Floats) -> None:
    for row in range(len(X)):
        x, centre, total = X[row], centres[labels[row]], sums[labels[row]]
        for column in range(len(x)):
            total[column] += x[column] - centre[column]
