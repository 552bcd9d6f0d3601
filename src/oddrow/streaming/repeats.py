"""The pass that looks for repeats. Batches are hashed where they are read, and searched here."""

from collections.abc import Iterator
from functools import reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np

from oddrow.columns.plan import Plan
from oddrow.context.repeats.rule import Repeat
from oddrow.context.repeats.search import Marked, Repeats, search
from oddrow.frozen import frozen
from oddrow.io.dataset import Dataset
from oddrow.io.partition import Batch, Partition
from oddrow.kernels.arrays import Ints
from oddrow.messages import counted, progress
from oddrow.streaming.column_types import Types, Typing
from oddrow.streaming.runner import Runner, locally, overlapped

_DOING = "Looking for repeats"
_CELLS_AT_ONCE = 40_000_000  # whose marks come back from a cluster together


class Searched(NamedTuple):
    repeats: Repeats
    starts: Ints  # the place of each partition's first row
    types: Types | None


@frozen()
class _Marks:
    batches: list[tuple[int, Marked]]  # with their partitions
    types: list[Types]

    def joined(self, later: "_Marks") -> "_Marks":
        return _Marks(self.batches + later.batches, self.types + later.types)


@frozen()
class Marking:
    plan: Plan
    rules: list[Repeat]
    typing: Typing | None  # for an output with types, which would else take a pass of its own

    def __call__(self, partition: Partition) -> _Marks:
        return reduce(_Marks.joined, map(self.of_batch, partition.batches()))

    def of_batch(self, batch: Batch) -> _Marks:
        types = [] if self.typing is None else [self.typing.of_batch(batch)]
        return _Marks([(batch.partition, Marked.of(batch.table, self.plan, self.rules))], types)


def find_repeats(
    dataset: Dataset, marking: Marking, run: Runner, training: bool, clean: bool
) -> Searched:
    sizes, types = np.zeros(len(dataset.partitions), np.int64), list[Types]()

    def marked() -> Iterator[Marked]:
        for marks in _marks(dataset, marking, run):
            types[:] = [reduce(Types.joined, types + marks.types)] if marks.types else []
            for partition, batch in marks.batches:
                sizes[partition] += batch.n_rows
                yield batch
            progress(f"{_DOING} in {counted(int(sizes.sum()), 'row')}")

    repeats = search(marking.rules, marked(), training, clean)
    return Searched(repeats, sizes.cumsum() - sizes, types[0] if types else None)


def _marks(dataset: Dataset, marking: Marking, run: Runner) -> Iterator[_Marks]:
    """In the input's order, and never of more rows at once than memory holds."""
    ends = np.cumsum([partition.n_cells for partition in dataset.partitions])
    turns = np.zeros_like(ends) if run is locally else ends // _CELLS_AT_ONCE
    for _, group in groupby(dataset.partitions, lambda partition: turns[partition.number]):
        partitions = list(group)
        if run is locally or partitions[0].n_cells > _CELLS_AT_ONCE:
            batches = (batch for partition in partitions for batch in partition.batches())
            yield from (map if dataset.is_held else overlapped)(marking.of_batch, batches)
        else:
            yield run(marking, partitions, _DOING)
