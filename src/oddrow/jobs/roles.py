"""What the user says of a table's columns, and from that its labels and its plan."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddrow.columns import memo
from oddrow.columns.infer import infer_plan
from oddrow.columns.labels import LabelColumn
from oddrow.columns.names import as_list, columns_named
from oddrow.columns.options import ReadOptions
from oddrow.columns.plan import Plan
from oddrow.context.recipe import Recipe
from oddrow.evaluation.split_column import split_column
from oddrow.evaluation.splits import Holdout
from oddrow.frozen import frozen
from oddrow.geology.assays import as_assays
from oddrow.geology.places import Places, Positions
from oddrow.io.write.added import without_derived
from oddrow.jobs.options import Options
from oddrow.kernels.arrays import Floats
from oddrow.messages import InputError


@frozen()
class ColumnRoles:
    """The options, checked against a table's columns."""

    label_column: LabelColumn | None
    left_out: dict[str, str]  # columns kept out of the model, and what each is instead
    types: dict[str, str]
    within: list[str]
    split_by: str | None
    geochem: bool
    log_ratios: bool
    commodity: str | None
    places: Places | None
    reading: ReadOptions
    recipe: Recipe | None = None  # for rows in time

    @classmethod
    def of(cls, frame: pl.DataFrame, options: Options, reading: ReadOptions) -> "ColumnRoles":
        """`frame` may be just the first rows."""
        asked = {"ignored": options.ignore, "id": options.id, "label": options.label}
        left_out = {n: kind for kind, names in asked.items() for n in columns_named(names, frame)}
        places = Places.of(frame, options.coords, options.sites, options.radius, options.crs)
        if places is not None:
            left_out |= places.left_out
        within = list(dict.fromkeys(columns_named(options.within, frame)))
        for name in within:
            if left_out.pop(name, None) in ("label", "coordinate"):
                raise InputError(f"The column {name!r} cannot also give the groups of --within.")
        column = None
        for name in columns_named(options.label, frame):
            column = LabelColumn(name, as_list(options.anomaly), as_list(options.normal))
        types = {columns_named([n], frame)[0]: kind for n, kind in (options.types or {}).items()}
        if options.split_by != "none":
            columns_named(options.split_by, frame)  # before any long work
        geology = options.geochem, options.log_ratios, options.commodity, places
        return cls(column, left_out, types, within, options.split_by, *geology, reading)

    @property
    def has_labels(self) -> bool:
        return self.label_column is not None or self._sites is not None

    @property
    def _sites(self) -> Places | None:
        return None if self.places is None or self.places.sites is None else self.places

    def labels(self, frame: pl.DataFrame) -> Floats:
        if self.label_column is not None:
            return self.label_column.read(frame)
        return self._sites.labels(frame) if self._sites else np.full(frame.height, np.nan)

    def spellings(self, frame: pl.DataFrame) -> list[str]:
        return [] if self.label_column is None else self.label_column.spellings(frame)

    def checked_labels(self, frame: pl.DataFrame, spellings: list[str] | None = None) -> Floats:
        """The labels of the rows to fit. For a sample, pass the spellings of the whole input."""
        if self.label_column is not None:
            self.label_column.check_found(spellings or self.spellings(frame))
        labels = self.labels(frame)
        if self._sites:
            self._sites.check_labels(frame, labels)
        return labels

    def positions(self, frame: pl.DataFrame) -> Positions | None:
        return None if self.places is None else self.places.positions(frame)

    def holdout(self, frame: pl.DataFrame, plan: Plan) -> Holdout:
        if self.recipe is not None and self.split_by in (None, self.recipe.timeline.clock.name):
            return Holdout.in_time(self.recipe.timeline, frame, is_guess=self.split_by is None)
        by = split_column(frame, plan, self.split_by, self.reading)
        return Holdout(by, self.positions(frame), is_guess=self.split_by is None)

    def in_folds(self, holdout: Holdout, plan: Plan) -> "ColumnRoles":
        """Every held-out group is new, and would be flagged for that: folds do not read it."""
        if holdout.by is None or holdout.seconds is not None:
            return self
        name, used = holdout.by.name, [column.name for column in plan.columns if column.used]
        if name not in used or name in self.within or len(used) == 1:
            return self
        return replace(self, left_out=self.left_out | {name: "ignored"})

    def plan(self, frame: pl.DataFrame) -> Plan:
        types = self.types | dict.fromkeys(self.within, "category")
        plan = infer_plan(
            memo.sharing(without_derived(frame), frame),
            self.left_out,
            self.reading,
            types=types,
        )
        for name in self.within:
            if name not in (field.name for field in plan.categories):
                raise InputError(f"The column {name!r} holds no groups for --within; it is empty.")
        plan = replace(plan, within=self.within, stage=self.recipe)
        if self.places is not None:
            plan = self.places.on(plan)
        return as_assays(plan, frame, self.log_ratios, self.commodity) if self.geochem else plan
