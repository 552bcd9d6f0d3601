"""The column plan: how each column is read. It is fixed at fit and stored with the model."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from oddrow.kernels.arrays import Floats, Ints
from oddrow.kernels.threads import map_blocks
from oddrow.messages import InputError, counted, listed
from oddrow.tables.fields import Category, DateGap, DatePart, Field, Number
from oddrow.tables.frames import Table, as_frame, positional_names

_USED_KINDS = ("number", "category", "boolean", "date")
_CELLS_WORTH_THREADS = 100_000


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # one of _USED_KINDS, or: id, text, empty, ignored, label, unused
    detail: str = ""

    @property
    def used(self) -> bool:
        return self.kind in _USED_KINDS


class Cells(NamedTuple):
    """A table as its plan reads it, with one column for each field."""

    numbers: Floats
    codes: Ints

    def take(self, rows: slice | Ints) -> "Cells":
        return Cells(self.numbers[rows], self.codes[rows])


@dataclass(frozen=True)
class Plan:
    columns: list[Column]
    numbers: list[Number | DateGap]
    categories: list[Category | DatePart]
    named: bool  # False after a fit on an array, whose columns match by position
    within: list[str] = field(default_factory=list)  # categories whose values are peer groups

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
    def _is_plain(self) -> bool:
        """Whether an array can be taken as it is."""
        coded = any(isinstance(one, Number) and one.missing for one in self.numbers)
        return len(self.numbers) == len(self.columns) and not self.categories and not coded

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

        map_blocks(read_fields, len(fields), _CELLS_WORTH_THREADS // (frame.height + 1) + 1)
        return Cells(numbers.T, codes.T)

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


def find_column(name: str, names: list[str]) -> str | None:
    """The exact name, or else the only one that differs just in letter case and outer spaces."""
    if name in names:
        return name
    alike = [other for other in names if other.strip().casefold() == name.strip().casefold()]
    return alike[0] if len(alike) == 1 else None
