"""One type for each column of an output, which suits the cells of every batch.

A word in the last row makes a column text, as it would in the first. So text files are read once
more before they are written with types, unless parts can be mended afterwards.
"""

from dataclasses import replace
from functools import reduce

import polars as pl

from oddrow.columns.frames import as_frame
from oddrow.frozen import frozen
from oddrow.io.dataset import Dataset
from oddrow.io.partition import Batch, Partition
from oddrow.io.write.numbers import TEXT, Spelling, read_column
from oddrow.streaming.runner import Runner


def column_types(dataset: Dataset, typing: "Typing", run: Runner) -> pl.Schema:
    firsts = [partition for partition in dataset.partitions if not partition.continues]
    others = [partition for partition in dataset.partitions if partition.continues]
    found = run(typing, firsts, "Checking column types")
    texts = frozenset(name for name, spelling in found.spellings.items() if spelling == TEXT)
    if others and len(texts) < len(found.spellings):
        found = found.joined(run(replace(typing, texts=texts), others, "Checking column types"))
    return found.schema


@frozen()
class Types:
    declared: pl.DataFrame  # no rows; Null where the cells are text
    spellings: dict[str, Spelling]  # of the cells that are text

    def joined(self, later: "Types") -> "Types":
        declared = pl.concat([self.declared, later.declared], how="diagonal_relaxed")
        spellings = self.spellings | {
            name: self.spellings.get(name, Spelling()).joined(spelling)
            for name, spelling in later.spellings.items()
        }
        return Types(declared, spellings)

    @property
    def schema(self) -> pl.Schema:
        read = {name: one.dtype for name, one in self.spellings.items() if one != Spelling()}
        both = pl.concat([self.declared, pl.DataFrame(schema=read)], how="diagonal_relaxed")
        return both.cast({pl.Null: pl.String}).schema


@frozen()
class Typing:
    decimal_commas: dict[str, bool]
    texts: frozenset[str] = frozenset()  # columns that are already known to stay text

    def __call__(self, partition: Partition) -> Types:
        return reduce(Types.joined, map(self.of_batch, partition.batches()))

    def of_batch(self, batch: Batch) -> Types:
        frame = as_frame(batch.table)
        spellings = {
            column.name: read_column(frame, column.name, self.decimal_commas.get(column.name))[0]
            for column in frame
            if column.dtype == pl.String and column.name not in self.texts
        }
        declared = {name: pl.Null if k == pl.String else k for name, k in frame.schema.items()}
        return Types(pl.DataFrame(schema=declared), spellings)
