"""One date as programs write it, read by the standard library."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any

import polars as pl

from oddrow.columns import zones
from oddrow.columns.date_column import DateColumn

Moment = tuple[float, float]  # as `DateColumn.parse` gives it: the clock, and the instant

_ISO = re.compile(
    r"([1-9]\d{3}-\d\d-\d\d)(?:([T ](?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d{1,6})?)?)"
    r"(Z|[+-]\d\d:\d\d)?)?",
    re.ASCII,
)
_EPOCH, _SECOND = datetime(1970, 1, 1), timedelta(seconds=1)
_ANY_DAY, _YEAR_3000 = "2000-01-01", 32_503_680_000
_STEADY_ZONES = zones.NAIVE, zones.AS_WRITTEN, zones.UTC, "UTC"


def read_moment(column: DateColumn, cell: Any) -> Moment | None:
    """None for any other cell, which is left to the column's own parser."""
    if column.gap_words:
        return None
    if type(cell) in (int, float):
        is_plain = column.epoch and column.zone in (zones.NAIVE, zones.UTC)
        seconds = float(cell) / column.epoch if is_plain and abs(cell) < 2**63 else -1
        return (seconds, seconds) if 0 <= seconds < _YEAR_3000 else None
    if isinstance(cell, datetime) and cell.tzinfo in (None, UTC):
        cell = cell.isoformat(timespec="milliseconds")  # as a column of them is read
    elif type(cell) is date:
        cell = cell.isoformat()
    if not (isinstance(cell, str) and (found := _ISO.fullmatch(cell))):
        return None
    day, clock, offset = found.groups("")
    try:
        written = datetime.fromisoformat(day + clock) - _EPOCH
    except ValueError:
        return None
    is_steady = column.zone in _STEADY_ZONES or column.zone[0] in "+-"
    if (shifts := _shifts(column, _ANY_DAY if is_steady else day, offset)) is None:
        return None
    seconds = written // _SECOND + written.microseconds / 1e6
    return seconds + shifts[0], seconds + shifts[1]


@lru_cache(4096)
def _shifts(column: DateColumn, day: str, offset: str) -> Moment | None:
    """What the parser adds to the written clock, if that is the same all day."""
    ends = [f"{day}T00:00:00", f"{day}T23:59:59"]
    written = [(datetime.fromisoformat(end) - _EPOCH) // _SECOND for end in ends]
    clocks, instants = (
        read - written for read in column.parse(pl.Series([end + offset for end in ends]))
    )
    is_steady = clocks[0] == clocks[1] and instants[0] == instants[1]
    return (float(clocks[0]), float(instants[0])) if is_steady else None
