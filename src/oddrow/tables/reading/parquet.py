"""Parquet files, as runs of rows."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from oddrow.tables.reading.source import MB, Part, Source, batch_rows

_BATCH_BYTES = 64 * MB  # as stored, for long texts
# Polars maps all of a row group's selected columns, so a huge group is read a few at a time.
_GROUP_BYTES = 256 * MB
_ENTRY_BYTES = 200


@dataclass(frozen=True)
class ParquetRows:
    source: Source
    names: tuple[str, ...]
    rows: range
    batch_rows: int
    columns_at_once: int

    @property
    def size(self) -> int:
        return len(self.rows) * len(self.names)

    def frames(self) -> Iterator[pl.DataFrame]:
        places, step = range(len(self.names)), self.columns_at_once
        with _scanned(self.source) as table:
            for start in self.rows[:: self.batch_rows]:
                rows = table.slice(start, min(self.batch_rows, self.rows.stop - start))
                some = (rows.select(pl.nth(places[j : j + step])).collect() for j in places[::step])
                yield pl.DataFrame([column for frame in some for column in frame])


def cut_parquet(source: Source) -> list[Part]:
    with _scanned(source) as table:
        names = tuple(table.collect_schema())
        source.check_width(len(names))
        rows = range(table.select(pl.len()).collect().item())
    if not rows:
        raise source.without_rows()
    n_bytes = source.unpacked_size()
    batch = min(batch_rows(len(names)), len(rows) * _BATCH_BYTES // n_bytes + 1)
    if source.gzipped or source.piped:
        return [ParquetRows(source, names, rows, batch, len(names))]
    at_once = len(names) * _GROUP_BYTES * _fewest_row_groups(source, len(names)) // n_bytes + 1
    return [ParquetRows(source, names, rows[i : i + batch], batch, at_once) for i in rows[::batch]]


def _fewest_row_groups(source: Source, n_columns: int) -> int:
    """Polars does not tell, but the footer has an entry for each column of each group."""
    with source.open() as file:
        file.seek(-8, io.SEEK_END)
        return max(1, int.from_bytes(file.read(4), "little") // (_ENTRY_BYTES * n_columns))


@contextmanager
def _scanned(source: Source) -> Iterator[pl.LazyFrame]:
    content = source.for_library()
    try:
        yield pl.scan_parquet(content, glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise source.damaged("Parquet") from error
