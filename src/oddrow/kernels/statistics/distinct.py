"""Distinct rows. Real tables are often mostly copies."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.kernels.jit import inlined_kernel, kernel
from oddrow.kernels.threads import share_rows

Bits = NDArray[np.uint64]

_BLOCK_CELLS = 1 << 17
_TOGETHER = 8  # rows hashed side by side, as each step waits for the one before


class Distinct(NamedTuple):
    rows: Floats
    counts: Ints
    inverse: Ints  # rows[inverse] is the input


def distinct_rows(X: Floats) -> Distinct:
    """Collapse copies. The rows come in an order that does not depend on the input's."""
    first, inverse = find_copies(X)
    rows = X.take(first, axis=0)
    rows += 0.0  # -0.0 becomes 0.0
    return Distinct(rows, np.bincount(inverse), inverse)


def find_copies(X: Floats) -> tuple[Ints, Ints]:
    """The number of one row of each kind, and the kind of each row."""
    bits = np.require(X, np.float64, ["C", "W"]).view(np.uint64)
    hashes, block = np.ones(len(X), np.uint64), _BLOCK_CELLS // (X.shape[1] + 1) + 1
    share_rows(lambda some: hash_rows(bits[some], hashes[some]), len(X), block)
    order = np.argsort(hashes)
    is_first = np.ones(len(X), np.bool_)

    def compare(some: slice) -> None:
        _unmark_copies(bits, hashes, order, max(some.start, 1), some.stop, is_first)

    share_rows(compare, len(X), block)
    inverse = np.empty(len(X), np.int64)
    inverse[order] = np.cumsum(is_first) - 1
    return order[is_first], inverse


@inlined_kernel
def _with_one_zero(bits: np.uint64) -> np.uint64:
    return np.uint64(0) if bits == np.uint64(1 << 63) else bits


@kernel
def hash_rows(bits: Bits, hashes: Bits) -> None:
    """Carries on from `hashes`, so that columns may come a few at a time."""
    for first in range(0, len(bits), _TOGETHER):
        for column in range(bits.shape[1]):
            for row in range(np.uint64(first), np.uint64(min(first + _TOGETHER, len(bits)))):
                state = hashes[row] ^ _with_one_zero(bits[row, column])
                state = (state ^ (state >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
                hashes[row] = state ^ (state >> np.uint64(29))


@kernel
def _unmark_copies(
    bits: Bits, hashes: Bits, order: Ints, start: int, stop: int, is_first: Bools
) -> None:
    for place in range(start, stop):
        row, previous = order[place], order[place - 1]
        if hashes[row] == hashes[previous]:
            differs = False
            for column in range(bits.shape[1]):
                differs |= _with_one_zero(bits[row, column]) != _with_one_zero(
                    bits[previous, column]
                )
            is_first[place] = differs
