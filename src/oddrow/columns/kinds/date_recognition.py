"""Recognising columns of dates and times of day, in text or in numbers."""

import re
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter

import numpy as np
import polars as pl

from oddrow.columns import dates, hints, zones
from oddrow.columns.date_column import EPOCH_UNITS, DateColumn
from oddrow.columns.fields import Field
from oddrow.columns.kinds.date import DateGap, DatePart, DateSpan
from oddrow.columns.locale import SWAPPABLE
from oddrow.columns.raw import RawColumn, Reading, described
from oddrow.kernels.arrays import Floats

# Two short numbers apart, one beside a word that may be a month, or a day's digits run together.
_LIKE_ONE = re.compile(
    r"(?s)^(?![0-9a-fA-F-]{32})"  # but no hash or UUID
    r"(?:.*?(?<!\d)\d{1,4}\D{1,20}\d{1,4}(?:\D|$)|\W*\d{5,}|\D{3,20}\W\d\d?\D{0,3}$|\d\d?\D{3,15}$)"
)
_EXCEL_2000, _EXCEL_2040 = 36_526, 51_136


def recognise(raw: RawColumn) -> Reading | None:
    if (found := _from_numbers(raw) or _from_text(raw)) is None:
        return None
    column, fitting = found
    if (spec := raw.locale.date_format(raw.name, fitting)) is None:
        return Reading("unused", SWAPPABLE, note=f"Left out {raw.name!r}, which holds {SWAPPABLE}.")
    column = replace(column, format=spec)
    seconds = column.seconds(raw.frame)
    known = seconds[~np.isnan(seconds)]
    if not len(known):
        return Reading("unused", "no cell is a date in the order given")
    fields: list[Field] = []
    if is_dated := spec != dates.TIME_ONLY and not column.year:
        fields.append(span := DateSpan.of(column, known))
        known = known[(known >= span.first) & (known <= span.last)]
    first, middle, last = np.percentile(known, [1, 50, 99])
    days = (last - first) / dates.DAY
    # A cycle counts only once training has been round it about twice.
    covered = {
        "weekday": days >= 13 and is_dated,
        "hour": (days >= 1.9 or spec == dates.TIME_ONLY) and _has_times(known),
        "month": days >= 700,
    }
    cycles = [cycle for cycle, is_covered in covered.items() if is_covered]
    fields += [DatePart(column, cycle) for cycle in cycles or ["presence"]]
    detail = described(
        {dates.DAY_FIRST: "day first", dates.MONTH_FIRST: "month first"}.get(spec, ""),
        f"{EPOCH_UNITS[column.epoch]} since 1970" if column.epoch else "",
        *cycles,
        gaps=int(np.isnan(seconds).sum()),
    )
    is_guess = column.epoch and not (raw.is_asked or hints.may_name_moment(raw.name))
    note = raw.doubt("as times since 1970", "amounts", "number") if is_guess else ""
    return Reading("date", detail, tuple(fields), note, float(middle) if is_dated else None)


def _has_times(seconds: Floats) -> bool:
    return any(np.ptp(some % dates.DAY) > 0 for some in (seconds[:100], seconds))


def gaps_between(readings: list[Reading]) -> list[Field]:
    """In order of time, so that they do not depend on the order of the columns."""
    dated = sorted(
        (r for r in readings if r.typical_day is not None), key=attrgetter("typical_day")
    )
    columns = [part.column for one in dated if isinstance(part := one.fields[-1], DatePart)]
    return [DateGap(start, end) for start, end in pairwise(columns)]


def _from_text(raw: RawColumn) -> tuple[DateColumn, list[str]] | None:
    """The column, and the formats that fit it. A frame's own dates and times count as well."""
    if raw.dtype.is_numeric() or (raw.notation and not raw.notation.unit and not raw.is_asked):
        return None
    column = DateColumn(raw.name, dates.ISO, raw.gap_words)
    if raw.dtype in (pl.Date, pl.Datetime, pl.Time):
        spec = dates.TIME_ONLY if raw.dtype == pl.Time else dates.ISO
        return replace(column, zone=zones.zone_of(raw.series)), [spec]
    if not raw.may_match(_LIKE_ONE):
        return None
    column, formats, n_read = column.spelt_as(raw.filled)
    if not raw.is_most(n_read):
        return None
    zone = zones.NAIVE if formats == [dates.TIME_ONLY] else zones.zone_of(raw.filled)
    return replace(column, zone=zone), formats


def _from_numbers(raw: RawColumn) -> tuple[DateColumn, list[str]] | None:
    if not len(raw.numbers) or raw.numbers.max() < dates.SERIALS.start:
        return None
    if raw.dtype == pl.Duration or (hints.names_code(raw.name) and not raw.is_asked):
        return None
    column = DateColumn(raw.name, dates.ISO, raw.gap_words)
    if raw.are_whole and (width := len(f"{raw.shape.quantile(0.5):.0f}")) in (8, 12, 14):
        packed = replace(column, is_stamp=width > 8)  # 20260325, or 20260325140500
        is_read = ~np.isnan(packed.parse(raw.filled)[0])
        is_named = raw.is_asked or hints.may_name_moment(raw.name)
        if is_read.mean() >= (0.8 if is_named else 0.99) and not hints.may_name_code(raw.name):
            return packed, [dates.ISO]
    if _are_excel_days(raw):
        return column, [dates.ISO]
    if unit := next((unit for unit in EPOCH_UNITS if _are_epoch_times(raw, unit)), 0):
        return replace(column, epoch=unit, zone=zones.UTC), [dates.ISO]
    return None


def _are_excel_days(raw: RawColumn) -> bool:
    """The values rarely tell them from salaries, so the name has to agree."""
    low, high = raw.shape.quantile(0.025), raw.shape.quantile(0.975)
    if not dates.SERIALS.start <= low <= high < dates.SERIALS.stop:
        return False
    if raw.is_asked or hints.names_date(raw.name):
        return True
    is_named = hints.may_name_moment(raw.name) and not raw.name.lower().startswith("value")
    is_alike = low >= _EXCEL_2000 and high < _EXCEL_2040 and not raw.shape.is_round
    return is_named and is_alike and raw.shape.is_even


def _are_epoch_times(raw: RawColumn, unit: int) -> bool:
    """Amounts of this size vary far more than a few years' seconds do."""
    first, last = (1970 + raw.shape.quantile(share) / unit / dates.YEAR for share in (0.05, 0.95))
    if raw.is_asked:
        return last < 2200
    if hints.may_name_moment(raw.name) and not hints.names_duration(raw.name):
        is_amount = hints.names_measure(raw.name) and last - first > 6
        return 1990 <= first <= last < 2060 and not is_amount
    if hints.names_measure(raw.name) or hints.may_name_code(raw.name) or raw.shape.is_lumpy:
        return False
    return first >= 2010 and last < 2036 and 1e-5 < last - first < 6
