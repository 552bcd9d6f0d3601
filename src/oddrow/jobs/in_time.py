"""What --time and its options do to a job's input."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from oddrow.columns.frames import as_frame
from oddrow.columns.names import columns_named
from oddrow.columns.options import ReadOptions
from oddrow.columns.plan import Plan
from oddrow.context.carried import Carried
from oddrow.context.choice import clock_of, delay_of, recipe_for
from oddrow.context.hashing import keys_in
from oddrow.context.partitions import derived_dataset
from oddrow.context.recipe import recipe_of
from oddrow.context.timeline import LabelSource, Timeline
from oddrow.context.windows.holes import note_holes
from oddrow.context.windows.learning import for_rows_with_faults
from oddrow.core.detector import Detector
from oddrow.io.dataset import Dataset
from oddrow.jobs.options import Options
from oddrow.jobs.roles import ColumnRoles
from oddrow.messages import InputError, gathering_notes

_LEADING_ROWS = 1_000_000  # that a recipe is made from
_MOST_ENTITIES = 20_000  # up to so many, they are also a category of each row's own


def in_time(
    dataset: Dataset, roles: ColumnRoles, options: Options, clean: bool = False
) -> tuple[Dataset, ColumnRoles, Carried]:
    """With --time: the input with its derived columns, the roles with a recipe, and a history."""
    if options.time is None:
        return dataset, roles, Carried()
    frame = _leading_rows(dataset)
    (time,) = columns_named(options.time, frame)
    entities = list(dict.fromkeys(columns_named(options.entity, frame)))
    for name in (time, *entities):
        if roles.left_out.get(name) == "label" or (name == time and name in entities):
            raise InputError(
                f"The column {name!r} can be only one of --time, --entity and --label."
            )
    timeline = Timeline(clock_of(frame, time, roles.reading, roles.types.get(time)), entities)
    if (label := roles.label_column) is not None:
        meanings = (list(map(str, values)) for values in (label.anomaly, label.normal))
        anomaly, normal = meanings
        delay = delay_of(options.label_delay, timeline.has_dates)
        timeline = replace(timeline, labels=LabelSource(label.name, anomaly, normal, delay))
    roles, plan = _with_keys(roles, frame, timeline)
    amounts = [one for one in plan.numbers if _kinds(plan).get(one.name) in ("number", "duration")]
    recipe = recipe_for(replace(timeline, numbers=amounts), frame, plan, options.rows_are)
    recipe = recipe if clean else for_rows_with_faults(recipe)
    dataset, carried = derived_dataset(dataset, recipe)
    return dataset, replace(roles, recipe=recipe), carried


def carrying_on(
    dataset: Dataset, model: Detector, history: Any, reading: ReadOptions
) -> tuple[Dataset, Detector]:
    """New rows with their derived columns, after those of `history` or else the model's own."""
    if (recipe := recipe_of(model.plan_)) is None:
        if history is not None:
            raise InputError("--history is for a model that was fitted with --time; leave it out.")
        return dataset, model
    if recipe.rows_are == "readings":
        note_holes(recipe.timeline, _leading_rows(dataset))
    earlier = model._context.carried.facts if history is None else _facts(history, model, reading)
    dataset, carried = derived_dataset(dataset, recipe, earlier)
    return dataset, model.with_history(carried)


def _facts(history: Any, model: Detector, reading: ReadOptions) -> Iterator[pl.DataFrame]:
    dataset = Dataset.open(history, replace(reading, query=None), hold=False)
    with dataset.naming():
        recipe = recipe_of(model.plan_.respelt((one.table for one in dataset.batches()), reading))
        assert recipe is not None
        for batch in dataset.batches():
            yield recipe.facts(model.plan_.matched(batch.table))


def _leading_rows(dataset: Dataset) -> pl.DataFrame:
    frames: list[pl.DataFrame] = []
    with gathering_notes():  # a full pass will give them
        for batch in dataset.batches():
            frames.append(as_frame(batch.table))
            if sum(map(len, frames)) >= _LEADING_ROWS:
                break
    if len(frames) == 1 and frames[0].height <= _LEADING_ROWS:
        return frames[0]
    return pl.concat(frames, how="diagonal_relaxed").head(_LEADING_ROWS)


def _with_keys(
    roles: ColumnRoles, frame: pl.DataFrame, timeline: Timeline
) -> tuple[ColumnRoles, Plan]:
    """Entities are keys and a count of time is no amount, so neither is a row's own evidence."""
    time, entities = timeline.clock.name, timeline.entities
    few = [
        name for name in entities if pl.Series(keys_in(frame, name)).n_unique() <= _MOST_ENTITIES
    ]
    for categories in (few, entities):  # all of them, if the rows hold nothing else
        kept = [n for n in categories if n not in roles.left_out] + roles.within
        left_out = roles.left_out | {name: "entity" for name in entities if name not in kept}
        if not timeline.has_dates or time in left_out:
            left_out[time] = "time"
        types = roles.types | dict.fromkeys(kept, "category")
        types |= {time: "date"} if timeline.has_dates else {}
        tried = replace(roles, left_out=left_out, types=types)
        with gathering_notes():  # the plan for the fit will give them
            plan = tried.plan(frame)
        if plan.fields:
            break
    return tried, plan


def _kinds(plan: Plan) -> dict[str, str]:
    return {column.name: column.kind for column in plan.columns}
