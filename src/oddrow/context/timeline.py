"""When each row happened and to whom, and the facts that other rows may need of it.

Facts are a frame of plain numbers: `TIME`, and the columns that `key`, `number` and `LABEL` name.
"""

import math
from collections.abc import Iterable
from dataclasses import field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from oddrow.columns.date_column import DateColumn
from oddrow.columns.fields import NumberField
from oddrow.columns.labels import LabelColumn
from oddrow.columns.locale import Locale
from oddrow.columns.names import find_column
from oddrow.context.hashing import keys_in
from oddrow.kernels.arrays import Floats, Ints, require
from oddrow.messages import InputError
from oddrow.modelfile.tags import stored

TIME, LABEL = "time", "label"

UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}


def key(column: str) -> str:
    """The fact that holds a column's hashes."""
    return f"key:{column}"


def number(name: str) -> str:
    """The fact that holds a number field's values, with NaN for gaps and words."""
    return f"number:{name}"


@stored("label-source")
class LabelSource:
    name: str
    anomaly: list[str]
    normal: list[str]
    delay: float = 0.0  # a row may use the labels that are older than this


@stored("timeline")
class Timeline:
    clock: DateColumn | NumberField
    entities: list[str]
    numbers: list[NumberField] = field(default_factory=list)
    labels: LabelSource | None = None

    @property
    def has_dates(self) -> bool:
        """Then times are in seconds; otherwise in whatever the column counts."""
        return isinstance(self.clock, DateColumn)

    def times(self, frame: pl.DataFrame) -> Floats:
        """NaN where a row has none."""
        frame = _with_columns(frame, [self.clock.name])
        if isinstance(self.clock, DateColumn):
            return self.clock.instants(frame)
        return _finite(self.clock.read(frame))

    def facts(self, frame: pl.DataFrame, wanted: Iterable[str]) -> pl.DataFrame:
        facts = {name: self._fact(frame, name) for name in wanted if name != TIME}
        return pl.DataFrame({TIME: self.times(frame)} | facts)

    def _fact(self, frame: pl.DataFrame, fact: str) -> Any:
        if fact == LABEL:
            if (labels := self.labels) is None or labels.name not in frame:
                return np.full(frame.height, np.nan)
            return LabelColumn(labels.name, labels.anomaly, labels.normal).read(frame)
        for one in self.numbers:
            if fact == number(one.name):
                return _finite(one.read(_with_columns(frame, one.columns)))
        name = fact.removeprefix(key(""))
        return keys_in(_with_columns(frame, [name]), name)

    def trial(self, fact: str) -> Floats | Ints:
        """A few made-up values, for a fact that this can read."""
        values = np.array([1, 1, 2, 2, 2])
        if fact.startswith(key("")):
            return values
        require(fact in (TIME, LABEL, *(number(one.name) for one in self.numbers)), "facts")
        return values - 1.0 if fact == LABEL else values.cumsum(dtype=np.float64)

    def respelt(self, locale: Locale) -> Self:
        numbers = [one.respelt(locale) for one in self.numbers]
        return replace(self, clock=self.clock.respelt(locale), numbers=numbers)

    def moments(self, times: Floats) -> pl.Series:
        """As numbers or dates again. Dates with an offset but no named zone are in UTC."""
        moments = pl.Series(times, nan_to_null=True)
        if not isinstance(self.clock, DateColumn):
            return moments.cast(pl.Int64) if _are_whole(moments) else moments
        moments = (moments * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
        if not (zone := self.clock.zone):
            return moments
        return moments.dt.replace_time_zone("UTC").dt.convert_time_zone(
            zone if "/" in zone else "UTC"
        )

    def in_words(self, time: float) -> str:
        return str(self.moments(np.array([time]))[0])

    def span(self, length: float) -> str:
        """A length of time in words."""
        if not self.has_dates:
            return f"{float(f'{length:.3g}'):,g} of {self.clock.name}"
        unit = next((u for u in ("day", "hour", "minute") if length >= 2 * UNITS[u]), "second")
        count = length / UNITS[unit]
        count = round(count) if count >= 1 else float(f"{count:.1g}")
        return f"{count:,g} {unit}{'' if count == 1 else 's'}"

    def pace(self, rate: float) -> str:
        """So many rows in each unit of time, in words."""
        if self.has_dates and math.isfinite(rate):
            for unit, length in UNITS.items():
                if rate * length >= 0.75:
                    return f"{round(rate * length):,} {'an' if unit == 'hour' else 'a'} {unit}"
        return f"1 in {self.span(1 / rate)}"


def _are_whole(numbers: pl.Series) -> bool:
    return bool(((numbers % 1 == 0) & (numbers.abs() < 2**53)).all())


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)


def _with_columns(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Also under the names that they had in training."""
    for name in names:
        if name not in frame:
            if (found := find_column(name, frame.columns)) is None:
                raise InputError(f"The table lacks a column that the model needs: {name!r}.")
            frame = frame.with_columns(frame.get_column(found).alias(name))
    return frame
