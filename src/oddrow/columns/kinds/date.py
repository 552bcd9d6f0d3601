"""What a model reads from dates: places in cycles, gaps, and how far one lies from the rest."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from oddrow.columns import cells, dates
from oddrow.columns.date_column import DateColumn
from oddrow.columns.fields import CategoryField, NumberField, Said
from oddrow.columns.locale import Locale
from oddrow.kernels.arrays import Floats, Ints
from oddrow.messages import counted
from oddrow.modelfile.tags import stored

if TYPE_CHECKING:
    from oddrow.columns.record import Record

_CYCLES = {
    "presence": ["a date"],
    "weekday": ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
    "hour": [f"{hour:02}:00-{hour + 2:02}:59" for hour in range(0, 24, 3)],
    "month": dates.MONTHS.split(),
}
_LEAST_GAP, _GENERATION = 300 * dates.DAY, 30 * dates.YEAR


@stored("date-span")
class DateSpan(NumberField):
    """How far a date lies outside its column's span, if that is far; otherwise 0.

    A model sees the log of the seconds, so that the year 9999 does not dwarf the year 1900.
    """

    column: DateColumn
    first: float  # the span, in seconds
    last: float
    earliest: float  # and the dates that are not yet far from it
    latest: float

    advances = True

    @classmethod
    def of(cls, column: DateColumn, known: Floats) -> Self:
        """The span runs outwards from the bulk of the dates, until it meets a long gap."""
        low, high = np.quantile(known, [0.05, 0.95], method="nearest")
        gap = max(_LEAST_GAP, min(high - low, _GENERATION), (high - low) / 2)
        first, last = -_reach(-known, -low, gap), _reach(known, high, gap)
        ahead = max(gap, dates.YEARS_AHEAD * dates.YEAR)
        # An earlier period may be scored too, unless training shows such dates to be strays.
        behind = (
            gap if (known < first).any() and known[known < first].max() > first - ahead else ahead
        )
        return cls(column, first, last, float(first - behind), float(last + ahead))

    @property
    def name(self) -> str:
        return self.column.name

    def amounts(self, frame: pl.DataFrame) -> Floats:
        return np.empty(0)

    def read(self, frame: pl.DataFrame) -> Floats:
        seconds = self.column.seconds(frame)
        far, values = (seconds < self.earliest) | (seconds > self.latest), np.zeros(len(seconds))
        beyond = seconds[far] - np.clip(seconds[far], self.first, self.last)
        values[far] = np.sign(beyond) * np.log1p(np.abs(beyond))
        return values

    def read_one(self, record: "Record") -> float | None:
        seconds = record.moment(self.column)[0]
        return None if seconds < self.earliest or seconds > self.latest else 0.0

    def in_units(self, values: Floats) -> Floats:
        """Days."""
        return np.asarray(np.sign(values) * np.expm1(np.abs(values)) / dates.DAY)

    def respelt(self, locale: Locale) -> Self:
        return replace(self, column=self.column.respelt(locale))

    def say(self, frame: pl.DataFrame, row: int, number: float) -> Said:
        one = frame.get_column(self.name).slice(row, 1)
        cell = f"{self.name} {str(cells.as_text(one)[0]).strip()}"
        if number and self.column.epoch:
            cell += f" ({_day(self.column.parse(one)[0][0])})"
        if not number:
            return number, cell
        years = counted(max(1, round(abs(number) * dates.DAY / dates.YEAR)), "year")
        return number, f"{cell} is {years} {'after' if number > 0 else 'before'} the other dates"

    @property
    def span(self) -> str:
        return f"{_day(self.first)} to {_day(self.last)}"

    def reworded(self, text: str) -> str:
        return f"usually {self.span}" if text.startswith("usually") else text


def _day(seconds: float) -> str:
    return str(np.datetime64(int(seconds // dates.DAY), "D"))


def _reach(values: Floats, start: float, gap: float) -> float:
    """The last of the values that follow on from `start` without such a gap."""
    tail = np.unique(values[values >= start])
    return float(tail[np.argmax(np.append(np.diff(tail) > gap, True))])


@stored("date-gap")
class DateGap(NumberField):
    start: DateColumn
    end: DateColumn

    @property
    def name(self) -> str:
        return f"days from {self.start.name} to {self.end.name}"

    @property
    def columns(self) -> list[str]:
        return [self.start.name, self.end.name]

    def read(self, frame: pl.DataFrame) -> Floats:
        if self.start.zone and self.end.zone:
            return (self.end.instants(frame) - self.start.instants(frame)) / dates.DAY
        return (self.end.seconds(frame) - self.start.seconds(frame)) / dates.DAY

    def read_one(self, record: "Record") -> float:
        which = bool(self.start.zone and self.end.zone)
        return (record.moment(self.end)[which] - record.moment(self.start)[which]) / dates.DAY

    def respelt(self, locale: Locale) -> Self:
        return replace(self, start=self.start.respelt(locale), end=self.end.respelt(locale))

    def say(self, frame: pl.DataFrame, row: int, number: float) -> Said:
        value, text = super().say(frame, row, round(number, 2))
        return value and number, text


@stored("date-part")
class DatePart(CategoryField):
    """A date's place in a cycle, as a category: so a later date is not odd for being later."""

    column: DateColumn
    cycle: str

    expects = "a date"

    @property
    def name(self) -> str:
        return self.column.name + ("" if self.cycle == "presence" else f" {self.cycle}")

    @property
    def columns(self) -> list[str]:
        return [self.column.name]

    @property
    def levels(self) -> list[str]:
        return [*_CYCLES[self.cycle], self.gap_label, "not a date"]

    @property
    def gap(self) -> int:
        return len(self.levels) - 2

    @property
    def tells_time(self) -> bool:
        return self.cycle == "month"

    def in_years(self, values: Ints | Floats) -> Floats:
        return np.where(values < 12, values / 12, np.nan)

    def read(self, frame: pl.DataFrame) -> Ints:
        seconds = self.column.seconds(frame)
        unread = np.flatnonzero(np.isnan(seconds))
        codes = self._places((np.nan_to_num(seconds) if len(unread) else seconds).astype(np.int64))
        if len(unread):
            written = self.column.written(frame).gather(unread)
            is_blank = written.null_count() == len(written) or cells.is_blank(written).to_numpy()
            codes[unread] = len(self.levels) - 1 - is_blank
        return np.asarray(codes)

    def read_one(self, record: "Record") -> int | None:
        seconds = record.moment(self.column)[0]
        return None if seconds != seconds else int(self._places(int(seconds)))

    def _places(self, seconds: Any) -> Any:
        """In the cycle, of whole seconds: an array of them, or just one."""
        days = seconds // int(dates.DAY)  # NumPy divides many times sooner than it takes remainders
        if self.cycle == "weekday":
            days += 3  # 1970 began on a Thursday
            return days - days // 7 * 7
        if self.cycle == "hour":
            return seconds // (3 * 3600) - 8 * days
        if self.cycle == "month":
            return np.asarray(days).astype("M8[D]").astype("M8[M]").astype(np.int64) % 12
        return 0 * days

    def sort_keys(self, frame: pl.DataFrame) -> Floats:
        return self.column.seconds(frame)

    def respelt(self, locale: Locale) -> Self:
        return replace(self, column=self.column.respelt(locale))
