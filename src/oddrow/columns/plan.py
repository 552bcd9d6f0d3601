"""The column plan: how each column is read. It is fixed at fit and stored with the model."""

from collections.abc import Iterable, Sequence
from dataclasses import field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from oddrow.columns import memo
from oddrow.columns.coordinates import Coordinates, Sites
from oddrow.columns.fields import CategoryField, Field, NumberField
from oddrow.columns.frames import Table, as_frame, positional_names
from oddrow.columns.kinds.number import Number
from oddrow.columns.locale import Locale
from oddrow.columns.names import find_column
from oddrow.columns.options import ReadOptions
from oddrow.columns.recent import RecentPeriods
from oddrow.keeping import cached_property
from oddrow.kernels.arrays import Floats, Ints, take_rows
from oddrow.kernels.threads import map_blocks
from oddrow.messages import InputError, counted, listed
from oddrow.modelfile.tags import stored

AS_ASKED = "as asked"

_UNUSED_KINDS = ("id", "text", "empty", "ignored", "label", "coordinate", "unused")
_CELLS_WORTH_THREADS = 100_000


@stored("column")
class Column:
    name: str
    kind: str
    detail: str = ""

    @property
    def used(self) -> bool:
        return self.kind not in _UNUSED_KINDS

    @property
    def is_asked_for(self) -> bool:
        """Whether the user said what this column is."""
        return self.kind == "coordinate" or self.detail.startswith(AS_ASKED)


class Cells(NamedTuple):
    """A table as its plan reads it, with one column for each field."""

    numbers: Floats
    codes: Ints

    def take(self, rows: slice | Ints) -> "Cells":
        return Cells(take_rows(self.numbers, rows), take_rows(self.codes, rows))


class Transform:
    """A step that puts several number fields on a scale of its own, from each row as a whole.

    A subclass is a stored dataclass. Its fields arrive at the model with their proper weights.
    """

    def places(self, fields: Sequence[NumberField]) -> Ints:
        """Which of a plan's numbers are its own. The other methods are given those alone."""
        raise NotImplementedError

    def apply(self, fields: Sequence[Any], values: Floats, frame: pl.DataFrame, /) -> Floats:
        raise NotImplementedError

    def unit_factors(self, fields: Sequence[Any], values: Floats, frame: pl.DataFrame, /) -> Floats:
        """For each cell, what to multiply its field's `in_units` by."""
        raise NotImplementedError


class Stage:
    """Derives columns from other rows, for a plan to read. A subclass is a stored dataclass."""

    def respelt(self, locale: Locale) -> "Stage":
        raise NotImplementedError


@stored("plan")
class Plan:
    columns: list[Column]
    numbers: list[NumberField]
    categories: list[CategoryField]
    named: bool  # False after a fit on an array, whose columns match by position
    within: list[str] = field(default_factory=list)  # categories whose values are peer groups
    transforms: list[Transform] = field(default_factory=list)
    coordinates: Coordinates | None = None
    recent: RecentPeriods | None = None
    stage: Stage | None = None
    sites: Sites | None = None  # if they gave the labels

    def __post_init__(self) -> None:
        for transform in self.transforms:
            transform.places(self.numbers)  # which refuses fields that do not suit it

    @classmethod
    def of_numbers(cls, table: Table) -> "Plan":
        """Take every column as a number."""
        frame = table if isinstance(table, pl.DataFrame) else None
        names = positional_names(table.shape[1]) if frame is None else frame.columns
        columns = [Column(name, "number") for name in names]
        return cls(columns, [Number(name) for name in names], [], frame is not None)

    @property
    def fields(self) -> list[Field]:
        return [*self.numbers, *self.categories]

    @cached_property
    def _steps(self) -> list[tuple[Transform, Ints, list[NumberField]]]:
        found = ((one, one.places(self.numbers)) for one in self.transforms)
        return [(one, places, [self.numbers[place] for place in places]) for one, places in found]

    @property
    def transformed(self) -> list[int]:
        """The places of the numbers that a transform has scaled."""
        return [place for _, places, _ in self._steps for place in places.tolist()]

    @cached_property
    def _is_plain(self) -> bool:
        """Whether an array can be taken as it is."""
        changed = self.categories or self.transforms or not all(f.is_plain for f in self.numbers)
        return len(self.numbers) == len(self.columns) and not changed

    def read(self, table: Table) -> Cells:
        if isinstance(table, np.ndarray) and self._is_plain and table.shape[1] == len(self.columns):
            return Cells(table, np.empty((len(table), 0), np.int64))
        frame, fields = self.matched(table), self.fields
        numbers = np.empty((len(self.numbers), frame.height))
        codes = np.empty((len(self.categories), frame.height), np.int64)
        outputs = [*numbers, *codes]

        def read_fields(some: slice) -> None:
            for one, output in zip(fields[some], outputs[some], strict=True):
                output[:] = one.read(frame)

        with memo.remembering(frame):
            map_blocks(read_fields, len(fields), _CELLS_WORTH_THREADS // (frame.height + 1) + 1)
        if self.recent is not None:
            self.recent.apply(frame, list(zip(fields, outputs, strict=True)))
        for transform, places, its_fields in self._steps:
            numbers[places] = transform.apply(its_fields, numbers[places].T, frame).T
        return Cells(numbers.T, codes.T)

    def unit_factors(self, frame: pl.DataFrame) -> Floats:
        """For each row and number, what to multiply `in_units` by."""
        factors = np.ones((frame.height, len(self.numbers)))
        for transform, places, fields in self._steps:
            values = np.column_stack([one.read(frame) for one in fields])
            factors[:, places] = transform.unit_factors(fields, values, frame)
        return factors

    def respelt(self, batches: Iterable[Table], options: ReadOptions) -> "Plan":
        """The plan for a new table, which may be spelt unlike the training table."""
        used = [column.name for column in self.columns if column.used]
        frames = (frame[:, used] for frame in map(self.matched, batches) if frame.height)
        if (first := next(frames, None)) is None:
            return self
        locale = Locale(first, options, frames)
        numbers = [one.respelt(locale) for one in self.numbers]
        categories = [one.respelt(locale) for one in self.categories]
        stage = self.stage and self.stage.respelt(locale)
        if [*numbers, *categories] == self.fields and stage == self.stage:
            return self
        return replace(self, numbers=numbers, categories=categories, stage=stage)

    def matched(self, table: Table) -> pl.DataFrame:
        """The table under the names that its columns had in training."""
        frame, names = as_frame(table), [column.name for column in self.columns]
        if not self.named or isinstance(table, np.ndarray):
            if frame.width != len(names):
                raise InputError(
                    f"X has {frame.width} features, but Detector is expecting {len(names)} "
                    "features as input; columns without names are matched by position."
                )
            return frame.rename(dict(zip(frame.columns, names, strict=True)))
        present = set(frame.columns)
        absent = [c.name for c in self.columns if c.used and c.name not in present]
        if not absent:
            return frame
        spare = [name for name in frame.columns if name not in names]
        found = {name: find_column(name, spare) for name in absent}
        if missing := [name for name, match in found.items() if match is None]:
            raise InputError(
                f"The table lacks {counted(len(missing), 'column')} that the model needs: "
                f"{listed(missing)}."
            )
        return frame.with_columns(
            pl.Series(name, frame.get_column(str(m))) for name, m in found.items()
        )


def id_columns(plan: Plan) -> list[str]:
    return [column.name for column in plan.columns if column.kind == "id"]
