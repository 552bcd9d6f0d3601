"""The two ways in which rows are grouped, wherever they come from.

A partition is the rows that one thread, on any machine, can read alone. A batch is as many of
them as are in memory at once.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.columns import memo
from oddrow.columns.frames import Table, as_frame
from oddrow.frozen import frozen
from oddrow.io.cancellation import stop_if_unwanted
from oddrow.io.write.added import ADDED_COLUMNS, ROW, SITE_KM, VERDICT
from oddrow.kernels.arrays import Floats
from oddrow.messages import listed, note


class Batch(NamedTuple):
    table: Table
    partition: int
    start: int  # its first row's place in that partition

    def lots(self) -> Floats:
        """A random number for each row, the same in every run and on every machine."""
        return np.random.default_rng([self.partition, self.start]).random(len(self.table))


@frozen(kw_only=True)
class Partition(ABC):
    """A source of rows supplies `read`. It is pickled for workers, so it holds nothing open."""

    names: tuple[str, ...] = ()  # as `read` gives them
    types: tuple[pl.DataType, ...] = ()
    n_cells: int = 0  # roughly
    n_bytes: int = 0  # unpacked, roughly
    number: int = 0  # its place in the whole input
    continues: bool = False  # the file of the one before, and so has the same types
    alignments: tuple[Callable[[pl.DataFrame], pl.DataFrame], ...] = ()  # with the other files

    @abstractmethod
    def read(self) -> Iterator[pl.DataFrame]:
        """Its rows, the same each time and in the same order, in frames of bounded size."""

    @property
    def is_one_batch(self) -> bool:
        """Whether that is sure."""
        return False

    @property
    def empty(self) -> pl.DataFrame:
        """Its columns, as `read` gives them."""
        return pl.DataFrame(schema=dict(zip(self.names, self.types, strict=True)))

    def aligned(self, frame: pl.DataFrame) -> pl.DataFrame:
        return reduce(pl.DataFrame.pipe, self.alignments, frame)

    def frames(self) -> Iterator[pl.DataFrame]:
        """Named and spelt as in the whole table. None is empty, so there may be none."""
        return map(self.aligned, filter(len, self.read()))

    def batches(self) -> Iterator[Batch]:
        """At least one, so that every partition has a summary and a part of the output."""
        start = 0
        for frame in self.frames():
            yield self._batch(without_results(frame), start)
            start += frame.height
            stop_if_unwanted()
        if not start:
            yield self._batch(without_results(self.aligned(self.empty)), 0)

    def _batch(self, table: Table, start: int) -> Batch:
        memo.remember(table, is_private=True)  # for repeats, the model and the output
        return Batch(table, self.number, start)


@frozen()
class InMemory(Partition):
    """A table that is already whole is one batch, and a matrix stays a matrix."""

    table: Table

    def read(self) -> Iterator[pl.DataFrame]:
        yield as_frame(self.table)

    def batches(self) -> Iterator[Batch]:
        yield self._batch(self.table, 0)


def without_results(table: Table) -> Table:
    if isinstance(table, np.ndarray):
        return table
    if earlier := [name for name in (ROW, VERDICT, *ADDED_COLUMNS, SITE_KM) if name in table]:
        note(f"The results of an earlier run ({listed(earlier)}) are replaced.")
    return table.drop(earlier)
