"""What a database's module supplies, and rows of Python objects as frames."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field
from typing import Any, NamedTuple

import polars as pl

from oddrow.columns.names import unique_names
from oddrow.frozen import frozen
from oddrow.messages import InputError

CONNECT_SECONDS = 8
ONE_SELECT = "oddrow only reads, so give --query one SELECT"
_FIRST_ROWS = 100
_BATCH_CELLS, _BATCH_BYTES = 500_000, 16 << 20


@frozen()
class Rows:
    """At least one frame. A column's type may differ between frames."""

    frames: Iterator[pl.DataFrame]
    # What columns of text stand for. It may grow as the frames are read.
    spelt: dict[str, pl.DataType] = field(default_factory=dict)


class Session(NamedTuple):
    select: Callable[[str], Rows]
    tables: str  # a query for each table or view: its name, and that name quoted


def fetched(cursor: Any, spelt: Mapping[Any, pl.DataType]) -> Rows:
    """From a DB-API cursor that has run its query. `spelt` is by the driver's type codes."""
    if not cursor.description:
        raise InputError(f"the query gives no columns; {ONE_SELECT}")
    names = unique_names(column[0] for column in cursor.description)
    codes = (column[1] for column in cursor.description)
    types = {name: spelt[code] for name, code in zip(names, codes, strict=True) if code in spelt}

    def frames() -> Iterator[pl.DataFrame]:
        yield pl.DataFrame(schema=dict.fromkeys(names, pl.Null))
        n_rows = _FIRST_ROWS
        while rows := cursor.fetchmany(n_rows):
            columns = zip(names, zip(*rows, strict=True), strict=True)
            frame = pl.DataFrame([_column(name, cells, types) for name, cells in columns])
            fitting = len(rows) * _BATCH_BYTES // (int(frame.estimated_size()) + 1)
            n_rows = min(10 * n_rows, fitting, _BATCH_CELLS // len(names)) + 1
            yield frame

    return Rows(frames(), types)


def _column(name: str, cells: Sequence[Any], spelt: dict[str, pl.DataType]) -> pl.Series:
    """In SQLite each cell has a type of its own."""
    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) < 2:
        column = pl.Series(name, cells)
    else:
        texts = [c.hex() if type(c) is bytes else None if c is None else str(c) for c in cells]
        column = pl.Series(name, texts, pl.String)
    if kinds == {int, float}:  # as text, since a later batch may make all of it that
        spelt.setdefault(name, pl.Float64())
    elif column.dtype == pl.String and spelt.get(name, pl.Float64) == pl.Float64:
        spelt[name] = pl.String()
    return column
