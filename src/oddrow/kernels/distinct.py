"""Distinct rows. Real tables are often mostly copies."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.kernels.jit import kernel


class Distinct(NamedTuple):
    rows: Floats
    counts: Ints
    inverse: Ints  # rows[inverse] is the input


def distinct_rows(X: Floats) -> Distinct:
    """Collapse copies. The rows come in an order that does not depend on the input's."""
    X = np.add(X, 0.0, order="C")  # -0.0 becomes 0.0
    bits = X.view(np.uint64)
    hashes = np.empty(len(X), np.uint64)
    _hash_rows(bits, hashes)
    order = np.argsort(hashes)
    is_first = np.ones(len(X), np.bool_)
    _unmark_copies(bits, hashes, order, is_first)
    inverse = np.empty(len(X), np.int64)
    inverse[order] = np.cumsum(is_first) - 1
    return Distinct(X.take(order[is_first], axis=0), np.bincount(inverse), inverse)


@kernel
def _hash_rows(bits: NDArray[np.uint64], hashes: NDArray[np.uint64]) -> None:
    for row in range(len(bits)):
        state = np.uint64(1)
        for column in range(bits.shape[1]):
            state ^= bits[row, column]
            state = (state ^ (state >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            state ^= state >> np.uint64(29)
        hashes[row] = state


@kernel
def _unmark_copies(
    bits: NDArray[np.uint64], hashes: NDArray[np.uint64], order: Ints, is_first: Bools
) -> None:
    for place in range(1, len(order)):
        row, previous = order[place], order[place - 1]
        if hashes[row] == hashes[previous]:
            differs = False
            for column in range(bits.shape[1]):
                differs |= bits[row, column] != bits[previous, column]
            is_first[place] = differs
