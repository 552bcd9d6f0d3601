"""Which measures suit a table of readings."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddrow.columns.plan import Plan
from oddrow.context.recipe import Measure, Recipe, facts_for
from oddrow.context.runs import Runs
from oddrow.context.timeline import Timeline, key, number
from oddrow.context.windows.baseline import Baseline
from oddrow.context.windows.flat import FlatLines, longest_line
from oddrow.context.windows.holes import note_holes
from oddrow.context.windows.measure import Windows
from oddrow.context.windows.sensor import Sensor
from oddrow.context.windows.series import Series
from oddrow.context.windows.steps import Steps
from oddrow.kernels.arrays import sample_rows
from oddrow.kernels.threads import map_blocks
from oddrow.messages import InputError

_PIECES, _PIECE = 50, 2048  # of consecutive rows, to study
_OWN_OFFSET = 3.5  # a row's own cells say little that its windows do not


def readings_recipe(timeline: Timeline, frame: pl.DataFrame, plan: Plan) -> Recipe:
    by, names = timeline.entities, [one.name for one in timeline.numbers]
    runs = Runs.of(timeline.facts(frame, [*map(key, by), *map(number, names)]), by)
    note_holes(timeline, frame)
    # When a switch is thrown is up to people, and no pattern to hold it to.
    studied, names = _pieces(runs), [one for one in names if not _is_switch(runs, one)] or names

    def study(at: slice) -> tuple[Sensor, int | None] | None:
        (name,) = names[at]
        if not len(series := Series.of(runs, name)):
            return None
        baseline = Baseline.of(series, timeline.has_dates)
        return Sensor.of(name, baseline, Series.of(studied, name)), longest_line(series)

    found = [*filter(None, map_blocks(study, len(names), 1))]
    longest = {sensor.name: length for sensor, length in found if length}
    if not (sensors := [sensor for sensor, _ in found if sensor.references]):
        raise InputError(
            "Readings need a column of numbers with a few dozen values in a row; give "
            "--rows-are events."
        )
    windows = Windows.of(by, sensors, studied)
    measures: list[Measure] = [Steps(by), windows]
    measures += [FlatLines(by, list(longest), list(longest.values()))] if longest else []
    used = [one for one in timeline.numbers if number(one.name) in facts_for(measures)]
    return Recipe(replace(timeline, numbers=used), "readings", measures, _OWN_OFFSET, windows.cut)


def for_rows_with_faults(recipe: Recipe) -> Recipe:
    """Only normal rows get a false-alarm rate by default, so others need no share of odd rows."""
    measures = [one.gated_at_cut() if isinstance(one, Windows) else one for one in recipe.measures]
    return replace(recipe, measures=measures)


def _is_switch(runs: Runs, name: str) -> bool:
    values = runs[number(name)]
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _pieces(runs: Runs) -> Runs:
    pieces = np.arange(len(runs)) // _PIECE
    rows = np.flatnonzero(np.isin(pieces, sample_rows(-(-len(runs) // _PIECE), _PIECES)))
    return runs.take(rows)
