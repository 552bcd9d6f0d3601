"""Columns that move on with time: years, months, quarters and running numbers.

They are read as numbers or categories, and know which new values are just later ones.
"""

from collections import Counter

import numpy as np
import polars as pl

from oddrow.columns import cells, cldr, dates, hints, periods
from oddrow.columns.fields import Said
from oddrow.columns.kinds import category, number
from oddrow.columns.kinds.category import Category
from oddrow.columns.kinds.number import Number
from oddrow.columns.raw import RawColumn, Reading
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Bools, Floats, Ints, require
from oddrow.modelfile.tags import stored

_CYCLES = {"quarter": 4, "qtr": 4, "month": 12, "period": 16, "week": 53, "day": 31, "doy": 366}
_OPEN_ENDED = ("week", "day", "period")  # which may also count on past a year's end
_YEARS = 1900, 2100
_SPANS_AHEAD = 10  # how far a running number may go on
_MOST_PERIODS = 1000
_NEARLY_ALL = 0.95


@stored("running-number", kw_only=True)
class RunningNumber(Number):
    seen: list[float]  # the first and last of training
    expected: list[float]  # and of those that may come
    in_a_year: float  # by how much it rises

    advances = tells_time = True

    def __post_init__(self) -> None:
        require(len(self.seen) == len(self.expected) == 2 and self.in_a_year > 0, "periods")

    @property
    def is_plain(self) -> bool:
        return False

    def in_years(self, values: Floats) -> Floats:
        return np.where(_within(values, self.expected), values, np.nan) / self.in_a_year

    def is_later(self, frame: pl.DataFrame, values: Floats) -> Bools:
        return _within(values, self.expected) & ~_within(values, self.seen)

    def say(self, frame: pl.DataFrame, row: int, number: float) -> Said:
        return super().say(frame, row, float(self.read(frame[row : row + 1, [self.name]])[0]))


def _within(values: Floats, ends: list[float]) -> Bools:
    return np.asarray((values >= ends[0]) & (values <= ends[1]))


@stored("period", kw_only=True)
class Period(Category):
    years: list[float]  # the first and last that may come
    months: list[str]  # their names, if not English

    advances = tells_time = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require(len(self.years) == 2, "periods")

    def in_years(self, values: Ints | Floats) -> Floats:
        return np.asarray(self._times.take(values.astype(np.int64), mode="clip"))

    def is_later(self, frame: pl.DataFrame, values: Ints) -> Bools:
        def times(spellings: pl.Series) -> pl.Series:
            return pl.Series(map(self._time, cells.category_keys(spellings)), dtype=pl.Float64)

        if (is_new := values == len(self.keys)).any():
            text = cells.as_text(frame.get_column(self.name).filter(is_new))
            is_new[is_new] = ~np.isnan(cells.by_spelling(text, times))
        return np.asarray(is_new)

    def say(self, frame: pl.DataFrame, row: int, code: int) -> Said:
        """From the cell itself, since the code may stand in for a later period."""
        return super().say(frame, row, code if code == self.gap else len(self.keys))

    @cached_property
    def _times(self) -> Floats:
        return np.array([*map(self._time, self.keys), np.nan])

    def _time(self, key: str) -> float:
        place = periods.position(key, dates.month_numbers(self.months))
        return sum(place) if place and self.years[0] <= place[0] <= self.years[1] else np.nan


def running_number(raw: RawColumn) -> Reading | None:
    if not len(raw.numbers) or not (found := _as_calendar(raw) or _as_counter(raw)):
        return None
    *expected, in_a_year = found
    reading = number.recognise(raw)
    assert reading is not None
    # Far values in training must not hide the periods between them and the rest.
    inner = raw.numbers[_within(raw.numbers, expected)]
    seen = [float(inner.min()), float(inner.max())]
    field = RunningNumber(
        **vars(reading.fields[0]), seen=seen, expected=expected, in_a_year=in_a_year
    )
    return reading._replace(fields=(field,))


def _as_calendar(raw: RawColumn) -> tuple[float, float, float] | None:
    """The first and last values to expect of years, months and the like, and a year's rise."""
    unit = hints.calendar_unit(raw.name)
    if not raw.are_whole or (
        not unit and (raw.numbers.max() < _YEARS[0] or hints.names_measure(raw.name))
    ):
        return None
    low, high = raw.shape.quantile(0.02), raw.shape.quantile(0.98)
    is_packed = np.mean((raw.shape.sample - 1) % 100 < _CYCLES["week"]) > _NEARLY_ALL  # 202607
    for scale in (1, 100) if is_packed else (1,):
        if _YEARS[0] <= low / scale <= high / scale < _YEARS[1]:
            return low - dates.YEARS_AHEAD * scale, high + dates.YEARS_AHEAD * scale, scale
    if low >= 0 and high <= (length := _CYCLES.get(unit, -1)) and unit not in _OPEN_ENDED:
        return min(low, 1), length, length
    return None


def _as_counter(raw: RawColumn) -> tuple[float, float, float] | None:
    """The same for a number that rises evenly with the rows, or is named as periods are."""
    unit = hints.calendar_unit(raw.name)
    is_running = (unit and raw.are_whole) or (raw.numbers[0] >= 0 and _is_rising(raw))
    if not is_running or hints.names_measure(raw.name):
        return None
    is_even = raw.shape.is_even and len(raw.shape.values) >= 3
    if not (is_even or (unit in _OPEN_ENDED and raw.are_whole)):
        return None
    first, high = float(raw.numbers.min()), raw.shape.quantile(0.98)
    span = max(high - raw.shape.quantile(0.02), 1)
    last = max(high + _SPANS_AHEAD * span, _CYCLES.get(unit, high))
    return min(first, 1) if unit in _CYCLES else first, last, span


def _is_rising(raw: RawColumn) -> bool:
    some = raw.numbers[:: len(raw.numbers) // 1000 + 1]
    return bool(len(some) >= 20 and some[0] < some[-1] and (some[1:] >= some[:-1]).all())


def labelled_period(raw: RawColumn) -> Reading | None:
    if raw.notation or raw.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return None
    some = Counter(cell.lower().strip().removesuffix(".") for cell in raw.glance)
    if not (_may_be_months(raw.name, some) or any(periods.position(label, {}) for label in some)):
        return None
    counts = Counter(
        raw.filled.str.to_lowercase().str.strip_chars().str.strip_suffix(".").to_list()
    )
    if not 0 < len(counts) <= _MOST_PERIODS:
        return None
    months = _foreign_months(counts) if _may_be_months(raw.name, counts) else []
    names = dates.month_numbers(months)
    if not any(periods.position(label, names) for label, _ in counts.most_common(2)):
        return None
    reading, rows = category.recognise(raw), np.array([*raw.levels.rows.values()])
    places = {
        code: place
        for code, key in enumerate(raw.levels.rows)
        if (place := periods.position(key, names))
    }
    if rows[list(places)].sum() < _NEARLY_ALL * sum(raw.levels.filled.values()):
        return None
    usual_rows = np.median(np.repeat(rows, rows))
    common = sorted(place for code, place in places.items() if 4 * rows[code] >= usual_rows)
    if not common:
        return None
    first, last = common[0][0], common[-1][0]
    is_plain = hints.calendar_unit(raw.name) or all(k[0] == "q" or k.isalpha() for k in counts)
    if last == periods.UNDATED and not is_plain:  # P1 is also a priority
        return None
    years = [first - dates.YEARS_AHEAD, last + dates.YEARS_AHEAD]
    field = Period(**vars(reading.fields[0]), years=years, months=months)
    return reading._replace(fields=(field,))


def _may_be_months(name: str, labels: Counter[str]) -> bool:
    """In another language: by the name, or by words that start as English months do."""
    found = {tuple(dates.WORD.findall(label[:30])) for label in labels}
    if len(found) > 24 or any(len(words) != 1 or len(words[0]) < 3 for words in found):
        return False
    if all(word in dates.MONTH_NUMBERS for (word,) in found):
        return False
    is_named = name.lower() in ("monat", "mes", "mois", "mese", "maand") or "month" in name.lower()
    n_alike = sum(word[:3] in dates.MONTH_NUMBERS for (word,) in found)
    return is_named or 3 * n_alike >= max(len(found), 4)


def _foreign_months(labels: Counter[str]) -> list[str]:
    return cldr.month_names(Counter(tuple(dates.WORD.findall(one)) for one in labels.elements()))
