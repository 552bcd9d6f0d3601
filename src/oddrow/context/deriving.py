"""A recipe's columns for a table in memory."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from oddrow.columns import memo
from oddrow.columns.frames import Table, as_frame
from oddrow.columns.plan import Plan
from oddrow.context.carried import Carried
from oddrow.context.recipe import Measure, Recipe, facts_for, recipe_of
from oddrow.context.runs import Runs, entity_keys
from oddrow.context.timeline import TIME
from oddrow.kernels.arrays import Singles
from oddrow.kernels.threads import map_blocks

_LARGEST = float(np.finfo(np.float32).max)
_PART = 1 << 15  # rows, whose columns stay in the cache


def with_derived(
    recipe: Recipe, frame: pl.DataFrame, earlier: Iterable[pl.DataFrame] = ()
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Also gives the facts used: those of `earlier` that precede every row, and the frame's."""
    facts = recipe.facts(frame)
    start = first_time(facts)
    past = pl.concat([facts.clear(), *(before(some, start) for some in earlier)])
    added: list[pl.Series] = []
    for by, measures in recipe.groupings.items():
        wanted, theirs = facts_for(measures), past
        if past.height:
            keys = pl.Series(entity_keys(facts, by)).implode()
            theirs = past.filter(pl.Series(entity_keys(past, by)).is_in(keys))
        values = measured(measures, pl.concat([theirs, facts]).select(wanted))[:, theirs.height :]
        added += map(pl.Series, outputs_of(measures), values)
    return memo.sharing(frame.with_columns(added), frame), pl.concat([past, facts])


def completed(plan: Plan, table: Table, carried: Carried) -> Table:
    """With the derived columns that the plan needs, unless a job has added them."""
    if (recipe := recipe_of(plan)) is None or set(recipe.outputs) <= set(as_frame(table).columns):
        return table
    return with_derived(recipe, plan.matched(table), carried.facts)[0]


def measured(measures: Sequence[Measure], facts: pl.DataFrame) -> Singles:
    """By output and row, for measures of one grouping. `facts` must hold whole entities."""
    runs = Runs.of(facts, measures[0].by)
    parts, places = runs.parts(_PART), np.full(facts.height, len(runs))
    places[runs.rows] = np.arange(len(runs))
    values = np.zeros((len(outputs_of(measures)), facts.height + 1), np.float32)

    def measure(at: slice) -> None:
        part = runs.take(rows := parts[at.start])
        columns = (column for one in measures for column in one.derive(part))
        for output, column in zip(values[:, rows], columns, strict=True):
            output[:] = np.clip(column, -_LARGEST, _LARGEST, dtype=np.float64)

    map_blocks(measure, len(parts), 1)
    for output in values:
        output[:-1] = output.take(places)
    return values[:, :-1]


def outputs_of(measures: Iterable[Measure]) -> list[str]:
    return [name for one in measures for name in one.outputs]


def first_time(facts: pl.DataFrame) -> float:
    return float(np.fmin.reduce(facts[TIME].to_numpy(), initial=np.inf))


def before(facts: pl.DataFrame, time: float) -> pl.DataFrame:
    return facts.filter(pl.col(TIME) < time)
