"""A sensor that repeats one value for far longer than it otherwise does."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from oddrow.columns.fields import show_number
from oddrow.context.recipe import Measure, Row, Signal, Told, derived
from oddrow.context.runs import Runs, changes
from oddrow.context.timeline import Timeline, number
from oddrow.context.windows.series import Series
from oddrow.kernels.arrays import Floats, Ints
from oddrow.modelfile.tags import stored

_FEWEST_LINES, _LEAST_CHANGING = 100, 0.1  # for a sensor to count as a lively one
_FAULTS, _FAULTS_EACH = 3, 0.05  # the longest lines, and more for each entity, may be faults
_SHORTEST, _FLAG_RATIO = 3, 4.0


@stored("flat-lines")
class FlatLines(Measure):
    by: list[str]
    names: list[str]
    longest: list[int]  # for each, the most readings that are ordinarily the same

    @property
    def reads(self) -> list[str]:
        return list(map(number, self.names))

    @property
    def outputs(self) -> list[str]:
        return [derived("flat", word) for word in ("line", "sensor", "length", "value")]

    def derive(self, runs: Runs) -> Floats:
        found = np.zeros((len(self.outputs), len(runs)))
        for place, (name, longest) in enumerate(zip(self.names, self.longest, strict=True)):
            series = Series.of(runs, name)
            starts, counts = _lines(series)
            lines = np.repeat(np.arange(len(starts)), counts)[series.grid.places]
            ratios = (counts / longest)[lines]
            some = np.flatnonzero(ratios > np.maximum(found[0, series.grid.rows], 1))
            first, count = starts[lines[some]], counts[lines[some]]
            length = (
                (series.grid.times[first + count - 1] - series.grid.times[first])
                * count
                / (count - 1)
            )
            sensor = np.full(len(some), place)
            found[:, series.grid.rows[some]] = ratios[some], sensor, length, series.values[first]
        return found

    def signals(self, timeline: Timeline) -> list[Signal]:
        tell = partial(self._tell, timeline)
        name, column = self.outputs[0], self.names[0]
        return [Signal(name, column, "flat", str, limit=lambda _: _FLAG_RATIO, tell=tell)]

    def _tell(self, timeline: Timeline, row: Row) -> Iterator[Told]:
        ratio, place, length, value = (row[name] for name in self.outputs)
        if ratio:
            name, shown = self.names[int(place)], show_number(float(f"{value:.7g}"))
            yield Told(name, "flat", f"{name} has been {shown} for {timeline.span(length)}", ratio)


def longest_line(series: Series) -> int | None:
    """None for a sensor that mostly stands still, as a setting does."""
    counts = np.sort(_lines(series)[1])
    n_faults = _FAULTS + int(_FAULTS_EACH * (series.grid.entities[-1] + 1))
    if len(counts) < max(_FEWEST_LINES + n_faults, _LEAST_CHANGING * len(series)):
        return None
    return max(int(counts[-1 - n_faults]), _SHORTEST)


def _lines(series: Series) -> tuple[Ints, Ints]:
    """Where each run of one value starts, and its number of readings."""
    starts = np.flatnonzero(changes(series.values) | series.grid.opens)
    return starts, np.diff(starts, append=len(series))
