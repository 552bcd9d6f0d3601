"""A column of dates: how it is spelt, and the moments that it holds."""

from collections import Counter
from dataclasses import field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from oddrow.columns import cells, cldr, dates, memo, zones
from oddrow.columns.locale import SWAPPABLE, Locale
from oddrow.kernels.arrays import Floats, require
from oddrow.messages import InputError
from oddrow.modelfile.tags import stored

EPOCH_UNITS = {1: "seconds", 10**3: "milliseconds", 10**6: "microseconds", 10**9: "nanoseconds"}

# Each turns a kind of stamp into a day and then a clock time.
_STAMPS = {
    r"^\s*\[(.*)\]\s*$": "$1",
    r"^(\d{4}):(\d\d):(\d\d) ": "$1-$2-$3 ",  # cameras
    r"(\d{4}|[A-Za-z]{3}\d\d):(\d\d:\d\d)": "$1 $2",  # web servers, SAS
    r"(?:\s|(\d{4}-\d\d-\d\d)-)(\d\d)\.(\d\d)\.(\d\d)(\.\d|$)": "$1 $2:$3:$4$5",  # Oracle, Db2
    r"([+-]\d{4})\s+(?:\(.*\)|[A-Z]{3,4})$": "$1",  # JavaScript, Go
    r"^(.*\d)\s+(\d\d?:\d\d:\d\d)(?:\s+[A-Za-z]{3,4}|\s+[+-]\d{4})?\s+(\d{4})\s*$": "$1 $3 $2",
    r"^((?:19|20)\d{6})[T_ -]?(\d\d)(\d\d)(\d\d)": "$1 $2:$3:$4",
    r"^((?:19|20)\d{6})[T_ -]?(\d\d)(\d\d)(\D|$)": "$1 $2:$3$4",
}
_LETTERS = r"[^ -@]{3}"
_NEARLY_ALL = 0.98
_LAST_SECOND = 253_402_300_800  # of the year 9999


@stored("date-column")
class DateColumn:
    name: str
    format: str
    gap_words: list[str] = field(default_factory=list, hash=False)
    zone: str = zones.NAIVE
    epoch: int = 0  # if numbers count from 1970: how many make a second
    is_stamp: bool = False  # whether cells may be spelt as logs spell them
    words: list[str] = field(default_factory=list, hash=False)  # see `dates.Language`
    year: int = 0  # to assume, if cells give none

    def __post_init__(self) -> None:
        require(zones.is_known(self.zone) and self.epoch >= 0, "dates")

    def seconds(self, frame: pl.DataFrame) -> Floats:
        """By the clock of the column's zone, since 1970; NaN where there is no date."""
        return memo.parsed(frame, self.name, self, self.parse)[0]

    def instants(self, frame: pl.DataFrame) -> Floats:
        return memo.parsed(frame, self.name, self, self.parse)[1]

    def written(self, frame: pl.DataFrame) -> pl.Series:
        return cells.without_words(frame.get_column(self.name), self.gap_words)

    def parse(self, column: pl.Series) -> tuple[Floats, Floats]:
        column = cells.without_words(column, self.gap_words)
        if self.epoch and not column.dtype.is_temporal():
            return self._from_epoch(column)
        clock = dates.read_seconds(self._plainly(column), self.format, self._language)
        if self.zone == zones.NAIVE:
            return clock, clock
        return zones.in_zone(clock, zones.offsets(column), self.zone)

    def _from_epoch(self, column: pl.Series) -> tuple[Floats, Floats]:
        numbers = (column if column.dtype.is_numeric() else cells.as_text(column)).cast(
            pl.Float64, strict=False
        )
        instants = numbers.to_numpy() / self.epoch
        instants[np.abs(instants) >= _LAST_SECOND] = np.nan
        clock = zones.in_zone(instants, np.zeros(len(column)), self.zone or zones.UTC)[0]
        if len(rest := (numbers.is_null() & column.is_not_null()).arg_true().to_numpy()):
            clock[rest], instants[rest] = replace(self, epoch=0).parse(column.gather(rest))
        return clock, instants

    def _plainly(self, column: pl.Series) -> pl.Series:
        if not self.is_stamp or column.dtype.is_temporal():
            return column
        text = cells.as_text(column)
        for pattern, plain in _STAMPS.items():
            text = text.str.replace(pattern, plain) if text.str.contains(pattern).any() else text
        return text

    @property
    def _language(self) -> dates.Language:
        return dates.Language(tuple(self.words), self.year)

    def fitting(self, sample: pl.Series) -> tuple[list[str], int]:
        return dates.fitting_formats(self._plainly(sample), self._language)

    def spelt_as(self, sample: pl.Series) -> tuple[Self, list[str], int]:
        """With what it takes to read these filled cells; the formats that fit; how many do."""
        best, (formats, count) = self, self.fitting(sample)
        for change in (_as_stamps, _in_its_language, _without_years):
            if count >= _NEARLY_ALL * len(sample):
                break
            if changes := change(best._plainly(sample), count):
                # Stamps are kept even if they do not help at once: their months may be foreign.
                trial = replace(best, **changes)
                trial_formats, trial_count = trial.fitting(sample)
                if trial_count > count or change is _as_stamps:
                    best, formats, count = trial, trial_formats, trial_count
        return best, formats, count

    def respelt(self, locale: Locale) -> Self:
        column = replace(self, gap_words=locale.gap_words(self.gap_words))
        if self.format == dates.TIME_ONLY:
            return column
        known, found = dates.order_of(self.format), locale.date_format(self.name)
        if found is None and known is None:
            raise InputError(f"The column {self.name!r} holds {SWAPPABLE}.")
        if found and dates.order_of(found) not in (None, known):
            column = replace(column, format=found)
        sample = locale.sample(self.name)
        if np.isnan(column.parse(sample)[0]).sum() > 0.1 * len(sample):
            return replace(column.spelt_as(sample)[0], year=self.year)
        return column


def _as_stamps(sample: pl.Series, _: int) -> dict[str, Any]:
    stamps = sample.str.contains("|".join(_STAMPS)).sum()
    return {"is_stamp": True} if 20 * stamps > len(sample) else {}


def _in_its_language(sample: pl.Series, n_read: int) -> dict[str, Any]:
    if 2 * sample.str.contains(_LETTERS).sum() < len(sample):
        return {}
    text = cells.folded(sample).str.replace(dates.CLOCK_AFTER_DAY, "")
    day, year = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:(?:19|20)?\d\d)"
    shaped = rf"^\D*(?:{day}\D+{year}|{year}\D+{day}|{day})\D*$"
    text = text.filter(text.str.contains(shaped) & text.str.contains(r"\pL{3}"))
    if 2 * len(text) < len(sample):
        return {}
    found, words = Counter[tuple[str, ...]](), Counter[str]()
    for cell, count in Counter(text.to_list()).items():
        found[some := tuple(dates.WORD.findall(cell))] += count
        words.update(dict.fromkeys(some, count))
    common = {word for word, count in words.items() if 50 * count >= len(text)}
    is_dated = n_read or 2 * text.str.contains(r"\d\D+\d").sum() > len(text)
    if not is_dated or len(words) > 60 or common <= dates.MONTH_NUMBERS.keys():
        return {}
    if not (months := cldr.month_names(found)):
        return {}
    fillers = common - dates.month_numbers(months).keys()
    return {"words": [*months, " ".join(sorted(fillers))]}


def _without_years(sample: pl.Series, n_read: int) -> dict[str, Any]:
    """Not for Jan-26, which is a month: nearly all such days would be the same few."""
    if 2 * n_read >= len(sample) or 2 * sample.str.contains(_LETTERS).sum() < len(sample):
        return {}
    days = (
        sample.str.extract(r"(?:^|\pL\W*)(\d\d?)(?:\D|$)").drop_nulls().cast(pl.Int8, strict=False)
    )
    has_clock = sample.str.contains(r"\d:\d\d|\d(?:st|nd|rd|th)").all()
    is_days = has_clock or (days.n_unique() > 15 and (days <= 31).all())
    return {"year": dates.LEAP_YEAR} if is_days else {}
