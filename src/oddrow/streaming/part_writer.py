"""Writing one partition's part, with the types that suit its own cells until all are known."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from pathlib import Path

import polars as pl

from oddrow.files import whole_or_nothing
from oddrow.frozen import frozen
from oddrow.io.partition import Batch, Partition
from oddrow.io.write.added import ADDED_COLUMNS, SCORE, SITE_KM
from oddrow.io.write.formats import write_parquet
from oddrow.streaming.column_types import Types, Typing
from oddrow.streaming.scoring import Output
from oddrow.streaming.summary import ScoreSummary

_TYPES = "oddrow.types"


@frozen()
class Written:
    summary: ScoreSummary
    types: Types | None

    def joined(self, later: "Written") -> "Written":
        types = self.types and later.types and self.types.joined(later.types)
        return Written(self.summary.joined(later.summary), types)


@frozen()
class _Done:
    def joined(self, later: "_Done") -> "_Done":
        return self


def part_name(partition: int) -> str:
    return f"part-{partition:06}.parquet"


@frozen()
class PartWriter:
    folder: Path
    output: Output
    origin: dict[str, str]
    typing: Typing | None  # if the types are still to be found, in partitions of one batch

    def __call__(self, partition: Partition) -> Written:
        if self.typing is None:
            return Written(self._scored(partition, partition.batches()), None)
        (batch,) = partition.batches()
        types = self.typing.of_batch(batch)
        return Written(self.with_types(types.schema)._scored(partition, [batch]), types)

    def with_types(self, types: pl.Schema) -> "PartWriter":
        return replace(self, output=replace(self.output, types=types), typing=None)

    def has_other_types(self, partition: Partition) -> bool:
        return pl.read_parquet_metadata(self._path(partition))[_TYPES] != str(self.output.types)

    def retype(self, partition: Partition) -> _Done:
        """From the input's cells, since a number has lost its spelling. Nothing is scored again."""
        part = pl.scan_parquet(self._path(partition), glob=False)
        added = part.select(pl.selectors.by_name(*ADDED_COLUMNS, SITE_KM, require_all=False))

        def frame(batch: Batch) -> pl.DataFrame:
            own = added.slice(batch.start, len(batch.table)).collect()
            return self.output.cells(batch.table).hstack(own)

        self._write(partition, map(frame, partition.batches()))
        return _Done()

    def _scored(self, partition: Partition, batches: Iterable[Batch]) -> ScoreSummary:
        scoring = self.output.scoring
        if (path := self._path(partition)).exists():
            scores = pl.read_parquet(path, columns=[SCORE], glob=False).to_series().to_numpy()
            done = (
                scoring.check(batch, scores[batch.start : batch.start + len(batch.table)])
                for batch in batches
            )
            return reduce(ScoreSummary.joined, map(scoring.summary, done))
        summaries: list[ScoreSummary] = []

        def frames() -> Iterator[pl.DataFrame]:
            for scored in map(scoring.score, batches):
                scoring.summary(scored).add_to(summaries)
                yield self.output.frame(scored)

        self._write(partition, frames())
        return summaries[0]

    def _write(self, partition: Partition, frames: Iterator[pl.DataFrame]) -> None:
        with whole_or_nothing(self._path(partition), tidy=False) as draft:
            write_parquet(frames, draft, self.origin | {_TYPES: str(self.output.types)})

    def _path(self, partition: Partition) -> Path:
        return self.folder / part_name(partition.number)
