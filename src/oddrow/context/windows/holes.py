"""Times in which a series has no readings."""

import numpy as np
import polars as pl

from oddrow.context.runs import Runs
from oddrow.context.timeline import Timeline, key
from oddrow.context.windows.series import Grid
from oddrow.messages import counted, note

_MOST_NAMED = 3


def note_holes(timeline: Timeline, frame: pl.DataFrame) -> None:
    by = timeline.entities
    runs = Runs.of(timeline.facts(frame, map(key, by)), by)
    grid = Grid.of(runs)
    if not len(ends := np.flatnonzero(grid.opens & ~np.isnan(grid.gaps))):
        return
    holes = []
    for end in ends[np.argsort(-grid.gaps[ends], kind="stable")][:_MOST_NAMED]:
        row = int(runs.rows[grid.places.searchsorted(end)])
        whose = "".join(f", {name} {frame[name][row]}" for name in by if name in frame)
        after, gap = timeline.in_words(grid.times[end - 1]), timeline.span(grid.gaps[end])
        holes.append(f"{gap} after {after}{whose}")
    which = ", the longest" if len(ends) > _MOST_NAMED else ""
    note(f"The readings have {counted(len(ends), 'hole')}{which}: {'; '.join(holes)}.")
