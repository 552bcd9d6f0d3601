"""An order of rows that follows from their content alone."""

import numpy as np

from oddrow.kernels.arrays import LARGEST, Floats, Ints, side_by_side
from oddrow.kernels.jit import inlined_kernel, kernel
from oddrow.kernels.statistics.distinct import Bits
from oddrow.kernels.threads import map_blocks

_SUM_BITS, _HASH_BITS, _SPARE_BITS = 28, 34, 2  # the last are 0, for the caller to break ties
_BLOCK_CELLS = 1 << 17


def content_keys(*parts: Floats | Ints) -> Bits:
    """Copies share a key. Sorted, the keys give one order for any order of the rows or columns.

    A key leads with the sum of a row's places in its columns' ranges, so that a change of units
    does not reshuffle the rows either. A hash breaks the ties. The parts stand side by side.
    """
    n_rows, width = len(parts[0]), sum(part.shape[1] for part in parts)
    block = _BLOCK_CELLS // (width + 1) + 1

    def joined(some: slice) -> Floats:
        """A block at a time, which stays in the cache."""
        return side_by_side([part[some] for part in parts])

    def survey(some: slice) -> tuple[Floats, Floats, Bits]:
        found = np.full(width, LARGEST), np.full(width, -LARGEST), np.zeros(width, np.uint64)
        _survey(joined(some), *found)
        return found

    lows, highs, sums = map(np.array, zip(*map_blocks(survey, n_rows, block), strict=True))
    low, span, salts = lows.min(axis=0), highs.max(axis=0) - lows.min(axis=0), sums.sum(axis=0)
    salts[np.argsort(salts, kind="stable")] += np.arange(width, dtype=np.uint64)  # all differ
    steps = ((1 << _SUM_BITS) - 1) // width / np.where(span > 1e-290, span, np.inf)
    keys = np.empty(n_rows, np.uint64)
    map_blocks(lambda some: _fill_keys(joined(some), low, steps, salts, keys[some]), n_rows, block)
    return keys


@inlined_kernel
def _mixed(value: float, salt: np.uint64) -> np.uint64:
    state = np.float64(value + 0.0 if value == value else -np.inf).view(np.uint64) ^ salt
    state = (state ^ (state >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return (state ^ (state >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)


@kernel
def _survey(X: Floats, low: Floats, high: Floats, sums: Bits) -> None:
    for row in range(len(X)):
        for column in range(X.shape[1]):
            value = X[row, column]
            known = abs(value) <= LARGEST
            low[column] = value if known & (value < low[column]) else low[column]
            high[column] = value if known & (value > high[column]) else high[column]
            sums[column] += _mixed(value, np.uint64(1))


@kernel
def _fill_keys(X: Floats, low: Floats, steps: Floats, salts: Bits, keys: Bits) -> None:
    for row in range(len(X)):
        total = np.int64(0)
        state = np.uint64(0)
        for column in range(X.shape[1]):
            value = X[row, column]
            place = (value - low[column]) * steps[column] if abs(value) <= LARGEST else 0.0
            total += np.int32(place + 0.5)
            state += _mixed(value, salts[column])
        hashed = (np.uint64(total) << np.uint64(_HASH_BITS)) | (state >> np.uint64(64 - _HASH_BITS))
        keys[row] = hashed << np.uint64(_SPARE_BITS)
