"""Parquet files, as runs of rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from oddrow.tables.source import Part, Source, batch_rows


@dataclass(frozen=True)
class ParquetRows:
    source: Source
    names: tuple[str, ...]
    rows: range

    @property
    def size(self) -> int:
        return len(self.rows) * len(self.names)

    def frames(self) -> Iterator[pl.DataFrame]:
        step = batch_rows(len(self.names))
        with _scanned(self.source) as table:
            for start in self.rows[::step]:
                yield table.slice(start, min(step, self.rows.stop - start)).collect()


def cut_parquet(source: Source) -> list[Part]:
    with _scanned(source) as table:
        names = tuple(table.collect_schema())
        source.check_width(len(names))
        rows = range(table.select(pl.len()).collect().item())
    if not rows:
        raise source.without_rows()
    step = len(rows) if source.gzipped else batch_rows(len(names))
    return [ParquetRows(source, names, rows[start : start + step]) for start in rows[::step]]


@contextmanager
def _scanned(source: Source) -> Iterator[pl.LazyFrame]:
    content = source.for_library()
    try:
        yield pl.scan_parquet(content, glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise source.damaged("Parquet") from error
