"""Splits of the training rows, so that a row can be scored by a fit that has not seen it."""

from collections.abc import Iterator

import numpy as np

from oddrow.kernels.arrays import Floats, Ints
from oddrow.kernels.distinct import distinct_rows

FOLDS = 5


def can_fold(labels: Floats) -> bool:
    """Whether every fit would still see each kind of label that there is."""
    return len(labels) >= 2 * FOLDS and all((labels == kind).sum() != 1 for kind in (0, 1))


def split_rows(labels: Floats, n_folds: int = FOLDS, seed: int = 0) -> Iterator[tuple[Ints, Ints]]:
    """For each fold, the rows to fit and the rows held out. Each kind of label is dealt evenly."""
    order = np.random.default_rng(seed).permutation(len(labels))
    folds = np.empty(len(labels), np.int64)
    folds[order[np.argsort(labels[order], kind="stable")]] = np.arange(len(labels)) % n_folds
    for fold in range(n_folds):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def shared_by_copies(X: Floats, scores: Floats) -> Floats:
    """Copies of a row fall in different folds. Each gets their mean, so that they share a flag."""
    _, counts, inverse = distinct_rows(X)
    return np.asarray(np.bincount(inverse, scores) / counts)[inverse]
