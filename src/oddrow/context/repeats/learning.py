"""Which repeats a table does not have."""

import numpy as np
import polars as pl

from oddrow.columns.plan import Plan
from oddrow.context.repeats import copies, keys, ledgers
from oddrow.context.repeats.entries import Entries
from oddrow.context.repeats.rule import Repeat
from oddrow.kernels.arrays import sample_rows

_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 20, 50_000, 1_000_000
_IN_ORDER = 0.95  # of the steps from one date to another go the same way
_LEFT_OUT = ("ignored", "label", "empty", "unused")


def learn_repeats(frame: pl.DataFrame, plan: Plan, clean: bool = False) -> list[Repeat]:
    """In the order in which they explain a pair of rows. A rule that `clean` rows break is none."""
    if frame.height < _FEWEST_ROWS or not {c.kind for c in plan.columns} & {"id", "text", "date"}:
        return []
    most = int(np.clip(_MOST_CELLS // frame.width, _FEWEST_ROWS, _MOST_ROWS))
    names = [column.name for column in plan.columns if column.kind not in _LEFT_OUT]
    entries = Entries(frame, plan).take(sample_rows(frame.height, most))
    time = next((name for name in sorted(entries.dates) if _runs_by(entries, name)), None)
    unique = list(keys.learn(entries, entries.row_hashes(names), time))
    rules = [*copies.learn(entries, names, unique), *ledgers.learn(entries, time), *unique]
    return [rule for rule in rules if not (clean and rule.breaches)]


def _runs_by(entries: Entries, date: str) -> bool:
    """Only such a date tells which row came later; a date of birth does not."""
    steps = np.diff(entries.seconds(date))
    forward, back = int((steps > 0).sum()), int((steps < 0).sum())
    return max(forward, back) > _IN_ORDER * (forward + back)
