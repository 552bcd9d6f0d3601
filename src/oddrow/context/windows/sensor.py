"""One column's windows, and what they say of each of its readings."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oddrow.context.runs import changes
from oddrow.context.windows import wording
from oddrow.context.windows.baseline import Baseline, Scaled
from oddrow.context.windows.references import References
from oddrow.context.windows.series import Series
from oddrow.context.windows.summaries import MEAN, summaries
from oddrow.frozen import frozen
from oddrow.kernels.arrays import Floats, Ints, Singles
from oddrow.kernels.statistics.windows import by_reading
from oddrow.modelfile.tags import stored

_SIZES = (4, 16, 64, 256)
_NEARLY = 0.75
_BY_CHANCE = 0.4  # by which short windows differ in oddness along one fault
_BLAME = 3.0  # how much of a long window's oddness a short fault in it accounts for


@stored("sensor")
class Sensor:
    name: str
    baseline: Baseline
    references: list[References]  # by rising size

    @classmethod
    def of(cls, name: str, baseline: Baseline, series: Series) -> "Sensor":
        scaled = baseline.scaled(series)
        each = zip(_SIZES, summaries(series, scaled.values, _SIZES), strict=True)
        found = (
            References.of(
                size, windows, series.grid.times[starts], series.grid.times[starts + size - 1]
            )
            for size, (starts, windows) in each
        )
        return cls(name, baseline, [one for one in found if one is not None])

    @property
    def typical(self) -> float:
        return float(np.mean([one.typical for one in self.references]))

    def judged(self, series: Series) -> "Judged":
        scaled = self.baseline.scaled(series)
        each = summaries(series, scaled.values, [one.size for one in self.references])
        layers, finer = list[_Layer](), np.zeros(len(series))
        for references, (starts, windows) in zip(self.references, each, strict=True):
            layers.append(_Layer.of(references, series, starts, windows, finer))
            finer = np.maximum(finer, layers[-1].within)
        return Judged(series, scaled, layers)


class _Layer(NamedTuple):
    """The windows of one size, and by reading what those that cover it say."""

    references: References
    starts: Ints
    windows: Singles
    within: Floats  # their least oddness, so that it ends where a fault does
    near: Floats  # their mean oddness
    middle: NDArray[np.int32]  # the middle one of them, or -1

    @classmethod
    def of(
        cls, references: References, series: Series, starts: Ints, windows: Singles, finer: Floats
    ) -> "_Layer":
        """`finer` is the most that shorter windows say within each reading, and at least 0."""
        oddness, typical = (
            references.oddness(windows, series.grid.times[starts]),
            references.typical,
        )
        # Between two faults, or a fault and the end, every long window holds one of them.
        said = by_reading(oddness, starts, references.size, finer, typical, _BLAME, _BY_CHANCE)
        return cls(references, starts, windows, *said)


@frozen()
class Judged:
    series: Series
    scaled: Scaled
    layers: list[_Layer]

    def within(self) -> Floats:
        return np.asarray(sum(one.within for one in self.layers) / len(self.layers))

    def near(self) -> Floats:
        return np.asarray(sum(one.near for one in self.layers) / len(self.layers))

    def details(self, places: Ints) -> Floats:
        """By detail and reading: of the shortest window that is nearly its oddest."""
        oddness = [
            np.where(one.middle[places] < 0, -np.inf, one.within[places] + one.near[places] / 2)
            for one in self.layers
        ]
        most, times = np.max(oddness, axis=0), self.series.grid.times
        oddest = np.argmax(oddness >= np.minimum(most, _NEARLY * most), axis=0)
        details = np.zeros((wording.N_DETAILS, len(places)))
        for place, layer in enumerate(self.layers):
            some = np.flatnonzero((oddest == place) & (layer.middle[places] >= 0))
            covering = layer.middle[places[some]]
            is_first = changes(covering)
            chosen, each = covering[is_first].astype(np.int64), is_first.cumsum() - 1
            starts, size = layer.starts[chosen], layer.references.size
            windows, middles = layer.windows[chosen].astype(np.float64), starts + size // 2
            windows[:, MEAN] += self.scaled.removed[middles]
            details[:, some] = wording.details(
                windows,
                layer.references.ranges,
                (times[starts + size - 1] - times[starts]) * size / (size - 1),
                self.scaled.usual[middles],
                self.scaled.scales[middles],
            )[:, each]
        return details
