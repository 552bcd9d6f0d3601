"""A recipe's columns for an input of any size and in any order.

Facts are brought together by entity, through the disk if they are many. The derived columns go
back to the order of the input, into files from which each batch takes its rows.
"""

import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, gettempdir
from typing import Any

import numpy as np
import polars as pl

from oddrow.columns.frames import as_frame
from oddrow.context.carried import Carried, latest_rows
from oddrow.context.deriving import before, first_time, measured, outputs_of, with_derived
from oddrow.context.hashing import NO_KEY
from oddrow.context.recipe import Measure, Recipe, facts_for
from oddrow.context.runs import entity_keys
from oddrow.context.spill import Buckets, Records, taken
from oddrow.files import explaining_failure
from oddrow.frozen import frozen
from oddrow.io.dataset import Dataset
from oddrow.io.partition import Batch, InMemory, Partition
from oddrow.kernels.arrays import Ints
from oddrow.kernels.threads import map_blocks
from oddrow.messages import counted, progress

_AT_ONCE = 2  # buckets, on as many threads
_EARLIER = -1  # in place of a row number


def derived_dataset(
    dataset: Dataset, recipe: Recipe, earlier: Iterable[pl.DataFrame] = ()
) -> tuple[Dataset, Carried]:
    """The input with the derived columns in every batch, and the facts to carry on from."""
    progress("Setting each row among the others in time")
    if dataset.is_held:
        frame = as_frame(dataset.first)
        frame, facts = with_derived(recipe, frame, earlier)
        return replace(dataset, partitions=[InMemory(frame)]), Carried.of(facts)
    with explaining_failure("write", Path(gettempdir())), TemporaryDirectory() as folder:
        groupings = [
            _Grouping(measures, lambda: Path(folder), str(place))
            for place, measures in enumerate(recipe.groupings.values())
        ]
        sizes, start, kept = (
            np.zeros(len(dataset.partitions), np.int64),
            np.inf,
            list[pl.DataFrame](),
        )
        for batch in dataset.batches():
            facts = recipe.facts(as_frame(batch.table))
            for grouping in groupings:
                grouping.add(facts, sizes.sum() + np.arange(facts.height))
            sizes[batch.partition] += facts.height
            start, kept = min(start, first_time(facts)), [latest_rows(pl.concat([*kept, facts]))]
            progress(f"Read the times of {counted(int(sizes.sum()), 'row')}")
        for facts in (before(some, start) for some in earlier):
            kept = [latest_rows(pl.concat([facts, *kept]))]
            for grouping in groupings:
                grouping.add(facts, np.full(facts.height, _EARLIER))
        files = [grouping.derived(int(sizes.sum())) for grouping in groupings]
    partitions: list[Partition] = [
        _WithDerived(**_attributes(one), source=one, columns=_Slice(files, int(end - n), int(n)))
        for one, n, end in zip(dataset.partitions, sizes, sizes.cumsum(), strict=True)
    ]
    return replace(dataset, partitions=partitions), Carried.of(kept[0])


class _Grouping:
    def __init__(self, measures: Sequence[Measure], folder: Callable[[], Path], name: str) -> None:
        self._measures, self._facts = measures, facts_for(measures)
        self._by_entity, self._by_row = (Buckets(folder, name + side) for side in "er")

    def add(self, facts: pl.DataFrame, rows: Ints) -> None:
        keys = entity_keys(facts, self._measures[0].by)
        columns = {name: facts[name].to_numpy() for name in self._facts}
        records = {"hash": keys.view(np.uint64), "row": rows, **columns}
        self._by_entity.add(
            records if keys.all() else taken(records, np.flatnonzero(keys != NO_KEY))
        )

    def derived(self, n_rows: int) -> "_File":
        shift = np.uint64(64 - max(n_rows, 1).bit_length())  # so that buckets are ranges of rows

        def measure(place: slice) -> Records:
            (records,) = together[place]
            facts = pl.DataFrame({name: records[name] for name in self._facts})
            is_new = records["row"] != _EARLIER
            values = measured(self._measures, facts).T[is_new]
            return {"hash": records["row"][is_new].astype(np.uint64) << shift, "values": values}

        buckets = iter(self._by_entity)
        while together := list(islice(buckets, _AT_ONCE)):
            for records in map_blocks(measure, len(together), 1):
                self._by_row.add(records)
        file = _File(outputs_of(self._measures), n_rows)
        for records in (some for some in self._by_row if len(some["hash"])):
            file.write((records["hash"] >> shift).astype(np.int64), records["values"])
        return file


class _File:
    """Some derived columns, row by row. It has no name, so nothing is ever left on the disk."""

    def __init__(self, names: list[str], n_rows: int) -> None:
        self._names, self._row_bytes = names, 4 * len(names)
        self._file, self._lock = TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._file.truncate(n_rows * self._row_bytes)

    def write(self, rows: Ints, values: Any) -> None:
        """The rows between these become zeros."""
        block = np.zeros((np.ptp(rows) + 1, len(self._names)), np.float32)
        block[rows - rows.min()] = values
        self._file.seek(int(rows.min()) * self._row_bytes)
        self._file.write(block.data)

    def read(self, start: int, n_rows: int) -> list[pl.Series]:
        with self._lock:
            self._file.seek(start * self._row_bytes)
            content = self._file.read(n_rows * self._row_bytes)
        values = np.frombuffer(content, np.float32).reshape(n_rows, len(self._names))
        return list(map(pl.Series, self._names, np.ascontiguousarray(values.T)))


@frozen()
class _Slice:
    """One partition's derived columns. A worker is sent them, as it cannot open the files."""

    files: list[_File]
    start: int
    n_rows: int

    def slice(self, start: int, n_rows: int) -> pl.DataFrame:
        return pl.DataFrame(
            [c for file in self.files for c in file.read(self.start + start, n_rows)]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return pl.DataFrame, (self.slice(0, self.n_rows).get_columns(),)


@frozen(kw_only=True)
class _WithDerived(Partition):
    source: Partition
    columns: _Slice

    def read(self) -> Iterator[pl.DataFrame]:
        return self.source.read()

    def batches(self) -> Iterator[Batch]:
        for batch in self.source.batches():
            added = self.columns.slice(batch.start, len(batch.table))
            yield batch._replace(table=as_frame(batch.table).hstack(added))

    def __repr__(self) -> str:
        """By which a folder of parts knows its input."""
        return repr(self.source)


def _attributes(partition: Partition) -> dict[str, Any]:
    return {name: getattr(partition, name) for name in Partition.__dataclass_fields__}
