"""Finding values among known ones, many times sooner than a binary search does."""

import numpy as np

from oddrow.kernels.arrays import Floats, Ints

_SPARE_BITS, _LEAST_BITS = 3, 10


class Lookup:
    """A hash table of sorted keys. The few that share a slot are searched for."""

    def __init__(self, keys: Floats) -> None:
        self.keys = np.ascontiguousarray(keys)
        self._bits = max(len(keys).bit_length() + _SPARE_BITS, _LEAST_BITS)
        slots = self._slots(self.keys)
        self._table = np.zeros(1 << self._bits, np.int64)
        self._table[slots] = places = np.arange(len(keys))
        self._table[slots[self._table[slots] != places]] = -1

    def places(self, values: Floats) -> Ints:
        """Of each value among the keys; any place for a value that is none of them."""
        places = self._table.take(self._slots(values))
        if len(shared := np.flatnonzero(places < 0)):
            places[shared] = self.keys[:-1].searchsorted(values[shared])
        return places

    def _slots(self, values: Floats) -> Ints:
        bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # with one zero
        bits ^= bits >> 32
        bits *= np.uint64(0x9E3779B97F4A7C15)
        bits >>= 64 - self._bits
        return bits.view(np.int64)
