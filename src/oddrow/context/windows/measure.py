"""How unlike the ordinary windows those round a row are, over all sensors."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from oddrow.context.history.pace import for_this
from oddrow.context.recipe import Measure, Row, Signal, Told, derived
from oddrow.context.runs import Runs
from oddrow.context.timeline import Timeline, number
from oddrow.context.windows import wording
from oddrow.context.windows.baseline import CYCLES
from oddrow.context.windows.sensor import Sensor
from oddrow.context.windows.series import Series
from oddrow.kernels.arrays import Floats, Ints, Singles
from oddrow.kernels.threads import map_blocks
from oddrow.modelfile.tags import stored

_TOLD = 2  # sensors for each row, if they are odder than is typical
_AT_ONCE = 2  # sensors, on as many threads
_FIELDS = ("oddness", "sensor", "summary", "length", "value", "usual")
_POWER = 2.0  # of the mean over sensors
_WITHIN_SHARE = 0.012  # at least so many training rows rank above any that is only near a fault
_HEADROOM, _LOWEST_CEILING = 3.0, 0.35
_TIE_BREAK = 0.002
_CLEAR = 2.0  # times the usual distance, in one sensor
_FENCE = 4.0  # in steps from the median to the 90th percentile, past the latter
_ORDINARY, _SLOPE = 0.3, 3.0  # of the score in Auto


class _Oddness(NamedTuple):
    within: Floats
    near: Floats
    told: Singles  # by rank of sensor, field and row

    @classmethod
    def of(cls, sensors: list[Sensor], runs: Runs, power: float, n_told: int) -> "_Oddness":
        totals = np.zeros((2, len(runs)))
        told = np.zeros((n_told, len(_FIELDS), len(runs)), np.float32)
        for together in range(0, len(sensors), _AT_ONCE):
            some = sensors[together : together + _AT_ONCE]
            least = told[:, 0].min(axis=0) if n_told else None
            said = map_blocks(partial(_said, some, runs, power, least), len(some), 1)
            for place, (powers, rows, oddness, details) in enumerate(said, together):
                totals += powers
                if n_told:
                    weakest = told[:, 0, rows].argmin(axis=0)
                    is_odder = oddness > told[weakest, 0, rows]
                    cells = weakest[is_odder], slice(None), rows[is_odder]
                    told[cells] = np.vstack([oddness, np.full(len(rows), place), details]).T[
                        is_odder
                    ]
            del said
        within, near = np.log(totals / len(sensors)) / power
        return cls(within, near, np.nan_to_num(told, copy=False))


def _said(
    sensors: list[Sensor], runs: Runs, power: float, least: Singles | None, at: slice
) -> tuple[Floats, Ints, Floats, Floats]:
    """One sensor's part of the totals; the rows where it is over the `least` odd, with details."""
    (sensor,) = sensors[at]
    judged = sensor.judged(series := Series.of(runs, sensor.name))
    grid, both = series.grid, np.full((2, len(runs)), sensor.typical)
    for mine, values in zip(both, (judged.within(), judged.near()), strict=True):
        mine[grid.rows] = values[grid.places]
    oddness = both.mean(axis=0)[grid.rows] - sensor.typical
    some = np.flatnonzero(False if least is None else oddness > least[grid.rows])
    return np.exp(power * both), grid.rows[some], oddness[some], judged.details(grid.places[some])


@stored("windows")
class Windows(Measure):
    """Rows near a fault rank high too, but below the oddest rows within one, and so below a cut."""

    by: list[str]
    sensors: list[Sensor]
    middle: float  # the median oddness near a row, which counts as 0
    ceiling: float  # for rows that are only near
    gate: float  # the oddness within, past which a row ranks above those
    clear: float  # and past which it is flagged by default
    power: float = _POWER
    ramp: float = 0.5  # past the gate, over which the oddness near a row takes over
    reach: float = 0.9  # of the ceiling, which leaves room for the tie-break
    tie_break: float = _TIE_BREAK

    @classmethod
    def of(cls, by: list[str], sensors: list[Sensor], runs: Runs) -> "Windows":
        within, near, _ = _Oddness.of(sensors, runs, _POWER, 0)
        middle, upper = np.quantile(near, [0.5, 0.9]).tolist()
        ceiling = max(_HEADROOM * (upper - middle), _LOWEST_CEILING)
        gate = min(float(np.quantile(within, 1 - _WITHIN_SHARE)), middle + ceiling)
        usual, high = np.exp(np.quantile(within, [0.5, 0.9]))
        one_odd = np.mean([_CLEAR**_POWER] + [usual**_POWER] * (len(sensors) - 1)) ** (1 / _POWER)
        clear = max(float(np.log(max(one_odd, high + _FENCE * (high - usual)))), gate)
        return cls(by, sensors, middle, ceiling, gate, clear)

    @property
    def cut(self) -> float:
        return _ORDINARY + _SLOPE * (self.ceiling + self.clear - self.gate)

    def gated_at_cut(self) -> "Windows":
        """The same cut, with only the rows past it above those that are near a fault."""
        return replace(self, ceiling=self.ceiling + self.clear - self.gate, gate=self.clear)

    @property
    def reads(self) -> list[str]:
        return [number(one.name) for one in self.sensors]

    @property
    def outputs(self) -> list[str]:
        return [derived("windows"), *(name for rank in range(_TOLD) for name in _names(rank))]

    def derive(self, runs: Runs) -> Iterator[Floats | Singles]:
        within, near, told = _Oddness.of(self.sensors, runs, self.power, _TOLD)
        beside = (near - self.middle) / np.hypot(
            1, (near - self.middle) / self.reach / self.ceiling
        )
        past = within - self.gate
        inside = self.ceiling + past + (near - within) * np.minimum(past / self.ramp, 1)
        oddness = np.where(past > 0, inside, beside)
        yield oddness + self.tie_break * (near - self.middle)
        yield from told.reshape(-1, len(runs))

    def signals(self, timeline: Timeline) -> list[Signal]:
        tell = partial(self._tell, timeline)
        return [Signal(self.outputs[0], self.sensors[0].name, "rhythm", str, _in_line, tell=tell)]

    def _tell(self, timeline: Timeline, row: Row) -> Iterator[Told]:
        each = sorted(([row[name] for name in _names(rank)] for rank in range(_TOLD)), reverse=True)
        for oddness, place, *details in each:
            if details[1] and oddness > max(each[0][0] / 2, 0):
                sensor = self.sensors[int(place)]
                cycle = CYCLES.get(int(sensor.baseline.period))
                when = for_this(self.by) + (f" at this time of {cycle}" if cycle else "")
                kind, text = wording.sentence(sensor.name, details, timeline, when)
                yield Told(sensor.name, kind, text, oddness)


def _names(rank: int) -> list[str]:
    return [derived("window", str(rank), field) for field in _FIELDS]


def _in_line(values: Floats, own: Floats) -> Floats:
    reach = np.array([-100.0, 100.0])
    return np.array([reach, _ORDINARY + _SLOPE * reach])
