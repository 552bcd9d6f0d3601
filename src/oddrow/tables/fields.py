"""The things that a model reads from a table. Each comes from one column, or from two dates."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from oddrow.kernels.arrays import Floats, Ints, require
from oddrow.tables import cells, dates

STRAY = np.inf  # stands for a cell that holds something other than a finite number

_MONTHS = "January February March April May June July August September October November December"
_CYCLES = {
    "presence": ["a date"],
    "weekday": ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
    "hour": [f"{hour:02}:00-{hour + 2:02}:59" for hour in range(0, 24, 3)],
    "month": _MONTHS.split(),
}


@dataclass(frozen=True)
class Number:
    name: str
    decimal_comma: bool = False
    missing: list[float] = field(default_factory=list)  # codes that stand for a gap

    def read(self, frame: pl.DataFrame) -> Floats:
        """NaN for a gap, STRAY for a word."""
        values = self.as_written(frame)
        return np.where(np.isin(values, self.missing), np.nan, values) if self.missing else values

    def in_units(self, values: Floats) -> Floats:
        """From what `read` gives to what the user would write."""
        return values

    def as_written(self, frame: pl.DataFrame) -> Floats:
        column = frame.get_column(self.name)
        if column.dtype == pl.Duration:
            return (column.dt.total_microseconds() / 1e6).to_numpy()
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            return column.cast(pl.Float64).to_numpy()
        text = cells.as_text(column)
        values = text.cast(pl.Float64, strict=False)
        if not self.decimal_comma and values.null_count() == text.null_count():
            return values.to_numpy()
        spellings = text.drop_nulls().unique()
        comma = cells.uses_decimal_comma(spellings)
        numbers = cells.read_numbers(spellings, self.decimal_comma if comma is None else comma)
        numbers = numbers.fill_null(STRAY).set(cells.is_blank(spellings), None)
        return np.asarray(text.replace_strict(spellings, numbers, default=None), np.float64)


@dataclass(frozen=True)
class DateColumn:
    name: str
    format: str

    def seconds(self, frame: pl.DataFrame) -> Floats:
        return dates.read_seconds(frame.get_column(self.name), self.format)


@dataclass(frozen=True)
class DateGap:
    start: DateColumn
    end: DateColumn

    @property
    def name(self) -> str:
        return f"days from {self.start.name} to {self.end.name}"

    def read(self, frame: pl.DataFrame) -> Floats:
        return (self.end.seconds(frame) - self.start.seconds(frame)) / dates.DAY

    def in_units(self, values: Floats) -> Floats:
        """From what `read` gives to what the user would write."""
        return values


@dataclass(frozen=True)
class Category:
    name: str
    keys: list[str]
    spellings: list[str]  # how the training rows wrote each key

    def __post_init__(self) -> None:
        require(len(self.keys) == len(self.spellings), "categories")

    @property
    def levels(self) -> list[str]:
        """The last level stands for every value that training did not have."""
        named = [
            text if key else "missing" for key, text in zip(self.keys, self.spellings, strict=True)
        ]
        return [*named, "another value"]

    def read(self, frame: pl.DataFrame) -> Ints:
        text = cells.as_text(frame.get_column(self.name)).fill_null(cells.GAP)
        spellings = text.unique()
        codes = cells.category_keys(spellings).replace_strict(
            self.keys, range(len(self.keys)), default=len(self.keys), return_dtype=pl.Int64
        )
        return np.asarray(text.replace_strict(spellings, codes), np.int64)


@dataclass(frozen=True)
class DatePart:
    """A date's place in a cycle, as a category: so a later date is not odd for being later."""

    column: DateColumn
    cycle: str

    @property
    def name(self) -> str:
        return self.column.name + ("" if self.cycle == "presence" else f" {self.cycle}")

    @property
    def levels(self) -> list[str]:
        return [*_CYCLES[self.cycle], "missing", "not a date"]

    def read(self, frame: pl.DataFrame) -> Ints:
        seconds = self.column.seconds(frame)
        days, clock = np.divmod(np.nan_to_num(seconds).astype(np.int64), int(dates.DAY))
        if self.cycle == "weekday":
            codes = (days + 3) % 7  # 1970 began on a Thursday
        elif self.cycle == "hour":
            codes = clock // (3 * 3600)
        elif self.cycle == "month":
            codes = days.astype("M8[D]").astype("M8[M]").astype(np.int64) % 12
        else:
            codes = np.zeros_like(days)
        unread = np.flatnonzero(np.isnan(seconds))
        blank = cells.is_blank(frame.get_column(self.column.name).gather(unread)).to_numpy()
        codes[unread] = len(self.levels) - 1 - blank
        return np.asarray(codes)


Field = Number | DateGap | Category | DatePart
