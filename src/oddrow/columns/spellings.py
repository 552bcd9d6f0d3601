"""A column's dictionary encoding, so that work on its text is done once for each distinct cell."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Ints

Values = TypeVar("Values", bound=NDArray[Any])

_LEAST_BITS = 12


class Spellings:
    """`distinct.gather(codes)` is the text, nulls included. Each part is made when asked for.

    Cells are told apart by 64-bit hashes, which sort many times sooner than text is grouped.
    """

    def __init__(self, text: pl.Series) -> None:
        self.text = text
        ordered = text.hash().to_numpy(writable=True)
        ordered.sort()
        is_first = np.ones(len(text), np.bool_)
        np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
        self._starts = np.flatnonzero(is_first)
        self._hashes = ordered[self._starts]

    def __len__(self) -> int:
        return len(self._hashes)

    def each(self, read: Callable[[pl.Series], Values]) -> Values:
        """A value for every row, from a function of single cells, nulls among them."""
        if 2 * len(self) > len(self.text):
            return read(self.text)
        return read(self.distinct).take(self.codes)  # type: ignore[return-value]

    @cached_property
    def distinct(self) -> pl.Series:
        """In no order that may be relied on."""
        if len(self) == len(self.text):
            return self.text
        rows = np.empty(len(self), np.uint32)
        rows[self.codes] = np.arange(len(self.text), dtype=np.uint32)
        is_many = 16 * len(self) > len(self.text)  # and then slow to gather from many chunks
        return (self.text.rechunk() if is_many else self.text).gather(rows)

    @cached_property
    def counts(self) -> Ints:
        return np.diff(self._starts, append=len(self.text))

    @cached_property
    def codes(self) -> Ints:
        if len(self) == len(self.text):
            return np.arange(len(self))
        # A hash's first bits nearly always say which it is. The others are searched for.
        bits, hashes = max(len(self).bit_length() + 2, _LEAST_BITS), self.text.hash().to_numpy()
        slots, places = ((some >> (64 - bits)).view(np.int64) for some in (self._hashes, hashes))
        table = np.empty(1 << bits, np.int64)
        table[slots] = np.arange(len(self))
        table[shared := slots[1:][slots[1:] == slots[:-1]]] = -1
        codes: Ints = table.take(places, out=places, mode="clip")
        if len(shared):
            rest = np.flatnonzero(codes < 0)
            codes[rest] = self._hashes.searchsorted(hashes[rest])
        return codes
