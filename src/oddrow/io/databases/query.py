"""A query's rows as a Parquet file. A job reads its rows several times, but a query runs once."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path

import polars as pl

from oddrow.io.databases.session import Rows, Session
from oddrow.io.write.formats import write_parquet
from oddrow.locations import Location, Server
from oddrow.messages import InputError, counted, listed, progress

_DECIMAL_DIGITS = 38


def save_query(
    kind: str, database: Server | Path, shown: Location, query: str | None, file: Path
) -> None:
    connected: Callable[..., AbstractContextManager[Session]]
    connected = import_module(f"oddrow.io.databases.{kind}").connected
    progress(f"Reading {shown}")
    try:
        with connected(database) as session:
            rows = session.select(_only_table(session) if query is None else query)
            batches = list(_set_aside(rows, file, shown))
    except InputError as error:
        cause = str(error).partition("\n")[0].rstrip(".!")
        raise InputError(f"Cannot read {shown}: {cause}.") from None
    schemas = list(map(pl.read_ipc_schema, batches))
    types = {
        name: _common_type({schema[name] for schema in schemas}, rows.spelt.get(name))
        for name in schemas[0]
    }
    for name, spelt in rows.spelt.items():
        if spelt not in (pl.String, pl.Float64):
            types[name] = _lossless_type(name, spelt, batches)

    def frames() -> Iterator[pl.DataFrame]:
        for batch in batches[1:] or batches:
            frame = pl.read_ipc(batch.read_bytes())
            yield pl.DataFrame([_as_type(column, types[column.name]) for column in frame])
            batch.unlink()

    write_parquet(frames(), file)


def _only_table(session: Session) -> str:
    tables = dict(row for frame in session.select(session.tables).frames for row in frame.rows())
    if len(tables) != 1:
        choice = f"the tables {listed(tables)}; choose one with --query 'SELECT * FROM TABLE'"
        raise InputError(f"it has {choice if tables else 'no tables'}")
    return f"SELECT * FROM {tables.popitem()[1]}"


def _set_aside(rows: Rows, file: Path, shown: Location) -> Iterator[Path]:
    """Each batch in a file of its own, since only the last one settles the columns' types."""
    n_rows = 0
    for place, frame in enumerate(rows.frames):
        batch = file.with_suffix(f".{place}.arrow")
        batch.write_bytes(frame.write_ipc(None, compression="lz4").getvalue())
        n_rows += frame.height
        progress(f"Reading {shown}: {counted(n_rows, 'row')}")
        yield batch


def _common_type(types: set[pl.DataType], spelt: pl.DataType | None) -> pl.DataType:
    types = {kind for kind in types if kind != pl.Null}
    if len(types) == 1 and spelt is None:
        return types.pop()
    are_numbers = all(kind.is_numeric() or (kind == pl.String and spelt) for kind in types)
    if not types or not are_numbers or spelt == pl.String:
        return pl.String()
    return pl.Int128() if all(kind.is_integer() for kind in types) else pl.Float64()


def _lossless_type(name: str, kind: pl.DataType, batches: list[Path]) -> pl.DataType:
    """A column stays text if its type cannot hold some cell, such as the date 0000-00-00."""

    def texts() -> Iterator[pl.Series]:
        return (pl.read_ipc(batch, columns=[name]).to_series().cast(pl.String) for batch in batches)

    if kind == pl.Decimal:
        decimals = (text.str.len_bytes() - text.str.find(".", literal=True) - 1 for text in texts())
        scale = max(max(some.drop_nulls().unique(), default=0) for some in decimals)
        if scale > _DECIMAL_DIGITS:
            return pl.String()
        kind = pl.Decimal(_DECIMAL_DIGITS, scale)
    holds_all = all(_as_type(text, kind).null_count() == text.null_count() for text in texts())
    return kind if holds_all else pl.String()


def _as_type(column: pl.Series, kind: pl.DataType) -> pl.Series:
    if column.dtype == pl.Binary and kind == pl.String:
        return column.bin.encode("hex")
    if column.dtype != pl.String or not kind.is_temporal():
        return column.cast(kind, strict=False)
    if isinstance(kind, pl.Datetime):
        pattern = "%F %T%.f%#z" if kind.time_zone else "%F %T%.f"
        return column.str.to_datetime(
            pattern, time_unit="us", time_zone=kind.time_zone, strict=False
        )
    if kind == pl.Date:
        return column.str.to_date("%F", strict=False)
    return column.str.to_time("%T%.f", strict=False)
