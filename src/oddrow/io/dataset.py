"""The input: one table in memory, or partitions of files that are read when they are needed."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from oddrow.columns.frames import Table, as_frame, as_table
from oddrow.columns.options import ReadOptions
from oddrow.frozen import frozen
from oddrow.io.partition import Batch, InMemory, Partition, without_results
from oddrow.io.read.fetching import Fetched
from oddrow.io.read.files import partitions_of
from oddrow.kernels.threads import map_blocks
from oddrow.locations import Location, origin
from oddrow.messages import InputError, gathering_notes, note, progress

MOST_CELLS_HELD = 25_000_000
MOST_BYTES_HELD = 300_000_000


@frozen()
class Dataset:
    partitions: list[Partition]
    named: tuple[Location, ...] = ()  # files, folders and patterns, as the user gave them
    files: tuple[Location, ...] = ()
    fetched: Fetched | None = None  # which keeps the copies that the partitions read

    @classmethod
    def open(cls, data: Any, options: ReadOptions, hold: bool | None = None) -> "Dataset":
        """Files are read whole if `hold` says so, and by default if they are small."""
        if not (named := paths_in(data)):
            if options.query is not None:
                raise InputError("query is for a database; give its URL or file as the data.")
            table = without_results(as_table(data))
            return cls([InMemory(table.copy() if isinstance(table, np.ndarray) else table)])
        with ExitStack() as cleanup:
            fetched = cleanup.enter_context(closing(Fetched()))
            fetched.fetch(named, options.query)
            partitions = partitions_of(fetched.files, options, fetched.named, fetched.origins)
            dataset = cls(partitions, named, tuple(map(fetched.origin, fetched.files)))
            if not (dataset.is_small if hold is None else hold):
                cleanup.pop_all()
                return replace(dataset, fetched=fetched)
            progress(f"Reading {dataset.title}")
            return replace(dataset, partitions=[InMemory(dataset.whole()[0])])

    def batches(self) -> Iterator[Batch]:
        return (batch for partition in self.partitions for batch in partition.batches())

    def whole(self) -> tuple[pl.DataFrame, list[int]]:
        """All rows, and how many of them each partition has."""

        def read(place: slice) -> tuple[list[pl.DataFrame], list[str]]:
            with gathering_notes() as notes:
                return [as_frame(one.table) for one in self.partitions[place][0].batches()], notes

        frames, notes = zip(*map_blocks(read, len(self.partitions), 1), strict=True)
        for text in chain.from_iterable(notes):
            note(text)
        whole = pl.concat(chain.from_iterable(frames), how="diagonal_relaxed")
        return whole, [sum(map(len, own)) for own in frames]

    @property
    def n_cells(self) -> int:
        """Of what has still to be read, as are the bytes."""
        return sum(partition.n_cells for partition in self.partitions)

    @property
    def n_bytes(self) -> int:
        return sum(partition.n_bytes for partition in self.partitions)

    @property
    def is_small(self) -> bool:
        return self.n_cells <= MOST_CELLS_HELD and self.n_bytes <= MOST_BYTES_HELD

    @property
    def is_held(self) -> bool:
        return isinstance(self.partitions[0], InMemory)

    @property
    def least_shape(self) -> tuple[int, ...]:
        """Rows and columns; before the files are read, on the low side."""
        width = len(self.partitions[0].names)
        return self.first.shape if self.is_held else (self.n_cells // (2 * width), width)

    @property
    def first(self) -> Table:
        """The first batch that has rows, which is all of a table that is held."""
        with gathering_notes():  # a full pass will give them
            tables = (batch.table for batch in self.batches())
            return top if len(top := next(tables)) else next(filter(len, tables), top)

    @property
    def title(self) -> str:
        if not self.named:
            return "a table"
        others = " and the other files" if len(self.named) > 1 else ""
        return self.named[0].name + others

    @contextmanager
    def naming(self) -> Iterator[None]:
        """Start a refusal with the name of the input, unless it names one of its files."""
        try:
            yield
        except InputError as error:
            if not self.named or any(file.name in str(error) for file in self.files):
                raise
            first, space, rest = str(error).partition(" ")
            if first in ("The", "There", "All", "No"):
                first = first.lower()
            where = str(self.named[0]) + self.title.removeprefix(self.named[0].name)
            raise InputError(f"{where}: {first}{space}{rest}") from error


def paths_in(data: Any) -> tuple[Location, ...]:
    items = data if isinstance(data, list | tuple) else [data]
    return tuple(map(origin, items)) if all(isinstance(i, str | os.PathLike) for i in items) else ()
