"""Dates and times of day, in their common spellings."""

import numpy as np
import polars as pl

from oddrow.kernels.arrays import Floats
from oddrow.tables.cells import folded

DAY = 86_400.0
TIME_ONLY = "time"
ISO = "%Y %m %d"
# Matched after separators have become spaces. %y comes first, as %Y also accepts two digits.
_FORMATS = (
    *(f"{day} {year}" for year in ("%y", "%Y") for day in ("%d %m", "%m %d", "%d %B", "%B %d")),
    "%Y%m%d",
)
_CLOCK = (
    r"(?:^|[\st,]+)(?P<hour>\d{1,2})(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r"|\.(?P<dot_minute>[0-5]\d)\.(?P<dot_second>[0-5]\d))"
    r"\s*(?P<half>[ap]m)?\s*(?:z|utc|gmt|[+-]\d\d:?\d\d)?$"
)
_DATE = r"\d{1,4}[\s./-]+\w+[\s.,/-]+\d{1,4}|[a-z]+\.? \d{1,2},? \d{2,4}|(?:19|20)\d{6}"


def fitting_formats(text: pl.Series) -> tuple[list[str], int]:
    """The formats that read the most cells, and how many that is."""
    cells = folded(text)
    if not cells.str.contains(rf"^(?:{_DATE})|^{_CLOCK}").any():
        return [], 0
    counts = {}
    for spec in (ISO, TIME_ONLY, *_FORMATS):
        counts[spec] = _seconds(text, spec).count()
        if counts[spec] == len(text) and spec in (ISO, TIME_ONLY):  # these have no rival
            break
    most = max(counts.values())
    best = [spec for spec, count in counts.items() if count == most]
    # Only day against month is a tie that matters.
    return [spec for spec in best if sorted(spec) == sorted(best[0]) and spec != ISO] or [ISO], most


def read_seconds(column: pl.Series, preferred: str) -> Floats:
    """Local clock time in seconds since 1970, or since midnight; NaN where there is none."""
    if column.dtype == pl.Time:
        return (column.to_physical() / 1e9).to_numpy()
    if column.dtype in (pl.Date, pl.Datetime):
        local = column.dt.replace_time_zone(None) if column.dtype == pl.Datetime else column
        return (local.dt.epoch("ms") / 1e3).to_numpy()
    text = column.cast(pl.String)
    spellings = text.unique()
    seconds = _seconds(spellings, preferred)
    if seconds.has_nulls():  # this file may spell its dates in another way, or in several
        formats, most = fitting_formats(spellings)
        if most > seconds.count():
            seconds = _seconds(spellings, formats[0]).fill_null(seconds)
        seconds = seconds.fill_null(_seconds(spellings, ISO))
    return np.asarray(text.replace_strict(spellings, seconds, default=None), np.float64)


def _seconds(text: pl.Series, spec: str) -> pl.Series:
    cell = pl.col("cell")
    day = cell if spec == TIME_ONLY else cell.str.extract(rf"^({_DATE})(?:$|[\st,])")
    rest = cell if spec == TIME_ONLY else cell.str.strip_prefix(day)
    clock = rest.str.extract_groups("^" + _CLOCK).struct

    def part(*names: str) -> pl.Expr:
        return pl.coalesce(clock.field(name) for name in names).cast(pl.Float64, strict=False)

    hour = pl.when(clock.field("half").is_null()).then(part("hour"))
    hours = hour.otherwise(part("hour") % 12 + 12 * (clock.field("half") == "pm"))
    minutes = 60 * hours + part("minute", "dot_minute")
    seconds: pl.Expr = pl.when(hours <= 24).then(
        60 * minutes + part("second", "dot_second").fill_null(0)
    )
    if spec != TIME_ONLY:
        date = day.str.replace_all(r"[\s.,/-]+", " ").str.to_date(spec, strict=False)
        midnight = pl.when(date.dt.year() >= 1000).then(date.dt.epoch("s"))
        seconds = midnight + pl.when(rest == "").then(0.0).otherwise(seconds)
    return folded(text).to_frame("cell").select(seconds.cast(pl.Float64)).to_series()
