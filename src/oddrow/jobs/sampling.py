"""The rows to fit on: the whole table or, if it is too large to hold, a sample of each class."""

from collections import Counter
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.columns.frames import as_frame
from oddrow.columns.plan import id_columns
from oddrow.frozen import frozen
from oddrow.io.dataset import Dataset
from oddrow.io.partition import Batch, Partition
from oddrow.jobs.reservoir import Reservoir, lots_of
from oddrow.jobs.roles import ColumnRoles
from oddrow.kernels.arrays import Floats, Ints
from oddrow.messages import counted, gathering_notes, listed, note
from oddrow.review.verdicts import Verdicts
from oddrow.streaming.runner import Runner
from oddrow.streaming.top_k import TopK

MOST_ROWS, MOST_ANOMALIES = 200_000, 10_000
_MOST_CELLS, _MOST_BYTES = 5_000_000, 100_000_000
_MOST_SPELLINGS = 100_000
_NORMAL, _ANOMALY, _UNKNOWN, _REVIEWED = range(4)


class TrainingSample(NamedTuple):
    frame: pl.DataFrame
    labels: Floats
    rows: Ints  # their places in the input; copies in a sample share the place of the first
    weights: Floats | None  # how many rows of the input each stands for; None if all are here
    starts: Ints  # of the partitions, and last, the number of input rows
    is_held: bool = False  # whether it is the input itself, as one batch

    @classmethod
    def of(
        cls, dataset: Dataset, roles: ColumnRoles, verdicts: Verdicts, run: Runner
    ) -> "TrainingSample":
        if dataset.is_small:  # the model must not depend on where its output goes
            frame, heights = dataset.whole()
            starts = np.cumsum([0, *heights])
            labels = roles.checked_labels(frame)
            return cls(frame, labels, np.arange(frame.height), None, starts, dataset.is_held)
        sample = _sampled(dataset, roles, verdicts, run)
        picks = reduce(lambda a, b: a.joined(b, 0), (one.drawn() for one in sample.classes))
        picks = picks.take(np.argsort(picks.rows))
        starts = np.cumsum([0, *(sample.partition_rows[one.number] for one in dataset.partitions)])
        frame, is_whole = as_frame(picks.table), len(picks.rows) == starts[-1]
        if not is_whole:
            note(f"Fitted on a sample of {frame.height:,} of the {counted(starts[-1], 'row')}.")
        unseen = [
            name for name, count in sample.filled.items() if count and not frame[name].count()
        ]
        if unseen := [name for name in unseen if name not in roles.left_out]:
            values = counted(sum(sample.filled[name] for name in unseen), "value")
            note(
                f"Left out {listed(unseen)}: empty in the sample, but with {values} in other rows."
            )
        labels = roles.checked_labels(frame, sample.spellings)
        return cls(frame, labels, picks.rows, None if is_whole else picks.values, starts)


@frozen()
class _Sample:
    classes: list[Reservoir]
    partition_rows: Counter[int]
    spellings: list[str]  # of the labels, sampled or not
    filled: Counter[str]  # the cells of each column that are not empty

    def joined(self, later: "_Sample") -> "_Sample":
        offset = self.partition_rows.total()
        return _Sample(
            [a.joined(b, offset) for a, b in zip(self.classes, later.classes, strict=True)],
            self.partition_rows + later.partition_rows,
            sorted({*self.spellings, *later.spellings})[:_MOST_SPELLINGS],
            self.filled + later.filled,
        )

    def pruned(self) -> "_Sample":
        return replace(self, classes=[one.pruned(one.size) for one in self.classes])


@frozen()
class _Sampler:
    roles: ColumnRoles
    verdicts: Verdicts  # their rows are a class of their own, and so are all kept
    ids: list[str]
    size: int  # for each class but the anomalies
    passed_on: float  # the share of its rows that a batch may keep
    exempt: Floats

    def __call__(self, partition: Partition) -> _Sample:
        return reduce(_Sample.joined, map(self._of_batch, partition.batches()))

    def _of_batch(self, batch: Batch) -> _Sample:
        frame = as_frame(batch.table)
        kinds = np.nan_to_num(self.roles.labels(frame), nan=_UNKNOWN)
        kinds[self.verdicts.candidates(frame, self.ids)] = _REVIEWED
        rows = TopK(frame, np.arange(frame.height), lots_of(frame), np.ones(frame.height))
        most, classes = max(int(self.passed_on * frame.height), MOST_ANOMALIES), []
        for kind in (_NORMAL, _ANOMALY, _UNKNOWN, _REVIEWED):
            size = MOST_ANOMALIES if kind == _ANOMALY else self.size
            own = rows if (kinds == kind).all() else rows.take(np.flatnonzero(kinds == kind))
            classes.append(Reservoir.of(own, size, self.exempt, min(most, size)))
        n_rows = Counter({batch.partition: frame.height})
        filled = Counter({column.name: column.count() for column in frame})
        return _Sample(classes, n_rows, self.roles.spellings(frame), filled)


def _sampled(dataset: Dataset, roles: ColumnRoles, verdicts: Verdicts, run: Runner) -> _Sample:
    with gathering_notes():
        ids = id_columns(roles.plan(as_frame(dataset.first))) if verdicts.sheets else []
    n_cells, width = max(dataset.n_cells, 1), len(dataset.partitions[0].names)
    # The sizes are estimated from the first rows; a power of 2 keeps their order from mattering.
    within_bytes = 2 ** int(np.log2(1 + _MOST_BYTES * n_cells / max(dataset.n_bytes, 1)))
    size = int(np.clip(min(_MOST_CELLS, within_bytes) // width, MOST_ANOMALIES, MOST_ROWS))
    # A batch passes on little more than its share, so that few rows travel in a cluster.
    sampler = _Sampler(roles, verdicts, ids, size, 4 * size * width / n_cells, np.empty(0))
    sample = run(sampler, dataset.partitions, "Sampling").pruned()
    if all(one.is_complete for one in sample.classes):
        return sample
    common = np.concatenate([one.common for one in sample.classes])
    sampler = replace(sampler, passed_on=1, exempt=common)
    return run(sampler, dataset.partitions, "Counting copies").pruned()
