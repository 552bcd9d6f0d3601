"""Dates and times of day, in their common spellings. A cell is read alone, given its format."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from functools import lru_cache
from math import isnan, nan
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.columns.cells import FEW, as_text, by_spelling, fold, within_calendar
from oddrow.columns.spellings import Spellings
from oddrow.kernels.arrays import Floats

DAY = 86_400.0
YEAR = 365.25 * DAY
# A format says only whether the day or the month comes first: any spelling is read under each.
TIME_ONLY = "time"
ISO = "%Y %m %d"  # neither is known to come first
DAY_FIRST = "%d %m %Y"
MONTH_FIRST = "%m %d %Y"
ORDERS = {"dmy": DAY_FIRST, "mdy": MONTH_FIRST}
MONTHS = "January February March April May June July August September October November December"
SERIALS = range(20_000, 70_000)  # Excel's numbers for the days of 1954 to 2091
LEAP_YEAR = 2000
YEARS_AHEAD = 5  # for which a model may be in use, and its dates not be odd for being later
YEAR_FIRST = r"^[0-9]{4}[/-]"
WORD = re.compile(r"[^\d\s./,:'()+-]+")

_EXCEL_1970 = 25_569
_SECOND = np.timedelta64(1, "s")
_LONGEST = 60
_GLANCE = 2000  # cells, which show whether a column repeats itself
_REMEMBERED = 1 << 17  # more than a day has seconds
_CLOCK = (
    r"([0-9]{1,2})(?::([0-5][0-9])(?::([0-5][0-9]|60))?|\.([0-5][0-9])\.([0-5][0-9]))"
    r"\s*(?:([ap])\.?m\.?)?\s*(?:z|[a-z]{2,3}t|utc)?\s*(?:[+-][0-9]{2}(?::?[0-9]{2})?)?\.?\s*$"
)
_WHOLE_CLOCK = re.compile(rf"[\s,_t]*(?:at\s)?{_CLOCK}")
# These two must mean the same to Python and to Polars.
CLOCK_AFTER_DAY = rf"(?i)(?:[\s,_]+(?:at\s)?|t){_CLOCK}"
_FRACTION = r"(:[0-9]{2}:[0-9]{2})[.,]([0-9]{1,6})[0-9]*"
_ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d)?(\.\d+)?(Z| ?[+-]\d\d(?::?\d\d)?| UTC)?)?"
)
_SERIAL = re.compile(r"[0-9]{5}(?:[.,][0-9]+)?")
_PACKED = re.compile(r"((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})(?:\.0)?")
_PART = re.compile(r"[0-9]+|[^0-9\s./-]+")
_FILLER = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|\bof\b|[年月日,]"
)
MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(MONTHS.lower().split(), 1)
    for length in (3, 4, None)
}


class Language(NamedTuple):
    """What a column's days have besides English: other words, or no year."""

    words: tuple[str, ...] = ()  # the spellings of each month, and then words to pass over
    year: int = 0


ENGLISH = Language()


def month_numbers(words: Sequence[str]) -> dict[str, int]:
    return {word: month for month, names in enumerate(words[:12], 1) for word in names.split()}


def fitting_formats(text: pl.Series, language: Language = ENGLISH) -> tuple[list[str], int]:
    """The format that reads the most cells, or both orders if they tie, and how many it reads."""
    spellings = Spellings(text)
    text = spellings.distinct
    if not text.str.contains(r"\d[\s./:年-]|\d{5}|\d\pL{3}\d|\pL{3}\W+\d").any():
        return [], 0
    seconds = {DAY_FIRST: read_seconds(text, DAY_FIRST, language)}
    seconds |= {MONTH_FIRST: seconds[DAY_FIRST].copy(), TIME_ONLY: np.full(len(text), nan)}
    # The order matters only to three numbers, of which the first is no year.
    is_open = text.str.contains(r"\d\D+\d+\D+\d") & ~text.str.contains(YEAR_FIRST)
    for spec, may_fit in (MONTH_FIRST, is_open), (TIME_ONLY, text.str.contains(r"^\s*\d\d?[:.]")):
        if len(rows := may_fit.arg_true().to_numpy()):
            seconds[spec][rows] = read_seconds(text[rows], spec, language)
    counts = {spec: int(spellings.counts @ np.isfinite(some)) for spec, some in seconds.items()}
    most = max(counts.values())
    if counts[TIME_ONLY] == most:
        return [TIME_ONLY] if most else [], most
    if np.array_equal(seconds[DAY_FIRST], seconds[MONTH_FIRST], equal_nan=True):
        return [ISO], most
    return [spec for spec in (DAY_FIRST, MONTH_FIRST) if counts[spec] == most], most


def order_of(spec: str) -> str | None:
    """DAY_FIRST or MONTH_FIRST, if the format says."""
    return next((order for order in ORDERS.values() if spec[:5] == order[:5]), None)


def read_seconds(column: pl.Series, spec: str, language: Language = ENGLISH) -> Floats:
    """Local clock time in seconds since 1970, or since midnight; NaN where there is none."""
    if column.dtype == pl.Time:
        return np.asarray(column.to_physical().to_numpy() / 1e9)
    if column.dtype in (pl.Date, pl.Datetime):
        is_zoned = getattr(column.dtype, "time_zone", None)
        moments = (
            within_calendar(column).dt.replace_time_zone(None) if is_zoned else column
        ).to_numpy()
        return np.asarray((moments.astype("M8[ms]") - np.datetime64(0, "ms")) / _SECOND)
    text, order = as_text(column), spec if spec == TIME_ONLY else order_of(spec)
    if len(text) > _GLANCE and text.head(_GLANCE).n_unique() < 0.9 * _GLANCE:
        return Spellings(text).each(lambda some: _text_seconds(some, order, language))
    return _text_seconds(text, order, language)


def _text_seconds(text: pl.Series, order: str | None, language: Language) -> Floats:
    if len(text) <= FEW:
        return np.array([_seconds(cell or "", order, language) for cell in text], np.float64)
    if order == TIME_ONLY or (seconds := _iso_seconds(text)) is None:
        return _spelt_seconds(text, order, language)
    if len(rest := np.flatnonzero(np.isnan(seconds) & text.is_not_null().to_numpy())):
        seconds[rest] = _spelt_seconds(text.gather(rest), order, language)
    return seconds


def _iso_seconds(text: pl.Series) -> Floats | None:
    """In one native parse, the cells that are in ISO form, like the first few; NaN for others."""
    if not (like := next(filter(None, map(_ISO.fullmatch, text.head(FEW).drop_nulls())), None)):
        return None
    clock = f"{like[1]}%H:%M" if like[1] else ""
    spec = f"%Y-%m-%d{clock}" + (":%S" if like[2] else "") + ("%.f" if like[3] else "")
    # The native parser would also take the likes of 2026-1-2 3:4.
    shape = re.sub(r"%[mdHMS]", "[0-9]{2}", spec).replace("%Y", "[1-9][0-9]{3}")
    zone = re.sub(r"\d", "[0-9]", re.sub(r"[+-]", "[+-]", like[4] or ""))
    is_alike = text.str.contains("^" + shape.replace("%.f", r"(?:\.[0-9]{1,9})?") + zone + "$")
    local = text.str.head(-len(like[4])) if like[4] else text
    moments = local.str.to_datetime(spec, time_unit="us", strict=False, cache=False)
    ticks = moments.to_physical().fill_null(0).to_numpy()
    whole = ticks // 1_000_000
    seconds: Floats = (
        whole + (ticks - whole * 1_000_000) / 1e6 if like[3] else whole.astype(np.float64)
    )
    seconds[~(is_alike & moments.is_not_null()).to_numpy()] = nan
    return seconds


def _spelt_seconds(text: pl.Series, order: str | None, language: Language) -> Floats:
    # Few days and clock times are distinct, even where every cell is.
    fractions = np.zeros(len(text))
    if text.str.contains(_FRACTION).any():
        digits = "0." + text.str.extract(_FRACTION, 2)
        fractions = digits.cast(pl.Float64).fill_null(0).to_numpy()
        text = text.str.replace(_FRACTION, "$1")
    if order == TIME_ONLY:
        return _each(text, _clock) + fractions
    written = text.str.replace(CLOCK_AFTER_DAY, "")
    clocks = text.str.strip_prefix(written)
    days = _each(written, lambda day: _day(day, order, language))
    return days + _each(clocks, lambda clock: _clock(clock) if clock else 0.0) + fractions


def _each(text: pl.Series, read: Callable[[str], float]) -> Floats:
    def read_all(spellings: pl.Series) -> pl.Series:
        return pl.Series(
            [read(cell) if len(cell) <= _LONGEST else nan for cell in spellings.to_list()],
            dtype=pl.Float64,
        )

    return by_spelling(text, read_all)


def _seconds(cell: str, order: str | None, language: Language) -> float:
    """`read_seconds` for one cell, without the fixed cost of calling Polars."""
    fraction = 0.0
    if found := re.search(_FRACTION, cell):
        cell, fraction = re.sub(_FRACTION, r"\1", cell, count=1), float(f"0.{found[2]}")
    if order == TIME_ONLY:
        return _clock(cell) + fraction if len(cell) <= _LONGEST else nan
    found = re.search(CLOCK_AFTER_DAY, cell) if len(cell) <= 2 * _LONGEST else None
    day, clock = (cell[: found.start()], found[0]) if found else (cell, "")
    if max(len(day), len(clock)) > _LONGEST:
        return nan
    return _day(day, order, language) + (_clock(clock) if clock else 0.0) + fraction


@lru_cache(_REMEMBERED)
def _clock(text: str) -> float:
    found = _WHOLE_CLOCK.fullmatch(fold(text))
    if not found or int(found[1]) > 24:
        return nan
    hour = int(found[1]) % 12 + 12 * (found[6] == "p") if found[6] else int(found[1])
    return 3600.0 * hour + 60 * int(found[2] or found[4]) + int(found[3] or found[5] or 0)


@lru_cache(_REMEMBERED)
def _day(text: str, order: str | None, language: Language) -> float:
    text = _in_english(fold(text), language.words)
    if _SERIAL.fullmatch(text):
        days = float(text.replace(",", "."))
        return float(round((days - _EXCEL_1970) * DAY)) if int(days) in SERIALS else nan
    if packed := _PACKED.fullmatch(text):
        return _midnight(*packed.groups())
    parts = _PART.findall(_FILLER.sub(" ", text))
    if language.year and len(parts) == 2 and MONTH_NUMBERS.keys() & parts:
        parts.append(str(language.year))
    if len(parts) != 3:
        return nan
    first, second, last = parts
    if len(first) == 4 and first.isdecimal():
        return _midnight(first, second, last)
    day_first, month_first = _midnight(last, second, first), _midnight(last, first, second)
    if order and first.isdecimal() and second.isdecimal():
        return day_first if order == DAY_FIRST else month_first
    readings = {seconds for seconds in (day_first, month_first) if not isnan(seconds)}
    return readings.pop() if len(readings) == 1 else nan


def _in_english(text: str, words: tuple[str, ...]) -> str:
    if not words:
        return text
    months = month_numbers(words)
    # The last, since a weekday may be spelt like a month: mar, 3 jun.
    if not (named := [word for word in WORD.findall(text) if word in months]):
        return text
    english = dict.fromkeys([*words[-1].split(), *named], " ")
    english[named[-1]] = f" {MONTHS.split()[months[named[-1]] - 1].lower()} "
    text = WORD.sub(lambda word: english.get(word[0], word[0]), text)
    return text.replace(english[named[-1]], " ", named.count(named[-1]) - 1)


def _midnight(year: str, month: str, day: str) -> float:
    try:
        century = 0 if len(year) != 2 else 2000 if int(year) < 70 else 1900
        named = date(century + int(year), MONTH_NUMBERS.get(month) or int(month), int(day))
    except (ValueError, OverflowError):
        return nan
    return (named - date(1970, 1, 1)).days * DAY if named.year >= 1000 else nan
