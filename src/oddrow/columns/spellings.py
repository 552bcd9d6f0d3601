"""A column's dictionary encoding, so that work on its text is done once for each distinct cell."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Ints
from oddrow.kernels.statistics.distinct import number_hashes

Values = TypeVar("Values", bound=NDArray[Any])


class Spellings:
    """`distinct.gather(codes)` is the text, nulls included.

    Cells are told apart by 64-bit hashes, which are grouped many times sooner than text is.
    """

    def __init__(self, text: pl.Series) -> None:
        self.text = text
        self._first, self.codes = number_hashes(text.hash().to_numpy())

    def __len__(self) -> int:
        return len(self._first)

    def each(self, read: Callable[[pl.Series], Values]) -> Values:
        """A value for every row, from a function of single cells, nulls among them."""
        if 2 * len(self) > len(self.text):
            return read(self.text)
        return read(self.distinct).take(self.codes)  # type: ignore[return-value]

    @cached_property
    def distinct(self) -> pl.Series:
        """In no order that may be relied on."""
        return self.text if len(self) == len(self.text) else self.text.gather(self._first)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes)
