"""Distinct rows. Real tables are often mostly copies."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrow.kernels.arrays import Floats, Ints, require, side_by_side
from oddrow.kernels.jit import inlined_kernel, kernel
from oddrow.kernels.simd.lanes import prefetch
from oddrow.kernels.threads import share_rows

Bits = NDArray[np.uint64]

_BLOCK_CELLS = 1 << 17
_AHEAD = 16
_TOGETHER = 8  # rows hashed side by side, as each step waits for the one before


class Distinct(NamedTuple):
    rows: Floats
    counts: Ints
    inverse: Ints  # rows[inverse] is the input


def distinct_rows(X: Floats) -> Distinct:
    """Collapse copies. The rows come in an order that does not depend on the input's."""
    first, kinds, hashes = _kinds(X)
    order, places = np.argsort(hashes.take(first)), np.empty_like(first)
    places[order] = np.arange(len(order))
    rows, inverse = X.take(first.take(order), axis=0), places.take(kinds)
    rows += 0.0  # -0.0 becomes 0.0
    return Distinct(rows, np.bincount(inverse), inverse)


def find_copies(*parts: NDArray[Any]) -> tuple[Ints, Ints]:
    """The first row of each kind, in rising order, and the kind of each row.

    The parts stand side by side.
    """
    return _kinds(side_by_side(parts))[:2]


def number_hashes(hashes: Bits) -> tuple[Ints, Ints]:
    """As `find_copies`, for things that are the same if their hashes are."""
    return _numbered(np.empty((len(hashes), 0), np.uint64), np.ascontiguousarray(hashes))


def _kinds(X: Floats) -> tuple[Ints, Ints, Bits]:
    bits = np.require(X, np.float64, ["C", "W"]).view(np.uint64)
    hashes, block = np.ones(len(X), np.uint64), _BLOCK_CELLS // (X.shape[1] + 1) + 1
    share_rows(lambda some: hash_rows(bits[some], hashes[some]), len(X), block)
    return *_numbered(bits, hashes), hashes


def _numbered(bits: Bits, hashes: Bits) -> tuple[Ints, Ints]:
    require(len(bits) < 2**32, "rows")
    slots = np.zeros(1 << (3 * len(bits) // 2).bit_length(), np.uint32)
    first, kinds = np.empty(len(bits), np.int64), np.empty(len(bits), np.int64)
    hashes = hashes.view()
    hashes.flags.writeable = False  # as those from Polars are, so that one kernel serves
    return first[: _number_kinds(bits, hashes, slots, first, kinds)], kinds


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
def _number_kinds(
    bits: Bits, hashes: Bits, slots: NDArray[np.uint32], first: Ints, kinds: Ints
) -> int:
    """Open addressing. A slot holds a row's number plus one."""
    mask, n_kinds = np.uint64(len(slots) - 1), 0
    for row in range(len(bits)):
        prefetch(slots, np.int64(hashes[min(row + _AHEAD, len(bits) - 1)] & mask))
        slot, kind = hashes[row] & mask, -1
        while kind < 0 and slots[slot]:
            other = np.uint64(slots[slot] - 1)
            if hashes[other] == hashes[row]:
                differs = False
                for column in range(bits.shape[1]):
                    one, two = bits[row, column], bits[other, column]
                    differs |= _with_one_zero(one) != _with_one_zero(two)
                kind = -1 if differs else kinds[other]
            slot = (slot + np.uint64(1)) & mask
        if kind < 0:
            slots[slot], first[n_kinds], kind = row + 1, row, n_kinds
            n_kinds += 1
        kinds[row] = kind
    return n_kinds
