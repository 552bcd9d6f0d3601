"""Time zones: the clock by which a column's hours are judged, and the instants that it holds."""

import re
from math import nan

import numpy as np
import polars as pl

from oddrow.columns import cells
from oddrow.kernels.arrays import Floats

# A zone is a name such as Europe/Paris, an offset such as +05:30, or one of these.
NAIVE = ""  # the cells give none
AS_WRITTEN = "local"  # they come from many zones, and each keeps its own clock
UTC = "+00:00"

_OFFSET = r"(?i):[0-9]{2}(?:[.,][0-9]+)?\s*(?:[ap]m\s*)?(z|(?:utc|gmt)?\s*[+-][0-9:]{2,5}|utc|gmt)"
_AFTER_OFFSET = r"(?:\s+[a-z]{3,4}|\s+\(.*\)|\s+[0-9]{4})?\]?\s*$"
_ISO_OFFSET = r":[0-9]{2}(?:\.[0-9]+)?[+-][0-9]{2}:[0-9]{2}$"
_HOUR = 3600


def offsets(column: pl.Series) -> Floats:
    """The seconds by which each cell's clock is ahead of UTC; NaN if it does not say."""
    if getattr(column.dtype, "time_zone", None):
        column = cells.within_calendar(column)
        ahead = column.dt.base_utc_offset() + column.dt.dst_offset()
        return ahead.dt.total_seconds().cast(pl.Float64).to_numpy()
    if column.dtype.is_temporal() or column.dtype.is_numeric():
        return np.full(len(column), nan)
    if (text := cells.as_text(column)).str.ends_with("Z").all():
        return np.zeros(len(column))
    written = text.str.tail(len("+00:00"))
    # Extracting takes many times as long as matching.
    if len(others := (~text.str.contains(_ISO_OFFSET)).arg_true()):
        rest = text.gather(others)
        found = rest.str.extract(_OFFSET + _AFTER_OFFSET).set(rest.str.ends_with("Z"), "z")
        written.scatter(others, found)
    return cells.by_spelling(written, lambda some: pl.Series(map(_seconds, some), dtype=pl.Float64))


def zone_of(sample: pl.Series) -> str:
    if name := getattr(sample.dtype, "time_zone", None):
        return str(name)
    if sample.dtype != pl.String or not any(re.search(_OFFSET, one) for one in sample.head(50)):
        return NAIVE
    found = offsets(sample)
    if 2 * len(found := found[~np.isnan(found)]) <= len(sample):
        return NAIVE
    usual = np.quantile(found, 0.5, method="lower")
    is_british = (found == 0).any() and (found == _HOUR).any()  # where summer time leaves UTC
    if is_british or not np.isin(found - usual, (-_HOUR, 0, _HOUR)).all():
        return AS_WRITTEN
    return "{}{:02}:{:02}".format("-" if usual < 0 else "+", *divmod(int(abs(usual)) // 60, 60))


def in_zone(clock: Floats, ahead: Floats, zone: str) -> tuple[Floats, Floats]:
    """The zone's clock and the instant, in seconds. A cell without an offset is in the zone."""
    if zone == AS_WRITTEN:
        return clock, clock - np.nan_to_num(ahead)
    if zone[0] in "+-":
        usual = _seconds(zone)
        instants = clock - np.where(np.isnan(ahead), usual, ahead)
        # An offset does not tell when summer time starts, so a clock an hour off is believed.
        is_summer = (np.abs(ahead - usual) == _HOUR) & (ahead * usual != 0)
        return np.where(is_summer, clock, instants + usual), instants
    instants = clock - ahead
    if (is_naive := np.isnan(ahead) & ~np.isnan(clock)).any():
        naive = clock[is_naive]
        instants[is_naive] = naive - _ahead_at(naive - _ahead_at(naive, zone), zone)
    return np.where(is_naive, clock, instants + _ahead_at(instants, zone)), instants


def is_known(zone: str) -> bool:
    try:
        if zone not in (NAIVE, AS_WRITTEN) and not re.fullmatch(r"[+-]\d\d:\d\d", zone):
            _ahead_at(np.zeros(1), zone)
    except pl.exceptions.PolarsError:
        return False
    return True


def _ahead_at(instants: Floats, zone: str) -> Floats:
    milliseconds = np.clip(np.nan_to_num(instants), -6e10, 2.5e11).astype(np.int64) * 1000
    return offsets(
        pl.Series(milliseconds).cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(zone)
    )


def _seconds(offset: str) -> float:
    if not (found := re.search(r"([+-])([0-9]{2}):?([0-9]{2})?$", offset)):
        return 0.0 if offset.isalpha() else nan
    return float(f"{found[1]}1") * (_HOUR * int(found[2]) + 60 * int(found[3] or 0))
