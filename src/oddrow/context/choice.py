"""From the options and a table's leading rows to a recipe."""

import re
from collections.abc import Callable
from datetime import timedelta

import numpy as np
import polars as pl

from oddrow.columns import dates, memo
from oddrow.columns.date_column import DateColumn
from oddrow.columns.fields import NumberField
from oddrow.columns.infer import infer_plan
from oddrow.columns.kinds.date import DatePart
from oddrow.columns.options import ReadOptions
from oddrow.columns.plan import Plan
from oddrow.context.history.learning import history_recipe
from oddrow.context.recipe import Recipe
from oddrow.context.runs import Runs, changes
from oddrow.context.timeline import UNITS, Timeline, key
from oddrow.context.windows.learning import readings_recipe
from oddrow.context.windows.series import medians
from oddrow.messages import InputError, gathering_notes, suggestion

# Each is given the timeline, the leading rows, and the plan of their own columns.
RECIPES: dict[str, Callable[[Timeline, pl.DataFrame, Plan], Recipe]] = {
    "events": history_recipe,
    "readings": readings_recipe,
}

_LONG_RUN = 100
_STEADY_SHARE, _STEADY_WITHIN = 0.7, 0.5  # of the steps, and of their entity's usual one


def recipe_for(timeline: Timeline, frame: pl.DataFrame, plan: Plan, rows_are: str | None) -> Recipe:
    if rows_are is None:
        rows_are = "readings" if timeline.numbers and is_steady(timeline, frame) else "events"
    elif rows_are not in RECIPES:
        raise InputError(f"--rows-are cannot be {rows_are!r}; {suggestion(str(rows_are), RECIPES)}")
    return RECIPES[rows_are](timeline, frame, plan)


def is_steady(timeline: Timeline, frame: pl.DataFrame) -> bool:
    """Whether most rows come in long runs, at their entity's usual step after the one before."""
    runs = Runs.of(timeline.facts(frame, map(key, timeline.entities)), timeline.entities)
    is_first = changes(runs.keys)
    entities = is_first.cumsum() - 1
    is_long = (np.bincount(entities) >= _LONG_RUN)[entities]
    steps = np.where(is_first, np.nan, np.diff(runs.times, prepend=0))[is_long]
    usual = medians(steps, entities[is_long])[entities[is_long]]
    is_even = (usual > 0) & (np.abs(steps - usual) <= _STEADY_WITHIN * usual)
    return bool(is_even.sum() > _STEADY_SHARE * len(runs))


def clock_of(
    frame: pl.DataFrame, name: str, reading: ReadOptions, kind: str | None
) -> DateColumn | NumberField:
    """How to read the column of --time. `kind` is what --types says of it."""
    alone = memo.sharing(frame[:, [name]], frame)
    for asked in [kind] if kind in ("date", "number") else [None, "number", "date"]:
        try:
            with gathering_notes():
                types = {name: asked} if asked else None
                plan = infer_plan(alone, None, reading, types=types)
        except InputError:
            if asked is None:
                raise
            continue
        if parts := [one for one in plan.categories if isinstance(one, DatePart)]:
            if parts[0].column.format == dates.TIME_ONLY:
                raise InputError(
                    f"The column {name!r} holds times of day, which do not put rows in "
                    "order; give --time a column that has the date too."
                )
            return parts[0].column
        if asked and plan.numbers and np.isfinite(plan.numbers[0].read(alone)).any():
            return plan.numbers[0]
    raise InputError(f"The column {name!r} holds no dates or numbers; give another --time.")


def delay_of(given: str | float | timedelta | None, has_dates: bool) -> float:
    """In seconds for dates, and otherwise in what the column counts."""
    if given is None:
        return 0.0
    text = f"{given.total_seconds():f}s" if isinstance(given, timedelta) else str(given)
    found = re.fullmatch(r"\s*(\d+\.?\d*)\s*([a-z]*?)(?:(?<=[a-z]{2})s)?\s*", text.lower())
    amount, unit = (float(found[1]), found[2]) if found else (np.nan, "")
    lengths = [length for name, length in UNITS.items() if unit and name.startswith(unit)]
    if found and has_dates and lengths:
        return amount * lengths[0]
    if found and (amount == 0 or not (has_dates or unit)):
        return amount
    way = "a length such as 7d, 12h or 30min" if has_dates else "a plain number, as --time holds"
    raise InputError(f"--label-delay cannot be {text!r}; give {way}.")
