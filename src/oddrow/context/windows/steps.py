"""The time between a machine's readings, by which its flagged rows are joined into events."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from oddrow.context.recipe import Measure, Signal, derived
from oddrow.context.runs import Runs
from oddrow.context.timeline import Timeline
from oddrow.context.windows.series import Grid
from oddrow.kernels.arrays import Floats
from oddrow.modelfile.tags import stored

_SHORT_BREAK = 32.5  # steps


@stored("steps")
class Steps(Measure):
    by: list[str]

    @property
    def outputs(self) -> list[str]:
        return [derived("step")]

    def derive(self, runs: Runs) -> Iterator[Floats]:
        grid = Grid.of(runs)
        yield grid.steps[grid.places]

    def signals(self, timeline: Timeline) -> list[Signal]:
        return []

    def short_break(self, frame: pl.DataFrame) -> Floats:
        return _SHORT_BREAK * frame[self.outputs[0]].to_numpy().astype(np.float64)
