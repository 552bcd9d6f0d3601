"""Parquet files, as runs of row groups. PyArrow reads them, since Polars panics at damage."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, groupby
from typing import Any

import numpy as np
import polars as pl

from oddrow.columns.arrow import from_arrow
from oddrow.frozen import frozen
from oddrow.io.partition import Partition
from oddrow.io.read.source import MB, Source, batch_rows
from oddrow.messages import InputError

_BATCH_BYTES = 64 * MB  # for long texts


@frozen()
class RowGroups(Partition):
    source: Source
    groups: tuple[int, ...]
    batch_rows: int

    def read(self) -> Iterator[pl.DataFrame]:
        n_cells = 0
        with _opened(self.source) as file:
            for batch in file.iter_batches(self.batch_rows, self.groups):
                self.source.check_unchanged()
                batch.validate(full=True)  # Polars takes on trust that text is UTF-8
                n_cells += batch.num_rows * batch.num_columns
                yield from_arrow(batch, _intervals(file))
        if n_cells != self.n_cells:
            raise self.source.damaged("Parquet")


def cut_parquet(source: Source) -> list[Partition]:
    import pyarrow

    with _opened(source) as file:
        source.check_width(len(file.schema_arrow))
        _check_text(file.schema_arrow)
        empty = from_arrow(pyarrow.Table.from_batches([], file.schema_arrow), _intervals(file))
        groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
        heights = np.array([group.num_rows for group in groups], np.float64)
        sizes = np.array([group.total_byte_size for group in groups], np.float64)
    if (heights < 0).any() or (sizes < 0).any():
        raise source.damaged("Parquet")
    if not heights.sum() * empty.width:
        raise source.without_rows()
    batch = min(batch_rows(empty.width), int(heights.sum() * _BATCH_BYTES / (sizes.sum() + 1)) + 1)
    # Groups go together while their rows start in the same batch.
    turns = (heights.cumsum() - heights) // batch * source.can_seek
    runs = [list(run) for _, run in groupby(range(len(groups)), lambda group: turns[group])]
    whole = RowGroups(source, (), batch, names=tuple(empty.columns), types=tuple(empty.dtypes))
    return [
        replace(
            whole,
            groups=tuple(run),
            n_cells=int(heights[run].sum()) * empty.width,
            n_bytes=int(sizes[run].sum()),
        )
        for run in runs
    ]


def _check_text(fields: Iterable[Any]) -> None:
    """Raise a UnicodeError where Polars would panic."""
    for field in fields:
        b" ".join([field.name.encode(), *chain(*(field.metadata or {}).items())]).decode()
        _check_text(map(field.type.field, range(field.type.num_fields)))


def _intervals(file: Any) -> list[str]:
    """The columns of that type, which PyArrow gives as bytes."""
    binary = [one for one in file.schema_arrow if str(one.type) == "fixed_size_binary[12]"]
    return [c.path for c in file.schema if c.converted_type == "INTERVAL"] if binary else []


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    import pyarrow.parquet

    source.check_unchanged()
    content = source.path if source.can_seek else io.BytesIO(source.whole())
    try:
        # Nanoseconds, the default for INT96, reach only from 1677 to 2262.
        options = {"coerce_int96_timestamp_unit": "us", "buffer_size": MB, "pre_buffer": False}
        with pyarrow.parquet.ParquetFile(
            content, page_checksum_verification=True, **options
        ) as file:
            yield file
    except InputError as error:
        raise error if str(source) in str(error) else InputError(f"{source}: {error}") from None
    except (pyarrow.ArrowException, OSError, ValueError, pl.exceptions.PolarsError) as error:
        raise source.damaged("Parquet") from error
